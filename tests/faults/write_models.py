"""Writes the models in models/, which the C++ tests read where there is no Python.

    PYTHONPATH=tools python -m tests.faults.write_models

Each takes one float input of an open shape, and gives floats. They are tiny, since a test repeats
the whole use of a model for each allocation in it.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.differential.test_control_flow import apply, variable
from tests.onnx.models import declared, graph, model, node
from tflite_writer import Model, Quantization

FOLDER = Path(__file__).parent / "models"
F = np.float32
WINDOW = {"padding": "SAME", "stride_w": 1, "stride_h": 1}
PICTURE = (1, -1, -1, 8)


def weights(*shape):
    return (np.arange(np.prod(shape)) * 5 % 17 - 8).astype(F).reshape(shape) / 32


def image():
    """A chain of convolutions, and a quantized product."""
    made = Model()
    main = made.main
    x = main.input("x", PICTURE)
    filters = main.constant(weights(1, 3, 3, 8))
    x = apply(main, "DEPTHWISE_CONV_2D", [x, filters, None], depth_multiplier=1, **WINDOW)
    x = apply(main, "CONV_2D", [x, main.constant(weights(4, 1, 1, 8)), None], **WINDOW)
    before, after = (main.tensor(name, (), np.int8, Quantization(1 / 64)) for name in "ab")
    main.operator("QUANTIZE", [x], [before])
    matrix = main.constant((weights(4, 4) * 32).astype(np.int8), Quantization(1 / 8))
    main.operator("FULLY_CONNECTED", [before, matrix, None], [after])
    main.outputs.append(apply(main, "DEQUANTIZE", [after]))
    return made.to_bytes()


def wide():
    """Enough work to be shared between threads."""
    made = Model()
    main = made.main
    operands = [main.input("x", PICTURE), main.constant(weights(16, 3, 3, 8)), None]
    hidden = apply(main, "CONV_2D", operands, **WINDOW)
    main.outputs.append(apply(main, "MEAN", [hidden, main.constant([1, 2])]))
    return made.to_bytes()


def branches():
    made = Model()
    main = made.main
    x = main.input("x", (-1,))
    main.outputs.append(apply(main, "ADD", [apply(main, "MUL", [x, x]), apply(main, "TANH", [x])]))
    return made.to_bytes()


def control():
    """A loop whose list grows, a branch, a variable, and a signature with more outputs."""
    made = Model()
    main = made.main
    start, short, grow, twice = map(made.subgraph, ["start", "short", "grow", "twice"])
    start.operator("ASSIGN_VARIABLE", [variable(start, "total"), start.constant([5.0])], [])

    length = apply(short, "SHAPE", [short.input("list", (-1,))], np.int32, out_type="INT32")
    short.outputs.append(apply(short, "LESS", [length, short.constant([4])], np.bool_))
    grow.outputs.append(apply(grow, "CONCATENATION", [grow.input("list", (-1,))] * 2, axis=0))
    twice.outputs += [twice.input("x", (-1,))] * 2
    ports = [[schema.TensorMapT(name, 0) for name in names] for names in ("x", "ab")]
    made.table.signatureDefs = [schema.SignatureDefT(*ports, "twice", twice.index)]

    main.operator("CALL_ONCE", [], [], init_subgraph_index=start.index)
    x = main.input("x", (-1,))
    x = apply(main, "WHILE", [x], cond_subgraph_index=short.index, body_subgraph_index=grow.index)
    total = variable(main, "total")
    before = apply(main, "READ_VARIABLE", [total], shape=(1,))
    flag = apply(main, "LESS", [before, main.constant([6.0])], np.bool_)
    x = apply(main, "IF", [flag, x], then_subgraph_index=grow.index, else_subgraph_index=grow.index)
    main.operator("ASSIGN_VARIABLE", [total, apply(main, "ADD", [x, before])], [])
    main.outputs.append(apply(main, "READ_VARIABLE", [total]))
    return made.to_bytes()


def onnx_control():
    """A convolution with a normalization to fold, and a loop that reads an outer name."""
    carried = [declared("i", [], np.int64), declared("on", [], np.bool_), declared("v")]
    body = graph([node("Add", "v,normal", "w")], carried, ["on", "w"])
    nodes = [
        node("Conv", "x,filters", "product"),
        node("BatchNormalization", "product,one,one,one,one", "normal"),
        node("Loop", "count,,normal", body=body),
    ]
    constants = {"filters": weights(2, 2, 2, 2), "one": np.ones(2, F), "count": np.int64(2)}
    return model(graph(nodes, [declared("x", ["n", 2, 3, 3])], **constants)).SerializeToString()


def package():
    manifest = {"models": ["a.tflite"], "model-types": ["tflite"], "configs": ["settings.cfg"]}
    files = {
        "metadata/MANIFEST": json.dumps(manifest),
        "metadata/settings.cfg": "EXECUTOR=Parallel\nNUM_THREADS=1\n",
        "a.tflite": branches(),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


MODELS = {
    "branches.tflite": branches,
    "control.onnx": onnx_control,
    "control.tflite": control,
    "image.tflite": image,
    "package.zip": package,
    "wide.tflite": wide,
}

if __name__ == "__main__":
    for file, write in MODELS.items():
        (FOLDER / file).write_bytes(write())
