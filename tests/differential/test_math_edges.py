"""Arithmetic where LiteRT is no oracle: extreme magnitudes, undefined cases and empty tensors."""

import numpy as np
import pytest

from tests.differential.math_generators import gelu
from tflite_writer import Model

pytestmark = pytest.mark.parametrize("backend", ["cpu", "reference"])

SIZES = [0, 1e-42, 1e-20, 1e-3, 0.49999997, 2.5, 20, 88.5, 103, 8191, 1e5, 8388609, 1e20, 3e38]


def model_of(operator, *inputs, dtype=None, constants=(), **options):
    model = Model()
    operands = [model.main.input(f"x{i}", x.shape, x.dtype) for i, x in enumerate(inputs)]
    operands += [model.main.constant(values) for values in constants]
    output = model.main.output("y", (), dtype or inputs[-1].dtype)
    model.main.operator(operator, operands, [output], **options)
    return model


@pytest.fixture
def run(plait, backend):
    def result(operator, *inputs, **details):
        model = model_of(operator, *inputs, **details)
        return plait.outputs(model, *inputs, flags=["--backends", backend])[0]

    return result


@pytest.mark.parametrize(
    ("operator", "options", "truth", "floor"),
    [
        ("EXP", {}, np.exp, 1e-44),
        ("LOG", {}, np.log, 0),
        ("SIN", {}, np.sin, 1e-7),
        ("COS", {}, np.cos, 1e-7),
        ("RSQRT", {}, lambda x: 1 / np.sqrt(x), 0),
        ("ROUND", {}, np.round, 0),
        ("FLOOR", {}, np.floor, 0),
        ("TANH", {}, np.tanh, 1e-37),
        ("ELU", {}, lambda x: np.where(x < 0, np.expm1(x), x), 1e-37),
        ("GELU", {}, gelu, 5e-7),
        ("GELU", {"approximate": True}, lambda x: gelu(x, approximate=True), 5e-7),
    ],
)
def test_functions_hold_at_any_magnitude(run, operator, options, truth, floor):
    # Runs of 17 fill a vector with each value, and the last of them ends in a partial one.
    x = np.repeat(np.float32([np.nan, *SIZES, *(-size for size in SIZES)]), 17)
    with np.errstate(all="ignore"):
        expected = truth(x.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(run(operator, x, **options), expected, rtol=1e-6, atol=floor)


def test_squares_do_not_overflow(run):
    z = np.complex64([3e30 + 4e30j, 3e-30 - 4e-30j, 0])
    np.testing.assert_allclose(run("COMPLEX_ABS", z, dtype="f4"), [5e30, 5e-30, 0], rtol=1e-6)
    rows = np.float32([[3e30, 4e30], [0, 0]])
    np.testing.assert_allclose(run("L2_NORMALIZATION", rows), [[0.6, 0.8], [0, 0]], rtol=1e-6)


def test_log_softmax_of_large_logits(run):
    x = np.float32([1e30, -1e30, 1e30])
    np.testing.assert_allclose(run("LOG_SOFTMAX", x), [-np.log(2), -2e30, -np.log(2)], rtol=1e-6)


def test_a_long_float16_sum_does_not_stall(run):
    ones = np.ones(10_000, np.float16)
    assert run("SUM", ones, constants=[[0]]) == 10_000
    assert run("CUMSUM", ones, constants=[0])[-1] == 10_000


def test_a_cast_to_integers_saturates(run):
    x = np.float32([np.nan, np.inf, -1e30, 2**31, -2.9])
    assert run("CAST", x, dtype="i4").tolist() == [0, 2**31 - 1, -(2**31), 2**31 - 1, -2]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_the_lowest_integer_over_minus_one_wraps(run, dtype):
    operands = np.array([np.iinfo(dtype).min], dtype), np.array([-1], dtype)
    assert run("FLOOR_DIV", *operands) == operands[0]
    assert run("FLOOR_MOD", *operands) == 0


@pytest.mark.parametrize(
    ("operator", "b", "cause"),
    [("DIV", 0, "by zero"), ("FLOOR_MOD", 0, "by zero"), ("POW", -1, "0 to the power -1")],
)
def test_undefined_integer_arithmetic_fails(plait, backend, operator, b, cause):
    x, y = np.int32([5, 0]), np.int32([1, b])
    inputs = ["--input", x, "--input", y]
    message = plait.fails("run", model_of(operator, x, y), *inputs, "--backends", backend)
    assert cause in message
    assert operator in message


def test_empty_tensors(run):
    x = np.zeros((2, 0), np.float32)
    assert run("LESS", x, x, dtype=bool).shape == (2, 0)
    assert run("LOG_SOFTMAX", x).shape == (2, 0)
    assert run("REDUCE_PROD", x, constants=[[1]]).tolist() == [1, 1]
    assert run("REDUCE_MAX", x, constants=[[1]]).tolist() == [-np.inf, -np.inf]
    assert run("REDUCE_ALL", x > 0, constants=[[1]]).tolist() == [True, True]
    assert run("MEAN", x.astype(np.int32), constants=[[1]]).tolist() == [0, 0]
    assert run("RFFT2D", x, dtype=np.complex64, constants=[[1, 4]]).tolist() == [[0, 0, 0]]
