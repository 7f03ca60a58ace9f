"""InferenceSession."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import plait
from plait import _core
from plait._arrays import Array, TensorInfo
from plait._device import DeviceArray, capsule_of
from plait._engine import Engine
from plait._options import settings_for
from plait._source import Bytes, PathLike, open_source
from plait.onnxruntime import _errors
from plait.onnxruntime._binding import IOBinding
from plait.onnxruntime._options import RunOptions, SessionOptions, with_options
from plait.onnxruntime._values import AnyArray, OrtValue, type_name

_NO_VERSION = 2**63 - 1


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession(_errors.Partial):
    """Any number of threads may run one at once."""

    def __init__(
        self,
        path_or_bytes: PathLike | Bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        if kwargs.get("read_config_from_model"):
            raise _errors.NotImplemented("plait does not read settings from a model's metadata")
        # Programs read these three, private though they are.
        self._model_path = os.fspath(path_or_bytes) if is_path else None  # type: ignore[arg-type]
        self._sess_options = sess_options or SessionOptions()
        self._provider_options: dict[str, dict[str, str]] = {}

        self._initializers = dict(self._sess_options._initializers)
        self._lengths = dict(self._sess_options._lengths)
        chosen = with_options(providers, provider_options) or self._sess_options._providers
        with _errors.translating():
            translation = self._sess_options._translated(chosen)
            self._source = open_source(path_or_bytes, translation.external_data)
            for library in translation.custom_libraries:
                self._source.model.load_kernels(os.fsencode(library))
            self._describe()
            self._compile(translation, dict(chosen))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs of those names, or all. An input is an array, an OrtValue or a list."""
        arrays = self._run(output_names, input_feed, run_options)
        return [each.numpy() if isinstance(each, DeviceArray) else each for each in arrays]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls `callback(outputs, user_data, error)`, where "" is no error."""

        def work(feed: Mapping[str, Any]) -> None:
            try:
                outputs, problem = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, problem = [], str(error)
            callback(outputs, user_data, problem)

        threading.Thread(target=work, args=[dict(input_feed)]).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def get_inputs(self) -> list[NodeArg]:
        return list(map(self._node_arg, self._inputs.values()))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(self._node_arg, self._outputs))

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(map(self._node_arg, self._overridable.values()))

    def get_modelmeta(self) -> ModelMetadata:
        about = self._source.model.provenance()
        texts = ("producer", "graph", "domain", "description", "graph_description")
        producer, graph, domain, description, graph_description = (
            about.get(key, "") for key in texts
        )
        version = int(about.get("version", _NO_VERSION))
        custom = self._source.model.metadata()
        return ModelMetadata(
            producer, graph, domain, description, graph_description, version, custom
        )

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        chosen = with_options(providers, provider_options)
        with _errors.translating():
            self._compile(self._sess_options._translated(chosen), dict(chosen))

    def disable_fallback(self) -> None:
        """plait never repeats a failed run on another provider."""

    def enable_fallback(self) -> None:
        """plait never repeats a failed run on another provider."""

    def end_profiling(self) -> str:
        """The empty name, since no profile is written."""
        return ""

    def __getstate__(self) -> object:
        raise TypeError("an InferenceSession cannot be pickled; a model from plait.load can")

    def _describe(self) -> None:
        model = self._source.model
        inputs, outputs = ([TensorInfo._of(*each) for each in side] for side in model.edges(None))
        self._inputs = {each.name: each for each in inputs}
        self._outputs = outputs
        self._output_positions = {each.name: i for i, each in enumerate(outputs)}
        self._overridable = {each[0]: TensorInfo._of(*each) for each in model.overridable()}

    def _node_arg(self, tensor: TensorInfo) -> NodeArg:
        dims = [
            self._lengths.get(dim, dim) if isinstance(dim, str) else dim
            for dim in tensor.dims or ()
        ]
        return NodeArg(tensor.name, type_name(tensor.dtype), dims)

    def _compile(self, translation: _core.Translation, given: dict[str, dict[str, str]]) -> None:
        settings = settings_for(translation.options), translation.stream
        if settings != getattr(self, "_settings", None):
            overrides = tuple(sorted(self._initializers))
            usual = self._variant(overrides, *settings)
            self._settings, self._engine, self._variants = settings, usual[0], {overrides: usual}
        self._providers = translation.providers
        self._provider_options = {name: given.get(name, {}) for name in self._providers}

    def _variant(
        self, overrides: tuple[str, ...], options: dict[str, bytes], stream: int
    ) -> tuple[Engine, list[TensorInfo]]:
        """The model compiled for one set of overridden initializers, and its inputs."""
        source = self._source.with_ports(overrides, ())
        engine = Engine(source, options, {}, ())
        engine.stream = stream
        engine.compile()
        return engine, [TensorInfo._of(*each) for each in source.model.edges(None)[0]]

    def _check_input(self, name: str) -> None:
        if name not in self._inputs and name not in self._overridable:
            raise _errors.InvalidArgument(
                f"there is no input named {name!r}; the model has {list(self._inputs)}"
            )

    def _output_named(self, name: str) -> int:
        if name not in self._output_positions:
            raise _errors.InvalidArgument(
                f"there is no output named {name!r}; the model has {list(self._output_positions)}"
            )
        return self._output_positions[name]

    def _overrides_in(self, feed: Mapping[str, Any]) -> tuple[str, ...]:
        if missing := [name for name in self._inputs if name not in feed]:
            raise ValueError(
                f"the inputs {missing} are missing from the feed, which has {list(feed)}"
            )
        for name in feed:
            self._check_input(name)
        return tuple(sorted({*feed, *self._initializers} - self._inputs.keys()))

    def _run(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], options: RunOptions | None
    ) -> Sequence[AnyArray]:
        positions = list(map(self._output_named, names)) if names else None
        overrides: tuple[str, ...] = ()
        if self._initializers or feed.keys() != self._inputs.keys():
            overrides = self._overrides_in(feed)
            feed = {**self._initializers, **feed}
        try:
            if overrides not in self._variants:
                self._variants[overrides] = self._variant(overrides, *self._settings)
            engine, inputs = self._variants[overrides]
            outputs = _run_on(
                engine, [_bindable(feed[each.name], each) for each in inputs], options
            )
        except plait.Error as error:
            raise _errors.translated(error) from None
        return outputs if positions is None else [outputs[position] for position in positions]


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
