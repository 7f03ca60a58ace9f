"""Time a step of MobileNetV2 beside onert and PyTorch, each in processes of its own.

All three train the same network: every weight, with batch norm folded, by SGD on cross-entropy.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.runtime import Array
from bench.start_up import status_mib

Step = Callable[[Array, Array], object]

_RATE = 1e-4
_CLASSES = 1000


def plait_step(model: Path, threads: int, _batch: int) -> Callable[[], Step]:
    import plait

    return lambda: plait.Trainer(model, learning_rate=_RATE, threads=threads).step


def onert_step(model: Path, threads: int, batch: int) -> Callable[[], Step]:
    os.environ["NUM_THREADS"] = str(threads)
    from onert.experimental import train

    def make() -> Step:
        session = train.session(str(model))
        session.compile(
            train.optimizer.SGD(_RATE), train.losses.CategoricalCrossentropy(), [], batch
        )
        return lambda x, labels: session.train_step([x], [labels])

    return make


def pytorch_step(_model: Path, threads: int, _batch: int) -> Callable[[], Step]:
    import torch

    from bench.training.networks import mobilenet_v2

    torch.set_num_threads(threads)
    torch.optim.SGD([torch.zeros(1)])  # which imports much

    def make() -> Step:
        network = mobilenet_v2().to(memory_format=torch.channels_last)  # the faster layout
        optimizer = torch.optim.SGD(network.parameters(), _RATE)

        def step(x: Array, labels: Array) -> None:
            optimizer.zero_grad()
            logits = network(torch.from_numpy(x).permute(0, 3, 1, 2))
            torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels)).backward()
            optimizer.step()

        return step

    return make


RUNTIMES = {"plait": plait_step, "onert": onert_step, "PyTorch": pytorch_step}


def measure(runtime: str, model: Path, threads: int, batch: int, steps: int) -> dict[str, float]:
    """The memory is the growth of the resident peak after the imports."""
    make = RUNTIMES[runtime](model, threads, batch)
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (batch, 224, 224, 3)).astype(np.float32)
    labels = np.zeros((batch, _CLASSES), np.float32)
    labels[range(batch), random.integers(_CLASSES, size=batch)] = 1
    before = status_mib("VmRSS")
    moments = [time.perf_counter()]
    step = make()
    for _ in range(1 + steps):
        step(x, labels)
        moments.append(time.perf_counter())
    first, *later = np.diff(moments) * 1e3
    return {"step": statistics.median(later), "first": first, "mib": status_mib("VmHWM") - before}


def in_new_process(*arguments: object) -> Any:
    command = [sys.executable, "-m", "bench.training.race", "--measure", *map(str, arguments)]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def race(model: Path, options: argparse.Namespace) -> None:
    print("| Threads | Runtime | Step, ms | Against plait | First step, ms | Memory, MiB |")
    print("|---|---|---|---|---|---|")
    for threads in options.threads:
        rounds = [
            {
                name: in_new_process(name, model, threads, options.batch, options.steps)
                for name in options.runtimes
            }
            for _ in range(options.rounds)
        ]
        own = statistics.median(each["plait"]["step"] for each in rounds)
        for name in options.runtimes:
            step, first, mib = (
                statistics.median(each[name][key] for each in rounds)
                for key in ("step", "first", "mib")
            )
            print(
                f"| {threads} | {name} | {step:.0f} | {step / own:.2f} | {first:.0f} | {mib:.0f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, nargs="?", help="MobileNetV2 as a TFLite file")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--runtimes", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--steps", type=int, default=5, help="in each round, after the first")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", nargs=5, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        runtime, model, *numbers = options.measure
        print(json.dumps(measure(runtime, Path(model), *map(int, numbers))))
    else:
        race(options.model, options)


if __name__ == "__main__":
    main()
