"""Products and resizes on empty tensors, and with shapes that arrive as data or do not fit."""

import numpy as np
import pytest

from tflite_writer import Model

STRIDES = {"padding": "SAME", "stride_h": 2, "stride_w": 2}
FILTER = np.ones((3, 2, 2, 1), np.float32)


def fed(operator, *arrays, **options):
    """A model of one operator whose operands are all inputs, in shapes that are left open."""
    model = Model()
    graph = model.main
    operands = [graph.input(f"x{i}", [-1] * x.ndim, x.dtype) for i, x in enumerate(arrays)]
    graph.operator(operator, operands, [graph.output("y", ())], **options)
    return model


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("operator", "arrays", "options", "shape"),
    [
        ("BATCH_MATMUL", [ones(2, 3, 0), ones(0, 4)], {}, (2, 3, 4)),
        ("BATCH_MATMUL", [ones(0, 3, 2), ones(1, 2, 4)], {}, (0, 3, 4)),
        ("BATCH_MATMUL", [ones(3, 2), ones(2, 0)], {}, (3, 0)),
        ("RESIZE_NEAREST_NEIGHBOR", [ones(1, 2, 2, 1), np.int32([0, 3])], {}, (1, 0, 3, 1)),
        (
            "TRANSPOSE_CONV",
            [np.int32([0, 4, 4, 3]), FILTER, ones(0, 2, 2, 1)],
            STRIDES,
            (0, 4, 4, 3),
        ),
    ],
)
def test_empty_tensors(plait, backend, operator, arrays, options, shape):
    (y,) = plait.outputs(fed(operator, *arrays, **options), *arrays, flags=["--backends", backend])
    np.testing.assert_array_equal(y, np.zeros(shape, np.float32), strict=True)


@pytest.mark.parametrize(
    ("operator", "arrays", "options", "message"),
    [
        ("BATCH_MATMUL", [ones(3, 2), ones(3, 2)], {}, "cannot multiply"),
        ("BATCH_MATMUL", [ones(2), ones(2, 2)], {}, "not both matrices"),
        ("RESIZE_NEAREST_NEIGHBOR", [ones(1, 0, 2, 1), np.int32([2, 2])], {}, "has no pixel"),
        (
            "TRANSPOSE_CONV",
            [np.int32([2, 4, 4, 3]), FILTER, ones(1, 2, 2, 1)],
            STRIDES,
            "cannot give",
        ),
        ("TRANSPOSE_CONV", [np.int32([1, 4, 4, 3]), FILTER, ones(1, 2, 2, 2)], STRIDES, "not fit"),
    ],
)
def test_shapes_that_do_not_fit(plait, operator, arrays, options, message):
    given = [word for array in arrays for word in ("--input", array)]
    assert message in plait.fails("run", fed(operator, *arrays, **options), *given)
