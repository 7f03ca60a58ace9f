"""Finding the models to time, and their inputs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.generation import Generation, is_decoder
from bench.runtime import Array, ModelInfo, Runtime, TensorInfo, Work

_INPUT_SET = "inputs_"


@dataclass(frozen=True)
class Case:
    model: Path
    info: ModelInfo
    inputs: Sequence[Array]
    threads: int

    @contextmanager
    def open(self, runtime: Runtime) -> Iterator[Work]:
        with runtime.open(self.model, self.inputs, self.threads) as session:
            yield Generation(session, self.info, self.inputs) if is_decoder(self.info) else session


def find_models(path: Path) -> list[Path]:
    """The file itself, the models that a .txt file names beside it, or those under a folder."""
    if path.suffix == ".txt":
        names = path.read_text().split()
        return [model for name in names for model in find_models(path.parent / name)]
    if path.is_file():
        return [path]
    found = sorted([*path.rglob("*.tflite"), *path.rglob("*.onnx")])
    if not found:
        raise FileNotFoundError(
            f"{path} is neither a model nor a folder with .tflite or .onnx files"
        )
    return found


def model_name(model: Path) -> str:
    return model.resolve().parent.name if model.stem == "model" else model.stem


def case_name(model: str, input_set: str) -> str:
    return f"{model}, {input_set}" if input_set else model


def input_sets(model: Path) -> list[str]:
    """The NAME of each folder inputs_NAME beside the model. Without any, its one set has none."""
    folders = sorted(model.parent.glob(f"{_INPUT_SET}*/"))
    return [folder.name.removeprefix(_INPUT_SET) for folder in folders] or [""]


def load_inputs(model: Path, wanted: Sequence[TensorInfo], input_set: str = "") -> list[Array]:
    """Each input from input_N.npy, beside the model or in the set's folder, or else at random."""
    rng = np.random.default_rng(0)
    folder = model.with_name(_INPUT_SET + input_set) if input_set else model.parent
    files = [folder / f"input_{index}.npy" for index in range(len(wanted))]
    return [
        np.load(file) if file.is_file() else _random(rng, info)
        for file, info in zip(files, wanted, strict=True)
    ]


def _random(rng: np.random.Generator, info: TensorInfo) -> Array:
    if info.dtype.kind == "f":
        return rng.uniform(-1, 1, info.shape).astype(info.dtype)
    if info.dtype.kind in "iu" and info.dtype.itemsize <= 2:
        limits = np.iinfo(info.dtype)
        return rng.integers(limits.min, limits.max, info.shape, endpoint=True).astype(info.dtype)
    # Wider integers are usually indices, for which only the smallest values are safe.
    return rng.integers(0, 2, info.shape).astype(info.dtype)
