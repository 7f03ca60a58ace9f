"""Small language models with seeded weights: as GGUF files, and as plain NumPy."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType
# Where a record's 16-bit factors are, for the types that the gguf package cannot quantize to.
FACTORS = {Type.Q4_K: (0, 2), Type.Q5_K: (0, 2), Type.Q6_K: (208,), Type.IQ4_NL: (0,)}


@dataclass
class Transformer:
    architecture: str = "llama"
    kind: Type = Type.F32
    layers: int = 2
    hidden: int = 32
    heads: int = 4
    cache_heads: int = 2
    size: int = 16
    vocabulary: int = 50
    is_tied: bool = True
    keys: dict = field(default_factory=dict)  # after the architecture's name
    metadata: dict = field(default_factory=dict)

    def __post_init__(self):
        self.random = np.random.default_rng(0)
        self.stored, self.weights = {}, {}
        self.keys = {
            "block_count": self.layers,
            "context_length": 512,
            "embedding_length": self.hidden,
            "feed_forward_length": 2 * self.hidden,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.cache_heads,
            "attention.key_length": self.size,
            "attention.value_length": self.size,
            "attention.layer_norm_rms_epsilon": 1e-6,
            "rope.freq_base": 500.0,
        } | self.keys
        for name in ["token_embd"] + ([] if self.is_tied else ["output"]):
            self.add_matrix(f"{name}.weight", self.vocabulary, self.hidden)
        self.add_vector("output_norm.weight", self.hidden)
        for layer in range(self.layers):
            self.add_layer(f"blk.{layer}.")

    def add_layer(self, prefix):
        all_heads, cached, wide = (
            self.heads * self.size,
            self.cache_heads * self.size,
            2 * self.hidden,
        )
        for name, rows in {"attn_q": all_heads, "attn_k": cached, "attn_v": cached}.items():
            self.add_matrix(f"{prefix}{name}.weight", rows, self.hidden)
            if self.architecture == "qwen2":
                self.add_vector(f"{prefix}{name}.bias", rows)
        for name in ("ffn_gate", "ffn_up"):
            self.add_matrix(f"{prefix}{name}.weight", wide, self.hidden)
        self.add_matrix(f"{prefix}attn_output.weight", self.hidden, all_heads)
        self.add_matrix(f"{prefix}ffn_down.weight", self.hidden, wide)
        norms = {"attn_norm": self.hidden, "ffn_norm": self.hidden}
        if self.architecture in ("qwen3", "gemma3"):
            norms |= {"attn_q_norm": self.size, "attn_k_norm": self.size}
        if self.architecture == "gemma3":
            norms |= {"post_attention_norm": self.hidden, "post_ffw_norm": self.hidden}
        for name, length in norms.items():
            self.add_vector(f"{prefix}{name}.weight", length)

    def add_vector(self, name, length):
        self.weights[name] = self.random.uniform(0.5, 1.5, length).astype(np.float32)
        self.stored[name] = (self.weights[name], Type.F32)

    def add_matrix(self, name, rows, columns):
        if self.kind in FACTORS:
            elements, size = gguf.GGML_QUANT_SIZES[self.kind]
            records = self.random.integers(0, 256, (rows, columns // elements, size), np.uint8)
            unit = {Type.IQ4_NL: 7e-4, Type.Q6_K: 4e-5, Type.Q4_K: 2e-4, Type.Q5_K: 1e-4}[self.kind]
            for at, factor in zip(FACTORS[self.kind], (unit, 1.5e-3), strict=False):
                records[..., at : at + 2] = np.float16([factor]).view(np.uint8)
            stored = records.reshape(rows, -1)
        else:
            values = self.random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)
            stored = gguf.quantize(values, self.kind)
        self.stored[name] = (stored, self.kind)
        self.weights[name] = gguf.dequantize(stored, self.kind)

    def content(self):
        with tempfile.TemporaryDirectory() as folder:
            writer = gguf.GGUFWriter(Path(folder, "model"), self.architecture)
            own = {f"{self.architecture}.{key}": value for key, value in self.keys.items()}
            for key, value in (own | self.metadata).items():
                writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
            for name, (stored, kind) in self.stored.items():
                writer.add_tensor(name, stored, raw_dtype=kind)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            return Path(folder, "model").read_bytes()

    def logits(self, tokens):
        """For every position, in float64. It knows linear rotary scaling, and divisors."""
        is_gemma = self.architecture == "gemma3"
        table = np.float64(self.weights["token_embd.weight"])
        x = table[tokens] * (self.hidden**0.5 if is_gemma else 1)
        for layer in range(self.layers):
            name = f"blk.{layer}."
            window = self.keys.get("attention.sliding_window") if layer % 6 < 5 else None
            change = self.attend(name, self.norm(x, f"{name}attn_norm"), window)
            x = x + (self.norm(change, f"{name}post_attention_norm") if is_gemma else change)
            y = self.norm(x, f"{name}ffn_norm")
            gate = self.product(y, f"{name}ffn_gate")
            steepness = 1.5957691216 * (1 + 0.044715 * gate**2) if is_gemma else 1
            gate = gate * (1 + np.tanh(gate * steepness / 2)) / 2
            change = self.product(gate * self.product(y, f"{name}ffn_up"), f"{name}ffn_down")
            x = x + (self.norm(change, f"{name}post_ffw_norm") if is_gemma else change)
        return self.norm(x, "output_norm") @ self.weights.get("output.weight", table).T

    def norm(self, x, name):
        return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-6) * self.weights[f"{name}.weight"]

    def product(self, x, name):
        return x @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def attend(self, name, x, window):
        def heads(kind):
            y = self.product(x, f"{name}attn_{kind}").reshape(len(x), -1, self.size).swapaxes(0, 1)
            if f"{name}attn_{kind}_norm.weight" in self.weights:
                y = self.norm(y, f"{name}attn_{kind}_norm")
            return np.repeat(y if kind == "v" else self.rotated(y, window), self.heads // len(y), 0)

        scores = heads("q") @ heads("k").swapaxes(1, 2) / self.size**0.5
        behind = np.subtract.outer(np.arange(len(x)), np.arange(len(x)))
        weights = np.where((behind >= 0) & (behind < (window or len(x))), np.exp(scores), 0)
        y = weights / weights.sum(-1, keepdims=True) @ heads("v")
        return self.product(y.swapaxes(0, 1).reshape(len(x), -1), f"{name}attn_output")

    def rotated(self, x, window):
        pairs = self.size // 2
        frequencies = (1e4 if window else self.keys["rope.freq_base"]) ** (
            -np.arange(pairs) / pairs
        )
        if not window:
            frequencies /= self.keys.get("rope.scaling.factor", 1)
            frequencies /= self.weights.get("rope_freqs.weight", 1)
        halves = np.s_[..., :pairs], np.s_[..., pairs:]
        first, second = (
            (np.s_[..., ::2], np.s_[..., 1::2]) if self.architecture == "llama" else halves
        )
        turned = (x[first] + 1j * x[second]) * np.exp(1j * np.outer(range(x.shape[1]), frequencies))
        y = np.empty_like(x)
        y[first], y[second] = turned.real, turned.imag
        return y


def some_tokens(count, vocabulary=50):
    return np.random.default_rng(count).integers(0, vocabulary, count).tolist()


def error_of(decoder, tokens, expected, cuts=(9, 10, 11, 13, 20)):
    """The largest relative error of the logits, when the tokens are fed in pieces."""
    ends = [*cuts, len(tokens)]
    pieces = zip([0, *cuts], ends, strict=True)
    errors = [(decoder.feed(tokens[a:b]) - expected[b - 1], expected[b - 1]) for a, b in pieces]
    return max(np.linalg.norm(error) / np.linalg.norm(whole) for error, whole in errors)
