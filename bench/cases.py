"""Finding the models to time, and their inputs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.runtime import Array, TensorInfo


def find_models(path: Path) -> list[Path]:
    """The file itself, every model under a folder, or those that a .txt file names beside it."""
    if path.suffix == ".txt":
        names = path.read_text().split()
        return [model for name in names for model in find_models(path.parent / name)]
    found = [path] if path.is_file() else sorted(path.rglob("*.tflite"))
    if not found:
        raise FileNotFoundError(f"{path} is neither a model nor a folder with .tflite files")
    return found


def model_name(model: Path) -> str:
    return model.resolve().parent.name if model.stem == "model" else model.stem


def load_inputs(model: Path, wanted: Sequence[TensorInfo]) -> list[Array]:
    """Each input from input_N.npy beside the model, or else seeded random values."""
    rng = np.random.default_rng(0)
    files = [model.with_name(f"input_{index}.npy") for index in range(len(wanted))]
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
