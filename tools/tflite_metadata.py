"""Give a model TFLite metadata, without TensorFlow.

    content = metadata([tensor("picture", units=[normalization([127.5], [127.5])])])
    path.write_bytes(described(model, content))

A table is a dict from slots, as they are numbered in the format's schema.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_writer import AlignedBuffer, Model

Table = dict[int, Any]
Files = Mapping[str, str | bytes]

AXIS_LABELS, VALUE_LABELS, CALIBRATION = 2, 3, 4
EDGES, CORNER, CENTRE = 1, 2, 3
IDENTITY, LOG, INVERSE_LOGISTIC = 0, 1, 2


def _pack(builder: Any, value: Any) -> Any:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        tables = [_pack(builder, each) for each in value]
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()
    adders = {
        int: builder.PrependUint8Slot,
        np.uint32: builder.PrependUint32Slot,
        float: builder.PrependFloat32Slot,
    }
    fields = [
        (adders[type(field)], slot, field)
        if type(field) in adders
        else (builder.PrependUOffsetTRelativeSlot, slot, _pack(builder, field))
        for slot, field in value.items()
    ]
    builder.StartObject(max(value, default=0) + 1)
    for add, slot, field in fields:
        add(slot, field, 0)
    return builder.EndObject()


def normalization(mean: Sequence[float], std: Sequence[float]) -> Table:
    return {0: 1, 1: {0: np.array(mean, np.float32), 1: np.array(std, np.float32)}}


def calibration(transform: int = IDENTITY, default_score: float = 0.0) -> Table:
    return {0: 2, 1: {0: transform, 1: float(default_score)}}


def threshold(score: float) -> Table:
    return {0: 3, 1: {0: float(score)}}


def rgb_picture() -> Table:
    return {0: 2, 1: {0: 1}}


def box(kind: int = EDGES, order: Sequence[int] = (), in_pixels: bool = False) -> Table:
    return {0: 3, 1: {0: np.array(order, np.uint32), 1: kind, 2: int(in_pixels)}}


def sound(sample_rate: int, channels: int = 1) -> Table:
    return {0: 4, 1: {0: np.uint32(sample_rate), 1: np.uint32(channels)}}


def tensor(
    name: str = "",
    *,
    content: Table | None = None,
    units: Sequence[Table] = (),
    files: Sequence[tuple[str, int]] = (),
) -> Table:
    """`files` has pairs of a name and a type."""
    listed = [{0: file, 2: kind} for file, kind in files]
    return {0: name, 3: content or {}, 4: list(units), 6: listed}


def metadata(inputs: Sequence[Table] = (), outputs: Sequence[Table] = ()) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(_pack(builder, {3: [{2: list(inputs), 3: list(outputs)}]}), b"M001")
    return bytes(builder.Output())


def zipped(files: Files, before: bytes = b"", compression: int = zipfile.ZIP_STORED) -> bytes:
    stream = io.BytesIO(before)
    with zipfile.ZipFile(stream, "a") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)  # with a fixed date
    return stream.getvalue()


def described(model: Model, content: bytes, files: Files | None = None) -> bytes:
    """The model's file, with `content` as its metadata and `files` packed into it."""
    model.table.metadata = [
        schema.MetadataT("min_runtime_version", 0),
        schema.MetadataT("TFLITE_METADATA", len(model.table.buffers)),
    ]
    model.table.buffers.append(AlignedBuffer(content))
    return zipped(files, model.to_bytes()) if files else model.to_bytes()
