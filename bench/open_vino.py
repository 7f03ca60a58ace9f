"""OpenVINO's CPU plug-in, for ONNX and TFLite files. Only a process that opens one imports it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.runtime import Array, Session

_TYPES = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}


@dataclass
class OpenVino:
    arithmetic: str = "float32"  # left alone, it would take 16 bits wherever the processor has them

    name = "OpenVINO"
    package = "openvino"
    suffixes: tuple[str, ...] = (".onnx", ".tflite")

    @contextmanager
    def open(self, model: Path, inputs: Sequence[Array], threads: int) -> Iterator[Session]:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": _TYPES[self.arithmetic],
            "ENABLE_CPU_PINNING": False,  # as for every other runtime
        }
        yield _Session(model, inputs, settings)


class _Session:
    def __init__(self, model: Path, inputs: Sequence[Array], settings: dict[str, object]) -> None:
        # This makes importing it fail, and OpenVINO then reports nothing.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        self._core, self._model, self._settings = openvino.Core(), model, settings
        graph = self._core.read_model(model)
        graph.reshape({index: list(values.shape) for index, values in enumerate(inputs)})
        self._fixed = self._request_for(graph)  # it is fastest when it knows the shapes
        for index, values in enumerate(inputs):
            self._fixed.get_input_tensor(index).data[...] = values

    def _request_for(self, graph: Any) -> Any:
        return self._core.compile_model(graph, "CPU", self._settings).create_infer_request()

    @cached_property
    def _open(self) -> Any:
        return self._request_for(self._core.read_model(self._model))

    def run(self) -> None:
        self._fixed.infer(share_outputs=True)

    def outputs(self) -> list[Array]:
        return [tensor.data.copy() for tensor in self._fixed.output_tensors]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        return list(self._open.infer(list(inputs), share_inputs=True).values())
