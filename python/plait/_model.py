"""`load`, and the model that it gives."""

from __future__ import annotations  # or help() would spell out every alias

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from plait._arrays import Array, Dims, TensorInfo, conform, with_batch
from plait._custom import CustomOps
from plait._device import capsule_of, is_on_gpu
from plait._engine import Engine
from plait._errors import InvalidArgumentError
from plait._options import Option, options_help, settings_for
from plait._source import Bytes, ExternalData, PathLike, open_source

if TYPE_CHECKING:
    from typing_extensions import Self


class Signature:
    """A way into a model. Its `inputs` and `outputs` are as the file declares them."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]

    def __init__(self, engine: Engine, entry: int | None) -> None:
        self._engine = engine
        self._entry = entry
        model = engine.source.model
        self.inputs, self.outputs = (
            tuple(TensorInfo._of(*tensor) for tensor in tensors) for tensors in model.edges(entry)
        )
        self._positions = {tensor.name: i for i, tensor in reversed(list(enumerate(self.inputs)))}
        self._output_positions = {tensor.name: i for i, tensor in enumerate(self.outputs)}
        if entry is not None:
            _, input_names, output_names = model.signatures()[entry]
            self._positions |= input_names
            self._output_positions |= output_names
            self.inputs = _renamed(self.inputs, input_names)
            self.outputs = _renamed(self.outputs, output_names)
        self._roles = [f"input {tensor.name!r}" for tensor in self.inputs]

    def __reduce__(self) -> tuple[Any, ...]:
        return Signature, (self._engine, self._entry)

    def __repr__(self) -> str:
        return f"<plait.{type(self).__name__} ({_listed(self.inputs)}) -> {_listed(self.outputs)}>"

    def run(self, /, *inputs: ArrayLike | Mapping[str, ArrayLike], **named: Any) -> list[Array]:
        """Run once, and return a new array for each output.

        Give inputs by position, by keyword, or as one mapping from their names. An array of another
        shape resizes its input, though one that lacks a batch of 1 gains it. One of another type is
        converted only if no value changes, but a list of floats is rounded. A contiguous array of
        the right type is read in place.

        With `outputs=[...]`, it returns only the outputs of those names, in that order.

        If an input is on an NVIDIA GPU, as a PyTorch tensor may be, each output is a DeviceArray.
        """
        if "outputs" in named and "outputs" not in self._positions:
            chosen = [self._output_named(name) for name in _names(named.pop("outputs"))]
            results = self.run(*inputs, **named)
            return [results[position] for position in chosen]
        values: Sequence[Any] = inputs
        if len(inputs) == 1 and isinstance(inputs[0], Mapping):
            values = self._in_order((), [*inputs[0].items(), *named.items()])
        elif named or len(inputs) != len(self.inputs):
            values = self._in_order(inputs, list(named.items()))
        return self._engine.run(self._entry, list(map(_bindable, values, self.inputs, self._roles)))

    def _output_named(self, name: str) -> int:
        if name not in self._output_positions:
            raise InvalidArgumentError(
                f"there is no output named {name!r}; the model gives ({_listed(self.outputs)})"
            )
        return self._output_positions[name]

    def _in_order(self, unnamed: Sequence[Any], named: list[tuple[str, Any]]) -> list[Any]:
        if len(unnamed) > len(self.inputs):
            raise self._refusal(f"got {len(unnamed)} inputs")
        values = dict(enumerate(unnamed))
        for name, value in named:
            if name not in self._positions:
                raise self._refusal(f"there is no input named {name!r}")
            if self._positions[name] in values:
                raise self._refusal(f"input {name!r} is given twice")
            values[self._positions[name]] = value
        if missing := [role for i, role in enumerate(self._roles) if i not in values]:
            raise self._refusal(f"{missing[0]} is missing")
        return [values[i] for i in range(len(self.inputs))]

    def _refusal(self, problem: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"{problem}; the model takes ({_listed(self.inputs)})")


class Model(Signature):
    """A compiled model, from `load`. Several threads may use one at once.

    A pickle holds its files, options and custom operators, but not its state.
    """

    signatures: Mapping[str, Signature]
    metadata: Mapping[str, str]
    """What the author of an ONNX or GGUF file has stored in it."""
    provenance: Mapping[str, str]
    """ONNX's fixed fields, such as "producer" and "description"."""
    overridable: tuple[TensorInfo, ...]
    """The initializers that an ONNX file offers for `load(..., overrides=...)`."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, None)
        signatures: dict[str, Signature] = {}
        for entry, (key, _, _) in enumerate(engine.source.model.signatures()):
            if key and key not in signatures:
                signatures[key] = Signature(engine, entry)
                # The main graph's inputs also answer to its signature's names.
                if engine.source.model.is_main(entry):
                    self._positions = signatures[key]._positions | self._positions
                    self._output_positions = (
                        signatures[key]._output_positions | self._output_positions
                    )
        self.signatures = MappingProxyType(signatures)
        self.metadata = MappingProxyType(engine.source.model.metadata())
        self.provenance = MappingProxyType(engine.source.model.provenance())
        self.overridable = tuple(
            TensorInfo._of(*each) for each in engine.source.model.overridable()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._engine,)

    def __copy__(self) -> Self:
        return self.clone()

    def reset(self) -> None:
        """Give the model's variables, which last from run to run, their first values again."""
        self._engine.reset()

    def cancel(self) -> None:
        """Make the runs that other threads have begun raise CancelledError, but not a clone's."""
        self._engine.cancel()

    def release_memory(self) -> None:
        """Free the working memory, plans and packed weights. The next run makes them again."""
        self._engine.release_memory()

    def clone(self) -> Self:
        """A model that shares this one's compiled weights, but has a fresh state of its own."""
        return type(self)(self._engine.clone())


def load(
    model: PathLike | Bytes,
    *,
    custom_ops: CustomOps | None = None,
    custom_libraries: PathLike | Sequence[PathLike] = (),
    external_data: ExternalData = "own",
    overrides: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    **options: Option,
) -> Model:
    """Open and compile a TFLite, circle, ONNX or GGUF model or an nnpackage, by its path or bytes.

    custom_ops: functions or instances of CustomOp, by the names of their operators
    custom_libraries: shared libraries of custom operators
    external_data: the files that an ONNX model may read: "own", or any in its "folder"
    overrides: initializers of an ONNX model that become its last inputs
    outputs: the only ones to compute, by name; in an ONNX model, any of its values
    """
    one_library = isinstance(custom_libraries, str | os.PathLike)
    libraries: Any = [custom_libraries] if one_library else custom_libraries
    source = open_source(model, external_data).with_ports(_names(overrides), _names(outputs))
    engine = Engine(source, settings_for(options), custom_ops or {}, libraries)
    engine.compile()
    return Model(engine)


load.__doc__ = inspect.cleandoc(load.__doc__ or "") + options_help()


def _names(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _bindable(value: ArrayLike, tensor: TensorInfo, role: str) -> Any:
    if is_on_gpu(value):
        return capsule_of(value)
    return with_batch(conform(value, tensor, role), tensor)


def _renamed(tensors: Sequence[TensorInfo], positions: dict[str, int]) -> tuple[TensorInfo, ...]:
    names = {position: name for name, position in positions.items()}
    return tuple(replace(each, name=names.get(i, each.name)) for i, each in enumerate(tensors))


def _listed(tensors: Sequence[TensorInfo]) -> str:
    return ", ".join(f"{each.name!r}: {each.dtype}[{_spelt(each.dims)}]" for each in tensors)


def _spelt(dims: Dims) -> str:
    return "..." if dims is None else ", ".join("?" if dim is None else str(dim) for dim in dims)
