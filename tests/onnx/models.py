"""Writes small ONNX models, and runs them through the C API: a process for each would be slow."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from bench.libplait import Plait
from bench.runtime import RefusedError
from tests.harness import LIBRARIES

OPSET = 21
IR_VERSION = 10


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declared(name, shape=None, dtype=np.float32):
    """A text in the shape is an open dimension."""
    return helper.make_tensor_value_info(name, element_type(dtype), shape)


def node(operator, inputs, outputs="y", **attributes):
    """Names are separated by commas, and an empty one leaves an operand out."""
    names = inputs.split(",") if inputs else []
    return helper.make_node(operator, names, outputs.split(","), **attributes)


def graph(nodes, inputs=(), outputs=("y",), **constants):
    """An output may be a name alone."""
    outputs = [
        onnx.ValueInfoProto(name=each) if isinstance(each, str) else each for each in outputs
    ]
    tensors = [onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    return helper.make_graph(nodes, "graph", inputs, outputs, tensors)


def model(main, opset=OPSET, functions=()):
    domains = {"": opset, "com.microsoft": 1, "local": 1}
    opsets = [helper.make_opsetid(*each) for each in domains.items()]
    return helper.make_model(main, opset_imports=opsets, functions=functions, ir_version=IR_VERSION)


def one_node(operator, x, *constants, opset=OPSET, outputs="y", is_open=False, **attributes):
    """A model of one input. The other operands are initializers, or None."""
    names = ["" if value is None else f"c{i}" for i, value in enumerate(constants)]
    given = {name: value for name, value in zip(names, constants, strict=True) if name}
    shape = [f"d{axis}" for axis in range(x.ndim)] if is_open else x.shape
    only = node(operator, ",".join(["x", *names]), outputs, **attributes)
    wanted = [name for name in outputs.split(",") if name]
    return model(graph([only], [declared("x", shape, x.dtype)], wanted, **given), opset)


@functools.cache
def library():
    return Plait(LIBRARIES / "libplait.so")


def run(onnx_model, *inputs, **options):
    """Return the outputs, or raise RefusedError. The model may be a file's bytes."""
    content = onnx_model if isinstance(onnx_model, bytes) else onnx_model.SerializeToString()
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(content)
        file.flush()
        with library().open(Path(file.name), inputs, 1, **options) as session:
            session.run()
            return session.outputs()


def refusal(onnx_model, *inputs, **options):
    """Return the message."""
    with pytest.raises(RefusedError) as caught:
        run(onnx_model, *inputs, **options)
    return str(caught.value)


def run_in_onnxruntime(onnx_model, *inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(onnx_model.SerializeToString(), options)
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def run_in_evaluator(onnx_model, *inputs):
    names = [each.name for each in onnx_model.graph.input]
    return ReferenceEvaluator(onnx_model).run(None, dict(zip(names, inputs, strict=True)))


def assert_agrees(onnx_model, *inputs, oracle=run_in_onnxruntime):
    """On `cpu` after the rewrites, and on `reference` without them."""
    expected = oracle(onnx_model, *inputs)
    for options in ({"backends": "cpu"}, {"backends": "reference", "optimize": "off"}):
        for got, wanted in zip(run(onnx_model, *inputs, **options), expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=2e-5, strict=True)


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def ints(*values):
    return np.array(values, np.int64)
