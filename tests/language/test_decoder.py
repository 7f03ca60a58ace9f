"""The Decoder, on a GGUF model and on an ONNX one."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import plait
from tests.language.models import Transformer, some_tokens
from tests.onnx.models import declared, floats, graph, ints, model, node

TOKENS = some_tokens(300)


def onnx_decoder():
    """As onnxruntime-genai's builder writes one, with the size of a head left open."""
    past = [declared(f"past_key_values.0.{kind}", ["b", 2, "past", "size"]) for kind in "kv"]
    lists = [declared(name, ["b", name], np.int64) for name in ("input_ids", "attention_mask")]
    attention = "x,,,past_key_values.0.k,past_key_values.0.v,last32,total32,cosines,sines"
    heads = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "domain": "com.microsoft"}
    nodes = [
        node("ReduceSum", "attention_mask,axes", "count", keepdims=0),
        node("Sub", "count,axes", "last"),
        node("Cast", "last", "last32", to=6),
        node("Shape", "attention_mask", "total", start=1),
        node("Cast", "total", "total32", to=6),
        node("Gather", "table,input_ids", "x"),
        node("GroupQueryAttention", attention, "y,present.0.k,present.0.v", **heads),
        node("MatMul", "y,head", "logits"),
    ]
    angles = np.float32(np.outer(range(512), 0.5 ** np.arange(8)))
    constants = {"table": floats(50, 128), "head": floats(64, 50) / 8, "axes": ints(1)}
    constants |= {"cosines": np.cos(angles), "sines": np.sin(angles)}
    outputs = ["logits", "present.0.k", "present.0.v"]
    return model(graph(nodes, lists + past, outputs, **constants)).SerializeToString()


@pytest.fixture(params=["gguf", "onnx"])
def decoder(request):
    content = Transformer().content() if request.param == "gguf" else onnx_decoder()
    return plait.load_decoder(content, context=300, threads=2)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=5e-3, strict=True)


def test_the_logits_do_not_depend_on_how_the_tokens_come(decoder):
    whole = decoder.feed(TOKENS)
    assert (whole.dtype, whole.shape, decoder.position) == (np.float32, (50,), 300)
    decoder.reset()
    for length in [*range(1, 25)]:
        last = decoder.feed(TOKENS[decoder.position : decoder.position + length])
    assert_close(last, whole)


def test_a_rewind_forgets_the_later_tokens(decoder):
    expected = decoder.feed(TOKENS[:30])
    decoder.rewind(10)
    decoder.feed(TOKENS[100:200])
    decoder.rewind(10)
    with pytest.raises(plait.InvalidArgumentError, match="no logits"):
        decoder.sample()
    assert_close(decoder.feed(TOKENS[10:30]), expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda it: it.feed([1] * 291), "context is full: it holds 10 of 300"),
        (lambda it: it.feed([1] * 200 + [50]), "token 50 is out of range for a vocabulary of 50"),
        (lambda it: it.feed([-1]), "token -1"),
        (lambda it: it.feed([2**32 + 1]), "token 4294967297"),
        (lambda it: it.feed([]), "no tokens"),
        (lambda it: it.feed([1.5]), "integers"),
        (lambda it: it.feed("text"), "integers"),
        (lambda it: it.rewind(11), "only 10"),
        (lambda it: it.rewind(-1), "position is -1"),
        (lambda it: it.sample(temperature=-1), "temperature"),
        (lambda it: it.sample(top_p=0), "top_p"),
        (lambda it: it.clone(context=2**31 - 1), "too long"),
    ],
)
def test_a_wrong_call_leaves_it_as_it_was(decoder, call, cause):
    likeliest = decoder.feed(TOKENS[:10]).argmax()
    with pytest.raises(plait.InvalidArgumentError, match=cause):
        call(decoder)
    assert (decoder.position, decoder.sample(temperature=0)) == (10, likeliest)
    assert_close(decoder.feed(TOKENS[10:12]), decoder.clone().feed(TOKENS[:12]))


def test_a_run_that_fails_leaves_it_as_it_was():
    decoder = plait.load_decoder(onnx_decoder(), context=1000)
    decoder.feed(TOKENS)
    with pytest.raises(plait.Error, match="512"):  # where its table of angles ends
        decoder.feed(TOKENS)
    assert_close(decoder.feed([1]), decoder.clone().feed([*TOKENS, 1]))


def test_clones_run_side_by_side(decoder):
    def last_logits(first):
        own = decoder.clone()
        return [own.feed([token]) for token in TOKENS[first : first + 20]][-1]

    with ThreadPoolExecutor(3) as pool:
        for first, logits in enumerate(pool.map(last_logits, range(6))):
            assert_close(logits, decoder.clone().feed(TOKENS[first : first + 20]))


@pytest.mark.parametrize(("temperature", "top_k", "top_p"), [(1, 0, 1), (0.5, 5, 1), (2, 20, 0.6)])
def test_samples_follow_the_distribution_and_the_seed(temperature, top_k, top_p):
    decoder = plait.load_decoder(Transformer().content(), seed=1)
    logits = np.float64(decoder.feed(TOKENS[:5]))
    kept = np.argsort(-logits)[: top_k or None]
    shares = np.exp(logits[kept] / temperature)
    shares = shares[: np.searchsorted(np.cumsum(shares) / shares.sum(), top_p) + 1]

    def draws():
        return [
            decoder.sample(temperature=temperature, top_k=top_k, top_p=top_p) for _ in range(8000)
        ]

    first = draws()
    counts = collections.Counter(first)
    assert set(counts) <= set(kept[: len(shares)])
    found = [counts[token] / len(first) for token in kept[: len(shares)]]
    np.testing.assert_allclose(found, shares / shares.sum(), atol=0.02)
    decoder.seed(1)
    assert draws() == first


def test_another_model_is_no_decoder():
    other = model(graph([node("Relu", "x")], [declared("x", [2])]))
    with pytest.raises(plait.UnsupportedError, match="no decoder"):
        plait.load_decoder(other.SerializeToString())
