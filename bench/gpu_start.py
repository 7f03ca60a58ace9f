"""Time how long a model takes to start on an NVIDIA card, with an empty cache and with a full one.

Each start is a new process. It starts the driver first, since every runtime pays for that.
"""

import argparse
import ctypes
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from bench.libplait import BUILT_LIBRARY, Plait

WARM_STARTS = 3


def start(plait: Plait, model: Path) -> tuple[float, float]:
    """The seconds that the driver takes, and then those from the file to a Program's Session."""
    began = time.perf_counter()
    driver = ctypes.CDLL("libcuda.so.1")
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0):
        raise RuntimeError("the driver does not start")
    started = time.perf_counter()
    with plait.open(model, [], threads=1):
        return started - began, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu_start", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY, help="the build to time")
    parser.add_argument("--precision", default="float32")
    args = parser.parse_args()
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # or NVRTC would remember what it has compiled
    print("| Model | Driver, s | Empty cache | Full cache |\n|---|--:|--:|--:|")
    for model in args.models:
        with (
            tempfile.TemporaryDirectory() as cache,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
        ):
            settings = {"backends": "cuda", "precision": args.precision, "cache-dir": cache}
            plait = Plait(args.library, settings)
            starts = [
                processes.submit(start, plait, model).result() for _ in range(1 + WARM_STARTS)
            ]
        drivers, (cold, *warm) = zip(*starts, strict=True)
        print(f"| {model.stem} | {median(drivers):.2f} | {cold:.2f} | {median(warm):.2f} |")


if __name__ == "__main__":
    main()
