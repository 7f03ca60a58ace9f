"""What a token costs a decoder deep into a text, beside ONNX Runtime, through both Python packages.

Run it as `python -m bench.decoding MODEL.onnx`. As in real use, each token is at a length that the
session has never met. The step is then timed again, to show what a new length adds.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import plait
from bench.generation import Feed, is_decoder, next_feed
from bench.machine import describe_machine
from bench.onnx_runtime import OnnxRuntime
from bench.runtime import Array, ModelInfo
from bench.timing import Rounds, alternate, wait_until_idle

Step = Callable[[list[Array]], list[Array]]
_COMMON_TOKENS = 1000  # every vocabulary has so many


def prompt(info: ModelInfo, length: int) -> Feed:
    """Random tokens, and an empty cache."""
    row = {
        "input_ids": np.random.default_rng(length).integers(_COMMON_TOKENS, size=length),
        "attention_mask": np.ones(length),
        "position_ids": np.arange(length),
    }
    return {
        it.name: row[it.name][None].astype(it.dtype)
        if it.name in row
        else np.zeros((1, it.shape[1], 0, it.shape[3]), it.dtype)
        for it in info.inputs
    }


class Decoder:
    """One runtime's greedy generation after a prompt, with a cache of its own."""

    def __init__(self, step: Step, info: ModelInfo, depth: int) -> None:
        self._step = step
        self._output_names = [tensor.name for tensor in info.outputs]
        self._feed = prompt(info, depth)
        self.advance()

    def advance(self) -> float:
        """The milliseconds that the next step takes."""
        self._latest = list(self._feed.values())
        start = time.perf_counter()
        results = self._step(self._latest)
        elapsed = time.perf_counter() - start
        self._feed = next_feed(self._feed, dict(zip(self._output_names, results, strict=True)))
        return elapsed * 1e3

    def repeat(self) -> float:
        """The same for the latest step, once more."""
        start = time.perf_counter()
        self._step(self._latest)
        return (time.perf_counter() - start) * 1e3


def _turn(decoder: Decoder, tokens: int) -> float:
    wait_until_idle()
    return statistics.median(decoder.advance() for _ in range(tokens))


def _rows(model: Path, threads: int, depths: list[int], rounds: int, tokens: int) -> Iterator[str]:
    peer = OnnxRuntime()
    info = peer.describe(model)
    if not is_decoder(info):
        raise SystemExit(f"{model} does not have the inputs and outputs of Optimum's decoders")
    loaded = plait.load(model, threads=threads)
    with peer.open(model, list(prompt(info, 1).values()), threads) as session:
        for depth in depths:
            ours = Decoder(lambda inputs: list(loaded.run(*inputs)), info, depth)
            theirs = Decoder(session.call, info, depth)
            turns = (partial(_turn, ours, tokens), partial(_turn, theirs, tokens))
            race = Rounds(alternate(*turns, rounds))
            wait_until_idle()
            again = Rounds([(ours.advance(), ours.repeat()) for _ in range(rounds * tokens)])
            cells = (f"{value:.2f}" for value in (*race.medians, race.ratio, 1 / again.ratio))
            yield f"| {model.parent.name} | {depth} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.decoding", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--depths", nargs="+", type=int, default=[40, 800], help="prompts' lengths")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tokens", type=int, default=6, help="in each round")
    it = parser.parse_args()
    print(f"plait beside ONNX Runtime {OnnxRuntime.version} on {describe_machine()}.\n")
    print("| Model | Prompt | plait, ms a token | ONNX Runtime | Speed-up | New over repeated |")
    print("|---|--:|--:|--:|--:|--:|")
    for model in it.models:
        for row in _rows(model, it.threads, it.depths, it.rounds, it.tokens):
            print(row, flush=True)


if __name__ == "__main__":
    main()
