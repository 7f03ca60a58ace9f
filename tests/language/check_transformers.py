"""Checks each architecture and rotary scaling against `transformers`, with seeded weights.

It needs PyTorch, which the tests' own environment lacks: `make check-architectures`.
"""

import sys

import gguf
import numpy as np
import torch
import transformers

import plait
from tests.language.models import Transformer, Type, error_of, some_tokens

TOLERANCE = 3e-3  # the cache is float16
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
LLAMA_3 = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LINEAR = {"rope_type": "linear", "factor": 8.0}
CASES = [
    ("llama", None),
    ("llama", LINEAR),
    ("llama", LLAMA_3),
    ("qwen2", None),
    ("qwen2", YARN),
    ("qwen3", None),
    ("qwen3", YARN),
    ("gemma3", None),
    ("gemma3", LINEAR),
]


def ours(architecture, scaling):
    keys = {"attention.sliding_window": 7} if architecture == "gemma3" else {}
    if scaling in (YARN, LINEAR):
        keys["rope.scaling.type"] = scaling["rope_type"]
        keys["rope.scaling.factor"] = scaling["factor"]
        keys["rope.scaling.original_context_length"] = 128
    return Transformer(architecture, layers=7, is_tied=architecture != "llama", keys=keys)


def theirs(model, scaling):
    is_gemma = model.architecture == "gemma3"
    config = transformers.AutoConfig.for_model(
        "gemma3_text" if is_gemma else model.architecture,
        vocab_size=model.vocabulary,
        hidden_size=model.hidden,
        intermediate_size=2 * model.hidden,
        num_hidden_layers=model.layers,
        num_attention_heads=model.heads,
        num_key_value_heads=model.cache_heads,
        head_dim=model.size,
        max_position_embeddings=512,
        rope_theta=500.0,
        rope_scaling=scaling,
        tie_word_embeddings=model.is_tied,
        **({"sliding_window": 7, "query_pre_attn_scalar": model.size} if is_gemma else {}),
    )
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[model.architecture.upper()], model.layers)
    for name, parameter in network.named_parameters():
        values = model.weights[names.get_name(name, try_suffixes=(".weight", ".bias"))]
        if model.architecture == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):
            pairs = values.reshape(-1, model.size // 2, 2, model.hidden)
            values = pairs.swapaxes(1, 2).reshape(values.shape)
        parameter.data = torch.tensor(values - (1 if is_gemma and "norm" in name else 0))
    return network


def main():
    tokens, worst = some_tokens(150), 0.0
    for architecture, scaling in CASES:
        model = ours(architecture, scaling)
        network = theirs(model, scaling)
        if scaling == LLAMA_3:
            plain = 500.0 ** -np.linspace(0, 1, model.size // 2, endpoint=False)
            divisors = np.float32(plain / network.model.rotary_emb.inv_freq.numpy())
            model.stored["rope_freqs.weight"] = (divisors, Type.F32)
        expected = network(torch.tensor([tokens])).logits[0].detach().numpy()
        error = error_of(plait.load_decoder(model.content()), tokens, expected)
        print(f"{architecture}, {scaling['rope_type'] if scaling else 'no'} scaling: {error:.1e}")
        worst = np.maximum(worst, error)
    return 0 if worst < TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
