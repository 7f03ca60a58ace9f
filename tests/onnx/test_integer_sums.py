"""Integer sums at the edge of overflow."""

import numpy as np
import pytest

from tests.onnx.draft import FLOAT, Draft
from tests.onnx.models import run


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "pair", [(64, 64), (64, 65), (127, 127), (128, 0), (128, 128), (1, 0), (8, 8), (43, 0)]
)
def test_runs_of_small_weights_hold_the_largest_input(pair, sign):
    """With AVX2, 16 bits hold a run whose weights add up to 128, and no more."""
    weights = np.zeros((300, 4, 19), np.int64)
    weights[:: 1 if sum(pair) < 50 else 8, :2] = sign * np.array(pair)[:, None]
    weights = weights.clip(max=127).reshape(-1, 19)
    d = Draft(0)
    x = d.input(np.full((7, len(weights)), 255, np.uint8))
    y = d.add("Cast", d.add("MatMulInteger", x, weights.astype(np.int8)), to=FLOAT)
    np.testing.assert_array_equal(run(d.model(y), *d.feed)[0], d.feed[0] @ weights)


@pytest.mark.parametrize("depth", [1826, 1828])
@pytest.mark.parametrize(("weight", "zero_point"), [(-128, 127), (127, -128)])
def test_the_deepest_winograd_convolution_holds_the_largest_sum(weight, zero_point, depth):
    """Its sums are four times the direct ones, so 1,826 channels just fit."""
    d = Draft(0)
    one, zero, unit = np.float32(1), np.int8(0), np.float32(9 * depth * 128 * 255 / 100)
    x = d.input(np.full((1, depth, 10, 10), -128, np.int8))
    weights = np.full((32, depth, 3, 3), weight, np.int8)
    y = d.add("QLinearConv", x, one, zero, weights, one, np.int8(zero_point), unit, zero)
    (actual,) = run(d.model(y), *d.feed, **{"instruction-set": "baseline"})
    np.testing.assert_array_equal(actual, -100 * np.sign(weight))


def test_biases_that_cancel_leave_the_exact_product():
    d = Draft(0)
    x, weights = d.input(d.integers((2, 8), np.uint8)), d.integers((8, 4), np.int8)
    sums = d.add("MatMulInteger", x, weights)
    for bias in (2**30, -(2**30)):
        sums = d.add("Add", sums, np.full(4, bias, np.int32))
    (y,) = run(d.model(d.add("Cast", sums, to=FLOAT)), *d.feed)
    np.testing.assert_array_equal(y, d.feed[0].astype(np.int32) @ weights)
