"""Products whose input is quantized anew in each run."""

import numpy as np
import pytest

from tests.onnx.draft import FLOAT, SEEDS, Draft, check, dynamic_input, dynamic_product, steps_of
from tests.onnx.models import element_type, run


@pytest.mark.parametrize("seed", SEEDS)
def test_dynamic_products_share_their_input_and_fuse_what_follows(plait, seed):
    d = Draft(seed)
    depth, width = d.length(70), d.length(70)
    x = dynamic_input(d, (2, d.length(), depth))
    a, b = (
        dynamic_product(d, "MatMulInteger", x, d.weights((depth, width), 1), d.reals(width))
        for _ in range(2)
    )
    y = d.add("Gelu", d.add("Add", a, b))
    check(d, y)
    assert [kernel.split()[0] for kernel in steps_of(plait, d, y)] == [
        "dynamic",
        "product",
        "product",
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spatial", [1, 2])
def test_a_dynamic_convolution_pads_with_its_zero_point(plait, spatial, seed):
    d = Draft(seed)
    x = dynamic_input(d, d.image(5)[: 2 + spatial])
    weights = d.weights((7, 5, *[3] * spatial), 0, np.uint8, per_axis=False)
    y = dynamic_product(
        d, "ConvInteger", x, weights, d.reals((7, *[1] * spatial)), pads=[1] * 2 * spatial
    )
    check(d, y)
    assert any(
        kernel.startswith("convolution") and "int8" in kernel for kernel in steps_of(plait, d, y)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bias_that_is_added_as_an_integer_leaves_the_convolution_in_int8(plait, seed):
    d = Draft(seed)
    x, scale, zero_point = dynamic_input(d, d.image(5))
    weights, weight_scale, weight_zero = d.weights((7, 5, 3, 3), 0, np.uint8, per_axis=False)
    unit = d.add("Mul", scale, weight_scale)
    steps = d.add("Floor", d.add("Div", d.reals((7, 1, 1)), unit))
    sums = d.add("ConvInteger", x, weights, zero_point, weight_zero)
    biased = d.add("Add", sums, d.add("Cast", steps, to=element_type(np.int32)))
    check(d, biased)
    y = d.add("Mul", d.add("Cast", biased, to=FLOAT), unit)
    check(d, y)
    assert any("int8" in kernel for kernel in steps_of(plait, d, y))


@pytest.mark.parametrize("seed", SEEDS)
def test_integer_sums_that_are_dequantized_come_from_an_int8_product(plait, seed):
    d = Draft(seed)
    x, _, x_zero = d.quantized_input((3, 20))
    weights, scales, weights_zero = d.weights((20, 6), 1, np.uint8)
    sums = d.add("MatMulInteger", x, weights, x_zero, weights_zero)
    y = d.add("DequantizeLinear", sums, scales, axis=1)
    check(d, y)
    assert "product int8" in steps_of(plait, d, y)


@pytest.mark.parametrize("value", [0, 2.5, -2.5])
@pytest.mark.parametrize("rows", [0, 3])
def test_a_dynamic_product_takes_constant_and_empty_input(rows, value):
    d = Draft(0)
    x = d.add("DynamicQuantizeLinear", d.input(np.full((rows, 8), value, np.float32)), results=3)
    weights, bias = d.integers((8, 5), np.int8), d.reals(5)
    y = dynamic_product(d, "MatMulInteger", x, (weights, np.float32(0.5), None), bias)
    (actual,) = run(d.model(y), *d.feed)
    np.testing.assert_allclose(actual, d.feed[0] @ weights * 0.5 + bias, rtol=1e-5)
