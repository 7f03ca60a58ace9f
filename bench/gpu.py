"""Time plait's opencl back end beside PyTorch on one NVIDIA card, host input to host output.

It needs torch with CUDA, torchvision and onnx. docs/performance.md has the method.
"""

import argparse
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch
import torchvision
from torch.fx.experimental.optimization import fuse

from bench.agreement import FLOAT_TOLERANCE, relative_error
from bench.libplait import BUILT_LIBRARY, Plait
from bench.timing import MIN_ROUNDS, time_runs

# The side of each network's input, and what torchvision needs to build it for inference.
NETWORKS: dict[str, tuple[int, dict[str, bool]]] = {
    "mobilenet_v2": (224, {}),
    "resnet50": (224, {}),
    "inception_v3": (299, {"aux_logits": False, "init_weights": False}),
}
PRECISIONS = ["float32", "TF32", "float16"]
SECONDS = 0.2

Run = Callable[[], None]


def build(name: str) -> tuple[torch.nn.Module, torch.Tensor]:
    """With seeded weights, and batch norms fitted to noise so that the output follows the input."""
    side, options = NETWORKS[name]
    torch.manual_seed(0)
    network = torchvision.models.get_model(name, **options)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    network.train()(torch.randn(4, 3, side, side))
    return network.eval(), torch.randn(1, 3, side, side)


def capture(network: torch.nn.Module, x: torch.Tensor, precision: str, layout: object) -> Run:
    """One replay of a CUDA graph that holds both copies, between pinned arrays, and one wait."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "TF32"
    dtype = torch.float16 if precision == "float16" else torch.float32
    folded = fuse(network).to("cuda", dtype, memory_format=layout)
    source, target = x.pin_memory(), network(x).pin_memory()

    def forward() -> None:
        on_device = source.to("cuda", non_blocking=True).to(dtype, memory_format=layout)
        target.copy_(folded(on_device).float(), non_blocking=True)

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        for _ in range(3):
            forward()
    stream.synchronize()
    with torch.cuda.graph(graph):
        forward()

    def replay(keeps_alive: Run = forward) -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def beside(ours: Run, network: torch.nn.Module, x: torch.Tensor, precision: str) -> list[float]:
    """plait's time, PyTorch's in the better of its two layouts, and their ratio."""
    layouts = [torch.contiguous_format, torch.channels_last]
    first, second = (capture(network, x, precision, layout) for layout in layouts)
    theirs = first if time_runs(first, second, 1, SECONDS).ratio > 1 else second
    rounds = time_runs(ours, theirs, MIN_ROUNDS, SECONDS)
    return [*rounds.medians, rounds.ratio]


def measure(name: str, args: argparse.Namespace) -> str:
    network, x = build(name)
    model = args.folder / f"{name}.onnx"
    torch.onnx.export(network, (x,), model, opset_version=17, dynamo=False)
    settings = {"backends": "opencl", "cache-dir": str(args.folder / "cache")}
    if args.tune:
        flags = [f"--{key}={value}" for key, value in settings.items()]
        command = args.library.parents[1] / "bin/plait"
        subprocess.run([command, "tune", model, *flags], check=True, stdout=subprocess.DEVNULL)
    with Plait(args.library, settings).open(model, [x.numpy()], threads=1) as session:
        session.run()
        error = relative_error(session.outputs()[0], network(x).numpy())
        if not error <= FLOAT_TOLERANCE:
            raise SystemExit(f"{name}: plait's output has a relative error of {error:.3g}")
        results = [beside(session.run, network, x, precision) for precision in PRECISIONS]
    cells = [f"{theirs:.2f} ({ratio:.2f})" for _, theirs, ratio in results]
    ours = median(result[0] for result in results)
    return f"| {name} | {error:.0e} | {ours:.2f} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY, help="the build to time")
    parser.add_argument("--folder", type=Path, default=Path("build/gpu"), help="for the exports")
    parser.add_argument("--tune", action="store_true", help="run `plait tune` on each first")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. Milliseconds (speed-up).\n"
    )
    print(f"| Model | Error | plait, float32 | PyTorch, {' | '.join(PRECISIONS)} |")
    print("|---" + "|--:" * (2 + len(PRECISIONS)) + "|")
    with torch.no_grad():
        for name in NETWORKS:
            print(measure(name, args), flush=True)


if __name__ == "__main__":
    main()
