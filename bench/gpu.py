"""Time plait beside PyTorch on one NVIDIA card, host input to host output.

It needs torch with CUDA, torchvision, transformers and onnx. docs/performance.md has the method.
"""

import argparse
import copy
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import torch

from bench.agreement import FLOAT_TOLERANCE, relative_error
from bench.gpu_networks import NETWORKS, build, export
from bench.libplait import BUILT_LIBRARY, Plait
from bench.runtime import Array
from bench.timing import MIN_ROUNDS, time_runs

TYPES = {
    "float32": torch.float32,
    "tf32": torch.float32,
    "float16": torch.float16,
    "bfloat16": torch.bfloat16,
}
SECONDS = 0.2


@dataclass(frozen=True)
class Replay:
    """A CUDA graph that holds both copies, between pinned arrays."""

    graph: torch.cuda.CUDAGraph
    output: torch.Tensor
    keeps_alive: Callable[[], None]

    def __call__(self) -> None:
        self.graph.replay()
        torch.cuda.synchronize()


def capture(network: torch.nn.Module, x: torch.Tensor, precision: str, layout: object) -> Replay:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    moved = copy.deepcopy(network).to("cuda", TYPES[precision], memory_format=layout)
    source = x.pin_memory()

    def result() -> torch.Tensor:
        on_device = source.to("cuda", non_blocking=True)
        if on_device.is_floating_point():
            on_device = on_device.to(TYPES[precision], memory_format=layout)
        return moved(on_device).float()

    target = result().cpu().pin_memory()

    def forward() -> None:
        target.copy_(result(), non_blocking=True)

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        for _ in range(3):
            forward()
    stream.synchronize()
    with torch.cuda.graph(graph):
        forward()
    return Replay(graph, target, forward)


def fastest_replay(network: torch.nn.Module, x: torch.Tensor, precision: str) -> Replay:
    """In the better of PyTorch's two layouts for images."""
    usual = capture(network, x, precision, torch.contiguous_format)
    if x.dim() != 4:
        return usual
    other = capture(network, x, precision, torch.channels_last)
    return usual if time_runs(usual, other, 1, SECONDS).ratio > 1 else other


def in_float64(network: torch.nn.Module, x: torch.Tensor) -> Array:
    given = x.double() if x.is_floating_point() else x
    exact: Array = copy.deepcopy(network).to("cuda", torch.float64)(given.cuda()).cpu().numpy()
    return exact


def measure(name: str, args: argparse.Namespace) -> dict[str, float]:
    """Prints a row for each precision, and returns their speed-ups."""
    network, x = build(name)
    model = args.folder / f"{name}.onnx"
    if not model.exists():
        export(network, x, model)
    exact = in_float64(network, x)
    ratios = {}
    for precision in args.precisions:
        settings = {"backends": args.backend, "precision": precision}
        settings["cache-dir"] = str(args.folder / "cache")
        if args.tune:
            flags = [f"--{key}={value}" for key, value in settings.items()]
            command = args.library.parents[1] / "bin/plait"
            subprocess.run([command, "tune", model, *flags], check=True, stdout=subprocess.DEVNULL)
        theirs = fastest_replay(network, x, precision)
        with Plait(args.library, settings).open(model, [x.numpy()], threads=1) as session:
            rounds = time_runs(session.run, theirs, MIN_ROUNDS, SECONDS)
            errors = [relative_error(y, exact) for y in (*session.outputs(), theirs.output.numpy())]
        if not errors[0] <= max(2 * errors[1], FLOAT_TOLERANCE):
            raise SystemExit(f"{name}: plait's error in {precision} is {errors[0]:.3g}")
        times = " | ".join(f"{time:.3f}" for time in rounds.medians)
        cells = f"{times} | {rounds.ratio:.2f} | {errors[0]:.1e} | {errors[1]:.1e}"
        print(f"| {name} | {precision} | {cells} |", flush=True)
        ratios[precision] = rounds.ratio
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY, help="the build to time")
    parser.add_argument("--folder", type=Path, default=Path("build/gpu"), help="for the exports")
    parser.add_argument("--backend", default="cuda", choices=["cuda", "opencl"])
    parser.add_argument("--networks", nargs="+", default=list(NETWORKS), choices=list(NETWORKS))
    parser.add_argument("--precisions", nargs="+", default=["float32", "float16"], choices=TYPES)
    parser.add_argument("--tune", action="store_true", help="run `plait tune` on each first")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. Milliseconds.\n")
    print("| Network | Precision | plait | PyTorch | Speed-up | plait's error | PyTorch's error |")
    print("|---|---" + "|--:" * 5 + "|")
    with torch.no_grad():
        rows = [measure(name, args) for name in args.networks]
    for precision in args.precisions:
        mean = geometric_mean(row[precision] for row in rows)
        print(f"\nIn {precision}, the geometric mean of the speed-ups is {mean:.2f}.")


if __name__ == "__main__":
    main()
