"""Small models, and a way to run a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import plait
from tests.harness import ROOT
from tflite_writer import Model, schema

X = np.array([1, -2], np.float32)


def add_signature(model, key, graph, inputs, outputs):
    """`inputs` and `outputs` map names to tensors."""
    maps = [[schema.TensorMapT(*item) for item in names.items()] for names in (inputs, outputs)]
    signature = schema.SignatureDefT(*maps, signatureKey=key, subgraphIndex=graph.index)
    model.table.signatureDefs = [*(model.table.signatureDefs or []), signature]


def two_signatures():
    """`subtract` is the main graph; `negate` is another."""
    model = Model()
    main, other = model.main, model.subgraph("other")
    a, b, y = main.input("a:0", (-1,)), main.input("b:0", (-1,)), main.output("y:0", (-1,))
    main.operator("SUB", [a, b], [y])
    x, minus = other.input("x:0", (2,)), other.output("minus:0", (2,))
    other.operator("NEG", [x], [minus])
    add_signature(model, "subtract", main, {"self": b, "whole": a}, {"difference": y})
    add_signature(model, "negate", other, {"x": x}, {"minus": minus})
    return model.to_bytes()


def running_sum():
    """A recurrent cell that adds each input, of shape (1, 1), to its state."""
    model = Model()
    add_running_sum(model.main)
    return model.to_bytes()


def two_running_sums():
    model = Model()
    for key, graph in (("a", model.main), ("b", model.subgraph("b"))):
        add_running_sum(graph)
        add_signature(model, key, graph, {"x": graph.inputs[0]}, {"y": graph.outputs[0]})
    return model.to_bytes()


def add_running_sum(graph):
    one = np.ones((1, 1), np.float32)
    state = graph.tensor("state", (1, 1))
    graph.table.tensors[state].isVariable = True
    weights = [graph.constant(one), graph.constant(one), graph.constant(0 * one[0])]
    graph.operator("RNN", [graph.input("x", (1, 1)), *weights, state], [graph.output("y", (1, 1))])


def counting_loop():
    """Counts from its input up to 2^31 - 1."""
    model = Model()
    condition, body = model.subgraph("condition"), model.subgraph("body")
    operands = [condition.input("i", (), np.int32), condition.constant(2**31 - 1)]
    condition.operator("LESS", operands, [condition.output("more", (), bool)])
    operands = [body.input("i", (), np.int32), body.constant(1)]
    body.operator("ADD", operands, [body.output("next", (), np.int32)])
    edges = [model.main.input("i", (), np.int32)], [model.main.output("end", (), np.int32)]
    model.main.operator("WHILE", *edges, cond_subgraph_index=1, body_subgraph_index=2)
    return model.to_bytes()


def custom(shape=(2,)):
    """y = Mine(x) + |x|, in two branches."""
    model = Model()
    graph = model.main
    x, a, b = graph.input("x", shape), graph.tensor("a", shape), graph.tensor("b", shape)
    graph.operator("ABS", [x], [b])
    graph.custom_operator("Mine", [x], [a], b"abc")
    graph.operator("ADD", [a, b], [graph.output("y", shape)])
    return model.to_bytes()


def python(*arguments):
    """Return standard output. A hang or a crash fails this test alone."""
    paths = [Path(plait.__file__).parents[1], ROOT, ROOT / "tools"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def script(text):
    preamble = (
        "import os, signal, threading, numpy as np, plait\nfrom tests.python.models import *\n"
    )
    return python("-c", preamble + textwrap.dedent(text))
