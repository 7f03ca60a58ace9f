"""Operators on quantized values: ONNX's and ONNX Runtime's own, and their bad parameters."""

import numpy as np
import pytest

from bench.runtime import RefusedError
from tests.onnx.draft import SEEDS, Draft, check, dynamic_input, dynamic_product
from tests.onnx.models import one_node, run

MICROSOFT = "com.microsoft"


def of_two_activations(d):
    a, b = dynamic_input(d, (2, 3, 9)), dynamic_input(d, (2, 9, 4))
    return dynamic_product(d, "MatMulInteger", a, b, d.reals(4))


def exact_sums(d):
    """Beyond what a float32 holds."""
    x = d.input(np.full((2, 1001), 255, np.uint8))
    return d.add(
        "MatMulInteger", x, d.integers((1001, 3), np.uint8, 5), np.uint8(2), np.uint8([0, 1, 2])
    )


def exact_convolution(d):
    x, _, zero_point = (d.input(d.integers(d.image(4), np.uint8)), *d.encoding(dtype=np.uint8))
    weights = d.weights((6, 2, 3, 3), 0, np.uint8, per_axis=False)
    return d.add("ConvInteger", x, weights[0], zero_point, weights[2], group=2, pads=[1, 1, 0, 0])


def qlinear_conv(d):
    weights = d.weights((9, 4, 3, 3), 0, np.int8, symmetric=True)
    bias = d.random.integers(-9999, 9999, 9).astype(np.int32)
    return d.add(
        "QLinearConv", *d.quantized_input(d.image(4)), *weights, *d.encoding(4), bias, pads=[1] * 4
    )


def qlinear_mat_mul(d):
    return d.add(
        "QLinearMatMul",
        *d.quantized_input((2, 5, 40)),
        *d.weights((40, 9), 1, d.dtype),
        *d.encoding(4),
    )


def q_gemm(d):
    flag, bias = d.pick(0, 1), d.random.integers(-9999, 9999, 12).astype(np.int32)
    weights = d.weights((12, 30) if flag else (30, 12), 1 - flag, d.dtype)
    result = d.pick(d.encoding(4), ())
    return d.add(
        "QGemm",
        *d.quantized_input((4, 30)),
        *weights,
        bias,
        *result,
        transB=flag,
        alpha=d.pick(1.0, 0.5),
        domain=MICROSOFT,
    )


def qlinear(operator, count=1, **attributes):
    def make(d):
        shape = d.image()
        operands = [part for _ in range(count) for part in d.quantized_input(shape)]
        return d.add(operator, *operands, *d.encoding(4), domain=MICROSOFT, **attributes)

    return make


def qlinear_softmax(d):
    result = np.float32(1 / 256), d.dtype(np.iinfo(d.dtype).min)
    return d.add(
        "QLinearSoftmax",
        *d.quantized_input((3, 4, 5)),
        *result,
        axis=1,
        opset=d.pick(11, 13),
        domain=MICROSOFT,
    )


def qlinear_concat(d):
    parts = [part for length in (2, 3) for part in d.quantized_input((2, length, 4))]
    return d.add("QLinearConcat", *d.encoding(), *parts, axis=1, domain=MICROSOFT)


def qlinear_where(d):
    condition = d.input(d.reals((3, 4)) > 0)
    values = [*d.quantized_input((3, 4)), *d.quantized_input((3, 4))]
    return d.add("QLinearWhere", condition, *values, *d.encoding(), domain=MICROSOFT)


def mat_mul_integer_to_float(d):
    (a, a_scale, a_zero), (b, b_scale, b_zero) = dynamic_input(d, (3, 20)), d.weights((20, 6), 1)
    return d.add(
        "MatMulIntegerToFloat", a, b, a_scale, b_scale, a_zero, b_zero, d.reals(6), domain=MICROSOFT
    )


def dynamic_quantize_mat_mul(d):
    return d.add(
        "DynamicQuantizeMatMul",
        d.input(d.reals((2, 3, 20))),
        *d.weights((20, 6), 1),
        d.reals(6),
        domain=MICROSOFT,
    )


def with_any_encoding(d, operator):
    """One scale, one for each index of an axis or for each block; constant or fed."""
    dtype, axis = d.pick(np.int8, np.uint8, np.int16, np.uint16), d.pick(0, 1, -1)
    shape = [3, 5, 7]
    blocks = list(shape)
    blocks[axis] = (shape[axis] + 1) // 2
    count, block = d.pick(((), 0), ((shape[axis],), 0), (blocks, 2))
    encoding = [
        d.random.uniform(0.01, 0.02, count).astype(np.float32),
        d.random.integers(0, 100, count).astype(dtype),
    ]
    if d.pick(False, True):
        encoding = map(d.input, encoding)
    x = (
        d.reals(shape)
        if operator == "QuantizeLinear"
        else d.random.integers(0, 127, shape).astype(dtype)
    )
    return d.add(operator, d.input(x), *encoding, axis=axis, block_size=block)


OPERATORS = {
    "QuantizeLinear": lambda d: with_any_encoding(d, "QuantizeLinear"),
    "DequantizeLinear": lambda d: with_any_encoding(d, "DequantizeLinear"),
    "DynamicQuantizeLinear": lambda d: dynamic_input(d, d.image())[d.pick(0, 0, 1, 2)],
    "MatMulInteger": exact_sums,
    "MatMulInteger of data": of_two_activations,
    "ConvInteger": exact_convolution,
    "MaxPool": lambda d: d.add("MaxPool", qlinear_conv(d), kernel_shape=[2, 2], pads=[1] * 4),
    "QLinearConv": qlinear_conv,
    "QLinearMatMul": qlinear_mat_mul,
    "QGemm": q_gemm,
    "QLinearAdd": qlinear("QLinearAdd", 2),
    "QLinearMul": qlinear("QLinearMul", 2),
    "QLinearSigmoid": qlinear("QLinearSigmoid"),
    "QLinearLeakyRelu": qlinear("QLinearLeakyRelu", alpha=0.3),
    "QLinearAveragePool": qlinear("QLinearAveragePool", kernel_shape=[2, 2]),
    "QLinearGlobalAveragePool": qlinear("QLinearGlobalAveragePool"),
    "QLinearGlobalAveragePool in NHWC": qlinear("QLinearGlobalAveragePool", channels_last=1),
    "QLinearSoftmax": qlinear_softmax,
    "QLinearConcat": qlinear_concat,
    "QLinearWhere": qlinear_where,
    "MatMulIntegerToFloat": mat_mul_integer_to_float,
    "DynamicQuantizeMatMul": dynamic_quantize_mat_mul,
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_agrees_with_onnxruntime(name, seed):
    d = Draft(seed)
    check(d, OPERATORS[name](d))


BYTES, REALS = np.zeros((2, 3), np.uint8), np.zeros((2, 3), np.float32)
ONE, THREE = np.float32(1), np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "message"),
    [
        ("DequantizeLinear", (BYTES, THREE), {"axis": 0}, "cannot reshape"),
        ("DequantizeLinear", (BYTES, THREE), {"axis": 2}, "axis 2"),
        ("DequantizeLinear", (BYTES, THREE, np.uint8([0, 0])), {}, "but the zero points are"),
        ("DequantizeLinear", (BYTES, ONE, np.int8(0)), {}, "the zero point is int8"),
        ("DequantizeLinear", (BYTES, np.int32(1)), {}, "the scale is int32"),
        ("DequantizeLinear", (REALS, ONE), {}, "expected an integer"),
        ("DequantizeLinear", (BYTES, REALS), {}, "no block size"),
        ("DequantizeLinear", (BYTES, REALS), {"block_size": -2}, "the block size is -2"),
        ("DequantizeLinear", (BYTES,), {}, "input 1 is missing"),
        ("QuantizeLinear", (REALS, ONE, np.uint8(0)), {"output_dtype": 3}, "expected int8"),
        (
            "QuantizeLinear",
            (REALS, ONE),
            {"output_dtype": 22},
            "int4 is supported only for constants",
        ),
        ("DynamicQuantizeLinear", (BYTES,), {}, "expected float32"),
        ("MatMulInteger", (REALS, BYTES.T), {}, "expected int8 or uint8"),
        ("MatMulInteger", (BYTES, BYTES), {}, "cannot multiply"),
        ("MatMulInteger", (BYTES, BYTES.T, None, np.uint8([1, 2, 3])), {}, "has 3 scales"),
    ],
)
def test_bad_parameters_are_refused(operator, operands, attributes, message):
    with pytest.raises(RefusedError, match=f"{operator}.*{message}"):
        run(one_node(operator, *operands, **attributes), operands[0])


@pytest.mark.parametrize("scale", [0, -0.5, np.inf])
def test_an_odd_scale_is_taken_literally(scale):
    x = np.uint8([1, 2, 200])
    (y,) = run(one_node("DequantizeLinear", x, np.float32(scale)), x)
    np.testing.assert_array_equal(y, x * np.float32(scale))
