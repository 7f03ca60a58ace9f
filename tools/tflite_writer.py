"""Write TFLite and circle files without TensorFlow.

    model = Model()
    x = model.main.input("x", (1, 8, 8, 3))
    weights = model.main.constant(np.ones((4, 1, 1, 3), np.float32))
    y = model.main.output("y", (1, 8, 8, 4))
    model.main.operator("CONV_2D", [x, weights, None], [y], padding="SAME", stride_w=1, stride_h=1)
    model.save(path)

Shapes and operands are written as given, unchecked, so that a test can also make a faulty file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, DTypeLike

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16

# Operators whose options table is not named after them.
_OPTION_TABLES = {
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2DOptions"),
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX"], "ReducerOptions"),
    **dict.fromkeys(["REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL"], "ReducerOptions"),
    **dict.fromkeys(["MAXIMUM", "MINIMUM"], "MaximumMinimumOptions"),
    "CONV_3D_TRANSPOSE": "Conv3DOptions",
    "L2_NORMALIZATION": "L2NormOptions",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNNOptions",
}

# The enumeration in which a string given for an option is looked up.
_OPTION_ENUMS = {
    "padding": schema.Padding,
    "fusedActivationFunction": schema.ActivationFunctionType,
    "mode": schema.MirrorPadMode,
    "weightsFormat": schema.FullyConnectedOptionsWeightsFormat,
    **dict.fromkeys(["outputType", "outType", "inDataType", "outDataType"], schema.TensorType),
    "quantizedBiasType": schema.TensorType,
}

# circle's own operators: the code, and each option's type in the order of their slots.
_CIRCLE_OPERATORS = {
    "ATTENTION": (-9, {}),
    "INSTANCE_NORM": (-2, {"epsilon": "Float32", "activation": "Int8"}),
    "BCQ_GATHER": (-4, {}),
    "GRU": (-5, {"activation": "Int8", "return_sequences": "Bool", "time_major": "Bool"}),
    "RMS_NORM": (-6, {"epsilon": "Float32"}),
    "ROPE": (-7, {"mode": "Int32"}),
}


@dataclass(frozen=True)
class Quantization:
    """real = (stored - zero_point) * scale; with several scales, one for each index of `axis`."""

    scale: ArrayLike
    zero_point: ArrayLike = 0
    axis: int = 0


class Subgraph:
    """Tensors and operators in running order. A tensor is known by its index."""

    def __init__(self, model: Any, name: str) -> None:
        self.index = len(model.subgraphs)
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.table = schema.SubGraphT([], self.inputs, self.outputs, [], name)
        self._model = model
        model.subgraphs.append(self.table)

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> int:
        """Add a tensor. A dimension of -1 is unknown, and 1 until the input is resized."""
        dims = [int(size) for size in shape]
        self.table.tensors.append(
            schema.TensorT(
                name=name,
                shape=[1 if size == -1 else size for size in dims],
                shapeSignature=dims if -1 in dims else None,
                hasRank=True,
                type=getattr(schema.TensorType, np.dtype(dtype).name.upper()),
                quantization=_quantization_table(quantization) if quantization else None,
            )
        )
        return len(self.table.tensors) - 1

    def input(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> int:
        """Add a tensor and append it to `inputs`."""
        self.inputs.append(self.tensor(name, shape, dtype, quantization))
        return self.inputs[-1]

    def output(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> int:
        """Add a tensor and append it to `outputs`."""
        self.outputs.append(self.tensor(name, shape, dtype, quantization))
        return self.outputs[-1]

    def constant(
        self, values: ArrayLike, quantization: Quantization | None = None, name: str = ""
    ) -> int:
        """Add a constant. NumPy values keep their type; Python's become int32 or float32."""
        array = np.asarray(values)
        if not isinstance(values, np.ndarray | np.generic) and array.dtype.kind in "if":
            array = array.astype(f"{array.dtype.kind}4")
        name = name or f"constant_{len(self.table.tensors)}"
        index = self.tensor(name, array.shape, array.dtype, quantization)
        self.table.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(AlignedBuffer(array.tobytes()))
        return index

    def operator(
        self,
        name: str,
        inputs: Sequence[int | None],
        outputs: Sequence[int],
        *,
        version: int = 1,
        **options: object,
    ) -> None:
        """Add a built-in operator, such as "CONV_2D". None stands for an omitted input.

        Options are the schema's fields in snake case; enumerations may be given by name.
        """
        operator = self._append(getattr(schema.BuiltinOperator, name), None, version)
        operator.inputs = [-1 if tensor is None else tensor for tensor in inputs]
        operator.outputs = list(outputs)
        if table := _options_table_name(name):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = _options_table(table, options)
        elif options:
            raise TypeError(f"{name} takes no options")

    def custom_operator(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        options: bytes = b"",
        version: int = 1,
    ) -> None:
        """Add a custom operator; `options` is usually a FlexBuffer."""
        operator = self._append(schema.BuiltinOperator.CUSTOM, name, version)
        operator.inputs, operator.outputs = list(inputs), list(outputs)
        operator.customOptions = list(options)

    def circle_operator(
        self, name: str, inputs: Sequence[int | None], outputs: Sequence[int], **options: float
    ) -> None:
        """Add one of circle's own operators, such as "RMS_NORM"."""
        code, types = _CIRCLE_OPERATORS[name]
        operator = self._append(code, None, 1)
        operator.inputs = [-1 if tensor is None else tensor for tensor in inputs]
        operator.outputs = list(outputs)
        operator.builtinOptionsType = code % 256
        operator.builtinOptions = _CircleOptions(types, options)

    def _append(self, builtin: int, custom: str | None, version: int) -> Any:
        codes = self._model.operatorCodes
        known = [(code.builtinCode, code.customCode, code.version) for code in codes]
        key = (builtin, custom, version)
        if key not in known:
            known.append(key)
            one_byte_code = min(builtin, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
            codes.append(schema.OperatorCodeT(one_byte_code, custom, version, builtin))
        self.table.operators.append(schema.OperatorT(opcodeIndex=known.index(key)))
        return self.table.operators[-1]


class Model:
    """A file in the making. `table`, here and in a subgraph, is the schema's own object."""

    identifier = b"TFL3"

    def __init__(self, description: str = "") -> None:
        # By convention buffer 0 is empty, and stands for "not a constant".
        self.table = schema.ModelT(_SCHEMA_VERSION, [], [], description, [schema.BufferT()])
        self.main = self.subgraph("main")

    def subgraph(self, name: str) -> Subgraph:
        return Subgraph(self.table, name)

    def to_bytes(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.table.Pack(builder), file_identifier=self.identifier)
        return bytes(builder.Output())

    def save(self, path: Path) -> Path:
        path.write_bytes(self.to_bytes())
        return path


class CircleModel(Model):
    """The same, as a circle file."""

    identifier = b"CIR0"

    def __init__(self, description: str = "") -> None:
        super().__init__(description)
        self.table.version = 0


@dataclass
class _CircleOptions:
    """Stands in for a table of options that TFLite's schema lacks."""

    types: dict[str, str]
    values: dict[str, float]

    def Pack(self, builder: Any) -> Any:  # noqa: N802 (the generated code calls it)
        builder.StartObject(len(self.types))
        for name, value in self.values.items():
            slot = list(self.types).index(name)
            getattr(builder, f"Prepend{self.types[name]}Slot")(slot, value, 0)
        return builder.EndObject()


@dataclass
class AlignedBuffer:
    """Stands in for the generated BufferT, which ignores the alignment that the format asks for."""

    data: bytes

    def Pack(self, builder: Any) -> Any:  # noqa: N802 (the generated code calls it)
        builder.Prep(_BUFFER_ALIGNMENT, len(self.data))
        data = builder.CreateByteVector(self.data)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


def _quantization_table(quantization: Quantization) -> Any:
    scale = np.atleast_1d(np.asarray(quantization.scale, np.float32))
    zero_point = np.full(scale.shape, quantization.zero_point, np.int64)
    return schema.QuantizationParametersT(
        scale=scale, zeroPoint=zero_point, quantizedDimension=quantization.axis
    )


def _options_table_name(operator: str) -> str | None:
    tables = {table.lower(): table for table in vars(schema.BuiltinOptions)}
    return _OPTION_TABLES.get(operator) or tables.get(operator.replace("_", "").lower() + "options")


def _options_table(name: str, options: dict[str, object]) -> Any:
    fields = {}
    for keyword, value in options.items():
        first, *rest = keyword.split("_")
        field = first + "".join(word.capitalize() for word in rest)
        named = isinstance(value, str) and field in _OPTION_ENUMS
        fields[field] = getattr(_OPTION_ENUMS[field], str(value)) if named else value
    return getattr(schema, name + "T")(**fields)
