"""A model's folder, with its inputs beside it, and the command that makes one from a recipe."""

import argparse
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from bench.runtime import Array

MODEL = "model.onnx"


def save_inputs(folder: Path, inputs: Iterable[Array]) -> None:
    folder.mkdir(exist_ok=True)
    for index, values in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", values)


def make_folder(recipes: Mapping[str, Callable[[Path], None]], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help=f"named after one of: {', '.join(recipes)}")
    folder: Path = parser.parse_args().folder
    if folder.name not in recipes:
        parser.error(f"there is no model {folder.name}; there are {', '.join(recipes)}")

    # The folder gets its name last, so that an interrupted export is made again.
    unfinished = folder.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    recipes[folder.name](unfinished)
    shutil.rmtree(folder, ignore_errors=True)
    unfinished.rename(folder)
