"""Attention as PyTorch's exporter spells it, with open lengths, against ONNX Runtime."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto

from plait import load
from tests.onnx.models import declared, floats, graph, model, node, run_in_onnxruntime

HEADS, DEPTH = 6, 8
WIDTH = HEADS * DEPTH


class Export:
    """Writes nodes as a tracer does: every length comes from the shape of the tensor at hand."""

    def __init__(self):
        self.nodes, self.constants, self._names = [], {}, (f"t{i}" for i in itertools.count())

    def __call__(self, operator, *inputs, **attributes):
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(node(operator, ",".join(names), next(self._names), **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value):
        self.constants[name := next(self._names)] = np.asarray(value)
        return name

    def length(self, x, axis):
        return self("Gather", self("Shape", x), axis)

    def listed(self, *lengths):
        return self("Concat", *(self("Unsqueeze", each, [0]) for each in lengths), axis=0)

    def heads(self, x, count, seed):
        projected = self("MatMul", x, floats(WIDTH, count * DEPTH, seed=seed) / 7)
        shape = self.listed(self.length(x, 0), self.length(x, 1), -1, DEPTH)
        return self("Transpose", self("Reshape", projected, shape), perm=[0, 2, 1, 3])

    def repeated(self, x, times):
        batch, heads, tokens, depth = (self.length(x, axis) for axis in range(4))
        wanted = self.listed(batch, heads, times, tokens, depth)
        wanted = self("Where", self("Equal", wanted, [-1] * 5), [1] * 5, wanted)
        spread = self("Expand", self("Unsqueeze", x, [2]), wanted)
        return self("Reshape", spread, self.listed(batch, self("Mul", heads, times), tokens, depth))

    def finished(self, inputs, outputs):
        return model(graph(self.nodes, inputs, outputs, **self.constants))


def llama_layer(shared_heads):
    """Scaled dot-product attention over a cache, with repeated heads and a guard against NaN."""
    it = Export()
    keys = it("Concat", "past_keys", it.heads("x", shared_heads, 1), axis=2)
    values = it("Concat", "past_values", it.heads("x", shared_heads, 2), axis=2)
    queries, all_keys = it.heads("x", HEADS, 0), it.repeated(keys, HEADS // shared_heads)
    depth = it("Cast", it("Slice", it("Shape", queries), [-1], [99]), to=TensorProto.FLOAT)
    root = it("Sqrt", it("Div", np.float32(1), it("Sqrt", depth)))
    turned = it("Mul", it("Transpose", all_keys, perm=[0, 1, 3, 2]), root)
    kept = it("Slice", "mask", [0], it("Unsqueeze", it.length(all_keys, 2), [0]), [3])
    bias = it("Where", kept, np.float32(0), np.float32(-np.inf))
    weights = it("Softmax", it("Add", it("MatMul", it("Mul", queries, root), turned), bias))
    weights = it("Where", it("IsNaN", weights), np.float32(0), weights)
    y = it("MatMul", weights, it.repeated(values, HEADS // shared_heads))
    cache = ["batch", shared_heads, "past", DEPTH]
    inputs = [
        declared("x", ["batch", "tokens", WIDTH]),
        declared("mask", ["batch", 1, "tokens", "all"], bool),
        declared("past_keys", cache),
        declared("past_values", cache),
    ]
    return it.finished(inputs, [y, keys, values])


def bart_layer():
    """The heads are joined with the batch, and parted from it again to meet the mask."""
    it = Export()
    batch, tokens = it.length("x", 0), it.length("x", 1)
    joined = it("Mul", batch, HEADS)
    queries, keys, values = (
        it("Reshape", it.heads("x", HEADS, seed), it.listed(joined, -1, DEPTH)) for seed in range(3)
    )
    scores = it("MatMul", queries, it("Transpose", keys, perm=[0, 2, 1]))
    length = it.length(keys, 1)
    scores = it("Add", it("Reshape", scores, it.listed(batch, HEADS, tokens, length)), "mask")
    weights = it("Softmax", it("Reshape", scores, it.listed(joined, tokens, length)))
    inputs = [declared("x", ["batch", "tokens", WIDTH]), declared("mask", ["batch", 1, 1, "all"])]
    return it.finished(inputs, [it("MatMul", weights, values)])


def assert_same(got, wanted):
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5, strict=True)


@pytest.mark.parametrize("shared_heads", [1, 2, 6])
def test_a_decode_agrees_at_every_length(shared_heads):
    layer = llama_layer(shared_heads)
    ours = load(layer.SerializeToString(), threads=2)
    past = [np.zeros((2, shared_heads, 0, DEPTH), np.float32)] * 2
    for step, tokens in enumerate([60, *[1] * 12, 3, 5, 1, 1]):
        # In some rows every key is masked.
        mask = floats(2, 1, tokens, past[0].shape[2] + tokens, seed=step) > (2.5 if step % 5 else 0)
        inputs = [floats(2, tokens, WIDTH, seed=step), mask, *past]
        results = ours.run(*inputs)
        assert_same(results, run_in_onnxruntime(layer, *inputs))
        past = results[1:]


def test_heads_joined_with_the_batch_agree_at_every_length():
    layer = bart_layer()
    ours = load(layer.SerializeToString())
    for batch, tokens in [(1, 1), (2, 7), (3, 50), (2, 9), (2, 8), (1, 8), (3, 2)]:
        inputs = floats(batch, tokens, WIDTH), floats(batch, 1, 1, tokens)
        assert_same(ours.run(*inputs), run_in_onnxruntime(layer, *inputs))


@pytest.mark.parametrize("layer", [llama_layer(2), bart_layer()], ids=["llama", "bart"])
def test_no_step_but_attention_touches_scores_or_repeated_heads(plait, layer):
    timed = plait.json("bench", layer.SerializeToString(), "--profile", "--seconds", "0.01")
    steps = timed["profile"]["steps"]
    assert [step["kernel"] for step in steps].count("attention float32") == 1
    assert not [step for step in steps if step["type"] in ("Softmax", "Expand", "Slice")]


def test_spelt_out_scores_count_against_no_limit():
    ours = load(bart_layer().SerializeToString(), threads=2, memory_limit="64M")
    tokens = 2000  # whose scores would take 96 MB
    x, mask = np.ones((1, tokens, WIDTH), np.float32), np.zeros((1, 1, 1, tokens), np.float32)
    (y,) = ours.run(x, mask)
    (short,) = ours.run(x[:, :1], mask[..., :1])
    np.testing.assert_allclose(y, np.broadcast_to(short, y.shape), rtol=1e-4, atol=1e-5)
