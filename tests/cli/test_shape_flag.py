"""--shape, and what the commands say of open dimensions."""

import pytest

from tests.harness import one_operator
from tests.onnx.models import declared, graph, model, node
from tests.ort.samples import scaler


def pooling():
    nodes = [
        node("MaxPool", "image", "small", kernel_shape=[1, 1], strides=[2, 2]),
        node("Mul", "small,gain"),
    ]
    inputs = [declared("image", ["n", 3, "side", "side"]), declared("gain", ["n", 1, 1, 1])]
    return model(graph(nodes, inputs)).SerializeToString()


@pytest.mark.parametrize(
    "shapes",
    [
        ["2x3x8x8", "2,1,1,1"],
        ["gain=2x1x1x1", "image=[2, 3, 8, 8]"],
        ["n=2", "side=8"],
        ["2x3x8x8"],
    ],
)
def test_shapes_are_given_in_order_by_input_or_by_dimension(plait, shapes):
    flags = [word for shape in shapes for word in ("--shape", shape)]
    report = plait.json("inspect", pooling(), *flags)
    assert [each["shape"] for each in report["outputs"]] == [[2, 3, 4, 4]]
    assert "dims" not in report["outputs"][0]
    done = plait("bench", pooling(), *flags, "--seconds", 0, "--json")
    assert '"input_shapes":[[2,3,8,8],[2,1,1,1]]' in done.stdout.replace(" ", "")
    assert done.stderr == ""


def test_a_placeholder_is_never_timed_in_silence(plait):
    note = plait("bench", pooling(), "--seconds", 0).stderr
    assert "leaves 'image' open, as [n, 3, side, side], so this is for [1, 3, 1, 1]" in note
    assert "--shape" in note and "gain" not in note


def test_inspect_shows_dimensions_and_metadata(plait):
    text = plait.succeeds("inspect", scaler())
    assert "float32[batch, 3]" in text and "org.example" in text
    report = plait.json("inspect", scaler())
    assert report["inputs"][0]["dims"] == report["outputs"][0]["dims"] == ["batch", 3]
    assert report["metadata"]["alphabet"] == "a\n\u00df\n\u4e2d"


def test_a_tflite_input_takes_any_shape_that_runs(plait):
    report = plait.json("inspect", one_operator("NEG"), "--shape", "5x7")
    assert report["outputs"][0]["shape"] == [5, 7]


@pytest.mark.parametrize(
    ("shape", "status", "message"),
    [
        ("1x4x8x8", 1, "declares the shape [any, 3, any, any]"),
        ("width=8", 1, "no input or open dimension 'width'; the inputs are 'image' [n, 3, side"),
        ("side=8x8", 1, "takes one length"),
        ("1x3x-8x8", 2, "such as 1x3x224x224"),
        ("big", 2, "such as 1x3x224x224"),
    ],
)
def test_a_wrong_shape_is_refused(plait, shape, status, message):
    assert message in plait.fails("bench", pooling(), "--shape", shape, status=status)
