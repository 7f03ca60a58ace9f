"""A seeded, random one-operator model in the making, with values for its inputs."""

import numpy as np

from tflite_writer import Model, Quantization

# An encoding names the type of the activations and how the weights are stored.
DTYPES = {
    "float32": np.float32,
    "float16_weights": np.float32,
    "int8": np.int8,
    "int8_per_channel": np.int8,
    "uint8": np.uint8,
    "int32": np.int32,
    "int64": np.int64,
    "int16": np.int16,
    "uint32": np.uint32,
    "float16": np.float16,
    "bool": np.bool_,
    "uint16": np.uint16,
    "float64": np.float64,
    "complex64": np.complex64,
    "plain_int8": np.int8,
    "plain_uint8": np.uint8,
    "plain_int16": np.int16,
}
FLOAT = ("float32",)
QUANTIZED = ("int8", "uint8")
REAL = FLOAT + QUANTIZED
INTEGER = ("int32", "int64")
WEIGHTED = (*REAL, "float16_weights", "int8_per_channel")

# Operator name: the function that fills in a Case, and the encodings to try it in.
GENERATORS = {}


def generates(*operators, encodings=REAL):
    def register(function):
        GENERATORS.update(dict.fromkeys(operators, (function, encodings)))
        return function

    return register


class Case:
    def __init__(self, operator, encoding, seed):
        self.operator = operator
        self.encoding = encoding
        self.dtype = np.dtype(DTYPES[encoding])
        self.is_quantized = self.dtype.itemsize == 1
        self.random = np.random.default_rng([seed, *f"{operator} {encoding}".encode()])
        self.model = Model()
        self.graph = self.model.main
        self.inputs = []
        self.resolver = "BUILTIN_REF"  # which of LiteRT's kernels are the oracle
        self.judge = None  # called with (got, expected, context), in place of the usual comparison

    def number(self, low, high):
        """From `low` to `high`, inclusive."""
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def flip(self):
        return self.pick(False, True)

    def shape(self, rank=None, longest=7):
        return [self.number(1, longest) for _ in range(rank or self.number(1, 4))]

    def axis(self, shape):
        return self.number(-len(shape), len(shape) - 1)

    def activation(self):
        return self.pick("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")

    def quantization(self, reach=4.0, dtype=None):
        """One that covers about [-reach, reach]; None for a type that is not quantized."""
        dtype = np.dtype(dtype or self.dtype)
        if dtype.itemsize > 1:
            return None
        scale = np.float32(reach / 128 * self.random.uniform(0.7, 1.4))
        return Quantization(scale, np.iinfo(dtype).min + 128 + self.number(-40, 40))

    def fixed_quantization(self, scale, steps_below_zero):
        """For operators whose output range the format prescribes."""
        if not self.is_quantized:
            return None
        return Quantization(scale, np.iinfo(self.dtype).min + steps_below_zero)

    def values(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "f":
            return np.asarray(self.random.normal(0, 3, shape), dtype)
        low, high = max(np.iinfo(dtype).min, -1000), min(np.iinfo(dtype).max, 1000)
        return np.asarray(self.random.integers(low, high + 1, shape), dtype)

    def input(self, shape, quantization=None, dtype=None):
        self.inputs.append(self.values(shape, dtype))
        quantization = quantization or self.quantization(dtype=dtype)
        return self.graph.input(f"x{len(self.inputs)}", shape, dtype or self.dtype, quantization)

    def operand(self, shape, quantization=None):
        """An input or a constant."""
        if self.flip():
            return self.input(shape, quantization)
        return self.graph.constant(self.values(shape), quantization or self.quantization())

    def integers(self, values):
        return self.graph.constant(np.array(values, np.int32))

    def emit(self, inputs, quantization=None, dtype=None, **options):
        """Add the operator. Its output's shape is left for each runtime to work out."""
        quantization = quantization or self.quantization(dtype=dtype)
        output = self.graph.output("y", (), dtype or self.dtype, quantization)
        self.graph.operator(self.operator, inputs, [output], **options)
