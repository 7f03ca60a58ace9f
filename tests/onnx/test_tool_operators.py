"""The operators that ONNX Runtime's quantizers write in place of whole layers."""

import numpy as np
import pytest

from tests.onnx.draft import SEEDS, Draft, check, steps_of
from tests.onnx.models import assert_agrees, floats, one_node, refusal, run, run_in_onnxruntime

MICROSOFT = {"domain": "com.microsoft"}


def lstm_weights(d, ways, inputs, sums, dtype, per_axis):
    """Each direction's values, scales and zero points. Those of int8 must be 0."""
    each = [d.weights((inputs, sums), 1, dtype, per_axis, symmetric=True) for _ in range(ways)]
    return [np.stack(parts) for parts in zip(*each, strict=True)]


@pytest.mark.parametrize("output", range(3))
@pytest.mark.parametrize("seed", SEEDS)
def test_dynamic_quantize_lstm(seed, output):
    d = Draft(seed)
    direction = d.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    steps, batch, inputs, units = d.length(), d.pick(1, 3), d.length(20), d.length()
    form = d.dtype, d.pick(False, True)
    weights, *encoding = lstm_weights(d, ways, inputs, 4 * units, *form)
    recurrent, *recurrent_encoding = lstm_weights(d, ways, units, 4 * units, *form)
    shapes = (ways, 8 * units), (ways, batch, units), (ways, batch, units), (ways, 3 * units)
    bias, *others = (d.pick(None, d.reals(shape) / 2) for shape in shapes)
    operands = [d.input(d.reals((steps, batch, inputs))), weights, recurrent, bias, None, *others]
    attributes = {"direction": direction, "hidden_size": units, **d.pick({}, {"clip": 0.9})}
    operands += encoding + recurrent_encoding
    check(d, d.add("DynamicQuantizeLSTM", *operands, results=3, **attributes, **MICROSOFT)[output])


@pytest.mark.parametrize("direction", ["forward", "bidirectional"])
def test_a_quantized_lstm_with_lengths_stays_within_rounding(direction):
    """Which rows share a scale then differs from ONNX Runtime."""
    d, ways = Draft(0), 1 + (direction == "bidirectional")
    weights, *encoding = lstm_weights(d, ways, 6, 16, np.int8, True)
    recurrent, *recurrent_encoding = lstm_weights(d, ways, 4, 16, np.int8, True)
    operands = [d.input(d.reals((5, 3, 6))), weights, recurrent, None, np.int32([5, 2, 3])]
    operands += [None, None, None, *encoding, *recurrent_encoding]
    y = d.add("DynamicQuantizeLSTM", *operands, direction=direction, hidden_size=4, **MICROSOFT)
    (actual,), (expected,) = (each(d.model(y), *d.feed) for each in (run, run_in_onnxruntime))
    np.testing.assert_allclose(actual, expected, atol=2 / 255)


def quantized_attention(d):
    batch, tokens, heads, size, inputs = d.pick(1, 2), d.length(), d.pick(1, 3), 4, d.length(20)
    x, scale, zero_point = (
        d.input(d.integers((batch, tokens, inputs), np.uint8)),
        *d.encoding(2, np.uint8),
    )
    weights, scales, zero_points = d.weights((inputs, 3 * heads * size), 1)
    past = d.pick(None, d.reals((2, batch, heads, 3, size)))
    keys = tokens + (0 if past is None else 3)
    ends = d.random.integers(1, keys + 1, batch).astype(np.int32)
    mask = d.pick(None, ends, np.int32(np.arange(keys) < ends[:, None]))
    operands = x, weights, d.reals(3 * heads * size), scale, scales, mask, zero_point, zero_points
    attributes = {"num_heads": heads, "unidirectional": d.pick(0, 1), **MICROSOFT}
    return d.add("QAttention", *operands, past, results=2, **attributes)


@pytest.mark.parametrize("output", range(2))
@pytest.mark.parametrize("seed", SEEDS)
def test_q_attention(seed, output):
    d = Draft(seed)
    check(d, quantized_attention(d)[output])


@pytest.mark.parametrize("output", range(2))
@pytest.mark.parametrize("seed", SEEDS)
def test_q_embed_layer_normalization(seed, output):
    d = Draft(seed)
    shape, width = (d.pick(1, 2), d.length()), d.length(20)
    ids, segments = (d.input(d.random.integers(0, n, shape).astype(np.int32)) for n in (30, 2))
    shapes = (30, width), (12, width), (2, width), (width,), (width,)
    parameters = [(d.integers(each, d.dtype), *d.encoding()) for each in shapes]
    if d.pick(False, True):
        segments, parameters[2] = None, (None, None, None)
    mask = d.pick(None, np.int32(np.arange(shape[1]) < d.random.integers(1, 9, (shape[0], 1))))
    values, scales, zero_points = zip(*parameters, strict=True)
    operands = ids, segments, *values, mask, *scales, *zero_points
    results = d.add("QEmbedLayerNormalization", *operands, results=2, epsilon=1e-5, **MICROSOFT)
    check(d, results[output])


def bnb4_product(d, outputs, inputs, block):
    codes = d.integers((outputs * inputs + 1) // 2, np.uint8)
    scales = np.abs(d.reals(-(-outputs * inputs // block)))
    x = d.input(d.reals((2, d.length(), inputs)))
    attributes = {"N": outputs, "K": inputs, "block_size": block}
    return d.add("MatMulBnb4", x, codes, scales, quant_type=d.pick(0, 1), **attributes, **MICROSOFT)


@pytest.mark.parametrize("seed", SEEDS)
def test_matmul_bnb4(seed):
    d = Draft(seed)
    check(d, bnb4_product(d, d.length(), d.pick(64, d.length(50)), d.pick(16, 64)))


def test_matmul_bnb4_without_the_transposition():
    """ONNX Runtime's kernel gives that form no usable answer, but it can show the weights."""
    operands = Draft(0).integers(48, np.uint8), np.abs(floats(6))
    attributes = {"N": 3, "K": 32, "block_size": 16, "quant_type": 1, **MICROSOFT}
    x, unit = floats(5, 3), np.eye(32, dtype=np.float32)
    (weights,) = run_in_onnxruntime(one_node("MatMulBnb4", unit, *operands, **attributes), unit)
    case = one_node("MatMulBnb4", x, *operands, transB=0, **attributes)
    assert_agrees(case, x, oracle=lambda *_: [x @ weights.T])


def test_large_bnb4_weights_are_decoded_ahead_of_the_runs(plait):
    d = Draft(0)
    assert len(steps_of(plait, d, bnb4_product(d, 1031, 1033, 64))) == 1


@pytest.mark.parametrize(("codes", "scales"), [(31, 4), (32, 3)])
def test_bnb4_weights_that_are_too_few_are_refused(codes, scales):
    x = floats(1, 16)
    operands = np.zeros(codes, np.uint8), floats(scales)
    attributes = {"N": 4, "K": 16, "block_size": 16, "quant_type": 1, **MICROSOFT}
    assert "MatMulBnb4" in refusal(one_node("MatMulBnb4", x, *operands, **attributes), x)
