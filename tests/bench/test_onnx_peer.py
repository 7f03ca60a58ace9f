"""ONNX Runtime as the peer, generation and the check of real models, on tiny generated ones."""

import pickle
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from bench.__main__ import gather_sets, peer_for
from bench.cases import input_sets, load_inputs
from bench.compare import Comparison, LeftOut, Measured, Part
from bench.generation import TOKENS, Generation, is_decoder
from bench.litert import LiteRt
from bench.onnx_runtime import OnnxRuntime
from bench.onnx_set.check import check, judge_float, judge_quantized
from bench.runtime import Precision, RefusedError

PEER = OnnxRuntime()

DOUBLE = """
    double (float[batch, length, 2] x) => (float[batch, length, 2] y) { y = Add(x, x) }
"""
DOUBLE_IN_8_BITS = """
    double (float[batch, length, 2] x) => (float[batch, length, 2] y)
        <float scale = {0.05}, int8 zero = {0}> {
        stored = QuantizeLinear(x, scale, zero)
        rounded = DequantizeLinear(stored, scale, zero)
        y = Add(rounded, rounded)
    }
"""
# The next token is the sum of the cached tokens, the position and the mask, modulo 7.
DECODER = """
    decoder (int64[1, new] input_ids, int64[1, old] "past_key_values.0.key",
             int64[1, all] attention_mask, int64[1, new] position_ids)
        => (float[1, new, 7] logits, int64[1, all] "present.0.key")
        <int64 words = {7}, float[2] off_on = {0, 1}> {
        "present.0.key" = Concat<axis = 1>("past_key_values.0.key", input_ids)
        tokens = ReduceSum("present.0.key")
        length = ReduceSum(attention_mask)
        both = Add(tokens, length)
        sum = Add(both, position_ids)
        next = Mod(sum, words)
        logits = OneHot(next, words, off_on)
    }
"""
PROMPT = [3, 5]


def save(folder, graph):
    folder.mkdir(exist_ok=True)
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def save_inputs(folder, *inputs):
    folder.mkdir(exist_ok=True)
    for index, values in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", values)


def spoiled(spoil):
    """The peer, with `spoil` applied to the outputs of each call."""

    @contextmanager
    def open_session(*arguments):
        with PEER.open(*arguments) as session:
            yield SimpleNamespace(call=lambda inputs: spoil(session.call(inputs)))

    return SimpleNamespace(open=open_session)


@pytest.fixture
def decoder(tmp_path):
    folder = tmp_path / "decoder"
    save_inputs(folder, [PROMPT], np.zeros((1, 0), np.int64), [[1, 1]], [[0, 1]])
    return save(folder, DECODER)


def test_the_format_picks_the_peer_and_the_set(tmp_path):
    ours, theirs = save(tmp_path / "net", DOUBLE), tmp_path / "net.tflite"
    theirs.touch()
    assert isinstance(peer_for(ours), OnnxRuntime)
    assert isinstance(peer_for(theirs), LiteRt)
    assert gather_sets([tmp_path], [["mine", str(ours)]]) == {
        "mine": [ours],
        "ONNX files": [ours],
        "TFLite files": [theirs],
    }
    with pytest.raises(ValueError, match="more than one model is named net"):
        gather_sets([], [["mine", str(tmp_path)]])


def test_a_description_fills_open_dimensions_and_tells_the_precision(tmp_path):
    info = PEER.describe(save(tmp_path, DOUBLE))
    assert [(it.name, it.shape, it.dtype) for it in info.inputs] == [("x", (1, 64, 2), np.float32)]
    assert info.precision == Precision.FLOAT
    assert PEER.describe(save(tmp_path, DOUBLE_IN_8_BITS)).precision == Precision.EIGHT_BIT


def test_a_session_runs_its_bound_inputs_and_others(tmp_path):
    first, other = np.ones((1, 3, 2), np.float32), np.full((2, 1, 2), 4, np.float32)
    with pickle.loads(pickle.dumps(PEER)).open(save(tmp_path, DOUBLE), [first], 1) as session:
        session.run()
        np.testing.assert_array_equal(session.outputs()[0], first * 2, strict=True)
        np.testing.assert_array_equal(session.call([other])[0], other * 2, strict=True)
        with pytest.raises(RefusedError, match=r"^ONNX Runtime: .*rank"):
            session.call([other[0]])


def test_a_foreign_file_is_the_peers_refusal(tmp_path):
    (tmp_path / "a.onnx").write_text("not a model")
    result = Comparison(PEER, PEER, 1, 0).measure(Part.SPEED, tmp_path / "a.onnx", 1)
    assert result.reason.startswith("ONNX Runtime: ")
    assert not result.is_plaits_fault


def test_each_folder_of_inputs_is_a_set(tmp_path):
    model = save(tmp_path, DOUBLE)
    assert input_sets(model) == [""]
    save_inputs(tmp_path / "inputs_long", np.ones((1, 9, 2), np.float32))
    save_inputs(tmp_path / "inputs_flat", np.ones(2, np.float32))
    assert input_sets(model) == ["flat", "long"]

    comparison = Comparison(PEER, PEER, 1, 0)
    flat, long = (comparison.measure(Part.SPEED, model, 1, name) for name in input_sets(model))
    assert (type(flat), flat.input_set) == (LeftOut, "flat")
    assert (type(long), long.input_set) == (Measured, "long")


def test_generation_feeds_back_the_token_the_cache_the_mask_and_the_position(decoder):
    expected = list(PROMPT)
    for _ in range(TOKENS):
        expected.append((sum(expected) + len(expected) + len(expected) - 1) % 7)

    info = PEER.describe(decoder)
    inputs = load_inputs(decoder, info.inputs)
    with PEER.open(decoder, inputs, 1) as session:
        generation = Generation(session, info, inputs)
        for _ in range(2):  # each run starts from the prompt
            generation.run()
            *logits, tokens = generation.outputs()
            assert (len(logits), tokens.tolist()) == (TOKENS, [expected[len(PROMPT) :]])


def test_a_decoder_must_give_back_its_cache_and_need_nothing_else(decoder):
    info = PEER.describe(decoder)
    assert is_decoder(info)
    assert not is_decoder(replace(info, outputs=info.outputs[:1]))
    assert not is_decoder(replace(info, inputs=[*info.inputs, replace(info.inputs[0], name="x")]))


def test_a_decoder_that_goes_wrong_at_a_late_step_fails_and_is_not_timed(decoder):
    late = spoiled(lambda it: [it[0] * 1.01, it[1]] if it[1].size == TOKENS else it)
    assert [verdict.passed for _, verdict in check(PEER, decoder, 1)] == [True]
    assert [verdict.passed for _, verdict in check(late, decoder, 1)] == [False]
    assert isinstance(Comparison(PEER, PEER, 1, 0).measure(Part.SPEED, decoder, 1), Measured)
    assert Comparison(late, PEER, 1, 0).measure(Part.SPEED, decoder, 1).mismatch


def test_floats_must_be_close_and_tokens_equal():
    logits, tokens = np.array([3, 4], np.float32), np.array([50_000, 7])
    assert judge_float([logits * 1.0009, tokens], [logits, tokens]).passed
    assert not judge_float([logits * 1.0011, tokens], [logits, tokens]).passed
    assert not judge_float([logits, logits * np.nan], [logits, logits]).passed
    assert not judge_float([logits, tokens + 1], [logits, tokens]).passed


def test_a_quantized_model_may_be_twice_as_far_from_the_float_one_as_the_peer_is():
    exact = np.array([3, 4], np.float32)
    assert judge_quantized([exact * 0.81], [exact * 1.1], [exact]).passed
    assert not judge_quantized([exact * 1.21], [exact * 1.1], [exact]).passed


def test_a_quantized_model_is_checked_against_its_float_neighbour(tmp_path):
    model = save(tmp_path / "double_int8", DOUBLE_IN_8_BITS)
    with pytest.raises(FileNotFoundError, match="float model"):
        list(check(PEER, model, 1))
    save(tmp_path / "double", DOUBLE)
    for scale, passes in [(1.01, True), (1.1, False)]:
        ((name, verdict),) = check(spoiled(lambda it, scale=scale: [it[0] * scale]), model, 1)
        assert (name, verdict.passed) == ("double_int8", passes)


def test_a_refusal_or_a_wrong_shape_fails_the_check(tmp_path):
    def refuse(_):
        raise RefusedError("plait: too odd")

    model = save(tmp_path, DOUBLE)
    for spoil, detail in [(refuse, "too odd"), (lambda it: [it[0][0]], "is float32[64, 2]")]:
        ((_, verdict),) = check(spoiled(spoil), model, 1)
        assert not verdict.passed
        assert detail in verdict.detail
