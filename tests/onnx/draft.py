"""Random quantized ONNX models, and their check against ONNX Runtime.

ONNX Runtime runs with its optimizer off, so that it takes each node literally. PLAIT_SEEDS sets how
many models of each kind.
"""

import os

import numpy as np

from tests.onnx.models import declared, graph, model, node, run, run_in_onnxruntime

SEEDS = range(int(os.environ.get("PLAIT_SEEDS", "8")))
FLOAT = 1  # the format's number for the type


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


def dynamic_product(d, operator, x, weights, bias, **attributes):
    """As ONNX Runtime's quantizer writes it."""
    values, scale, zero_point = x
    sums = d.add(operator, values, weights[0], zero_point, weights[2], **attributes)
    scales = d.add("Mul", scale, weights[1])
    return d.add("Add", bias, d.add("Mul", d.add("Cast", sums, to=FLOAT), scales))


def dynamic_input(d, shape):
    return d.add("DynamicQuantizeLinear", d.input(d.reals(shape) + d.pick(-3, 0, 1)), results=3)
