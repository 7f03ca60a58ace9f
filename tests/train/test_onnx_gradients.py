"""The gradient through ONNX's operators, where they can do what TFLite's cannot."""

import numpy as np
import pytest

from tests.onnx.draft import Draft
from tests.onnx.models import graph, model
from tests.train.slopes import SEEDS, check_gradients

OPSET = 23


class Learner(Draft):
    def __init__(self, seed):
        super().__init__(seed)
        self.is_open = False

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def numbers(self, count, low, high):
        return [self.number(low, high) for _ in range(count)]

    def x(self, *shape, low=-2, high=2):
        """An input, with a weight added to it."""
        values = self.random.uniform(low, high, shape).astype(np.float32)
        return self.add("Add", self.input(values), np.zeros(shape, np.float32))

    def w(self, *shape):
        return self.reals(shape)

    def window(self, *, dilates=True, most_padding=None):
        """The lengths of an input's spatial axes, those of a window, and how it slides."""
        size = self.numbers(self.pick(1, 2, 2, 3), 1, 3)
        dilations = [self.pick(1, 1, 2) if dilates else 1 for _ in size]
        lengths = [(k - 1) * d + self.number(2, 5) for k, d in zip(size, dilations, strict=True)]
        pads = [self.number(0, k - 1 if most_padding is None else most_padding) for k in size * 2]
        strides = self.numbers(len(size), 1, 3)
        return lengths, size, {"dilations": dilations, "pads": pads, "strides": strides}


def conv(d):
    lengths, size, sliding = d.window(most_padding=3)
    groups, inputs, outputs = d.pick(1, 1, 2, 3), d.pick(1, 2, 5), d.pick(1, 2, 9)
    filters = d.w(groups * outputs, inputs, *size)
    x = d.x(2, groups * inputs, *lengths)
    return d.add("Conv", x, filters, d.w(groups * outputs), group=groups, **sliding)


def conv_transpose(d):
    lengths, size, sliding = d.window()
    groups, inputs, outputs = d.pick(1, 1, 2), d.number(1, 4), d.number(2, 4)
    extra = [d.number(0, stride - 1) for stride in sliding["strides"]]
    x = d.x(2, groups * inputs, *(length + 2 for length in lengths))
    operands = x, d.w(groups * inputs, outputs, *size), d.w(groups * outputs)
    return d.add("ConvTranspose", *operands, group=groups, output_padding=extra, **sliding)


def pool(operator, dilates=True, **choices):
    def make(d):
        lengths, size, sliding = d.window(dilates=dilates)
        chosen = {name: d.pick(*values) for name, values in choices.items()}
        return d.add(operator, d.x(2, 3, *lengths), kernel_shape=size, **sliding, **chosen)

    return make


def resize(d):
    x = d.x(1, 2, *d.numbers(2, 3, 6))
    scales = np.float32([1, 1, d.pick(1, 2, 0.6, 1.7), d.pick(2, 3, 0.7)])
    target = d.pick((scales,), (None, np.int64([1, 2, *d.numbers(2, 2, 9)])))
    mode = d.pick("nearest", "linear", "cubic")
    mapping = d.pick("half_pixel", "align_corners", "asymmetric")
    return d.add("Resize", x, None, *target, mode=mode, coordinate_transformation_mode=mapping)


def attention(d):
    heads, rows, length = d.pick(1, 2), d.number(2, 5), d.number(2, 5)
    queries = d.x(2, heads * d.pick(1, 2), rows, 4)
    keys, values = d.x(2, heads, length, 4), d.x(2, heads, length, 3)
    visible = d.random.random((rows, length)) < 0.7
    visible[:, 0] = True
    mask = d.pick(None, visible, np.where(visible, 0, -np.inf).astype(np.float32))
    choices = {"is_causal": d.pick(0, 1), "softcap": d.pick(0.0, 2.0)}
    return d.add("Attention", queries, keys, values, mask, **choices)


def spelt_attention(d):
    x = d.x(2, 3, 4, 5)
    scores = d.add("MatMul", x, d.add("Transpose", x, perm=[0, 1, 3, 2]))
    biased = d.add("Add", d.add("Mul", scores, np.float32(0.3)), d.w(3, 4, 4))
    return d.add("MatMul", d.add("Softmax", biased), x)


def rotary(d):
    angles = d.reals((2, 5, 3))
    tables = np.cos(angles), np.sin(angles)
    return d.add("RotaryEmbedding", d.x(2, 2, 5, 6), *tables, interleaved=d.pick(0, 1))


def batch_normalization(d):
    statistics = d.w(3), np.abs(d.w(3)) + np.float32(0.5)
    return d.add("BatchNormalization", d.x(2, 3, 4, 2), d.w(3), d.w(3), *statistics)


def scatter_elements(d):
    indices = d.random.integers(-4, 4, (3, 5))
    reduction = d.pick("none", "add")
    return d.add("ScatterElements", d.x(3, 4), indices, d.x(3, 5), axis=1, reduction=reduction)


def unary(operator, low=-2, high=2):
    return lambda d: d.add(operator, d.x(3, 5, low=low, high=high))


CASES = {
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": pool("MaxPool", ceil_mode=(0, 1)),
    "AveragePool": pool("AveragePool", count_include_pad=(0, 1)),
    "AveragePool rounding up": pool("AveragePool", False, count_include_pad=(0, 1), ceil_mode=(1,)),
    "LpPool": pool("LpPool", False),
    "GlobalAveragePool": lambda d: d.add("GlobalAveragePool", d.x(2, 3, 4, 5)),
    "Resize": resize,
    "Attention": attention,
    "attention spelt out": spelt_attention,
    "RotaryEmbedding": rotary,
    "Gemm": lambda d: d.add("Gemm", d.x(4, 4), d.w(4, 4), d.w(4), transB=d.pick(0, 1), alpha=0.5),
    "MatMul": lambda d: d.add("MatMul", d.x(2, 3, 4), d.w(*d.pick((4,), (4, 5), (2, 4, 5)))),
    "Einsum": lambda d: d.add("Einsum", d.x(2, 3, 4), d.w(5, 4, 3), equation="bij,kji->bk"),
    "BatchNormalization": batch_normalization,
    "LayerNormalization": lambda d: d.add("LayerNormalization", d.x(2, 3, 7), d.w(7), d.w(7)),
    "RMSNormalization": lambda d: d.add("RMSNormalization", d.x(2, 3, 7), d.w(7)),
    "InstanceNormalization": lambda d: d.add("InstanceNormalization", d.x(2, 3, 5), d.w(3), d.w(3)),
    "GroupNormalization": lambda d: d.add(
        "GroupNormalization", d.x(2, 4, 3, 2), d.w(4), d.w(4), num_groups=2
    ),
    "Softmax": lambda d: d.add("Softmax", d.x(2, 3, 4), axis=d.number(0, 2)),
    "ReduceLogSumExp": lambda d: d.add("ReduceLogSumExp", d.x(3, 4), np.int64([1])),
    "ReduceProd of zeros": lambda d: d.add(
        "ReduceProd", d.add("Relu", d.x(6, 3, low=-0.5)), np.int64([1])
    ),
    "Gather": lambda d: d.add("Gather", d.w(5, 3), d.input(d.random.integers(-5, 5, (2, 6)))),
    "GatherElements": lambda d: d.add(
        "GatherElements", d.x(3, 4), d.random.integers(-3, 3, (5, 4))
    ),
    "ScatterElements": scatter_elements,
    "Pad": lambda d: d.add("Pad", d.x(3, 4), np.int64([1, 2, 2, 0]), mode=d.pick("edge", "wrap")),
    "Slice": lambda d: d.add("Slice", d.x(5, 6), *np.int64([[1], [5], [1], [d.pick(1, 2)]])),
    "Mod": lambda d: d.add("Mod", d.x(3, 4), d.x(3, 4, low=0.7), fmod=1),
    "swish": lambda d: d.add("Mul", x := d.x(3, 4), d.add("Sigmoid", x)),
    **{
        name: unary(name)
        for name in ["Atan", "Sinh", "Cosh", "Asinh", "Erf", "Softplus", "Softsign", "Mish"]
    },
    **{name: unary(name) for name in ["Selu", "Celu", "HardSigmoid"]},
    **{name: unary(name, -0.9, 0.9) for name in ["Tan", "Asin", "Acos", "Atanh"]},
    **{name: unary(name, 1.5, 3) for name in ["Acosh", "Reciprocal"]},
}


@pytest.mark.parametrize("name", CASES)
def test_operator(name, tmp_path):
    for seed in range(len(SEEDS) * (4 if name.startswith("Conv") else 1)):
        print("seed", seed)
        d = Learner(seed)
        output = CASES[name](d)

        def file_with(changes, d=d, output=output):
            changed = {k: (d.constants[k] + v).astype(np.float32) for k, v in changes.items()}
            main = graph(d.nodes, d.inputs, [output], **(d.constants | changed))
            return model(main, OPSET).SerializeToString()

        assert check_gradients(file_with, d.feed, tmp_path / "model.onnx", d.random) > 0
