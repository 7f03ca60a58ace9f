import copy
import os
import pickle
import re
import threading
import tomllib
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper

import plait
from tests.harness import ROOT, identity, needs_opencl, one_operator
from tests.onnx.models import declared, graph, node
from tests.onnx.models import model as model_of
from tests.python.models import X, counting_loop, custom, running_sum, two_signatures
from tflite_writer import Quantization

NEGATE = one_operator("NEG").to_bytes()


def test_a_model_comes_from_a_path_from_bytes_or_from_a_pipe(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.tflite")
    path.write_bytes(NEGATE)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[NEGATE], daemon=True).start()
    for source in (path, str(path), NEGATE, bytearray(NEGATE), memoryview(NEGATE)):
        assert_array_equal(plait.load(source).run(X), [-X])
    assert_array_equal(plait.load(pipe).run(X), [-X])


def test_tensors_are_described():
    model = plait.load(identity((1, 3), np.int8, Quantization(0.5, -3)).to_bytes())
    assert model.inputs == (plait.TensorInfo("x", np.dtype(np.int8), (1, 3), 0.5, -3),)
    assert repr(model) == "<plait.Model ('x': int8[1, 3]) -> 'x': int8[1, 3]>"


@pytest.mark.parametrize("dtype", "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 ? c8".split())  # noqa: SIM905
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 2)])
def test_every_type_passes_through(dtype, shape):
    array = np.arange(1, 1 + np.prod(shape)).astype(dtype).reshape(shape)
    (output,) = plait.load(identity((2,), dtype).to_bytes()).run(array)
    assert_array_equal(output, array, strict=True)


def test_inputs_go_by_position_or_by_either_name():
    model = plait.load(two_signatures())
    for outputs in (
        model.run(X, 3 * X),
        model.run(X, **{"b:0": 3 * X}),
        model.run({"b:0": 3 * X, "a:0": X}),
        model.run(self=3 * X, whole=X),
    ):
        assert_array_equal(outputs, [-2 * X])


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ([X], {}, "input 'b:0' is missing"),
        ([X, X, X], {}, "got 3 inputs"),
        ([X], {"c": X}, "no input named 'c'"),
        ([X], {"whole": X}, "given twice"),
        ([X, np.ones(3, np.float32)], {}, "cannot take the inputs"),
        ([X, np.ones((1,) * 9, np.float32)], {}, "at most 8 dimensions"),
        ([X, [[1], [2, 3]]], {}, "is no array"),
    ],
)
def test_wrong_inputs_are_named_and_leave_the_model_usable(inputs, named, message):
    model = plait.load(two_signatures())
    with pytest.raises(plait.InvalidArgumentError, match=message):
        model.run(*inputs, **named)
    assert_array_equal(model.run(X, X), [0 * X])


def test_signatures_have_their_own_names_and_graphs():
    signatures = plait.load(two_signatures()).signatures
    assert [each.name for each in signatures["subtract"].inputs] == ["whole", "self"]
    assert [each.name for each in signatures["negate"].outputs] == ["minus"]
    assert_array_equal(signatures["negate"].run(x=X), [-X])
    assert_array_equal(signatures["subtract"].run(X, -X), [2 * X])


def test_other_shapes_resize_and_outputs_are_never_overwritten():
    model = plait.load(NEGATE)
    arrays = [np.full(shape, i, np.float32) for i, shape in enumerate([2, 2, (3, 4), 2])]
    outputs = [model.run(array)[0] for array in arrays]
    del model
    for array, output in zip(arrays, outputs, strict=True):
        assert_array_equal(output, -array, strict=True)


def test_large_outputs_are_the_callers_own_and_their_memory_is_used_again():
    model = plait.load(one_operator("NEG", shape=(1,)).to_bytes())
    inputs = [np.full(50_000 + 100 * i, i, np.float32) for i in range(6)]
    kept = [model.run(x)[0] for x in inputs]
    view = model.run(inputs[1])[0][10:20]
    kept[0] += 1
    places = {model.run(inputs[5])[0].ctypes.data for _ in range(5)}
    del model
    assert len(places) == 1
    assert_array_equal(view, np.full(10, -1, np.float32))
    assert [set(y) for y in kept] == [{1}, {-1}, {-2}, {-3}, {-4}, {-5}]


def test_awkward_arrays_are_read_rightly():
    model = plait.load(NEGATE)
    grid = np.arange(12, dtype=np.float32).reshape(3, 4)
    unaligned = np.frombuffer(b"." + grid.tobytes(), np.float32, offset=1)
    read_only = np.frombuffer(grid.tobytes(), np.float32)
    for array in (grid.T, grid[::-1, ::2], grid.astype(">f4"), unaligned, read_only):
        assert_array_equal(model.run(array), [-array])


def test_a_contiguous_input_is_not_copied():
    model = plait.load(one_operator("SHAPE", dtype=np.int32, out_type="INT32").to_bytes())
    array = np.zeros(1 << 22, np.int32)
    tracemalloc.start()
    assert_array_equal(model.run(array), [[array.size]])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 10


@pytest.mark.parametrize(
    ("value", "dtype"),
    [([1, 2], "f4"), ([0.5, np.nan], "f4"), ([True], "i4"), ([255], "u1"), ([2**31 - 1], "i4")],
)
def test_a_type_is_converted_if_no_value_changes(value, dtype):
    (output,) = plait.load(identity((1,), dtype).to_bytes()).run(value)
    assert_array_equal(output, np.array(value, dtype), strict=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (np.array([0.1]), "f4"),
        (np.array([1e300]), "f4"),
        ([2**24 + 1], "f4"),
        ([2**53 + 1], "f8"),
        ([2**31], "i4"),
        (np.int8([-1]), "u1"),
        ([1.0], "i4"),
        ([1j], "f4"),
        ([2], "?"),
        (["1"], "f4"),
        (None, "f4"),
    ],
)
def test_a_conversion_that_may_lose_is_refused(value, dtype):
    with pytest.raises(plait.InvalidArgumentError, match=f"input 'x' is {np.dtype(dtype)}, but"):
        plait.load(identity((1,), dtype).to_bytes()).run(value)


def test_a_quantized_input_takes_only_its_own_type():
    model = plait.load(identity((1,), np.int8, Quantization(0.5, -3)).to_bytes())
    with pytest.raises(plait.InvalidArgumentError, match=r"scale 0\.5 and the zero point -3"):
        model.run(np.uint8([1]))


def test_state_lasts_until_a_reset_and_a_clone_has_its_own():
    model = plait.load(running_sum())
    assert [model.run([[2]])[0].item() for _ in range(3)] == [2, 4, 6]
    assert model.clone().run([[1]])[0].item() == 1
    assert model.run([[2]])[0].item() == 8
    model.reset()
    assert model.run([[2]])[0].item() == 2


def test_every_documented_option_is_offered():
    table = (ROOT / "docs/api.md").read_text().partition("## Options")[2].partition("\n## ")[0]
    keywords = [key.replace("-", "_") for key in re.findall(r"^\| `([a-z-]+)`", table, re.M)]
    assert "threads" in keywords
    assert [each for each in keywords if f"{each}: " not in plait.load.__doc__] == []


def test_options_take_python_values(tmp_path):
    model = plait.load(
        NEGATE,
        threads=np.int64(2),
        cores=os.sched_getaffinity(0),
        backends=["reference", "cpu"],
        place={"NEG": "cpu", 0: "reference"},
        winograd=False,
        cache_dir=tmp_path,
        executor=None,
    )
    assert_array_equal(model.run(X), [-X])
    with pytest.raises(plait.RunError, match="limit of 5 loop iterations"):
        plait.load(counting_loop(), loop_limit=5).run(0)


@needs_opencl
def test_the_plug_in_is_found():
    assert_array_equal(plait.load(NEGATE, backends="opencl").run(X), [-X])


@pytest.mark.parametrize(
    ("source", "options", "ours", "built_in", "message"),
    [
        ("missing.tflite", {}, plait.FileError, FileNotFoundError, "missing.tflite"),
        ("", {}, plait.FileError, FileNotFoundError, "No such file"),
        ("/dev/null", {}, plait.FileError, OSError, "is a device"),
        (b"", {}, plait.InvalidModelError, ValueError, "expected a TFLite"),
        (NEGATE[:60], {}, plait.InvalidModelError, ValueError, "truncated"),
        (one_operator("CALL").to_bytes(), {}, plait.UnsupportedError, RuntimeError, "CALL"),
        (NEGATE, {"thread": 2}, plait.InvalidArgumentError, ValueError, "no option 'thread'"),
        (NEGATE, {"threads": 1.5}, plait.InvalidArgumentError, ValueError, "whole number"),
    ],
    ids=range(8),
)
def test_each_failure_has_its_exception(source, options, ours, built_in, message):
    with pytest.raises(ours, match=message) as caught:
        plait.load(source, **options)
    assert isinstance(caught.value, plait.Error)
    assert isinstance(caught.value, built_in)


def test_a_failed_pip_install_names_the_packages_that_the_build_needs():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    group = (ROOT / "scripts/setup.sh").read_text().partition("build)")[2].partition(";;")[0]
    headers = {word for word in group.split() if word.endswith(("-dev", "-headers"))}
    assert headers < set(settings["messages"]["after-failure"].split())
    assert "libhwy-dev" in headers


def test_an_array_without_the_batch_gains_it():
    (y,) = plait.load(one_operator("NEG", (1, 2)).to_bytes()).run(X)
    assert y.tolist() == [[-1, 2]]


def test_a_copy_has_a_state_of_its_own():
    model = plait.load(running_sum())
    assert [each.run([[1]])[0].item() for each in (model, copy.copy(model), model)] == [1, 1, 2]


def test_a_model_and_its_clone_share_a_pickle():
    model = plait.load(custom(), custom_ops={"Mine": np.negative})
    for each in pickle.loads(pickle.dumps([model, model.clone()])):
        assert each.run(X)[0].tolist() == [0, 4]


def onnx_model(operator="Neg", name="x", constants=()):
    edges = [[helper.make_tensor_value_info(each, TensorProto.FLOAT, [2])] for each in (name, "y")]
    node = helper.make_node(operator, [name, *(each.name for each in constants)], ["y"])
    graph = helper.make_graph([node], "g", *edges, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def test_foreign_external_data_needs_the_option_and_then_travels_in_a_pickle(tmp_path):
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location="EXTERNAL")
    weights.external_data.add(key="location", value="shared")
    (tmp_path / "shared").write_bytes(X.tobytes() + b"another model's")
    (path := tmp_path / "m.onnx").write_bytes(onnx_model("Add", constants=[weights]))
    with pytest.raises(plait.InvalidModelError, match="external_data='folder'"):
        plait.load(path)
    with pytest.raises(plait.InvalidArgumentError, match="expected own or folder"):
        plait.load(path, external_data="all")
    model = plait.load(path, external_data="folder")
    assert_array_equal(pickle.loads(pickle.dumps(model)).run(X), [2 * X])


def test_names_reach_messages_escaped_and_whole():
    name, escaped = "a\0b\x1b[2J\n  c\u202e", re.escape(r"a\x00b\x1b[2J\x0a  c\u202e")
    with pytest.raises(plait.UnsupportedError, match=rf"run:\n  {escaped} \(operator 0\)"):
        plait.load(onnx_model(operator=name))
    with pytest.raises(plait.InvalidArgumentError, match=f"input '{escaped}': the model declares"):
        plait.load(onnx_model(name=name)).run([1, 2, 3])


def model_with_state():
    """Each output is as long as one input. The random operator has the state, and ends a stage."""
    nodes = [
        node("RandomUniform", "", "noise", shape=[1], seed=1.0),
        node("Add", "a,noise"),
        node("NonZero", "noise", "places"),
        node("Cast", "places", "zero", to=TensorProto.FLOAT),
        node("Add", "b,zero", "z"),
    ]
    inputs = [declared("a", ["m"]), declared("b", ["n"])]
    return model_of(graph(nodes, inputs, ["y", "z"])).SerializeToString()


def test_no_earlier_run_or_clone_leaves_too_little_memory():
    short, long = np.ones(1, np.float32), np.ones(1 << 20, np.float32)
    first = plait.load(model_with_state(), memory_limit="6M")
    for each in (first, first.clone(), first):
        for inputs in [(long, short), (short, long)]:
            assert [y.size for y in each.run(*inputs)] == [x.size for x in inputs]


def test_bfloat16_arrays_are_those_of_ml_dtypes():
    x = np.array([1.5, -3e38], ml_dtypes.bfloat16)
    main = graph([node("Neg", "x")], [declared("x", [2], x.dtype)])
    model = plait.load(model_of(main).SerializeToString())
    for given in (x, np.float32(x)):
        assert_array_equal(model.run(given)[0], -x, strict=True)
    with pytest.raises(plait.InvalidArgumentError, match="is bfloat16, but got float32"):
        model.run(np.float32([0.1, 0]))
