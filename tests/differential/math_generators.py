"""Generators for arithmetic, comparisons, casts, reductions, normalizations and the FFT."""

import math

import numpy as np

from tests.differential import generators
from tests.differential.case import DTYPES, FLOAT, GENERATORS, INTEGER, REAL, generates
from tflite_writer import Quantization

F32_I8_I16 = ("float32", "int8", "int16")
NARROW = ("plain_int8", "plain_int16")
WITH_16_BITS = (*REAL, "int16")


def is_scaled(case):
    return case.encoding in ("int8", "uint8", "int16")


def scaled(case, reach=4.0):
    """A quantization that covers about [-reach, reach], if the case has any."""
    if case.encoding == "int16":
        return Quantization(np.float32(reach / 32768 * case.random.uniform(0.7, 1.4)))
    return case.quantization(reach) if is_scaled(case) else None


def draw(case, shape, dtype=None):
    dtype = np.dtype(dtype or case.dtype)
    if dtype.kind == "b":
        return np.asarray(case.random.random(shape) < 0.5)
    if dtype.kind == "c":
        return np.asarray(case.values(shape, "f4") + 1j * case.values(shape, "f4"), dtype)
    if dtype == np.int16 and is_scaled(case):
        return np.asarray(case.random.integers(-32767, 32768, shape), dtype)
    return case.values(shape, dtype)


def feed(case, values, quantization=None):
    values = np.asarray(values)
    case.inputs.append(values)
    return case.graph.input(f"x{len(case.inputs)}", values.shape, values.dtype, quantization)


def real(values, quantization):
    values = np.asarray(values, np.float64)
    return (values - quantization.zero_point) * float(quantization.scale)


def exactly(got, expected, context):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), context
    np.testing.assert_array_equal(got, expected, context)


def closely(got, expected, context):
    """Each float within rounding of its own size, or of 1."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), context
    rounding = 2e-3 if got.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(got, expected, rtol=rounding, atol=rounding, err_msg=context)


def near_truth(truth, quantization, dtype):
    """No further from the float64 result than twice LiteRT's distance, plus one step."""
    steps = truth / float(quantization.scale) + quantization.zero_point
    steps = np.clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max)

    def judge(got, expected, context):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape), context
        ours, theirs = (np.abs(each - steps).max(initial=0) for each in (got, expected))
        assert ours <= 2 * theirs + 1, context

    return judge


def finish(case, inputs, quantization=None, truth=None, dtype=None, **options):
    """Add the operator. `truth` gives the float64 result, which 16-bit outputs are held to."""
    dtype = np.dtype(dtype or case.dtype)
    output = case.graph.output("y", (), dtype, quantization)
    case.graph.operator(case.operator, inputs, [output], **options)
    if quantization is None:
        case.judge = closely if dtype.kind in "fc" else exactly
    elif dtype == np.int16 and truth:
        case.judge = near_truth(truth(), quantization, dtype)


def also(*operators, encodings):
    """Take more encodings of operators that have a generator already."""

    def register(function):
        for operator in operators:
            first, known = GENERATORS[operator]

            def either(case, first=first):
                (function if case.encoding in encodings else first)(case)

            GENERATORS[operator] = (either, (*known, *encodings))
        return function

    return register


def gelu(x, approximate=False):
    if approximate:
        return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    return x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


# In float64, for the operators that take 16-bit activations.
FUNCTIONS = {
    "ABS": np.abs,
    "EXP": np.exp,
    "LOG": np.log,
    "SQRT": np.sqrt,
    "RSQRT": lambda x: x**-0.5,
    "GELU": gelu,
    "LEAKY_RELU": lambda x, alpha: np.where(x < 0, x * alpha, x),
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "TANH": np.tanh,
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "MEAN": np.mean,
    "SUM": np.sum,
    "REDUCE_MAX": np.max,
    "REDUCE_MIN": np.min,
    "REDUCE_PROD": np.prod,
}


@generates("ABS", encodings=(*F32_I8_I16, "int32", "plain_int16"))
@generates("EXP", "LOG", "SQRT", "RSQRT", encodings=F32_I8_I16)
@generates("GELU", "LEAKY_RELU", encodings=WITH_16_BITS)
@generates("ELU", encodings=("float32", "int8"))
@generates("FLOOR", "ROUND", "SIN", "COS", encodings=(*FLOAT, "float16"))
@generates("CEIL", "SQUARE", encodings=FLOAT)
@generates("NEG", "ZEROS_LIKE", encodings=FLOAT + INTEGER)
@generates("SIGN", encodings=("float32", "float64", "int32"))
@generates("LOGICAL_NOT", encodings=("bool",))
@also("RELU", "RELU6", "LOGISTIC", "TANH", encodings=("int16",))
def function(case):
    x, before, after = draw(case, case.shape()), scaled(case), scaled(case)
    if case.operator in ("LOG", "SQRT", "RSQRT"):
        x = np.maximum(x, before.zero_point + 1) if before else np.abs(x)
    if case.operator in ("LOGISTIC", "TANH"):
        after = Quantization(2.0**-15)
    if case.operator in ("ROUND", "SIGN") and case.flip():
        x = (np.round(x * 2) / 2).astype(x.dtype)
    options = {
        "GELU": {"approximate": case.flip()},
        "LEAKY_RELU": {"alpha": case.pick(0.1, 0.3, 1.5)},
    }.get(case.operator, {})

    def truth():
        return FUNCTIONS[case.operator](real(x, before), **options)

    finish(case, [feed(case, x, before)], after, truth, **options)


def broadcast_values(case, count=2):
    shape = case.shape()
    shapes = [case.pick(shape, generators.broadcast_to(case, shape)) for _ in range(count)]
    return [draw(case, each) for each in shapes]


def within_domain(case, a, b, zero):
    """Operands for which the operator is defined, and does not overflow."""
    if case.operator in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        return np.maximum(a, -127) if a.dtype == np.int8 else a, np.where(b == zero, b + 1, b)
    if case.operator == "POW":
        return (np.abs(a), b) if a.dtype.kind == "f" else (a % 15 - 7, b % 8)
    if case.operator == "RIGHT_SHIFT":
        return a, b % 40 - (3 if b.dtype.kind == "i" else 0)
    if case.operator == "ATAN2":
        return a, draw(case, a.shape)
    return a, b


@generates("DIV", encodings=(*WITH_16_BITS, "int32"))
@generates("FLOOR_DIV", encodings=("float32", "int32", *NARROW))
@generates("FLOOR_MOD", encodings=FLOAT + INTEGER + NARROW)
@generates("POW", encodings=("float32", "int32"))
@generates("ATAN2", encodings=("float32", "float64"))
@generates("SQUARED_DIFFERENCE", encodings=("float32", "int32", "int8"))
@generates(
    "BITWISE_XOR", "RIGHT_SHIFT", encodings=(*NARROW, "plain_uint8", "uint16", "int32", "uint32")
)
@generates("LOGICAL_AND", "LOGICAL_OR", encodings=("bool",))
@also("ADD", encodings=("int16", "plain_int16", "float16"))
@also("SUB", encodings=("int16",))
@also("MAXIMUM", "MINIMUM", encodings=("int16", "float16"))
@also("MUL", encodings=("int16", "plain_int16", "uint32", "float16", "complex64"))
def arithmetic(case):
    left, right, after = scaled(case), scaled(case), scaled(case, 8)
    if case.operator in ("MAXIMUM", "MINIMUM"):
        right = after = left
    a, b = within_domain(case, *broadcast_values(case), right.zero_point if right else 0)
    if case.operator == "DIV" and case.encoding in ("int8", "uint8"):
        # LiteRT shifts by more than 31 bits, and gives nonsense, for a dividend of a step or two.
        a = np.where(np.abs(a.astype(int) - left.zero_point) < 8, left.zero_point + 8, a)
    options = {}
    if case.operator == "DIV" and not is_scaled(case):
        options = {"fused_activation_function": case.activation()}

    def truth():
        return FUNCTIONS[case.operator](real(a, left), real(b, right))

    operands = [
        feed(case, np.asarray(a, case.dtype), left),
        feed(case, np.asarray(b, case.dtype), right),
    ]
    finish(case, operands, after, truth, **options)


@generates("ADD_N", encodings=("float32", "int32"))
def add_n(case):
    shape = case.shape()
    case.emit([case.input(shape) for _ in range(case.number(2, 5))])


@generates("FAKE_QUANT", encodings=FLOAT)
def fake_quant(case):
    low = case.random.uniform(-5, 1)
    limits = {"min": low, "max": low + case.random.uniform(1, 8)}
    case.emit([case.input(case.shape())], num_bits=case.pick(2, 4, 8), **limits)


@generates("EQUAL", "NOT_EQUAL", encodings=(*REAL, *INTEGER, "int16", "bool"))
@generates("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", encodings=REAL + INTEGER)
def compare(case):
    def operand(values):
        if case.dtype.kind != "b":
            values = np.asarray(np.round(values) % 5, case.dtype)  # so that some are equal
        # LiteRT's rescaling is exact only for powers of two that are not too small.
        zero_point = 0 if case.encoding == "int16" else case.number(0, 2)
        quantization = Quantization(case.pick(0.5, 0.25), zero_point)
        return feed(case, values, quantization if is_scaled(case) else None)

    finish(case, [operand(values) for values in broadcast_values(case)], dtype=bool)


@generates("SELECT", "SELECT_V2", encodings=(*WITH_16_BITS, *INTEGER, "uint32", "bool"))
def select(case):
    shape, same = case.shape(), scaled(case)
    shape[-1] += 1  # LiteRT gives a result of one element whatever shape the file declares
    if case.operator == "SELECT":
        shapes = [case.pick(shape, shape[:1], []), shape, shape]
    else:
        shapes = [generators.broadcast_to(case, shape) for _ in range(3)]
        shapes[case.number(0, 2)] = shape
    condition = feed(case, draw(case, shapes[0], bool))
    finish(case, [condition, *(feed(case, draw(case, each), same) for each in shapes[1:])], same)
    case.judge = exactly


@generates("BUCKETIZE", encodings=("float32", "float64", *INTEGER))
def bucketize(case):
    x = draw(case, case.shape())
    boundaries = sorted(float(np.float32(each)) for each in case.random.choice(x.ravel(), 4))
    finish(case, [feed(case, x)], dtype=np.int32, boundaries=boundaries)


PLAIN = (*FLOAT, *INTEGER, *NARROW, "plain_uint8", "uint16", "uint32")
CASTABLE = (*PLAIN, "float16", "float64", "bool", "complex64")


@generates("CAST", encodings=(*CASTABLE, "uint8"))
def cast(case):
    x, dtype = draw(case, case.shape()), np.dtype(DTYPES[case.pick("float32", *CASTABLE)])
    if dtype.kind == "u" and x.dtype.kind in "fc":  # C++ leaves the rest undefined
        x = np.abs(x).astype(x.dtype)
    finish(case, [feed(case, x, scaled(case))], dtype=dtype)


@generates("BITCAST", encodings=(*PLAIN, "uint8"))
def bitcast(case):
    dtype = np.dtype(case.pick(np.int8, np.uint8, np.int16, np.uint32, np.int64))
    ratio = dtype.itemsize // case.dtype.itemsize
    shape = case.shape(case.number(1, 3)) + [ratio] * (ratio > 1)
    finish(case, [feed(case, draw(case, shape), scaled(case))], dtype=dtype)


@generates("REAL", "IMAG", "COMPLEX_ABS", encodings=("complex64",))
def complex_part(case):
    finish(case, [feed(case, draw(case, case.shape()))], dtype=np.float32)


@generates("RFFT2D", encodings=FLOAT)
def rfft(case):
    lengths = [case.pick(1, 1, 2, 8), case.pick(2, 4, 16, 64)]
    sizes = [max(1, length + case.pick(0, 0, -1, 3)) for length in lengths]
    x = draw(case, [case.number(1, 20), *sizes]) / 8
    finish(case, [feed(case, x), case.integers(lengths)], dtype=np.complex64)


@generates("REDUCE_MAX", "REDUCE_MIN", encodings=WITH_16_BITS + INTEGER)
@generates("REDUCE_PROD", encodings=F32_I8_I16 + INTEGER)
@generates("REDUCE_ANY", "REDUCE_ALL", encodings=("bool",))
@also("MEAN", "SUM", encodings=("int16", *INTEGER))
def reduce(case):
    multiplies = case.operator == "REDUCE_PROD"
    shape = case.shape(case.number(1, 3), 2) if multiplies else case.shape()
    axes, keep_dims = [case.axis(shape) for _ in range(case.number(1, 3))], case.flip()
    x, before = draw(case, shape), scaled(case, 1 if multiplies else 4)
    if multiplies and case.encoding in INTEGER:
        x = x % 15 - 7
    after = (
        before
        if case.operator in ("REDUCE_MAX", "REDUCE_MIN")
        else scaled(case, 2 if multiplies else 16)
    )

    def truth():
        distinct = tuple({axis % len(shape) for axis in axes})
        return FUNCTIONS[case.operator](real(x, before), distinct, keepdims=keep_dims)

    finish(case, [feed(case, x, before), case.integers(axes)], after, truth, keep_dims=keep_dims)


@generates("CUMSUM", encodings=FLOAT + INTEGER)
def cumsum(case):
    shape = case.shape()
    operands = [case.input(shape), case.integers(case.axis(shape))]
    case.emit(operands, exclusive=case.flip(), reverse=case.flip())


@also("ARG_MAX", "ARG_MIN", encodings=("bool",))
def arg_reduce(case):
    shape = case.shape()
    operands = [feed(case, draw(case, shape)), case.integers([case.axis(shape)])]
    finish(case, operands, dtype=np.int32, output_type="INT32")


@also("SOFTMAX", encodings=("int16",))
def softmax(case):
    dtype = case.pick(np.int16, np.int16, np.int8)
    x = draw(case, case.shape(), dtype)
    before = scaled(case) if dtype == np.int16 else case.quantization(dtype=dtype)
    after = Quantization(2.0**-15) if dtype == np.int16 else Quantization(2.0**-16, -32768)
    weights = np.exp(real(x, before))
    shares = weights / weights.sum(-1, keepdims=True)
    finish(case, [feed(case, x, before)], after, lambda: shares, beta=1.0)


@generates("LOG_SOFTMAX")
def log_softmax(case):
    case.emit([case.input(case.shape())], case.fixed_quantization(1 / 16, 255))


@generates("L2_NORMALIZATION")
def l2_normalization(case):
    case.emit([case.input(case.shape())], case.fixed_quantization(1 / 128, 128))


@generates("LOCAL_RESPONSE_NORMALIZATION", encodings=FLOAT)
def local_response(case):
    # The reference kernel's window stops one short, unlike the default one's and TensorFlow's.
    case.resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    terms = {name: case.random.uniform(0.3, 2) for name in ("bias", "alpha", "beta")}
    case.emit([case.input(case.shape(4))], radius=case.number(0, 8), **terms)


@also("QUANTIZE", encodings=("int16", "int32", "int8_per_channel"))
def quantize(case):
    shape = case.shape()
    if case.encoding == "int8_per_channel":
        axis = case.axis(shape) % len(shape)
        after = Quantization(case.random.uniform(0.01, 0.1, shape[axis]), 0, axis)
        finish(case, [feed(case, draw(case, shape, np.float32))], after)
        return
    before, after = (Quantization(np.float32(case.random.uniform(2e-3, 8e-3))) for _ in range(2))
    x = draw(case, shape, np.int16 if case.encoding == "int32" else case.pick("f4", "i1", "i2"))
    before = None if x.dtype.kind == "f" else before
    finish(case, [feed(case, x, before)], after)
    case.judge = near_truth(real(x, before or Quantization(1)), after, case.dtype)


@also("DEQUANTIZE", encodings=("int16",))
def dequantize(case):
    finish(case, [feed(case, draw(case, case.shape()), scaled(case))], dtype=np.float32)
