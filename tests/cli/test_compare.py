import json

import numpy as np
import pytest

from tests.harness import identity, needs_opencl, one_operator, reshaped_by_data, small_network
from tests.onnx import models as onnx
from tflite_writer import Model

RANDOM = np.random.default_rng(0)


def operators(layer):
    return [(each["index"], each["type"]) for each in layer["operators"]]


def sound_report(plait, *arguments):
    report = plait.json("compare", *arguments)
    assert report["fault"] is None
    assert report["first_bad_layer"] is None
    assert {layer["alone"]["verdict"] for layer in report["layers"]} <= {"good"}
    assert {output["rewritten"]["verdict"] for output in report["outputs"]} == {"good"}
    return report


def long_sum(name="y"):
    """A negation, and a product whose float32 sums are sure to round."""
    model = Model()
    graph = model.main
    negated = graph.tensor("negated", (1, 500))
    graph.operator("NEG", [graph.input("x", (1, 500))], [negated])
    weights = graph.constant(RANDOM.normal(size=(20, 500)).astype(np.float32))
    graph.operator("FULLY_CONNECTED", [negated, weights, None], [graph.output(name, (1, 20))])
    return model


def test_a_fused_step_is_one_layer_and_a_view_is_none(plait):
    report = sound_report(plait, small_network())
    assert [operators(layer) for layer in report["layers"]] == [
        [(0, "CONV_2D"), (1, "RELU")],
        [(2, "MAX_POOL_2D")],
        [(4, "SOFTMAX")],
    ]
    assert [layer["name"] for layer in report["layers"]] == ["b", "c", "y"]
    assert all(layer["accumulated"]["error"] < 1e-5 for layer in report["layers"])
    assert report["not_compared"] == [{"index": 3, "type": "RESHAPE"}]


def test_the_text_has_a_line_for_each_layer(plait):
    text = plait.succeeds("compare", small_network())
    for expected in ("accumulated", "0 CONV_2D + 1 RELU", "RESHAPE x1", "No layer or output is"):
        assert expected in text


def test_a_bad_layer_is_named_and_the_status_is_1(plait):
    sound_report(plait, long_sum())
    done = plait("compare", long_sum(), "--tolerance", 0, "--json")
    assert done.returncode == 1
    bad = json.loads(done.stdout)["first_bad_layer"]
    assert (operators(bad), bad["name"], bad["backend"]) == ([(1, "FULLY_CONNECTED")], "y", "cpu")
    assert bad["alone"]["error"] > bad["alone"]["allowed"] == 0
    for expected in ("first bad layer is 1 FULLY_CONNECTED", "'y'", "cpu", bad["kernel"]):
        assert expected in done.stderr
    plait.succeeds("compare", long_sum(), "--tolerance", 0, "--place", "1=reference")


def test_names_stay_text(plait):
    name = 'a\x1b[2J"\nplait: b'
    done = plait("compare", long_sum(name), "--tolerance", 0)
    assert "BAD" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert sound_report(plait, long_sum(name))["layers"][1]["name"] == name


@needs_opencl
@pytest.mark.parametrize("executor", ["linear", "parallel"])
def test_a_mixed_placement_with_its_transfers(plait, executor):
    flags = ("--place", "MAX_POOL_2D=opencl", "--executor", executor)
    layers = sound_report(plait, small_network(), *flags)["layers"]
    on_device = [layer["type"] for layer in layers if layer["backend"] == "opencl"]
    assert on_device == ["transfer", "MAX_POOL_2D", "transfer"]


def test_an_input_may_resize(plait):
    report = sound_report(plait, one_operator("TANH"), "--input", np.ones((3, 5), np.float32))
    assert report["layers"][0]["shape"] == [3, 5]


def test_shapes_may_depend_on_data(plait):
    sound_report(plait, reshaped_by_data(), "--input", f"shape={plait.file(np.int32([3, 2]))}")
    assert "cannot take the inputs" in plait.fails("compare", reshaped_by_data())


@pytest.mark.parametrize("shape", [(2,), (0, 3)])
def test_a_model_without_layers(plait, shape):
    assert sound_report(plait, identity(shape))["layers"] == []


def test_state_carries_over_between_invokes(plait):
    model = Model()
    graph = model.main
    weights = [
        graph.constant(RANDOM.normal(size=s).astype(np.float32)) for s in ((4, 3), (4, 4), 4)
    ]
    state = graph.tensor("state", (1, 4))
    graph.table.tensors[state].isVariable = True
    graph.operator("RNN", [graph.input("x", (1, 3)), *weights, state], [graph.output("y", (1, 4))])
    layers = sound_report(plait, model, "--invokes", 3)["layers"]
    assert {layer["runs"] for layer in layers} == {3}


def test_an_onnx_network_whose_rewrites_round(plait):
    constants = {name: RANDOM.uniform(0.5, 2, 8).astype(np.float32) for name in "sbmv"}
    nodes = [
        onnx.node("Conv", "x,w", "c"),
        onnx.node("BatchNormalization", "c,s,b,m,v", "n"),
        onnx.node("Relu", "n", "r"),
        onnx.node("MaxPool", "r", kernel_shape=(2, 2)),
    ]
    weights = RANDOM.normal(size=(8, 3, 3, 3)).astype(np.float32)
    graph = onnx.graph(nodes, [onnx.declared("x", (1, 3, 9, 9))], w=weights, **constants)
    report = sound_report(plait, onnx.model(graph).SerializeToString())
    fused = [(0, "Conv"), (1, "BatchNormalization"), (2, "Relu")]
    assert fused in [operators(layer) for layer in report["layers"]]
    assert 0 < report["outputs"][0]["rewritten"]["error"] < 1e-5


@pytest.mark.parametrize(("flag", "taken", "other"), [(True, "Exp", "Sin"), (False, "Sin", "Exp")])
def test_only_the_branch_that_is_taken_is_compared(plait, flag, taken, other):
    then, otherwise = (onnx.graph([onnx.node(op, "x", op)], outputs=[op]) for op in ("Exp", "Sin"))
    choice = onnx.node("If", "flag", then_branch=then, else_branch=otherwise)
    graph = onnx.graph([choice], [onnx.declared("flag", (), bool), onnx.declared("x", (4,))])
    report = sound_report(plait, onnx.model(graph).SerializeToString(), "--input", np.array(flag))
    assert taken in [layer["type"] for layer in report["layers"]]
    assert other in [each["type"] for each in report["not_compared"]]


def test_a_trace_is_written(plait):
    plait.succeeds("compare", small_network(), "--trace", "trace.json")
    assert "SOFTMAX" in (plait.folder / "trace.json").read_text()


@pytest.mark.parametrize("tolerance", ["-1", "1", "nan", "tight"])
def test_a_tolerance_must_be_a_fraction(plait, tolerance):
    assert "--tolerance" in plait.fails("compare", "m", "--tolerance", tolerance, status=2)
