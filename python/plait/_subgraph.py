"""One subgraph as LiteRT's Interpreter shows it: tensors by index, which hold their values."""

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from plait._arrays import Array, Shape
from plait._details import Details, details_of, scalar_type
from plait._engine import Engine
from plait._errors import Error

if TYPE_CHECKING:
    from plait._core import FileTensor


class Subgraph:
    """Raises what LiteRT does: ValueError for a wrong tensor, RuntimeError for a failed step."""

    def __init__(
        self,
        engine: Engine,
        tensors: list["FileTensor"],
        inputs: list[int],
        outputs: list[int],
        *,
        shares_state: bool,
    ) -> None:
        """Resource variables are shared between subgraphs; the state of recurrent layers is not."""
        self.inputs = inputs
        self.outputs = outputs
        self.entry: int | None = None  # by which the engine knows it
        self._engine = engine
        self._tensors = tensors
        self._shapes = [tuple(tensor["shape"]) for tensor in tensors]
        self._values: dict[int, Array] = {}
        self._is_allocated = False
        self._has_run = False
        self._is_recurrent = any(tensor["is_variable"] for tensor in tensors)
        self._shares_state = shares_state

    def details(self, index: int) -> Details:
        return details_of(self._tensors[self._checked(index)], index, self._shapes[index])

    def all_details(self) -> list[Details]:
        return [self.details(index) for index in range(len(self._tensors))]

    def resize(self, index: SupportsIndex, shape: Shape, strict: bool = False) -> None:
        index = operator.index(index)
        if index not in self.inputs and index in self.outputs:
            return  # many programs do this, though its shape follows from the inputs'
        if index not in self.inputs:
            raise RuntimeError(f"tensor {index} is no input; the inputs are {self.inputs}")
        if min(shape, default=0) < 0:
            raise RuntimeError(f"{self._title(index)} cannot have the shape {list(shape)}")
        declared = self._tensors[index]["shape_signature"] or self._shapes[index]
        if strict and not _fits(shape, declared):
            raise RuntimeError(
                f"{self._title(index)} is declared as {list(declared)}, and a strict resize to "
                f"{list(shape)} may change only the dimensions that are -1"
            )
        if shape != self._shapes[index]:
            self._shapes[index] = shape
            self._is_allocated = False

    def allocate(self) -> None:
        if self._is_allocated:
            return
        try:
            shapes = [_placeholder(self._shapes[index]) for index in self.inputs]
            forecast = self._engine.forecast(self.entry, shapes)
        except Error as error:
            raise RuntimeError(str(error)) from error
        inputs, outputs = self._engine.source.model.edges(self.entry)
        edges = zip(self.inputs + self.outputs, inputs + outputs, shapes + forecast, strict=True)
        self._store(
            {i: self._room(i, dims, dtype) for i, (_, dtype, *_), dims in edges if dims is not None}
        )
        self._is_allocated = True
        self.reset_variable_tensors()

    def reset_variable_tensors(self) -> None:
        """LiteRT resets the state of recurrent layers, but never a resource variable."""
        if not (self._has_run and self._is_recurrent):
            return
        if self._shares_state:
            self._engine.reset_recurrent_state(self.entry)
        else:
            self._engine.reset()

    def recover(self) -> None:
        """After a failed run no variable can be trusted, so then all of them are reset."""
        if self._engine.needs_reset:
            self._engine.reset()

    def cancel(self) -> None:
        self._engine.cancel()

    def invoke(self) -> None:
        if not self._is_allocated:
            raise RuntimeError("call allocate_tensors() first, and again after a resize")
        if self._is_recurrent and not self._shares_state and not self._has_run:
            self._engine = self._engine.clone()
        self._has_run = True
        self._values = inputs = {index: self._values[index] for index in self.inputs}
        try:
            outputs = self._engine.run(self.entry, [inputs[index] for index in self.inputs])
        except Error as error:
            raise RuntimeError(str(error)) from error
        self._store(dict(zip(self.outputs, outputs, strict=True)) | inputs)

    def write(self, index: SupportsIndex, value: ArrayLike) -> None:
        index = self._checked(index)
        if index not in self.inputs:
            raise ValueError(f"{self._title(index)} cannot be set: only inputs can")
        target, array = self.storage(index), np.asarray(value)
        if array.shape != target.shape or not np.can_cast(array.dtype, target.dtype, "equiv"):
            raise ValueError(
                f"{self._title(index)} is {target.dtype}{list(target.shape)}, "
                f"but got {array.dtype}{list(array.shape)}"
            )
        target[...] = array

    def read(self, index: SupportsIndex) -> Array:
        """A copy. As in LiteRT, that of a tensor without dimensions is a NumPy scalar."""
        array = self.storage(index)
        return array.copy() if array.ndim > 0 else array[()]

    def storage(self, index: SupportsIndex) -> Array:
        """The array that holds an input or an output, or a read-only one for a constant."""
        index = self._checked(index)
        if index not in self.inputs and index not in self.outputs:
            return self._constant(index)
        if not self._is_allocated:
            raise ValueError(f"{self._title(index)} has no memory; call allocate_tensors() first")
        if index not in self._values:
            raise ValueError(f"{self._title(index)} has no value before a successful invoke()")
        return self._values[index]

    def _constant(self, index: int) -> Array:
        tensor = self._tensors[index]
        if not tensor["buffer"] or tensor["is_variable"]:
            raise ValueError(
                f"{self._title(index)} is an intermediate tensor or a state; "
                "only inputs, outputs and constants can be read"
            )
        dtype, shape = np.dtype(scalar_type(tensor)), self._shapes[index]
        is_plain = dtype.name == tensor["type"] and not tensor["levels"]
        if not is_plain or len(tensor["buffer"]) != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"{self._title(index)} is not stored as a plain array")
        return np.frombuffer(bytes(tensor["buffer"]), dtype).reshape(shape)

    def _room(self, index: int, shape: Shape, dtype: str) -> Array:
        """A tensor keeps its values for as long as it keeps its shape."""
        held = self._values.get(index)
        return held if held is not None and held.shape == shape else np.zeros(shape, dtype)

    def _store(self, values: dict[int, Array]) -> None:
        self._values = values
        for index, value in values.items():
            self._shapes[index] = value.shape

    def _checked(self, index: SupportsIndex) -> int:
        index = operator.index(index)
        if not 0 <= index < len(self._tensors):
            raise ValueError(f"there is no tensor {index}; the subgraph has {len(self._tensors)}")
        return index

    def _title(self, index: int) -> str:
        return f"tensor {index} ({self._tensors[index]['name']!r})"


def _fits(shape: Shape, declared: Sequence[int]) -> bool:
    return len(shape) == len(declared) and all(
        wanted in (-1, length) for length, wanted in zip(shape, declared, strict=True)
    )


def _placeholder(shape: Shape) -> Shape:
    """Some files put the -1 of an open dimension into the shape itself."""
    return tuple(1 if length == -1 else length for length in shape)
