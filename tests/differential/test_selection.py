"""Selection at its edges: empty tensors, bad indices and damaged options."""

import numpy as np
import pytest

from tests.differential.selection_generators import detection_options
from tflite_writer import Model

NOTHING = np.zeros(0, np.float32)
PAIR = np.array([1, 2], np.float32)


def model_of(operator, inputs, output_types, custom_options=None):
    model = Model()
    graph = model.main
    operands = [graph.input(f"x{i}", x.shape, x.dtype) for i, x in enumerate(inputs)]
    outputs = [graph.output(f"y{i}", (), dtype) for i, dtype in enumerate(output_types)]
    if custom_options is None:
        graph.operator(operator, operands, outputs)
    else:
        graph.custom_operator(operator, operands, outputs, custom_options)
    return model


def ints(values):
    return np.array(values, np.int32)


def reals(values):
    return np.array(values, np.float32)


def failure(plait, model, inputs):
    return plait.fails("run", model, *(word for each in inputs for word in ("--input", each)))


@pytest.mark.parametrize(
    ("operator", "inputs", "expected"),
    [
        ("WHERE", [NOTHING], [np.zeros((0, 1), np.int64)]),
        ("WHERE", [np.zeros((2, 3), bool)], [np.zeros((0, 2), np.int64)]),
        ("UNIQUE", [NOTHING], [NOTHING, ints([])]),
        ("TOPK_V2", [PAIR, ints(0)], [NOTHING, ints([])]),
        ("TOPK_V2", [reals([1, np.nan, 2]), ints(2)], [reals([np.nan, 2]), ints([1, 2])]),
        ("SEGMENT_SUM", [NOTHING, ints([])], [NOTHING]),
        ("UNSORTED_SEGMENT_PROD", [NOTHING, ints([]), ints(2)], [reals([1, 1])]),
        (
            "NON_MAX_SUPPRESSION_V4",
            [NOTHING.reshape(0, 4), NOTHING, ints(2), reals(0.5), reals(0)],
            [ints([0, 0]), ints(0)],
        ),
    ],
)
def test_edges(plait, operator, inputs, expected):
    got = plait.outputs(model_of(operator, inputs, [each.dtype for each in expected]), *inputs)
    for ours, wanted in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, wanted, strict=True)


@pytest.mark.parametrize(
    ("operator", "inputs", "output_types", "message"),
    [
        ("TOPK_V2", [PAIR, ints(3)], "fi", "cannot take the top 3"),
        ("TOPK_V2", [PAIR, ints(-1)], "fi", "expected a count"),
        ("LSH_PROJECTION", [reals([[1]]), PAIR], "i", "expected SPARSE or DENSE"),
        ("SEGMENT_SUM", [PAIR, ints([1, 0])], "f", "out of order"),
        ("SEGMENT_SUM", [PAIR, ints([-1, 0])], "f", "out of range"),
        ("UNSORTED_SEGMENT_SUM", [PAIR, ints([0, 2]), ints(2)], "f", "out of range"),
    ],
)
def test_bad_indices_are_refused(plait, operator, inputs, output_types, message):
    assert message in failure(plait, model_of(operator, inputs, output_types), inputs)


# Two boxes that lie apart, and the scores of their two classes.
DETECTOR_INPUTS = [
    np.zeros((1, 2, 4), np.float32),
    reals([[[0.1, 0.2], [0.5, 0.75]]]),
    reals([[0, 0, 1, 1], [4, 6, 2, 2]]),
]


def detector(options):
    return model_of("TFLite_Detection_PostProcess", DETECTOR_INPUTS, "ffff", options)


def test_a_detection_reports_its_best_classes_and_the_rest_is_zero(plait):
    options = detection_options(max_detections=2, max_classes_per_detection=2)
    boxes, classes, scores, count = plait.outputs(detector(options), *DETECTOR_INPUTS)
    assert boxes.tolist() == [[[3, 5, 5, 7]] * 2 + [[0] * 4] * 2]
    assert classes.tolist() == [[1, 0, 0, 0]]
    assert scores.tolist() == [[0.75, 0.5, 0, 0]]
    assert count.tolist() == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (b"", "missing or damaged"),
        (detection_options()[40:], "missing or damaged"),
        (detection_options()[:-2] + b"\x04\x01", "not a FlexBuffer map"),
        (detection_options(num_classes="two"), "num_classes is not a number"),
        (detection_options(num_classes=3), "does not fit"),
        (detection_options(max_detections=-1), "expected a count"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_detection_options_are_refused(plait, options, message):
    assert message in failure(plait, detector(options), DETECTOR_INPUTS)
