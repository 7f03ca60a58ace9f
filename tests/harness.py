"""Drives the plait command, which the environment variable PLAIT names."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tflite_writer import Model

ROOT = Path(__file__).parents[1]
COMMAND = Path(os.environ.get("PLAIT", ROOT / "build/bin/plait")).resolve()
LIBRARIES = COMMAND.parents[1] / "lib"

needs_opencl = pytest.mark.skipif(
    not (LIBRARIES / "libplait_opencl.so").exists(), reason="the opencl plug-in was not built"
)


class Plait:
    """An argument that is a Model, an array or bytes is saved, and replaced by its file's name."""

    def __init__(self, folder):
        self.folder = folder
        self.command = COMMAND
        self._serial = itertools.count()

    def file(self, content, name=None):
        if isinstance(content, np.ndarray):
            path = self.folder / (name or f"array_{next(self._serial)}.npy")
            np.save(path, content)
        else:
            path = self.folder / (name or f"file_{next(self._serial)}")
            path.write_bytes(content.to_bytes() if isinstance(content, Model) else content)
        return path.name

    def library(self, source, name):
        """Compile C into a shared library, and return its path."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        command = ["cc", "-shared", "-fPIC", "-I", ROOT / "include", "-x", "c", "-", "-o", path]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    def __call__(self, *arguments, stderr=subprocess.PIPE):
        words = [
            self.file(word) if isinstance(word, Model | np.ndarray | bytes) else str(word)
            for word in arguments
        ]
        return subprocess.run(
            [self.command, *words],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            timeout=60,
        )

    def succeeds(self, *arguments):
        """Return standard output."""
        done = self(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fails(self, *arguments, status=1):
        """Return standard error."""
        done = self(*arguments)
        assert done.returncode == status, done.stdout + done.stderr
        assert done.stderr.startswith("plait: ")
        return done.stderr

    def json(self, *arguments):
        return json.loads(self.succeeds(*arguments, "--json"))

    def outputs(self, model, *inputs, flags=()):
        """Run a model and return its outputs."""
        folder = self.folder / f"outputs_{next(self._serial)}"
        given = [word for each in inputs for word in ("--input", each)]
        self.succeeds("run", model, *given, "--output-dir", folder, *flags)
        return [np.load(folder / f"output_{i}.npy") for i in range(len(list(folder.iterdir())))]


def identity(shape, dtype=np.float32, quantization=None, name="x"):
    """A model whose input is its output, which shows what the command fed it."""
    model = Model()
    model.main.outputs.append(model.main.input(name, shape, dtype, quantization))
    return model


def one_operator(operator, shape=(2,), inputs=("x",), dtype=np.float32, **options):
    """A model of one operator on graph inputs that are all alike."""
    model = Model()
    operands = [model.main.input(name, shape, dtype) for name in inputs]
    model.main.operator(operator, operands, [model.main.output("y", shape, dtype)], **options)
    return model


def reshaped_by_data():
    """A model whose shapes only a run can tell."""
    model = Model()
    operands = [model.main.input("x", (6,)), model.main.input("shape", (2,), np.int32)]
    model.main.operator("RESHAPE", operands, [model.main.output("y", (-1, -1))])
    return model


def small_network():
    """A convolution with a ReLU to fold, a pool, a reshape and a softmax."""
    model = Model()
    graph = model.main
    x = graph.input("x", (1, 4, 4, 2))
    weights = graph.constant(np.linspace(-1, 1, 6, dtype=np.float32).reshape(3, 1, 1, 2), name="w")
    a, b, c, d = (graph.tensor(name, ()) for name in "abcd")
    strides = {"stride_w": 1, "stride_h": 1, "padding": "VALID"}
    graph.operator("CONV_2D", [x, weights, None], [a], **strides)
    graph.operator("RELU", [a], [b])
    graph.operator("MAX_POOL_2D", [b], [c], filter_width=4, filter_height=4, **strides)
    graph.operator("RESHAPE", [c, graph.constant([1, -1], name="s")], [d])
    graph.operator("SOFTMAX", [d], [graph.output("y", (1, 3))], beta=1.0)
    return model
