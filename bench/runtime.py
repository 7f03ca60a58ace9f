"""What the benchmark asks of a runtime. A new peer is one more class with these methods."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class RefusedError(Exception):
    """A runtime cannot load or run a model."""


class Precision(StrEnum):
    FLOAT = "float"
    EIGHT_BIT = "8-bit"  # also 8-bit weights with float activations
    SIXTEEN_BIT = "16-bit"


@dataclass(frozen=True)
class TensorInfo:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    zero_point: int | None = None  # None unless the tensor is quantized
    name: str = ""


@dataclass(frozen=True)
class ModelInfo:
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    precision: Precision


class Work(Protocol):
    def run(self) -> None:
        """The timed call: the inputs are already set, and the outputs are not fetched."""

    def outputs(self) -> list[Array]:
        """Copies of the latest run's outputs."""


class Session(Work, Protocol):
    def call(self, inputs: Sequence[Array]) -> list[Array]:
        """The outputs for other inputs, of any shape. The first inputs may then be forgotten."""


class Runtime(Protocol):
    """It must survive pickling, which is how it reaches a fresh process."""

    name: str

    def open(
        self, model: Path, inputs: Sequence[Array], threads: int
    ) -> AbstractContextManager[Session]:
        """A session with its inputs set, resized to them if need be."""


class Subject(Runtime, Protocol):
    def with_cache(self, folder: Path) -> Runtime: ...


class Peer(Runtime, Protocol):
    """A format's own runtime, whose outputs count as the right ones."""

    version: str

    def describe(self, model: Path) -> ModelInfo: ...


class Rival(Runtime, Protocol):
    """A further peer, which takes part in the race alone."""

    package: str
    suffixes: tuple[str, ...]  # of the files that it reads
