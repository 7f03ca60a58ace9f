"""The peer for TFLite files: the ai-edge-litert wheel, with its default XNNPACK delegate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from bench.runtime import Array, ModelInfo, Precision, RefusedError, Session, TensorInfo


class LiteRt:
    name = "LiteRT"
    version = version("ai-edge-litert")

    def describe(self, model: Path) -> ModelInfo:
        with _refusals():
            interpreter = Interpreter(str(model))
            return ModelInfo(
                [_tensor_info(details) for details in interpreter.get_input_details()],
                [_tensor_info(details) for details in interpreter.get_output_details()],
                _precision(interpreter.get_tensor_details()),
            )

    @contextmanager
    def open(self, model: Path, inputs: Sequence[Array], threads: int) -> Iterator[Session]:
        with _refusals():
            session = _Session(model, inputs, threads)
        yield session


class _Session:
    def __init__(self, model: Path, inputs: Sequence[Array], threads: int) -> None:
        self._interpreter = Interpreter(str(model), num_threads=threads)
        self._set(inputs)

    def _set(self, inputs: Sequence[Array]) -> None:
        feeds = list(zip(self._interpreter.get_input_details(), inputs, strict=True))
        for details, values in feeds:
            if tuple(details["shape"]) != values.shape:
                self._interpreter.resize_tensor_input(details["index"], values.shape)
        self._interpreter.allocate_tensors()
        for details, values in feeds:
            self._interpreter.set_tensor(details["index"], values)

    def run(self) -> None:
        try:  # costs nothing, unlike a context manager
            self._interpreter.invoke()
        except RuntimeError as error:
            raise RefusedError(f"{LiteRt.name}: {error}") from error

    def outputs(self) -> list[Array]:
        outputs = self._interpreter.get_output_details()
        return [self._interpreter.get_tensor(details["index"]) for details in outputs]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        with _refusals():
            self._set(inputs)
        self.run()
        return self.outputs()


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise RefusedError(f"{LiteRt.name}: {error}") from error


def _is_quantized(details: dict[str, Any]) -> bool:
    scales = details["quantization_parameters"]["scales"]
    return len(scales) > 0 and np.issubdtype(details["dtype"], np.integer)


def _tensor_info(details: dict[str, Any]) -> TensorInfo:
    zero_point = details["quantization"][1] if _is_quantized(details) else None
    return TensorInfo(tuple(details["shape"].tolist()), np.dtype(details["dtype"]), zero_point)


def _precision(tensors: list[dict[str, Any]]) -> Precision:
    widths = [np.dtype(details["dtype"]).itemsize for details in tensors if _is_quantized(details)]
    # By majority, since an 8-bit LSTM keeps its cell state in 16 bits.
    if widths.count(2) > widths.count(1):
        return Precision.SIXTEEN_BIT
    return Precision.EIGHT_BIT if 1 in widths else Precision.FLOAT
