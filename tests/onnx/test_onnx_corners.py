"""Rare values, shapes and types, on which a shortcut would give another answer."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto

from tests.onnx.models import (
    assert_agrees,
    declared,
    floats,
    graph,
    ints,
    model,
    node,
    one_node,
    run,
    run_in_onnxruntime,
)

F = np.float32
MICROSOFT = {"domain": "com.microsoft"}


def chain(x, *nodes, opset=21, **constants):
    return model(graph(nodes, [declared("x", x.shape, x.dtype)], **constants), opset)


def assert_gives(onnx_model, x, expected=None):
    """Exactly, with and without the rewrites. By default, what ONNX Runtime gives."""
    if expected is None:
        (expected,) = run_in_onnxruntime(onnx_model, x)
    for options in ({}, {"backends": "reference", "optimize": "off"}):
        assert_array_equal(run(onnx_model, x, **options)[0], expected, strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("scale", [2 / 255, 0.1, 1 / 3, 0.007, 41.0])
def test_quantizing_meets_every_tie(dtype, scale):
    halves = (np.arange(-300, 300, dtype=F) + F(0.5)) * F(scale)
    x = np.stack([halves, np.nextafter(halves, F(0)), np.nextafter(halves, 2 * halves)])
    assert_gives(one_node("QuantizeLinear", x, F(scale), dtype(3)), x)
    scales = F([scale, scale * 3, scale / 7])
    assert_gives(one_node("QuantizeLinear", x, scales, np.full(3, 3, dtype), axis=0), x)


@pytest.mark.parametrize("operator", ["Floor", "Ceil", "Round", "Sign"])
@pytest.mark.parametrize("scale", [0.1, 0.05, 1 / 3])
def test_a_step_function_sees_the_dequantized_float(operator, scale):
    x = np.arange(-128, 128).astype(np.int8)
    nodes = [
        node("DequantizeLinear", "x,scale,zero", "real"),
        node(operator, "real", "whole"),
        node("QuantizeLinear", "whole,unit,zero"),
    ]
    assert_gives(chain(x, *nodes, scale=F(scale), unit=F(0.5), zero=np.int8(0)), x)


@pytest.mark.parametrize("large", [1.5 * 2**23, 2.0**15, -1e10])
@pytest.mark.parametrize("first", ["MatMul", "Conv", "Identity"])
def test_adding_and_taking_away_a_large_number_rounds(first, large):
    x = floats(1, 4, 4, 4) * 9
    weights = np.eye(4, dtype=F).reshape((4, 4, 1, 1) if first == "Conv" else (4, 4))
    nodes = [
        node(first, "x" if first == "Identity" else "x,w", "a"),
        node("Add", "a,large", "b"),
        node("Sub", "b,large"),
    ]
    assert_gives(chain(x, *nodes, w=weights, large=F(large)), x, x + F(large) - F(large))


@pytest.mark.parametrize("step", [node("Floor", "b"), node("Cast", "b", to=TensorProto.INT32)])
@pytest.mark.parametrize("divisor", [41, 47, 55])
def test_a_divisor_before_a_step_function_is_not_folded(step, divisor):
    x = np.arange(1, 9, dtype=F).reshape(1, 8) * divisor
    nodes = [node("MatMul", "x,w", "a"), node("Div", "a,k", "b"), step]
    assert_gives(chain(x, *nodes, w=np.eye(8, dtype=F), k=F(divisor)), x)


def test_a_factor_that_would_overflow_a_weight_is_not_folded():
    x, nodes = F([[2.0**-100, 0]]), [node("MatMul", "x,w", "a"), node("Mul", "a,k")]
    assert_gives(chain(x, *nodes, w=np.eye(2, dtype=F) * F(2.0**120), k=F(2.0**20)), x)


@pytest.mark.parametrize("scales", [(0.1, 0.2), (0.3, 0.6), (0.05, 0.3), (0.013, 0.021)])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_requantizing_meets_every_tie(scales, dtype):
    x = np.arange(256).astype(np.uint8)
    nodes = [node("DequantizeLinear", "x,a,zero", "real"), node("QuantizeLinear", "real,b,other")]
    constants = {"a": F(scales[0]), "b": F(scales[1]), "zero": np.uint8(7), "other": dtype(3)}
    assert_gives(chain(x, *nodes, **constants), x)


@pytest.mark.parametrize("bounds", [(0, 0.3, 0.1), (1, 2.2, 0.2), (0, 0.6, 0.2), (0.1, 0.8, 0.1)])
def test_a_range_of_floats_has_the_length_of_onnx_runtimes(bounds):
    start = np.array(bounds[0], F)
    assert_agrees(one_node("Range", start, F(bounds[1]), F(bounds[2])), start)


def test_a_factor_that_overflows_is_not_folded_away():
    x = F([[1, -2, 0, 1e-20]])
    nodes = [node("MatMul", "x,w", "a"), node("Mul", "a,k", "b"), node("Div", "b,k")]
    assert_gives(chain(x, *nodes, w=np.eye(4, dtype=F) * 1e10, k=F(1e30)), x)


@pytest.mark.parametrize("level", [0.1, 41.7, -1000.1, 3e7])
@pytest.mark.parametrize("length", [7, 96, 1001])
def test_a_flat_row_normalizes_to_zero(level, length):
    x = np.full((1, 2, length), level, F)
    row, pair = np.ones(length, F), np.ones(2, F)
    spelt_out = [
        node("ReduceMean", "x,last", "mean"),
        node("Sub", "x,mean", "centred"),
        node("Mul", "centred,centred", "squares"),
        node("ReduceMean", "squares,last", "variance"),
        node("Add", "variance,epsilon", "spread"),
        node("Sqrt", "spread", "deviation"),
        node("Div", "centred,deviation"),
    ]
    for each in (
        one_node("LayerNormalization", x, row, epsilon=1e-12),
        one_node("InstanceNormalization", x, pair, 0 * pair, epsilon=1e-12),
        one_node("GroupNormalization", x, pair, 0 * pair, num_groups=1, epsilon=1e-12),
        one_node("MeanVarianceNormalization", x, axes=[0, 2]),
        chain(x, *spelt_out, last=ints(-1), epsilon=F(1e-12)),
    ):
        assert_gives(each, x, 0 * np.abs(x))


@pytest.mark.parametrize(("shape", "scale"), [((5, 1), (3,)), ((2, 3), (4, 1, 3))])
def test_a_factor_after_a_norm_may_widen_it(shape, scale):
    x = floats(*shape)
    nodes = [
        node("Mul", "x,x", "squares"),
        node("ReduceMean", "squares,last", "mean"),
        node("Add", "mean,epsilon", "spread"),
        node("Sqrt", "spread", "root"),
        node("Div", "x,root", "unit"),
        node("Mul", "unit,scale"),
    ]
    assert_agrees(chain(x, *nodes, last=ints(-1), epsilon=F(1e-6), scale=floats(*scale)), x)


@pytest.mark.parametrize(
    "failing",
    [
        node("Gather", "pair,five", "z"),
        node("Div", "five,zero", "z"),
        node("Pow", "zero,less", "z"),
    ],
    ids=lambda each: each.op_type,
)
def test_constants_that_cannot_be_computed_matter_only_in_a_branch_that_is_taken(failing):
    branches = {
        "then_branch": graph([failing], outputs=[declared("z", [], np.int64)]),
        "else_branch": graph([node("Neg", "five", "n")], outputs=[declared("n", [], np.int64)]),
    }
    numbers = {"five": np.int64(5), "zero": np.int64(0), "less": np.int64(-1), "pair": ints(1, 2)}
    flag = np.array(False)
    assert_gives(chain(flag, node("If", "x", **branches), **numbers), flag, np.int64(-5))


def test_nodes_may_come_in_any_order():
    flag = np.array(True)
    inner = [node("Neg", "doubled", "z"), node("Add", "late,late", "doubled")]
    branches = {
        "then_branch": graph(inner, outputs=[declared("z", [])]),
        "else_branch": graph([node("Identity", "late", "n")], outputs=[declared("n", [])]),
    }
    nodes = [
        node("Abs", "chosen"),
        node("If", "x", "chosen", **branches),
        node("Cast", "x", "late", to=TensorProto.FLOAT),
    ]
    assert_gives(chain(flag, *nodes), flag, F(2))


@pytest.mark.parametrize("place", range(0, 36, 5))
def test_extremes_keep_nan(place):
    x = floats(1, 1, 6, 6)
    x.flat[place] = np.nan
    windows = x.reshape(1, 1, 3, 2, 3, 2)
    for each, expected in [
        (one_node("Max", x, F(0)), np.maximum(x, 0)),
        (one_node("Min", x, F(0)), np.minimum(x, 0)),
        (chain(x, node("Max", "zero,x"), zero=0 * floats(6)), np.maximum(x, 0)),
        (one_node("Relu", x), np.maximum(x, 0)),
        (one_node("Clip", x, F(-1), F(1)), np.clip(x, -1, 1)),
        (one_node("Sign", x), np.sign(x)),
        (one_node("ReduceMax", x, ints(3)), x.max(3, keepdims=True)),
        (one_node("ReduceMin", x, ints(2)), x.min(2, keepdims=True)),
        (one_node("GlobalMaxPool", x), x.max(keepdims=True)),
        (one_node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), windows.max((3, 5))),
        (one_node("ArgMax", x, axis=3), x.argmax(3, keepdims=True)),
    ]:
        assert_gives(each, x, expected)


@pytest.mark.parametrize(
    ("row", "blends"),
    [
        ([2, 1, -np.inf, -np.inf], [2, 1.75, 1.25] + [-np.inf] * 5),
        ([2.0**127, -(2.0**127)], [2.0**127, 2.0**126, -(2.0**126), -(2.0**127)]),
    ],
)
def test_a_linear_resize_keeps_infinities_and_huge_values(row, blends):
    x = F([[[row, row]]])
    resize = one_node("Resize", x, None, F([1, 1, 1, 2]), mode="linear")
    assert_gives(resize, x, F([[[blends, blends]]]))


@pytest.mark.parametrize(
    ("operator", "shape", "constants", "attributes"),
    [
        ("Conv", (1, 2, 0), [floats(3, 2, 3), floats(3)], {"pads": [2, 2]}),
        ("Conv", (1, 2, 0, 4), [floats(2, 1, 3, 3), floats(2)], {"pads": [2] * 4, "group": 2}),
        ("ConvTranspose", (1, 2, 0), [floats(2, 3, 5), floats(3)], {"strides": [2]}),
        ("DepthToSpace", (0, 8, 3, 3), [], {"blocksize": 2, "mode": "CRD"}),
        ("SpaceToDepth", (0, 2, 4, 4), [], {"blocksize": 2}),
        ("Hardmax", (4, 0), [], {}),
        ("Resize", (1, 2, 0, 3), [None, F([1, 1, 2, 2])], {"mode": "linear"}),
        ("MatMul", (3, 0), [floats(0, 2)], {}),
    ],
)
@pytest.mark.parametrize("is_open", [False, True])
def test_empty_inputs(operator, shape, constants, attributes, is_open):
    x = floats(*shape)
    assert_agrees(one_node(operator, x, *constants, is_open=is_open, **attributes), x)


def test_a_loop_without_a_turn_collects_the_declared_shape():
    inputs = [declared("turn", [], np.int64), declared("going", [], bool), declared("sum", [3])]
    outputs = [declared("more", [], bool), declared("next", [3]), declared("kept", [3])]
    steps = [node("Not", "going", "more"), node("Neg", "sum", "next"), node("Abs", "sum", "kept")]
    loop = node("Loop", "x,,start", "last,rows", body=graph(steps, inputs, outputs))
    turns = np.array(0)
    nodes = [loop, node("MatMul", "rows,w")]
    assert_gives(chain(turns, *nodes, start=floats(3), w=floats(3, 2)), turns, floats(0, 2))


@pytest.mark.parametrize(
    ("operator", "constants", "attributes"),
    [
        ("MatMul", [[[2**20, 1], [-3, 4], [5, 6]]], {}),
        ("Pow", [[-1, -2, -3]], {}),
        ("ReduceL2", [], {}),
        ("ReduceLogSumExp", [], {}),
        ("Shrink", [], {"bias": 1.5, "lambd": 1.5}),
        ("Einsum", [[[2], [3]]], {"equation": "ij,ij->i"}),
    ],
)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_forms(operator, constants, attributes, dtype):
    x = np.array([[1, -1, 7], [-1, 2, -9]], dtype)
    operands = [np.array(each, dtype) for each in constants]
    assert_gives(one_node(operator, x, *operands, **attributes), x)


def test_an_int64_product_keeps_its_low_bits():
    x, weights = ints(2**40 + 1, 3).reshape(1, 2), ints(2**20 + 1, 5).reshape(2, 1)
    assert_gives(one_node("MatMul", x, weights), x, x @ weights)


def test_an_attention_mask_may_hold_ends_and_then_starts():
    x, bounds = floats(2, 5, 8), np.int32([5, 4, 2, 0])
    operands = [floats(8, 24), floats(24), bounds]
    assert_agrees(one_node("Attention", x, *operands, num_heads=2, **MICROSOFT), x)


@pytest.mark.parametrize(("queries", "keys"), [(3, 7), (5, 5), (2, 3)])
def test_causal_attention_over_other_keys(queries, keys):
    x, operands = floats(1, queries, 8), [floats(1, keys, 8, seed=1), floats(1, keys, 8, seed=2)]
    causal = {"num_heads": 2, "unidirectional": 1, **MICROSOFT}
    assert_agrees(one_node("MultiHeadAttention", x, *operands, **causal), x)
