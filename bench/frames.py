"""Binding a 1080p NV12 frame, beside OpenCV's convert, resize and normalize.

It fails unless plait is the faster in every case, and within rounding of OpenCV.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import cv2
import numpy as np

import plait
from bench.runtime import Array
from bench.timing import alternate, wait_until_idle
from tflite_writer import Model

WIDTH, HEIGHT = 1920, 1080
GREY = 114
# In levels of 255. OpenCV rounds to whole levels after converting, and truncates twice and rounds
# once more while it resizes. Its factors for YUV have three decimals.
MOST_ERROR = 1.5


@dataclass(frozen=True)
class Case:
    side: int
    is_letterbox: bool
    tensor: str  # float32 is scaled to 0..1; uint8 takes the pixels

    @property
    def shape(self) -> tuple[int, ...]:
        is_planar = "NCHW" in self.tensor
        return (1, 3, self.side, self.side) if is_planar else (1, self.side, self.side, 3)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.tensor.split()[0])


def cases(sides: list[int]) -> Iterator[Case]:
    tensors = ("float32 NHWC", "float32 NCHW", "uint8 NHWC")
    return (Case(*each) for each in product(sides, (False, True), tensors))


def with_plait(case: Case, pixels: Array, threads: int) -> Callable[[], Any]:
    identity = Model()
    identity.main.outputs.append(identity.main.input("x", case.shape, case.dtype))
    camera = plait.FrameInput(
        plait.load(identity.to_bytes(), threads=threads),
        fit="letterbox" if case.is_letterbox else "stretch",
        normalize="unit" if case.dtype == np.float32 else None,
        padding=GREY,
    )

    def bind() -> Any:
        camera.bind(plait.Frame(pixels, "nv12"))
        return camera

    return bind


def with_opencv(case: Case, pixels: Array) -> Callable[[], Any]:
    """At its best: every array is made once, and so are a letterbox's bars.

    addWeighted is the fastest way from Python to scale bytes into floats. It takes half the time of
    LUT, and a tenth or less of multiply's or blobFromImage's.
    """
    side = case.side
    rows = round(side * HEIGHT / WIDTH) if case.is_letterbox else side
    inside = slice((side - rows) // 2, (side - rows) // 2 + rows)
    rgb, small = np.empty((HEIGHT, WIDTH, 3), np.uint8), np.empty((rows, side, 3), np.uint8)
    planes = np.empty((3, rows, side), np.uint8)
    result = np.full(case.shape, GREY / 255 if case.dtype == np.float32 else GREY, case.dtype)
    if case.dtype == np.uint8:
        small = result[0, inside]

    def scale(source: Array, target: Array) -> None:
        cv2.addWeighted(source, 1 / 255, source, 0, 0, target, cv2.CV_32F)

    def convert() -> Any:
        cv2.cvtColor(pixels, cv2.COLOR_YUV2RGB_NV12, rgb)
        cv2.resize(rgb, (side, rows), small, interpolation=cv2.INTER_LINEAR)
        if case.tensor == "float32 NHWC":
            scale(small, result[0, inside])
        elif case.tensor == "float32 NCHW":
            for plane, target in zip(cv2.split(small, list(planes)), result[0], strict=True):
                scale(plane, target[inside])
        return result

    return convert


def best_ms(work: Callable[[], Any], runs: int) -> float:
    wait_until_idle()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def passes(case: Case, pixels: Array, threads: int, runs: int) -> bool:
    ours, theirs = with_plait(case, pixels, threads), with_opencv(case, pixels)
    difference = np.abs(np.asarray(ours(), np.float64) - theirs()).max()
    error = float(difference) * (255 if case.dtype == np.float32 else 1)
    rounds = alternate(lambda: best_ms(ours, runs), lambda: best_ms(theirs, runs), 4)
    our_ms, their_ms = map(min, zip(*rounds, strict=True))
    fit = "letterbox" if case.is_letterbox else "stretch"
    print(
        f"| {threads} | {case.side} | {fit} | {case.tensor} | {our_ms:.2f} | {their_ms:.2f} "
        f"| {their_ms / our_ms:.1f} | {error:.2f} |"
    )
    return our_ms < their_ms and error <= MOST_ERROR


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[224, 320, 608, 640])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--runs", type=int, default=50, help="in each of four rounds")
    flags = parser.parse_args()
    # Noise has the steepest edges, and every colour that must be clamped.
    pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT * 3 // 2, WIDTH), np.uint8)
    print(f"The best time of each. OpenCV {cv2.__version__}.\n")
    print("| Threads | Side | Fit | Input | plait, ms | OpenCV, ms | Ratio | Levels apart |")
    print("|---:|---:|---|---|---:|---:|---:|---:|")
    failures = 0
    for threads in flags.threads:
        cv2.setNumThreads(threads)
        failures += sum(not passes(c, pixels, threads, flags.runs) for c in cases(flags.sides))
    if failures:
        print(f"{failures} cases are slower, or over {MOST_ERROR} levels apart", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
