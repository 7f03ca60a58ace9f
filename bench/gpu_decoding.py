"""Time a Llama of 1.2 billion seeded weights on an NVIDIA card, beside the card's copy bandwidth.

It needs torch with CUDA, and gguf. docs/performance.md has the method.
"""

import argparse
import time
from pathlib import Path
from statistics import median

import gguf
import numpy as np

from bench.agreement import relative_error
from bench.libplait import BUILT_LIBRARY, Plait

# Those of Llama 3.2 1B.
LAYERS, HIDDEN, WIDE, HEADS, CACHE_HEADS, VOCABULARY = 16, 2048, 8192, 32, 8, 128256
PROMPT, TOKENS = 128, 128
# The cpu back end rounds the inputs of a product by Q4_0 to 8 bits.
TOLERANCES = {"F16": 1e-3, "Q4_0": 0.1}


def write_llama(path: Path, kind: gguf.GGMLQuantizationType) -> None:
    """Each matrix is rows drawn from one pool, since quantizing them all would take minutes."""
    random = np.random.default_rng(0)
    pool = gguf.quantize(random.normal(0, 0.02, (1 << 16, 256)).astype(np.float32), kind)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(4096)
    writer.add_embedding_length(HIDDEN)
    writer.add_feed_forward_length(WIDE)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(CACHE_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)

    def add_matrix(name: str, rows: int, columns: int) -> None:
        drawn = pool[random.integers(len(pool), size=(rows, columns // 256))]
        writer.add_tensor(f"{name}.weight", drawn.reshape(rows, -1), raw_dtype=kind)

    add_matrix("token_embd", VOCABULARY, HIDDEN)
    writer.add_tensor("output_norm.weight", np.ones(HIDDEN, np.float32))
    cached = HIDDEN // HEADS * CACHE_HEADS
    heights = {"attn_q": HIDDEN, "attn_k": cached, "attn_v": cached, "attn_output": HIDDEN}
    for layer in range(LAYERS):
        for name, rows in (heights | {"ffn_gate": WIDE, "ffn_up": WIDE}).items():
            add_matrix(f"blk.{layer}.{name}", rows, HIDDEN)
        add_matrix(f"blk.{layer}.ffn_down", HIDDEN, WIDE)
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(HIDDEN, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def copy_bandwidth() -> float:
    """In bytes a second, counting those read and those written."""
    import torch  # slow to import, and not needed to write the models

    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    times = []
    for _ in range(20):
        began, ended = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        began.record()
        target.copy_(source)
        ended.record()
        ended.synchronize()
        times.append(began.elapsed_time(ended) / 1e3)
    return float(2 * source.nbytes / median(times))


def measure(model: Path, library: Path, tolerance: float) -> tuple[float, float]:
    """The seconds for the prompt, and the median for one token after it."""
    tokens = np.random.default_rng(1).integers(VOCABULARY, size=PROMPT + TOKENS, dtype=np.int32)
    pieces = [tokens[:PROMPT], *tokens[PROMPT:, None]]
    with Plait(library).decoder(model) as decoder:
        expected = [decoder.feed(piece).copy() for piece in pieces[:3]][-1]
    settings = {"backends": "cuda", "cache-dir": str(model.parent / "cache")}
    with Plait(library, settings).decoder(model) as decoder:
        error = relative_error([decoder.feed(piece) for piece in pieces[:3]][-1], expected)
        if not error <= tolerance:
            raise SystemExit(f"{model}: the logits differ from the CPU's by {error:.3g}")
        decoder.reset()
        times = []
        for piece in pieces:
            began = time.perf_counter()
            decoder.feed(piece)
            times.append(time.perf_counter() - began)
    return times[0], median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu_decoding", description=__doc__)
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY, help="the build to time")
    parser.add_argument("--folder", type=Path, default=Path("build/gpu"), help="for the models")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    bandwidth = copy_bandwidth()
    print(f"The card copies {bandwidth / 1e12:.2f} TB/s.\n")
    print("| Weights | GB | Prompt, tokens/s | Decoding, tokens/s | Share of the bandwidth |")
    print("|---" + "|--:" * 4 + "|")
    for name, tolerance in TOLERANCES.items():
        model = args.folder / f"llama-{name}.gguf"
        if not model.exists():
            write_llama(model, gguf.GGMLQuantizationType[name])
        prompt, token = measure(model, args.library, tolerance)
        size = model.stat().st_size
        cells = f"{PROMPT / prompt:.0f} | {1 / token:.0f} | {size / token / bandwidth:.0%}"
        print(f"| {name} | {size / 1e9:.2f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
