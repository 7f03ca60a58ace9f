"""MediaPipe's custom operators, which LiteRT's own kernels lack."""

import struct

import numpy as np
import pytest

from tests.differential import float64
from tflite_writer import Model

SAME, VALID = 1, 2
POOL = struct.pack("10i", SAME, 3, 2, 3, 2, *[0] * 5)  # two rows by three columns


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("padding", "size", "output", "pads"),
    [(SAME, 2, (8, 12), (0, 0)), (SAME, 4, (8, 12), (1, 1)), (VALID, 3, (9, 13), (0, 0))],
)
def test_transposed_convolution(plait, backend, padding, size, output, pads):
    x, weights, bias = normal(1, 4, 6, 5), normal(3, size, size, 5), normal(3)
    model = Model()
    graph = model.main
    operands = [graph.input("x", x.shape), graph.constant(weights), graph.constant(bias)]
    options = struct.pack("3i", padding, 2, 2)
    graph.custom_operator("Convolution2DTransposeBias", operands, [graph.output("y", ())], options)
    (y,) = plait.outputs(model, x, flags=["--backends", backend])
    expected = float64.transpose_conv(x, weights, (2, 2), output, pads) + bias
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_unpooling_puts_the_maxima_back(plait):
    x = normal(2, 4, 6, 3)
    model = Model()
    graph = model.main
    pooled = [graph.output("maxima", ()), graph.output("indices", ())]
    graph.custom_operator("MaxPoolingWithArgmax2D", [graph.input("x", x.shape)], pooled, POOL)
    graph.custom_operator("MaxUnpooling2D", pooled, [graph.output("y", ())], POOL)
    maxima, indices, y = plait.outputs(model, x)
    windows = float64.windows(x, (2, 3), (2, 3), "VALID").reshape(2, 2, 2, 3, 6)
    np.testing.assert_array_equal(maxima, windows.max(axis=-1))
    np.testing.assert_array_equal(indices.astype(int), windows.argmax(axis=-1))
    np.testing.assert_array_equal(y, x * (x == maxima.repeat(2, axis=1).repeat(3, axis=2)))


def unpooling(options):
    model = Model()
    operands = [model.main.input(name, (1, 1, 1, 1)) for name in ("x", "indices")]
    model.main.custom_operator("MaxUnpooling2D", operands, [model.main.output("y", ())], options)
    return model


@pytest.mark.parametrize("index", [-1, 6, np.nan])
def test_an_index_outside_the_window(plait, index):
    values = np.full((1, 1, 1, 1), index, np.float32)
    message = plait.fails("run", unpooling(POOL), "--input", values, "--input", values)
    assert "outside a window of 2 x 3" in message


def test_options_that_are_cut_short(plait):
    assert "options have 8 bytes" in plait.fails("inspect", unpooling(POOL[:8]))
