"""The peer for ONNX files: the onnxruntime wheel's CPU provider, with its default settings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import onnxruntime

from bench.runtime import Array, ModelInfo, Precision, RefusedError, Session, TensorInfo

# What random inputs make of a dimension that the file leaves open.
OPEN_BATCH, OPEN_LENGTH = 1, 64

_QUANTIZED_OPERATOR = re.compile("Quantize|QLinear|Integer")


class OnnxRuntime:
    name = "ONNX Runtime"
    version: str = onnxruntime.__version__

    def describe(self, model: Path) -> ModelInfo:
        with _refusals():
            graph = onnx.load(model, format="protobuf", load_external_data=False).graph
            weights = {tensor.name for tensor in graph.initializer}
            is_quantized = any(_QUANTIZED_OPERATOR.search(node.op_type) for node in graph.node)
            return ModelInfo(
                [_tensor_info(value) for value in graph.input if value.name not in weights],
                [_tensor_info(value) for value in graph.output],
                Precision.EIGHT_BIT if is_quantized else Precision.FLOAT,
            )

    @contextmanager
    def open(self, model: Path, inputs: Sequence[Array], threads: int) -> Iterator[Session]:
        with _refusals():
            session = _Session(model, inputs, threads)
        yield session


class _Session:
    def __init__(self, model: Path, inputs: Sequence[Array], threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input_names = [value.name for value in self._session.get_inputs()]

        # With a binding, a run converts nothing and writes over the last run's outputs.
        self._inputs = [values.copy(order="C") for values in inputs]  # every run reads these
        self._binding = self._session.io_binding()
        for name, values in zip(self._input_names, self._inputs, strict=True):
            self._binding.bind_cpu_input(name, values)
        for output in self._session.get_outputs():
            self._binding.bind_output(output.name)

    def run(self) -> None:
        try:  # costs nothing, unlike a context manager
            self._session.run_with_iobinding(self._binding)
        except Exception as error:
            raise _refusal(error) from error

    def outputs(self) -> list[Array]:
        return [values.copy() for values in self._binding.copy_outputs_to_cpu()]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        with _refusals():
            return list(self._session.run(None, dict(zip(self._input_names, inputs, strict=True))))


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the wheel's errors have no nearer base
        raise _refusal(error) from error


def _refusal(error: Exception) -> RefusedError:
    return RefusedError(f"{OnnxRuntime.name}: {error}")


def _tensor_info(value: onnx.ValueInfoProto) -> TensorInfo:
    if not value.type.HasField("tensor_type"):
        raise ValueError(f"{value.name} is not a tensor")
    tensor = value.type.tensor_type
    shape = tuple(
        dim.dim_value if dim.dim_value > 0 else OPEN_LENGTH if axis else OPEN_BATCH
        for axis, dim in enumerate(tensor.shape.dim)
    )
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return TensorInfo(shape, dtype, name=value.name)
