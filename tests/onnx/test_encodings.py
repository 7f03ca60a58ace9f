"""Floats of 16 bits in every operator, and constants that are packed or scaled by blocks."""

import copy
import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from bench.runtime import RefusedError
from tests.onnx import node_cases
from tests.onnx.models import (
    declared,
    element_type,
    floats,
    graph,
    ints,
    model,
    node,
    refusal,
    run,
)

NARROW = [np.float16, ml_dtypes.bfloat16]
CODES = [ml_dtypes.int2, ml_dtypes.uint2, ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8]
EVERYWHERE = [{"backends": "cpu"}, {"backends": "reference", "optimize": "off"}]
# These name a float's type, hold a graph or a tensor of their own, or take only float32.
TYPED = ("Cast", "Constant", "If", "Loop", "Scan", "Quantize", "Dequantize", "QLinear", "Random")


def is_untyped_node_on_floats(case):
    main = case.model.graph
    types = [each.type.tensor_type.elem_type for each in (*main.input, *main.output)]
    names = {each.name for only in main.node for each in only.attribute}
    return (
        len(main.node) == 1
        and not any(word in main.node[0].op_type for word in TYPED)
        and not names & {"dtype", "output_datatype"}
        and types[0] == TensorProto.FLOAT
    )


def with_floats_as(onnx_model, dtype):
    narrow = copy.deepcopy(onnx_model)
    for each in narrow.graph.input:
        if each.type.tensor_type.elem_type == TensorProto.FLOAT:
            each.type.tensor_type.elem_type = element_type(dtype)
    for each in narrow.graph.output:
        each.ClearField("type")
    return narrow


def floats_as(arrays, dtype, source=np.float32):
    with np.errstate(over="ignore"):
        return [each.astype(dtype) if each.dtype == source else each for each in arrays]


def test_each_operator_rounds_16_bit_floats_only_at_the_end():
    """One test for both types, since collecting the cases takes seconds."""
    pinned = set(node_cases.PINNED.read_text().split())
    cases = [c for c in node_cases.cases() if c.name in pinned and is_untyped_node_on_floats(c)]
    assert len(cases) > 600
    for case, dtype in itertools.product(cases, NARROW):
        inputs = floats_as(map(node_cases.as_array, case.data_sets[0][0]), dtype)
        try:
            expected = run(case.model, *floats_as(inputs, np.float32, dtype))
        except RefusedError:
            continue  # rounding has spoilt a length
        results = run(with_floats_as(case.model, dtype), *inputs)
        for i, (got, wanted) in enumerate(zip(results, expected, strict=True)):
            is_statistic = case.model.graph.node[0].op_type == "LayerNormalization" and i > 0
            (rounded,) = [wanted] if is_statistic else floats_as([wanted], dtype)
            assert got.dtype == rounded.dtype, case.name
            np.testing.assert_array_equal(np.float64(got), np.float64(rounded), case.name)


@pytest.mark.parametrize("dtype", NARROW)
def test_a_recurrent_state_is_not_rounded_between_steps(dtype):
    def layer(kind):
        weights = {"w": floats(1, 4, 3), "r": floats(1, 4, 4), "b": floats(1, 8)}
        cell = node("RNN", "x,w,r,b", hidden_size=4, clip=3.0)  # which makes it a loop
        constants = {name: each.astype(dtype).astype(kind) for name, each in weights.items()}
        return model(graph([cell], [declared("x", [9, 2, 3], kind)], **constants))

    x = floats(9, 2, 3).astype(dtype)
    (got,), (wanted,) = run(layer(dtype), x), run(layer(np.float32), np.float32(x))
    np.testing.assert_array_equal(got, wanted.astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", NARROW)
def test_a_quantized_product_between_16_bit_floats(dtype):
    nodes = [
        node("QuantizeLinear", "x,unit,zero", "q"),
        node("DequantizeLinear", "q,unit,zero", "a"),
        node("DequantizeLinear", "w,unit,zero", "b"),
        node("MatMul", "a,b", "c"),
        node("QuantizeLinear", "c,unit,zero", "r"),
        node("DequantizeLinear", "r,unit,zero"),
    ]
    w, x = np.int8([[1, -2], [3, 4]]), np.array([[1, 2]], dtype)
    constants = {"w": w, "unit": np.array(0.5, dtype), "zero": np.int8(0)}
    (y,) = run(model(graph(nodes, [declared("x", [1, 2], dtype)], **constants)), x)
    np.testing.assert_array_equal(y, np.array([[3.5, 3]], dtype), strict=True)


def random_codes(dtype, shape, seed):
    limits = ml_dtypes.iinfo(dtype)
    codes = np.random.default_rng(seed).integers(limits.min, limits.max, shape, endpoint=True)
    return codes.astype(dtype)


def dequantized(dtype, shape, axis, block, has_zeros, scale_type=np.float32):
    """A node that makes "w", its constants, and the values that it gives. 0 is a whole channel."""
    counts = list(shape)
    counts[axis] = -(-shape[axis] // block) if block else shape[axis]
    counts = counts if block else [counts[axis]]
    constants = {"codes": random_codes(dtype, shape, 0), "s": floats(*counts).astype(scale_type)}
    zeros = random_codes(dtype, counts, 1) if has_zeros else np.zeros(counts, dtype)
    constants |= {"z": zeros} if has_zeros else {}

    def spread(parameter):
        if not block:
            return np.moveaxis(np.float32(parameter).reshape(-1, *[1] * (len(shape) - 1)), 0, axis)
        return np.float32(parameter).take(np.arange(shape[axis]) // block, axis)

    values = (np.float32(constants["codes"]) - spread(zeros)) * spread(constants["s"])
    only = node("DequantizeLinear", ",".join(constants), "w", axis=axis, block_size=block)
    return only, constants, values.astype(scale_type)


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("has_zeros", [False, True])
def test_blocks_along_any_axis(dtype, has_zeros):
    for axis, block in itertools.product([0, 1, -1], [0, 1, 2, 4, 1 << 62]):
        only, constants, values = dequantized(dtype, (5, 3, 7), axis, block, has_zeros)
        rows = node("Gather", "w,i", "rows")
        main = graph([only, rows], [declared("i", [4], np.int64)], ["w", "rows"], **constants)
        for options in EVERYWHERE:
            whole, gathered = run(model(main), ints(4, 0, -2, 1), **options)
            np.testing.assert_array_equal(whole, values, strict=True)
            np.testing.assert_array_equal(gathered, values[[4, 0, -2, 1]], strict=True)


@pytest.mark.parametrize("scale_type", [np.float32, *NARROW])
def test_a_table_is_gathered_from_while_it_is_packed(scale_type):
    only, constants, values = dequantized(ml_dtypes.uint4, (4096, 512), 1, 32, True, scale_type)
    main = graph([only, node("Gather", "w,i")], [declared("i", [2], np.int64)], **constants)
    (rows,) = run(model(main), ints(4095, 7), **{"memory-limit": "1M"})  # the floats would take 8
    np.testing.assert_array_equal(rows, values[[4095, 7]], strict=True)


def test_a_product_with_blocks_along_its_depth():
    only, constants, values = dequantized(ml_dtypes.int4, (64, 5), 0, 16, False)
    x = floats(3, 64)
    main = graph([only, node("MatMul", "x,w")], [declared("x", x.shape)], **constants)
    for options in EVERYWHERE:
        np.testing.assert_allclose(run(model(main), x, **options)[0], x @ values, atol=1e-4)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Identity", "codes")], "can only be dequantized"),
        ([node("Transpose", "codes")], "can only be dequantized"),
        ([node("Gather", "codes,i")], "can only be dequantized"),
        ([node("Add", "codes,codes")], "can only be dequantized"),
        ([node("QuantizeLinear", "s,s,z", block_size=1)], "fewer than 8 bits"),
        ([node("DequantizeLinear", "codes,s", block_size=4)], "the scales are [3, 2]"),
        ([node("DequantizeLinear", "codes,s,bytes", block_size=2)], "the zero points are"),
    ],
)
def test_what_packed_constants_cannot_do(nodes, message):
    _, constants, _ = dequantized(ml_dtypes.int4, (3, 4), 1, 2, True)
    main = graph(nodes, i=ints(0), bytes=np.zeros((3, 2), np.int8), **constants)
    assert message in refusal(model(main))


def test_too_few_codes():
    main = graph([node("DequantizeLinear", "codes,s")], s=np.float32(1))
    main.initializer.append(numpy_helper.from_array(np.zeros(3, ml_dtypes.int4), "codes"))
    main.initializer[-1].dims[0] = 5
    assert "is int4[5], which takes 3 bytes, but has 2" in refusal(model(main))


def test_the_commands_on_bfloat16_and_a_packed_table(plait, tmp_path):
    dtype = ml_dtypes.bfloat16
    only, constants, values = dequantized(ml_dtypes.int4, (6, 8), 1, 4, False, dtype)
    nodes = [only, node("Gather", "w,i", "rows"), node("Mul", "rows,x")]
    inputs = [declared("i", [1], np.int64), declared("x", [8], dtype)]
    file = model(graph(nodes, inputs, **constants)).SerializeToString()
    (y,) = plait.outputs(file, ints(3), np.full(8, 2, np.float32))
    np.testing.assert_array_equal(y, np.float32(values[[3]]) * 2, strict=True)  # NumPy's nearest
    plait.succeeds("inspect", file, "--html", tmp_path / "page", "--dot", tmp_path / "dot")
    plait.succeeds("compare", file)
    plait.succeeds("tune", file, "--cache-dir", tmp_path)
    plait.succeeds("bench", file, "--profile", "--seconds", "0.01")
