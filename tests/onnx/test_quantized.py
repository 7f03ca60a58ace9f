"""Quantized ONNX models against ONNX Runtime, and what they are folded into.

ONNX Runtime runs with its optimizer off, so that it takes each node literally. PLAIT_SEEDS sets how
many models of each kind.
"""

import os

import numpy as np
import pytest

from bench.runtime import RefusedError
from tests.onnx.models import declared, graph, model, node, one_node, run, run_in_onnxruntime

SEEDS = range(int(os.environ.get("PLAIT_SEEDS", "8")))
FLOAT = 1  # the format's number for the type
MICROSOFT = "com.microsoft"


class Draft:
    """A model in the making, with random operands and the values of its inputs."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = self.pick(np.int8, np.uint8)
        self.is_open = self.pick(False, True)
        self.nodes, self.inputs, self.feed, self.constants = [], [], [], {}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def length(self, most=9):
        return int(self.random.integers(2, most + 1))

    def image(self, channels=None):
        return (self.pick(1, 2), channels or self.length(20), 3 + self.length(), 3 + self.length())

    def reals(self, shape):
        return self.random.uniform(-2, 2, shape).astype(np.float32)

    def integers(self, shape, dtype, spread=128):
        middle = np.iinfo(dtype).min + 128
        return self.random.integers(middle - spread, middle + spread, shape).astype(dtype)

    def input(self, values):
        name = f"x{len(self.inputs)}"
        shape = [f"{name}_{axis}" for axis in range(values.ndim)] if self.is_open else values.shape
        self.inputs.append(declared(name, shape, values.dtype))
        self.feed.append(values)
        return name

    def name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"c{len(self.constants)}"
        self.constants[name] = operand
        return name

    def add(self, operator, *operands, results=1, **attributes):
        """An operand is a name, a constant or None."""
        names = [f"t{len(self.nodes)}_{i}" for i in range(results)]
        inputs = ",".join(map(self.name_of, operands))
        self.nodes.append(node(operator, inputs, ",".join(names), **attributes))
        return names[0] if results == 1 else names

    def encoding(self, largest=2.0, dtype=None):
        scale = np.float32(largest / 128 * self.random.uniform(0.8, 1.2))
        return scale, self.integers((), dtype or self.dtype, 30)

    def quantized_input(self, shape):
        """Values, their scale and their zero point."""
        return self.input(self.integers(shape, self.dtype)), *self.encoding()

    def dequantized(self, shape):
        return self.add("DequantizeLinear", *self.quantized_input(shape))

    def quantized(self, x, largest=4.0):
        return self.add("QuantizeLinear", x, *self.encoding(largest))

    def weights(self, shape, axis, dtype=None, per_axis=None, symmetric=False):
        """As `quantized_input`. Seven bits keep ONNX Runtime's AVX2 kernels from saturating."""
        dtype = dtype or self.pick(np.int8, np.uint8)
        count = (shape[axis],) if (self.pick(False, True) if per_axis is None else per_axis) else ()
        unit = 1 / 40 / np.sqrt(np.prod(shape) / shape[axis])
        scales = (unit * self.random.uniform(0.5, 1, count)).astype(np.float32)
        zero_points = self.integers(count, dtype, 5)
        if symmetric:
            zero_points = np.full(count, np.iinfo(dtype).min + 128, dtype)
        return self.integers(shape, dtype, 63), scales, zero_points

    def model(self, output):
        return model(graph(self.nodes, self.inputs, [output], **self.constants))


def check(draft, output):
    (expected,) = run_in_onnxruntime(draft.model(output), *draft.feed)
    for options in ({}, {"backends": "reference", "optimize": "off"}):
        (actual,) = run(draft.model(output), *draft.feed, **options)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        error = np.abs(actual.astype(np.float64) - expected)
        if expected.dtype.kind == "f":
            assert error.max() <= 1e-5 * np.abs(expected).max()
        else:  # a rounding may fall either way, but seldom
            assert error.max() <= (1 if expected.itemsize < 4 else 0)
            assert np.count_nonzero(error) <= 1 + error.size // 50


def steps_of(plait, draft, output):
    """The kernel of each step, all of which must be on cpu."""
    inputs = [word for values in draft.feed for word in ("--input", values)]
    content = draft.model(output).SerializeToString()
    steps = plait.json("bench", content, *inputs, "--seconds", 0, "--profile")["profile"]["steps"]
    assert {step["backend"] for step in steps} == {"cpu"}
    return [step["kernel"] for step in steps]


# ---- Float operators between DequantizeLinear and QuantizeLinear ----


def qdq_product(d, operator, shape, filter_shape, axis, has_bias=True, **attributes):
    x = d.quantized_input(shape)
    weights = d.weights(filter_shape, axis)
    operands = [d.add("DequantizeLinear", *x), d.add("DequantizeLinear", *weights, axis=axis)]
    bias = d.reals(filter_shape[axis])
    if has_bias and (kind := d.pick("usual", "usual", "rescaled", "float", None)):
        scales = np.float32(x[1] * weights[1] * (1 if kind == "usual" else 2.7))
        stored = np.round(bias / scales).astype(np.int32)
        operands.append(
            bias if kind == "float" else d.add("DequantizeLinear", stored, scales, axis=0)
        )
    return d.add(operator, *operands, **attributes)


def conv(d):
    groups, depth, outputs = d.pick((1, d.length(20), d.length(40)), (3, 2, 6), (12, 1, 12))
    return qdq_product(d, "Conv", d.image(groups * depth), (outputs, depth, 3, 3), 0, group=groups,
                       pads=[1, 0, 1, 2], strides=[d.pick(1, 2), 1])  # fmt: skip


def conv_1d(d):
    return qdq_product(d, "Conv", (2, 5, 30), (d.length(20), 5, 3), 0, pads=[1, 1])


def conv_transpose(d):
    return qdq_product(d, "ConvTranspose", d.image(6), (6, d.length(), 3, 3), 1, strides=[2, 2])


def gemm(d):
    shape, flag = (d.length(70), d.length(40)), d.pick(0, 1)
    return qdq_product(d, "Gemm", (d.length(), shape[flag]), shape, 1 - flag, transB=flag)


def mat_mul(d):
    return qdq_product(d, "MatMul", (2, d.length(), 33), (33, d.length(40)), 1, has_bias=False)


def on_images(operator, count=1, *constants, **attributes):
    def make(d):
        shape = d.image()
        images = [d.dequantized(shape) for _ in range(count)]
        return d.add(operator, *images, *constants, **attributes)

    return make


DOUBLED = (None, np.float32([1, 1, 2, 2]))
FOLDED = {
    "Conv": conv,
    "Conv in 1-D": conv_1d,
    "Conv + Relu": lambda d: d.add("Relu", conv(d)),
    "Conv + Clip + MaxPool": lambda d: d.add(
        "MaxPool", d.add("Clip", conv(d), np.float32(-0.5), np.float32(1)), kernel_shape=[2, 2]
    ),
    "ConvTranspose": conv_transpose,
    "Gemm": gemm,
    "MatMul": mat_mul,
    "MatMul of data": lambda d: d.add("MatMul", d.dequantized((2, 5, 3)), d.dequantized((2, 3, 7))),
    "Add": on_images("Add", 2),
    "Sub": on_images("Sub", 2),
    "Mul": on_images("Mul", 2),
    "Concat": on_images("Concat", 3, axis=1),
    "MaxPool": on_images("MaxPool", kernel_shape=[3, 2], pads=[1, 1, 1, 1], ceil_mode=1),
    "AveragePool": on_images("AveragePool", kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
    "padded AveragePool": on_images(
        "AveragePool", kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1
    ),
    "GlobalAveragePool": on_images("GlobalAveragePool"),
    "ReduceMean": on_images("ReduceMean", 1, np.int64([2, 3])),
    "linear Resize": on_images("Resize", 1, *DOUBLED, mode="linear"),
    "nearest Resize": on_images(
        "Resize", 1, *DOUBLED, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    ),
    "Relu": on_images("Relu"),
    "LeakyRelu": on_images("LeakyRelu", alpha=0.2),
    "Sigmoid": on_images("Sigmoid"),
    "Div + Erf": lambda d: d.add("Erf", d.add("Div", d.dequantized((3, 50)), np.float32(1.41))),
    "Tanh": on_images("Tanh"),
    "HardSwish": on_images("HardSwish"),
    "Flatten": on_images("Flatten"),
    "Transpose": on_images("Transpose", perm=[3, 1, 0, 2]),
    "Slice": on_images("Slice", 1, np.int64([1]), np.int64([4]), np.int64([2])),
    "Pad": on_images("Pad", 1, np.int64([0, 0, 1, 2, 0, 1, 0, 1])),
}


@pytest.mark.parametrize("name", FOLDED)
def test_an_operator_between_a_pair_runs_on_integers(plait, name):
    for seed in SEEDS:
        d = Draft(seed)
        output = d.quantized(FOLDED[name](d))
        check(d, output)
        assert not [kernel for kernel in steps_of(plait, d, output) if "float" in kernel], seed


@pytest.mark.parametrize("seed", SEEDS)
def test_softmax_between_a_pair_stays_in_float32(plait, seed):
    d = Draft(seed)
    output = d.quantized(on_images("Softmax", axis=d.pick(1, -1))(d), largest=1)
    check(d, output)
    assert "softmax float32" in steps_of(plait, d, output)


def also_read_as_float(d):
    y = conv(d)
    return d.add("Add", y, d.add("Relu", y))


def with_huge_bias(d):
    """It would wrap, were it counted in the units of the sums."""
    x, weights = d.dequantized((3, 8)), d.add("DequantizeLinear", *d.weights((8, 2), 1), axis=1)
    return d.add("Gemm", x, weights, np.float32([1e9, -1e9]))


def with_scales_along_the_inputs(d):
    weights = d.add("DequantizeLinear", *d.weights((6, 6), 0, per_axis=True), axis=0)
    return d.add("MatMul", d.dequantized((4, 6)), weights)


def with_weights_quantized_in_the_graph(d):
    encoding = np.float32(d.random.uniform(0.01, 0.02, 5)), np.zeros(5, np.int8)
    weights = d.add("QuantizeLinear", d.reals((5, 3, 1, 1)), *encoding, axis=0)
    weights = d.add("DequantizeLinear", weights, *encoding, axis=0)
    return d.add("Conv", d.dequantized(d.image(3)), weights, d.reals(5))


AWKWARD = {
    "a result that is read as a float too": also_read_as_float,
    "a bias beyond 32 bits": with_huge_bias,
    "scales along the inputs": with_scales_along_the_inputs,
    "weights quantized in the graph": with_weights_quantized_in_the_graph,
    "a float operand": lambda d: d.add("Add", d.dequantized((3, 4)), d.input(d.reals((3, 4)))),
    "a negative factor": on_images("Mul", 1, np.float32(-2)),
    "several operations": on_images("Softsign"),
    "padding with ones": on_images("Pad", 1, np.int64([0, 0, 1, 1, 0, 0, 1, 1]), np.float32(1)),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", AWKWARD)
def test_what_is_hard_to_fold_keeps_its_meaning(name, seed):
    d = Draft(seed)
    check(d, d.quantized(AWKWARD[name](d)))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_result_may_have_the_other_sign(seed):
    d = Draft(seed)
    y = d.pick(conv, gemm, FOLDED["Add"], FOLDED["Concat"], FOLDED["MaxPool"])(d)
    d.dtype = np.int8 if d.dtype == np.uint8 else np.uint8
    check(d, d.quantized(y))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", [conv, conv_1d, conv_transpose, gemm, mat_mul])
def test_a_product_may_give_floats(make, seed):
    d = Draft(seed)
    check(d, make(d))


def test_a_residual_network_stays_in_int8_and_fuses_its_adds(plait):
    d = Draft(0)

    def rounded(x):
        encoding = d.encoding(4)
        return d.add("DequantizeLinear", d.add("QuantizeLinear", x, *encoding), *encoding)

    def layer(x):
        weights = d.add("DequantizeLinear", *d.weights((8, 8, 3, 3), 0), axis=0)
        return d.add("Conv", x, weights, d.reals(8), pads=[1, 1, 1, 1])

    x = rounded(layer(rounded(d.input(d.reals((1, 8, 6, 6))))))
    for _ in range(2):
        inner = rounded(d.add("Relu", layer(x)))
        x = rounded(d.add("Relu", d.add("Add", rounded(layer(inner)), x)))
    kernels = [kernel.split()[0] for kernel in steps_of(plait, d, x)]
    assert sorted(kernels) == ["convert"] * 2 + ["convolution"] * 5 + ["strided"] * 2


# ---- Quantized weights alone ----


@pytest.mark.parametrize("seed", SEEDS)
def test_a_float_product_reads_quantized_weights_as_they_are(plait, seed):
    d = Draft(seed)
    weights = d.add("DequantizeLinear", *d.weights((256, 512), 1), axis=1)
    y = d.add("Add", d.add("MatMul", d.input(d.reals((3, 256))), weights), d.reals(512))
    check(d, y)
    assert steps_of(plait, d, y) == ["product float32"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("gathers_first", [False, True])
def test_only_the_rows_that_are_gathered_are_dequantized(gathers_first, seed):
    d = Draft(seed)
    table, *encoding = d.weights((50, 7), 0, per_axis=False if gathers_first else None)
    indices = d.input(d.random.integers(-50, 50, (2, 3)))
    if gathers_first:
        check(d, d.add("DequantizeLinear", d.add("Gather", table, indices), *encoding))
    else:
        check(d, d.add("Gather", d.add("DequantizeLinear", table, *encoding, axis=0), indices))


# ---- Dynamic quantization ----


def dynamic_product(d, operator, x, weights, bias, **attributes):
    """As ONNX Runtime's quantizer writes it."""
    values, scale, zero_point = x
    sums = d.add(operator, values, weights[0], zero_point, weights[2], **attributes)
    scales = d.add("Mul", scale, weights[1])
    return d.add("Add", bias, d.add("Mul", d.add("Cast", sums, to=FLOAT), scales))


def dynamic_input(d, shape):
    return d.add("DynamicQuantizeLinear", d.input(d.reals(shape) + d.pick(-3, 0, 1)), results=3)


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


# ---- Operators on quantized values ----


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


# ---- Sums at the edge of overflow ----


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


# ---- Bad parameters ----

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
        ("QuantizeLinear", (REALS, ONE), {"output_dtype": 22}, "int4 is not supported"),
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
