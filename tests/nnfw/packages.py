"""Models and packages for the tests of the nnfw API."""

import json
import struct

import numpy as np

from tflite_writer import Model


def with_constant(operator, value, shape=(2,)):
    model = Model()
    graph = model.main
    operands = [graph.input("x", shape), graph.constant(np.float32([value]))]
    graph.operator(operator, operands, [graph.output("y", shape)])
    return model


def with_scale(factor, dtype=np.float32):
    """-Scale(x), where Scale is a custom operator."""
    model = Model()
    graph = model.main
    scaled = graph.tensor("scaled", (2,))
    options = struct.pack("f", factor)
    graph.custom_operator("Scale", [graph.input("x", (2,), dtype)], [scaled], options)
    graph.operator("NEG", [scaled], [graph.output("y", (2,))])
    return model


def save_package(plait, *models, settings=""):
    """Save a package in which each model feeds the next, and return its path."""
    root = plait.folder / "package"
    (root / "metadata").mkdir(parents=True, exist_ok=True)
    manifest = {
        "models": [model.save(root / f"{i}.tflite").name for i, model in enumerate(models)],
        "configs": ["settings.cfg"],
    }
    if links := range(len(models) - 1):
        manifest["pkg-inputs"] = ["0:0:0"]
        manifest["pkg-outputs"] = [f"{len(links)}:0:0"]
        manifest["model-connect"] = [{"from": f"{i}:0:0", "to": [f"{i + 1}:0:0"]} for i in links]
    (root / "metadata/MANIFEST").write_text(json.dumps(manifest))
    (root / "metadata/settings.cfg").write_text(settings)
    return root
