"""Time models on cpu, on opencl, by HEFT's plans and with `auto`, side by side.

docs/performance.md has the method.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bench.cases import find_models, load_inputs, model_name
from bench.libplait import BUILT_LIBRARY, Plait
from bench.runtime import TensorInfo
from bench.timing import MIN_ROUNDS, take_turns

HEFT = {"backends": "cpu,opencl", "scheduler": "heft"}
PLACEMENTS = {
    "cpu": {"backends": "cpu"},
    "opencl": {"backends": "opencl"},
    "linear": {**HEFT, "executor": "linear"},
    "parallel": {**HEFT, "executor": "parallel"},
    "auto": {"backends": "auto"},
}
HEADER = """\
| Model | `cpu` | `opencl` | HEFT, linear | predicted | on GPU | HEFT, parallel | predicted \
| on GPU | `auto` | on GPU | over the better |
|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"""

Report = dict[str, Any]


def inspect(library: Path, model: Path, settings: Mapping[str, str]) -> Report:
    """It also measures whatever the placement needs, so that later starts recall it."""
    flags = [f"--{key}={value}" for key, value in settings.items()]
    command = [str(library.parents[1] / "bin/plait"), "inspect", str(model), "--json", *flags]
    report: Report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return report


def share_on_gpu(report: Report) -> str:
    backends = [operation["backend"] for operation in report["operations"]]
    return f"{backends.count('opencl')}/{len(backends)}"


def predicted(report: Report) -> str:
    return "-" if report["predicted_ms"] is None else f"{report['predicted_ms']:.3f}"


def measure(model: Path, common: Mapping[str, str], args: argparse.Namespace) -> str:
    reports = {
        name: inspect(args.library, model, {**common, **settings})
        for name, settings in PLACEMENTS.items()
    }
    wanted = [TensorInfo(tuple(x["shape"]), np.dtype(x["dtype"])) for x in reports["cpu"]["inputs"]]
    inputs, plait = load_inputs(model, wanted), Plait(args.library, common)
    with ExitStack() as sessions:
        runs = {
            name: sessions.enter_context(plait.open(model, inputs, args.threads, **settings)).run
            for name, settings in PLACEMENTS.items()
        }
        rounds = take_turns(runs, args.rounds, args.seconds)
    ms = {name: median(times[name] for times in rounds) for name in PLACEMENTS}
    better = min("cpu", "opencl", key=ms.__getitem__)
    excess = median(times["auto"] / times[better] for times in rounds)
    cells = [f"`{model_name(model)}`", f"{ms['cpu']:.3f}", f"{ms['opencl']:.3f}"]
    for name in ("linear", "parallel"):
        cells += [f"{ms[name]:.3f}", predicted(reports[name]), share_on_gpu(reports[name])]
    cells += [f"{ms['auto']:.3f}", share_on_gpu(reports["auto"]), f"{excess:.2f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.placements", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="files, folders or lists")
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY, help="the build to time")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=MIN_ROUNDS)
    parser.add_argument("--seconds", type=float, default=0.05, help="of each turn")
    args = parser.parse_args()
    print(HEADER)
    with tempfile.TemporaryDirectory() as cache:
        common = {"threads": str(args.threads), "cache-dir": cache}
        for path in args.models:
            for model in find_models(path):
                print(measure(model, common, args), flush=True)


if __name__ == "__main__":
    main()
