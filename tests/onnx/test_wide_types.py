"""uint64, whose upper half no int64 holds, and products in float64."""

import numpy as np
import pytest

from tests.onnx.models import element_type, floats, ints, one_node, refusal, run, run_in_evaluator

EDGES = np.array([0, 1, 7, 2**32, 2**63 - 1, 2**63, 2**63 + 5, 2**64 - 1], np.uint64)
COLUMN = EDGES[1:, None]
SHIFTS = np.uint64([[0], [1], [63]])


def assert_equals(case, x, *expected, rtol=0):
    for options in ({"backends": "cpu"}, {"backends": "reference", "optimize": "off"}):
        for got, wanted in zip(run(case, x, **options), expected, strict=True):
            if rtol:
                np.testing.assert_allclose(got, wanted, rtol, rtol, strict=True)
            else:
                np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(
    ("operator", "constants", "attributes", "expected"),
    [
        ("Add", [COLUMN], {}, EDGES + COLUMN),
        ("Sub", [COLUMN], {}, EDGES - COLUMN),
        ("Mul", [COLUMN], {}, EDGES * COLUMN),
        ("Div", [COLUMN], {}, EDGES // COLUMN),
        ("Mod", [COLUMN], {}, EDGES % COLUMN),
        ("Mod", [COLUMN], {"fmod": 1}, EDGES % COLUMN),
        ("Pow", [COLUMN], {}, EDGES**COLUMN),
        ("Max", [COLUMN], {}, np.maximum(EDGES, COLUMN)),
        ("Min", [COLUMN], {}, np.minimum(EDGES, COLUMN)),
        ("Less", [COLUMN], {}, EDGES < COLUMN),
        ("GreaterOrEqual", [COLUMN], {}, EDGES >= COLUMN),
        ("Equal", [COLUMN], {}, EDGES == COLUMN),
        ("BitShift", [SHIFTS], {"direction": "RIGHT"}, EDGES >> SHIFTS),
        ("BitShift", [SHIFTS], {"direction": "LEFT"}, EDGES << SHIFTS),
        ("BitShift", [EDGES[-1]], {"direction": "RIGHT"}, EDGES * 0),
        ("BitwiseNot", [], {}, ~EDGES),
        ("Abs", [], {}, EDGES),
        ("Sign", [], {}, np.sign(EDGES)),
        ("Clip", [EDGES[2], EDGES[6]], {}, EDGES.clip(EDGES[2], EDGES[6])),
        ("ReduceMax", [], {}, EDGES[-1:]),
        ("ReduceMin", [], {}, EDGES[:1]),
        ("ReduceSum", [], {}, EDGES.sum(keepdims=True)),
        ("ReduceMean", [], {}, EDGES.sum(keepdims=True) // 8),
        ("CumSum", [np.int64(0)], {}, EDGES.cumsum()),
        ("ArgMax", [], {}, ints(7)),
        ("MatMul", [EDGES[:, None]], {}, EDGES @ EDGES[:, None]),
        (
            "ScatterElements",
            [np.arange(8), EDGES[::-1]],
            {"reduction": "max"},
            np.maximum(EDGES, EDGES[::-1]),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_uint64_is_unsigned(operator, constants, attributes, expected):
    assert_equals(one_node(operator, EDGES, *constants, **attributes), EDGES, expected)


def test_the_least_of_the_upper_half_is_found():
    assert_equals(one_node("ReduceMin", EDGES[6:]), EDGES[6:], EDGES[6:7])


def test_top_k_orders_uint64():
    case = one_node("TopK", EDGES, ints(5), outputs="y,z")
    assert_equals(case, EDGES, EDGES[:2:-1], ints(7, 6, 5, 4, 3))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint8, bool])
def test_uint64_is_cast(dtype):
    assert_equals(one_node("Cast", EDGES, to=element_type(dtype)), EDGES, EDGES.astype(dtype))


def test_a_cast_to_uint64_saturates():
    x = np.float64([-1, np.nan, 2.5, 2.0**63, 2.0**70])
    expected = np.uint64([0, 0, 2, 2**63, 2**64 - 1])
    assert_equals(one_node("Cast", x, to=element_type(np.uint64)), x, expected)


def test_uint64_is_not_divided_by_zero():
    assert "divides an integer by zero" in refusal(one_node("Div", EDGES, EDGES), EDGES)


def doubles(*shape):
    return np.float64(floats(*shape)) / 3  # which no float32 holds


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(
    ("operator", "shapes", "attributes"),
    [
        ("MatMul", [(2, 3, 4), (4, 5)], {}),
        ("MatMul", [(4,), (2, 4, 5)], {}),
        ("Gemm", [(4, 3), (5, 4), (5,)], {"transA": 1, "transB": 1, "alpha": 0.5}),
        ("Gemm", [(3, 4), (4, 5), (5,)], {}),
        ("Einsum", [(2, 3, 4), (2, 5, 4)], {"equation": "bik,bjk->bij"}),
        ("Conv", [(1, 4, 5, 5), (6, 2, 3, 3), (6,)], {"group": 2, "pads": [1, 0, 1, 2]}),
        ("ConvTranspose", [(1, 2, 3, 3), (2, 3, 2, 2), (3,)], {"strides": [2, 2]}),
        ("Softmax", [(2, 3, 4)], {"axis": 1}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_float64_keeps_its_precision(operator, shapes, attributes, is_open):
    x, *constants = (doubles(*shape) for shape in shapes)
    case = one_node(operator, x, *constants, is_open=is_open, **attributes)
    assert_equals(case, x, *run_in_evaluator(case, x), rtol=1e-13)
