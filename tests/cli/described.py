"""Gives a model TFLite metadata. A table is a dict from slots, as in metadata_schema.fbs."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

AXIS_LABELS, VALUE_LABELS = 2, 3
EDGES, CORNER, CENTRE = 1, 2, 3


def _pack(builder, value):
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
    adders = {int: builder.PrependUint8Slot, float: builder.PrependFloat32Slot}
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


def normalization(mean, std):
    return {0: 1, 1: {0: np.float32(mean), 1: np.float32(std)}}


def calibration():
    return {0: 2, 1: {}}


def threshold(score):
    return {0: 3, 1: {0: score}}


def box(kind=EDGES, order=(), in_pixels=False):
    return {0: 3, 1: {0: np.uint32(order), 1: kind, 2: int(in_pixels)}}


def tensor(name="", *, content=None, units=(), files=()):
    """`files` has pairs of a name and a type."""
    listed = [{0: file, 2: kind} for file, kind in files]
    return {0: name, 3: content or {}, 4: list(units), 6: listed}


def metadata(inputs=(), outputs=()):
    builder = flatbuffers.Builder()
    builder.Finish(_pack(builder, {3: [{2: list(inputs), 3: list(outputs)}]}), b"M001")
    return bytes(builder.Output())


def zipped(files, before=b"", compression=zipfile.ZIP_STORED):
    stream = io.BytesIO(before)
    with zipfile.ZipFile(stream, "a", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def described(model, content, files=None):
    """The model's file, with `content` as its metadata and `files` packed into it."""
    model.table.metadata = [
        schema.MetadataT("min_runtime_version", 0),
        schema.MetadataT("TFLITE_METADATA", len(model.table.buffers)),
    ]
    model.table.buffers.append(schema.BufferT(np.frombuffer(content, np.uint8)))
    return zipped(files, model.to_bytes()) if files else model.to_bytes()
