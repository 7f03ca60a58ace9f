"""GGUF files: each architecture and type against NumPy, and those that must be refused."""

import struct

import numpy as np
import pytest

import plait as package
from tests.language.models import Transformer, Type, error_of, some_tokens

TYPES = "F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q4_K Q5_K Q6_K IQ4_NL"
FLOAT16_CACHE = 3e-3
TOKENS = some_tokens(40)


def error_on(model, **options):
    return error_of(package.load_decoder(model.content(), **options), TOKENS, model.logits(TOKENS))


def refusal(content, kind=package.Error):
    with pytest.raises(kind) as caught:
        package.load_decoder(content)
    return str(caught.value)


@pytest.mark.parametrize("backends", ["cpu", "reference"])
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3", "gemma3"])
def test_each_architecture(architecture, backends):
    keys = {"rope.scaling.type": "linear", "rope.scaling.factor": 2.0}
    if architecture == "gemma3":
        keys["attention.sliding_window"] = 5
    model = Transformer(architecture, layers=6, is_tied=architecture != "qwen2", keys=keys)
    if architecture == "llama":
        model.add_vector("rope_freqs.weight", model.size // 2)
    assert error_on(model, backends=backends) < FLOAT16_CACHE


@pytest.mark.parametrize("name", TYPES.split())
def test_each_type_is_read_exactly_and_stays_at_its_size(plait, name):
    model = Transformer(kind=Type[name], layers=1, hidden=256, size=64, vocabulary=512)
    assert error_on(model, backends="reference") < FLOAT16_CACHE
    assert error_on(model) < (0.04 if "Q" in name else FLOAT16_CACHE)
    assert plait.json("inspect", model.content())["packed_weight_bytes"] < 1.04 * len(
        model.content()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"backends": "opencl"},
        {"place": "ATTENTION=opencl"},
        {"place": "APPEND=opencl"},
        {"place": "ATTENTION=reference;GATE=reference", "executor": "parallel"},
        {"optimize": False, "executor": "dataflow", "threads": 3},
    ],
)
def test_any_placement_serves_it(options):
    assert error_on(Transformer(kind=Type.Q8_0), **options) < 0.04


def test_the_commands_take_it_as_any_model(plait):
    model = Transformer(kind=Type.Q4_0)
    report = plait.json("inspect", model.content())
    assert (report["format"], report["outputs"][0]["shape"]) == ("GGUF", [1, 50])
    assert {each["backend"] for each in report["operations"]} <= {"cpu", "core", ""}
    inputs = ["--input", np.int32(TOKENS), "--input", np.int32([0])]
    steps = plait.json("bench", model.content(), *inputs, "--seconds", 0, "--profile")["profile"]
    kernels = [step["kernel"] for step in steps["steps"]]
    assert kernels.count("gated product by Q4_0") == model.layers
    assert not any("norm" in kernel or "rotary" in kernel for kernel in kernels)
    plait.json("compare", model.content(), *inputs)


def test_compare_allows_for_rounding_beside_an_outlier(plait):
    model = Transformer(kind=Type.Q8_0, layers=1)
    model.weights["blk.0.attn_norm.weight"][0] = 200
    model.stored["blk.0.attn_v.weight"][0][:, 2] = 0  # its weights, so that it adds nothing
    plait.json("compare", model.content(), "--input", np.int32(TOKENS), "--input", np.int32([0]))


def test_a_window_outside_gemma_holds_for_every_layer():
    keys = {"attention.sliding_window": 4, "rope.freq_base": 1e4}
    assert error_on(Transformer(keys=keys)) < FLOAT16_CACHE


def test_a_position_beyond_the_cache_is_an_error():
    with pytest.raises(package.RunError, match="2 tokens at position 511 do not fit"):
        package.load(Transformer().content()).run(np.int32([1, 2]), np.int32([511]))


def test_what_is_not_supported_is_named():
    unsupported = package.UnsupportedError
    assert "'mamba'" in refusal(Transformer("mamba").content(), unsupported)
    assert "expert_count" in refusal(Transformer(keys={"expert_count": 8}).content(), unsupported)
    assert "'longrope'" in refusal(Transformer(keys={"rope.scaling.type": "longrope"}).content())
    assert "not causal" in refusal(Transformer(keys={"attention.causal": False}).content())
    assert "--merge" in refusal(Transformer(metadata={"split.count": 2}).content(), unsupported)
    model = Transformer()
    model.add_vector("blk.0.attn_sinks.weight", 4)
    assert "attn_sinks" in refusal(model.content(), unsupported)
    model.stored["token_embd.weight"] = (np.zeros((50, 84), np.uint8), Type.Q2_K)
    assert "Q2_K" in refusal(model.content(), unsupported)
    assert "version 1" in refusal(b"GGUF\1\0\0\0" + bytes(16), unsupported)
    assert "big-endian" in refusal(b"GGUF\0\0\0\3" + bytes(16), unsupported)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"block_count": 3}, "'blk.2.attn_norm.weight' is missing"),
        ({"block_count": 2**30}, "block_count"),
        ({"embedding_length": 2**30}, "the metadata implies"),
        ({"attention.head_count": 0}, "head_count"),
        ({"attention.head_count_kv": 3}, "do not divide"),
        ({"rope.dimension_count": 18}, "dimension_count"),
        ({"rope.dimension_count": 7}, "pairs"),
        ({"rope.scaling.factor": 1e-40}, "not finite"),
        ({"rope.freq_base": float("nan")}, "freq_base"),
        ({"context_length": "long"}, "no integer"),
    ],
)
def test_metadata_must_suit_the_tensors(keys, cause):
    assert cause in refusal(Transformer(keys=keys).content(), package.InvalidModelError)


def test_a_truncated_file_is_refused_wherever_it_ends():
    content = Transformer(kind=Type.Q8_0).content()
    for end in [*range(8, 1500, 7), len(content) // 2, len(content) - 33]:
        assert "truncated" in refusal(content[:end], package.InvalidModelError)


def test_huge_counts_allocate_nothing():
    assert "limit" in refusal(b"GGUF" + struct.pack("<IQQ", 3, 2**60, 2**60))
    array = b"GGUF" + struct.pack("<IQQQcIIQ", 3, 0, 1, 1, b"k", 9, 8, 2**60)
    assert "truncated" in refusal(array)
