"""Float operators between DequantizeLinear and QuantizeLinear, and what they are folded into."""

import numpy as np
import pytest

from tests.onnx.draft import SEEDS, Draft, check, steps_of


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


@pytest.mark.parametrize("seed", SEEDS)
def test_a_float_product_reads_quantized_weights_as_they_are(plait, seed):
    d = Draft(seed)
    weights = d.add("DequantizeLinear", *d.weights((256, 512), 1), axis=1)
    y = d.add("Add", d.add("MatMul", d.input(d.reals((3, 256))), weights), d.reals(512))
    check(d, y)
    assert steps_of(plait, d, y) == ["product by int8"]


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
