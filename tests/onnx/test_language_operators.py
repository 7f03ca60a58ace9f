"""ONNX Runtime's operators for quantized decoders, against ONNX Runtime itself."""

import ml_dtypes
import numpy as np
import pytest

from tests.onnx.draft import Draft
from tests.onnx.models import assert_agrees, graph, model, refusal, run, run_in_onnxruntime

OWN = {"domain": "com.microsoft"}
SEEDS = range(24)


def model_of(d, outputs):
    return model(graph(d.nodes, d.inputs, outputs, **d.constants))


def any_bytes(d, *shape):
    return d.integers(shape, np.uint8)


def nbits_product(d, dtype=np.float32, **attributes):
    bits, block, depth, channels = (
        d.pick(2, 4, 8),
        d.pick(16, 32, 128),
        d.pick(64, 144, 200),
        d.length(40),
    )
    blocks = -(-depth // block)
    zero_points = d.pick(None, any_bytes(d, channels, -(-blocks * bits // 8)))
    if bits == 4 and d.pick(False, True):
        zero_points = (8 + d.reals((channels, blocks))).astype(dtype)
    x = d.input(d.reals((d.pick(1, 2), d.pick(1, 7), depth)).astype(dtype))
    codes = any_bytes(d, channels, blocks, block * bits // 8)
    scales = (d.reals((channels, blocks)) / 2**bits / 8).astype(dtype)
    bias = d.pick(None, d.reals(channels).astype(dtype))
    sizes = {"K": depth, "N": channels, "bits": bits, "block_size": block}
    return d.add(
        "MatMulNBits", x, codes, scales, zero_points, None, bias, **sizes, **attributes, **OWN
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_matmul_nbits_rounds_its_input_only_at_accuracy_level_4(seed):
    exact, rounded = Draft(seed), Draft(seed)
    assert_agrees(model_of(exact, [nbits_product(exact, accuracy_level=seed % 2)]), *exact.feed)
    (expected,) = run(exact.model("t0_0"), *exact.feed)
    (actual,) = run(rounded.model(nbits_product(rounded, accuracy_level=4)), *rounded.feed)
    assert 1e-4 < np.abs(actual - expected).max() / np.abs(expected).max() < 0.02


@pytest.mark.parametrize("seed", range(6))
def test_matmul_nbits_in_float16(seed):
    d = Draft(seed)
    layer = d.model(nbits_product(d, np.float16))
    (actual,), (expected,) = run(layer, *d.feed), run_in_onnxruntime(layer, *d.feed)
    np.testing.assert_allclose(actual, expected, atol=0.01, strict=True)


def test_matmul_nbits_checks_its_operands():
    for operand, cause in [("c0", "the weights should be"), ("c1", "needs a scale")]:
        d = Draft(0)
        output = nbits_product(d)
        d.constants[operand] = d.constants[operand][1:]
        assert cause in refusal(d.model(output), *d.feed)


@pytest.mark.parametrize("seed", SEEDS)
def test_gather_block_quantized(seed):
    d = Draft(seed)
    dtype = d.pick(np.uint8, ml_dtypes.int4, ml_dtypes.uint4)
    bits = d.pick(2, 4, 8) if dtype == np.uint8 else 4
    gathered, cut = (0, 1) if dtype == np.uint8 else d.pick((0, 1), (1, 1), (0, 0))
    shape, counts = [20, 48], [20, 48]
    counts[cut] = -(-shape[cut] // 16)

    def codes(rows, columns):
        if dtype == np.uint8:
            return any_bytes(d, rows, -(-columns * bits // 8))
        return (d.random.integers(0, 16, (rows, columns)) + ml_dtypes.iinfo(dtype).min).astype(
            dtype
        )

    indices = d.input(d.random.integers(-20, 20, (2, 3)))
    operands = codes(*shape), indices, d.reals(counts), d.pick(None, codes(*counts))
    axes = {"gather_axis": gathered, "quantize_axis": cut, "block_size": 16, "bits": bits}
    assert_agrees(d.model(d.add("GatherBlockQuantized", *operands, **axes, **OWN)), *d.feed)


def group_query_attention(d, dtype):
    """Also returns how many keys count in each of the batch."""
    heads, group, size = d.pick(1, 2), d.pick(1, 3), d.pick(16, 32)
    past, tokens = d.pick((0, 5), (0, 1), (9, 1), (9, 1), (70, 6))
    batch = 1 if past > 0 and tokens > 1 else d.pick(1, 2)
    counts = np.int32([past + tokens, max(1, past + tokens - 3)][:batch])

    def reals(*shape):
        return d.reals(shape).astype(dtype)

    widths = [heads * group * size, heads * size, heads * size]
    new = [d.input(reals(batch, tokens, width)) for width in d.pick(widths, [sum(widths)])]
    room = past + d.pick(0, tokens + 4)
    caches = [d.input(reals(batch, heads, room, size)) if room else None for _ in range(2)]
    lengths = d.input(counts - 1), d.input(np.array(past + tokens, np.int32))
    rotates = d.pick(0, 1, 1)
    tables = [reals(90, 8) / 2 if rotates else None for _ in range(2)]
    positions = (
        d.pick(None, d.random.integers(0, 80, (batch, tokens))) if rotates and past else None
    )
    bias = d.pick(None, None, reals(1, 1, tokens, past + tokens))
    attributes = {"num_heads": heads * group, "kv_num_heads": heads, "do_rotary": rotates}
    attributes |= {"rotary_interleaved": d.pick(0, 1), "local_window_size": d.pick(-1, 4)}
    attributes |= d.pick({}, {"scale": 0.1}, {"softcap": 2.0} if bias is None else {})
    operands = *[*new, None, None][:3], *caches, *lengths, *tables, positions, bias
    return d.add("GroupQueryAttention", *operands, results=3, **attributes, **OWN), counts


@pytest.mark.parametrize("seed", range(60))
def test_group_query_attention(seed):
    d = Draft(seed)
    dtype, tolerance = (np.float16, 0.02) if seed % 4 == 0 else (np.float32, 2e-5)
    outputs, counts = group_query_attention(d, dtype)
    expected = run_in_onnxruntime(model_of(d, outputs), *d.feed)
    for options in ({}, {"backends": "reference", "optimize": "off"}):
        for got, wanted in zip(
            run(model_of(d, outputs), *d.feed, **options), expected, strict=True
        ):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            for item, count in enumerate(counts):  # the rest is padding
                np.testing.assert_allclose(
                    got[item, ..., :count, :], wanted[item, ..., :count, :], atol=tolerance
                )


@pytest.mark.parametrize("seed", range(12))
def test_rotary_embedding(seed):
    d = Draft(seed)
    x = d.input(d.reals(d.pick((2, 5, 48), (2, 3, 5, 16))))
    positions = d.input(d.pick(d.random.integers(0, 20, (2, 5)), np.int64([3])))
    partial = d.pick({}, {"rotary_embedding_dim": 8, "num_heads": 3})
    tables = [d.reals((20, 4 if partial else 8)) for _ in range(2)]
    output = d.add("RotaryEmbedding", x, positions, *tables, interleaved=seed % 2, **partial, **OWN)
    assert_agrees(d.model(output), *d.feed)


@pytest.mark.parametrize("centres", [False, True])
def test_a_skip_normalization_gives_its_statistics_and_its_sum(centres):
    d = Draft(0)
    name = "SkipLayerNormalization" if centres else "SkipSimplifiedLayerNormalization"
    operands = [d.input(d.reals((2, 3, 8))) for _ in range(2)]
    outputs = d.add(name, *operands, d.reals(8), results=4, epsilon=0.5, **OWN)
    _, mean, inverse, total = run(model_of(d, outputs), *d.feed)
    np.testing.assert_array_equal(total, sum(d.feed))
    np.testing.assert_allclose(mean, total.mean(-1, keepdims=True) * centres, atol=1e-6)
    squares = ((total - mean) ** 2).mean(-1, keepdims=True)
    np.testing.assert_allclose(inverse, (squares + 0.5) ** -0.5, rtol=1e-5)
