"""MNN's CPU back end, for ONNX files. Only a process that opens one imports it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.onnx_runtime import OnnxRuntime
from bench.runtime import Array, Session

_CPU = 0


@dataclass
class Mnn:
    arithmetic: str = "float32"

    name = "MNN"
    package = "MNN"
    suffixes: tuple[str, ...] = (".onnx",)

    @contextmanager
    def open(self, model: Path, inputs: Sequence[Array], threads: int) -> Iterator[Session]:
        import _tools  # the converter itself, since the command around it reports its use
        import MNN

        info = OnnxRuntime().describe(model)
        names = ([tensor.name for tensor in side] for side in (info.inputs, info.outputs))
        precision = "low" if self.arithmetic == "float16" else "high"
        settings = {"backend": _CPU, "numThread": threads, "precision": precision}
        runtime = MNN.nn.create_runtime_manager((settings,))
        with TemporaryDirectory() as folder:
            converted = f"{folder}/model.mnn"
            _tools.mnnconvert(
                ["", "-f", "ONNX", "--modelFile", str(model), "--MNNModel", converted]
            )
            network = MNN.nn.load_module_from_file(converted, *names, runtime_manager=runtime)
        yield _Session(MNN.expr, network, inputs)


class _Session:
    def __init__(self, expr: Any, network: Any, inputs: Sequence[Array]) -> None:
        self._expr, self._network = expr, network
        self._set(inputs)

    def _set(self, inputs: Sequence[Array]) -> None:
        """It has no other types than these two, and reads the arrays where they lie."""
        expr = self._expr
        self._arrays = [
            values.astype(np.float32 if values.dtype.kind == "f" else np.int32, order="C")
            for values in inputs
        ]
        self._inputs = [
            expr.const(
                it, list(it.shape), expr.NCHW, expr.float if it.dtype.kind == "f" else expr.int
            )
            for it in self._arrays
        ]

    def run(self) -> None:
        expr = self._expr
        self._results = [expr.convert(it, expr.NCHW) for it in self._network.forward(self._inputs)]
        self._views = [result.read() for result in self._results]  # it computes when it is read

    def outputs(self) -> list[Array]:
        return [np.array(view) for view in self._views]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        self._set(inputs)
        self.run()
        return self.outputs()
