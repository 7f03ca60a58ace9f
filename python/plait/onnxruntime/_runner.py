"""What an InferenceSession does, apart from it so that a subclass may use any private name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import plait
from plait import _core
from plait._arrays import Array, TensorInfo
from plait._device import DeviceArray, capsule_of
from plait._engine import Engine
from plait._options import settings_for
from plait._source import Source
from plait.onnxruntime import _errors
from plait.onnxruntime._options import RunOptions
from plait.onnxruntime._values import AnyArray, OrtValue, type_name


class Runner:
    """Runs a model with inputs and outputs by name, on any number of threads."""

    def __init__(
        self, source: Source, translation: _core.Translation, initializers: Mapping[str, OrtValue]
    ) -> None:
        self.source = source
        self.translation = translation
        inputs, outputs = source.model.edges(None)
        self.inputs = {each[0]: TensorInfo._of(*each) for each in inputs}
        self.outputs = [TensorInfo._of(*each) for each in outputs]
        self.overridable = {each[0]: TensorInfo._of(*each) for each in source.model.overridable()}
        self.initializers = dict(initializers)
        self._output_positions = {each.name: i for i, each in enumerate(self.outputs)}
        self._variants: dict[tuple[str, ...], tuple[Engine, list[TensorInfo]]] = {}
        self._variant(tuple(sorted(initializers)))

    def check_input(self, name: str) -> None:
        if name not in self.inputs and name not in self.overridable:
            raise _errors.InvalidArgument(
                f"there is no input named {name!r}; the model has {list(self.inputs)}"
            )

    def find_output(self, name: str) -> int:
        if name not in self._output_positions:
            raise _errors.InvalidArgument(
                f"there is no output named {name!r}; the model has {list(self._output_positions)}"
            )
        return self._output_positions[name]

    def run(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], options: RunOptions | None
    ) -> Sequence[AnyArray]:
        positions = list(map(self.find_output, names)) if names else None
        overrides: tuple[str, ...] = ()
        if self.initializers or feed.keys() != self.inputs.keys():
            feed = self._completed(feed)
            overrides = tuple(sorted(feed.keys() - self.inputs.keys()))
        try:
            engine, inputs = self._variant(overrides)
            outputs = _run_on(
                engine, [_bindable(feed[each.name], each) for each in inputs], options
            )
        except plait.Error as error:
            raise _errors.translated(error) from None
        return outputs if positions is None else [outputs[position] for position in positions]

    def _completed(self, feed: Mapping[str, Any]) -> dict[str, Any]:
        """With the initializers of the options. As in ONNX Runtime, None is no value."""
        given = {name: value for name, value in feed.items() if value is not None}
        if missing := [name for name in self.inputs if name not in given]:
            raise ValueError(
                f"the inputs {missing} are missing from the feed, which has {list(given)}"
            )
        for name in given:
            self.check_input(name)
        return self.initializers | given

    def _variant(self, overrides: tuple[str, ...]) -> tuple[Engine, list[TensorInfo]]:
        """The model compiled for one set of overridden initializers, and its inputs."""
        if overrides not in self._variants:
            source = self.source.with_ports(overrides, ())
            engine = Engine(source, settings_for(self.translation.options), {}, ())
            engine.stream = self.translation.stream
            engine.compile()
            inputs = [TensorInfo._of(*each) for each in source.model.edges(None)[0]]
            self._variants[overrides] = engine, inputs
        return self._variants[overrides]


def _run_on(engine: Engine, arrays: list[Array], options: RunOptions | None) -> list[Array]:
    try:
        if options is None:
            return engine.run(None, arrays)
        with options._cancellation() as cancellation:
            outputs = engine.run(None, arrays, cancellation)
    except BaseException:
        engine.reset()  # of its seeded generators, which a failed run leaves in doubt
        raise
    if options._releases_memory:
        engine.release_memory(keeps_plans=True)
    return outputs


def _bindable(value: Any, tensor: TensorInfo) -> Any:
    """As in ONNX Runtime, a list takes the input's type, and an array must have it."""
    if isinstance(value, OrtValue):
        value = value._array
    elif isinstance(value, list | tuple | int | float | np.generic):
        try:
            value = np.asarray(value, tensor.dtype)
        except (ValueError, TypeError, OverflowError) as error:
            raise _errors.InvalidArgument(f"input {tensor.name!r}: {error}") from None
    elif not isinstance(value, np.ndarray):
        raise _errors.InvalidArgument(
            f"input {tensor.name!r} is a {type(value).__name__}; expected an array"
        )
    if value.dtype != tensor.dtype:
        raise _errors.InvalidArgument(
            f"input {tensor.name!r} is {type_name(tensor.dtype)}, but got an array of {value.dtype}"
        )
    if isinstance(value, DeviceArray):
        return capsule_of(value)
    if tensor.dims == () and value.size == 1:  # ONNX Runtime does not check a scalar's shape
        value = value.reshape(())
    return value if value.flags.c_contiguous and value.flags.aligned else value.copy(order="C")
