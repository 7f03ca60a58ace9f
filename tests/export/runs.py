"""Converts a model, and runs the file on LiteRT and on plait."""

import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

import plait
from tests.differential.test_against_litert import litert_outputs

_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def content_of(model):
    """That of a TFLite or an ONNX model in the making."""
    if isinstance(model, bytes):
        return model
    return model.to_bytes() if hasattr(model, "to_bytes") else model.SerializeToString()


def converted(model, suffix=".tflite", **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model" + suffix)
        plait.convert(content_of(model), path, **options)
        return path.read_bytes()


def on_plait(model, *inputs):
    return plait.load(content_of(model), threads=1, cache_limit=0).run(*inputs)


def parsed(content):
    return schema.ModelT.InitFromPackedBuf(content)


def operators_in(content):
    """The name and the version of each of the main subgraph's."""
    table = parsed(content)
    codes = [table.operatorCodes[each.opcodeIndex] for each in table.subgraphs[0].operators]
    return [(_NAMES[code.builtinCode], code.version) for code in codes]


def assert_survives(model, *inputs, tolerance=1e-5):
    """Both dialects give what the original does. Returns the TFLite file."""
    expected = on_plait(model, *inputs)
    shapes = [each.shape for each in inputs]
    tflite, circle = (converted(model, each, shapes=shapes) for each in (".tflite", ".circle"))
    runs = (
        litert_outputs(tflite, inputs, "AUTO"),
        on_plait(tflite, *inputs),
        on_plait(circle, *inputs),
    )
    for outputs in runs:
        for got, wanted in zip(outputs, expected, strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            size = np.abs(np.float64(wanted[np.isfinite(wanted)])).max(initial=1)
            limit = tolerance * size if wanted.dtype.kind == "f" else tolerance
            np.testing.assert_allclose(np.float64(got), wanted, rtol=0, atol=limit)
    return tflite
