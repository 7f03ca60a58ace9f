"""Inference through the nnfw API, on plait's library and on that of the `onert` wheel.

    python -m bench.beside_onert MODEL.tflite... --threads 2

The process is confined to that many cores, since not all of onert's kernels obey NUM_THREADS.
"""

import argparse
import contextlib
import ctypes
import importlib.metadata
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np

from bench.machine import describe_machine
from bench.runtime import Array, RefusedError
from bench.timing import MIN_ROUNDS, take_turns

PLAIT = Path(__file__).parents[1] / "build/lib/libnnfw-dev.so"
PRODUCTS_ON_RUY = {
    "BACKENDS": "cpu;ruy",
    "OP_BACKEND_Conv2D": "ruy",
    "OP_BACKEND_FullyConnected": "ruy",
}
DTYPES = ("float32", "int32", "uint8", "bool", "uint8", "int64", "int8", "int16")  # by NNFW_TYPE


class TensorInfo(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int32), ("dims", ctypes.c_int32 * 6))


class Session:
    """A prepared session on seeded inputs."""

    def __init__(self, library: Path, model: Path, **settings: str) -> None:
        self._library = ctypes.CDLL(str(library))
        self._handle = ctypes.c_void_p()
        with mock.patch.dict(os.environ, settings):
            self._library.nnfw_create_session(ctypes.byref(self._handle))
            self._call("load_model_from_file", os.fsencode(model))
        for index, info in enumerate(self._infos("input")):
            info.dims[:] = [
                abs(length) for length in info.dims
            ]  # onert gives -1 for an open length
            self._call("set_input_tensorinfo", index, ctypes.byref(info))
        self._call("prepare")
        self.inputs, self.outputs = self._bind("input"), self._bind("output")
        random = np.random.default_rng(0)
        for array in self.inputs:
            array[...] = random.uniform(0, 128 if array.itemsize == 1 else 1, array.shape)
        self.run()

    def run(self) -> None:
        self._call("run")

    def close(self) -> None:
        self._call("close_session")

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, f"nnfw_{name}")(self._handle, *arguments):
            raise RefusedError(f"nnfw_{name} gave {status}")

    def _infos(self, side: str) -> list[TensorInfo]:
        count = ctypes.c_uint32()
        self._call(f"{side}_size", ctypes.byref(count))
        infos = [TensorInfo() for _ in range(count.value)]
        for index, info in enumerate(infos):
            self._call(f"{side}_tensorinfo", index, ctypes.byref(info))
        return infos

    def _bind(self, side: str) -> list[Array]:
        arrays = []
        for index, info in enumerate(self._infos(side)):
            array = np.zeros(np.abs(info.dims[: info.rank]), DTYPES[info.dtype])
            data, length = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
            self._call(f"set_{side}", index, info.dtype, data, length)
            arrays.append(array)
        return arrays


def difference(ours: Sequence[Array], theirs: Sequence[Array]) -> float:
    """The largest, over the largest value."""
    first, second = (np.concatenate(side, axis=None, dtype=float) for side in (ours, theirs))
    return float(np.abs(first - second).max() / np.abs(second).max())


def compare(model: Path, onert: Path, seconds: float) -> str:
    """Of onert's two back ends for the CPU, the faster counts."""
    sides = {"plait": Session(PLAIT, model), "cpu": Session(onert, model, BACKENDS="cpu")}
    with contextlib.suppress(RefusedError):
        sides["ruy"] = Session(onert, model, **PRODUCTS_ON_RUY)
    rounds = take_turns({name: side.run for name, side in sides.items()}, MIN_ROUNDS, seconds)
    times = {name: median(each[name] for each in rounds) for name in sides}
    best = min(sides.keys() - {"plait"}, key=times.__getitem__)
    ratio = median(each[best] / each["plait"] for each in rounds)
    apart = difference(sides["plait"].outputs, sides[best].outputs)
    for side in sides.values():
        side.close()
    return f"{times['plait']:.3g} | {times[best]:.3g} | {best} | {ratio:.2f} | {apart:.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each side in each round")
    arguments = parser.parse_args()
    print(describe_machine())
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    os.environ["NUM_THREADS"] = str(arguments.threads)
    wheel = importlib.metadata.distribution("onert")
    onert = Path(str(wheel.locate_file("onert/native/libonert.so")))
    print(f"onert {wheel.version}, threads: {arguments.threads}\n")
    print("| Model | plait, ms | onert, ms | Its back end | Speed-up | Outputs differ by |")
    print("|---|--:|--:|---|--:|--:|")
    for model in arguments.models:
        try:
            print(f"| {model} | {compare(model, onert, arguments.seconds)} |", flush=True)
        except RefusedError as error:
            print(f"| {model} | {error} |", flush=True)


if __name__ == "__main__":
    main()
