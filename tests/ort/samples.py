"""Models for both stand-ins."""

import numpy as np
from onnx import helper

from tests.onnx.models import declared, graph, model, node

X = np.float32([[1, -2, 3], [-4, 5, -6]])
WEIGHT = np.float32([1, 2, 3])


def scaler():
    """y = x * weight, with a weight that can be overridden, and count = the rows of x."""
    nodes = [
        node("Mul", "x,weight", "product"),
        node("Add", "product,bias"),
        node("Shape", "x", "count", end=1),
    ]
    inputs = [declared("x", ["batch", 3]), declared("weight", [3])]
    outputs = [declared("y", ["batch", 3]), declared("count", [1], np.int64)]
    main = graph(nodes, inputs, outputs, weight=WEIGHT, bias=np.zeros(3, np.float32))
    main.doc_string = "of the graph"
    made = model(main)
    made.producer_name, made.domain, made.doc_string = "tests", "org.example", "of the model"
    made.model_version = 7
    helper.set_model_props(made, {"alphabet": "a\n\u00df\n\u4e2d", "empty": ""})
    return made.SerializeToString()


def endless():
    """A loop of 2**62 turns over x."""
    body = graph(
        [node("Identity", "on", "still_on"), node("Sin", "before", "after")],
        [declared("turn", [], np.int64), declared("on", [], bool), declared("before", [None])],
        [declared("still_on", [], bool), declared("after", [None])],
    )
    loop = node("Loop", "turns,yes,x", body=body)
    main = graph([loop], [declared("x", [None])], [declared("y", [None])], turns=2**62, yes=True)
    return model(main).SerializeToString()


def identity(dtype, shape=(None,)):
    main = graph(
        [node("Identity", "x")], [declared("x", shape, dtype)], [declared("y", shape, dtype)]
    )
    return model(main).SerializeToString()
