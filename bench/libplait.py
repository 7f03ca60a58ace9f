"""plait through ctypes on its C API, so that both sides pay for one call from Python."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from bench.runtime import Array, RefusedError

BUILT_LIBRARY = Path(__file__).resolve().parents[1] / "build/lib/libplait.so"

# In the order of plait_dtype.
_DTYPES = ["float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool"]
_DTYPES += ["uint16", "uint32", "float64", "complex64", "bfloat16", "uint64"]

_HANDLE, _NEW_HANDLE = c_void_p, POINTER(c_void_p)
# The result's type, then those of the arguments.
_SIGNATURES: dict[str, list[Any]] = {
    "plait_version": [c_char_p],
    "plait_last_error": [c_char_p],
    "plait_tensor_dtype": [c_int, _HANDLE],
    "plait_tensor_rank": [c_size_t, _HANDLE],
    "plait_tensor_dims": [POINTER(c_int64), _HANDLE],
    "plait_tensor_bytes": [c_size_t, _HANDLE],
    "plait_tensor_data": [c_void_p, _HANDLE],
    "plait_model_load_file": [c_int, c_char_p, _NEW_HANDLE],
    "plait_model_destroy": [None, _HANDLE],
    "plait_model_output_count": [c_size_t, _HANDLE],
    "plait_options_create": [c_int, _NEW_HANDLE],
    "plait_options_set": [c_int, _HANDLE, c_char_p, c_char_p],
    "plait_options_destroy": [None, _HANDLE],
    "plait_program_create": [c_int, _HANDLE, _HANDLE, _NEW_HANDLE],
    "plait_program_destroy": [None, _HANDLE],
    "plait_session_create": [c_int, _HANDLE, _NEW_HANDLE],
    "plait_session_destroy": [None, _HANDLE],
    "plait_session_resize_input": [c_int, _HANDLE, c_size_t, POINTER(c_int64), c_size_t],
    "plait_session_bind_input": [c_int, _HANDLE, c_size_t, c_void_p, c_size_t],
    "plait_session_run": [c_int, _HANDLE],
    "plait_session_output": [_HANDLE, _HANDLE, c_size_t],
    "plait_decoder_create": [c_int, _HANDLE, c_size_t, _NEW_HANDLE],
    "plait_decoder_destroy": [None, _HANDLE],
    "plait_decoder_vocabulary": [c_size_t, _HANDLE],
    "plait_decoder_feed": [c_int, _HANDLE, c_void_p, c_size_t],
    "plait_decoder_logits": [POINTER(c_float), _HANDLE],
    "plait_decoder_reset": [None, _HANDLE],
}


class Plait:
    name = "plait"

    def __init__(self, library: Path, settings: Mapping[str, str] | None = None) -> None:
        """`settings` are options of the C API, given to every program."""
        self._library, self._settings = library.absolute(), dict(settings or {})
        self._api = ctypes.CDLL(str(self._library))
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(self._api, name)
            function.restype, function.argtypes = result, arguments
        self.version: str = self._api.plait_version().decode()

    def __reduce__(self) -> tuple[object, ...]:
        """Another process loads the library for itself."""
        return Plait, (self._library, self._settings)

    def with_cache(self, folder: Path) -> "Plait":
        return Plait(self._library, {**self._settings, "cache-dir": str(folder)})

    @contextmanager
    def open(
        self, model: Path, inputs: Sequence[Array], threads: int, **settings: str
    ) -> Iterator["_Session"]:
        with ExitStack() as cleanup:
            loaded, program = self._compile(cleanup, model, {"threads": str(threads), **settings})
            session = self._make(cleanup, "session_create", program)
            yield _Session(self._api, session, inputs, self._api.plait_model_output_count(loaded))

    @contextmanager
    def decoder(self, model: Path) -> Iterator["_Decoder"]:
        with ExitStack() as cleanup:
            _, program = self._compile(cleanup, model, {})
            yield _Decoder(self._api, self._make(cleanup, "decoder_create", program, 0))

    def _compile(
        self, cleanup: ExitStack, model: Path, settings: Mapping[str, str]
    ) -> tuple[c_void_p, c_void_p]:
        loaded = self._make(cleanup, "model_load_file", bytes(model))
        options = self._make(cleanup, "options_create")
        for name, value in {**self._settings, **settings}.items():
            _check(self._api, self._api.plait_options_set(options, name.encode(), value.encode()))
        return loaded, self._make(cleanup, "program_create", loaded, options)

    def _make(self, cleanup: ExitStack, call: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        _check(self._api, getattr(self._api, f"plait_{call}")(*arguments, ctypes.byref(handle)))
        cleanup.callback(getattr(self._api, f"plait_{call.partition('_')[0]}_destroy"), handle)
        return handle


class _Decoder:
    def __init__(self, api: ctypes.CDLL, handle: c_void_p) -> None:
        self._api, self._handle = api, handle
        self._shape = (api.plait_decoder_vocabulary(handle),)

    def feed(self, tokens: Array) -> Array:
        """Takes int32. The logits last until the next call."""
        api = self._api
        _check(api, api.plait_decoder_feed(self._handle, tokens.ctypes.data, len(tokens)))
        return np.ctypeslib.as_array(api.plait_decoder_logits(self._handle), self._shape)

    def reset(self) -> None:
        self._api.plait_decoder_reset(self._handle)


class _Session:
    def __init__(
        self, api: ctypes.CDLL, handle: c_void_p, inputs: Sequence[Array], output_count: int
    ) -> None:
        self._api, self._handle, self._output_count = api, handle, output_count
        self._bind([values.copy(order="C") for values in inputs])

    def _bind(self, inputs: Sequence[Array]) -> None:
        api, handle = self._api, self._handle
        self._inputs = inputs  # every run reads these
        for index, values in enumerate(inputs):
            dims = (c_int64 * values.ndim)(*values.shape)
            _check(api, api.plait_session_resize_input(handle, index, dims, values.ndim))
            address = values.ctypes.data
            _check(api, api.plait_session_bind_input(handle, index, address, values.nbytes))

    def feed(self, inputs: Sequence[Array]) -> None:
        """Give later runs other values, of the same shapes."""
        for bound, values in zip(self._inputs, inputs, strict=True):
            bound[...] = values

    def run(self) -> None:
        _check(self._api, self._api.plait_session_run(self._handle))

    def outputs(self) -> list[Array]:
        return [self._output(index) for index in range(self._output_count)]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        self._bind([np.asarray(values, order="C") for values in inputs])
        self.run()
        return self.outputs()

    def _output(self, index: int) -> Array:
        api = self._api
        tensor = api.plait_session_output(self._handle, index)
        data = ctypes.string_at(api.plait_tensor_data(tensor), api.plait_tensor_bytes(tensor))
        shape = api.plait_tensor_dims(tensor)[: api.plait_tensor_rank(tensor)]
        return np.frombuffer(data, _DTYPES[api.plait_tensor_dtype(tensor)]).reshape(shape)


def _check(api: ctypes.CDLL, status: int) -> None:
    if status != 0:
        raise RefusedError(f"{Plait.name}: {api.plait_last_error().decode(errors='replace')}")
