"""How the first result's CPU time and peak memory grow with a graph's size.

Run it as `python -m bench.scale`, with tools/ on PYTHONPATH.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

import tflite_writer
from bench.libplait import BUILT_LIBRARY, Plait
from bench.machine import describe_machine
from bench.start_up import first_result

_WIDTH = 16  # of a row; so small that the kernels take none of the time
_ONNX_NAMES = {"TANH": "Tanh", "ADD": "Add", "CONCATENATION": "Concat"}

SETTINGS = {
    "linear": {"executor": "linear"},
    "dataflow": {"executor": "dataflow"},
    # Without work for a second back end, this executor is the one above.
    "parallel": {"executor": "parallel", "place": "TANH=reference;Tanh=reference"},
    "heft": {"scheduler": "heft", "backends": "cpu,reference"},
}


@dataclass
class Sketch:
    """A graph in no format. Tensor 0 is its input, and operator i writes tensor i + 1."""

    operators: list[tuple[str, list[int]]]
    outputs: list[int]

    def rows(self, tensor: int) -> int:
        name, inputs = self.operators[tensor - 1] if tensor > 0 else ("", [])
        return len(inputs) if name == "CONCATENATION" else 1


def chain(count: int) -> Sketch:
    """Each operator reads the one before, and every second also the one before that."""
    operators = [("ADD", [i, i - 1]) if i % 2 else ("TANH", [i]) for i in range(count)]
    return Sketch(operators, [count])


def join(count: int) -> Sketch:
    """All read the input, and one concatenation reads them all."""
    branches = [("TANH", [0])] * (count - 1)
    return Sketch([*branches, ("CONCATENATION", list(range(1, count)))], [count])


def alive(count: int) -> Sketch:
    """The first half make a chain, all of whose results wait for the second half to add them."""
    half = count // 2
    sums = [("ADD", [half + i, half - i]) for i in range(half)]
    return Sketch([("TANH", [i]) for i in range(half)] + sums, [2 * half])


def outputs(count: int) -> Sketch:
    """All read the input, and each gives an output."""
    return Sketch([("TANH", [0])] * count, list(range(1, count + 1)))


GRAPHS: dict[str, Callable[[int], Sketch]] = {
    each.__name__: each for each in (chain, join, alive, outputs)
}


def save_tflite(sketch: Sketch, path: Path) -> None:
    model = tflite_writer.Model()
    model.main.input("0", (1, _WIDTH))
    for index, (name, inputs) in enumerate(sketch.operators, start=1):
        result = model.main.tensor(str(index), (sketch.rows(index), _WIDTH))
        model.main.operator(name, inputs, [result])
    model.main.outputs.extend(sketch.outputs)
    model.save(path)


def save_onnx(sketch: Sketch, path: Path) -> None:
    def declared(tensor: int) -> onnx.ValueInfoProto:
        shape = (sketch.rows(tensor), _WIDTH)
        return helper.make_tensor_value_info(str(tensor), onnx.TensorProto.FLOAT, shape)

    nodes = []
    for index, (name, inputs) in enumerate(sketch.operators, start=1):
        nodes.append(helper.make_node(_ONNX_NAMES[name], list(map(str, inputs)), [str(index)]))
        if name == "CONCATENATION":
            nodes[-1].attribute.append(helper.make_attribute("axis", 0))
    graph = helper.make_graph(nodes, "scale", [declared(0)], list(map(declared, sketch.outputs)))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


FORMATS = {"tflite": save_tflite, "onnx": save_onnx}


def measure(library: Path, model: Path, setting: str) -> str:
    """A cell of the table. HEFT starts with no cost table."""
    runtime = Plait(library, {**SETTINGS[setting], "cache-dir": ""})
    row = np.ones((1, _WIDTH), np.float32)
    milliseconds, mebibytes = first_result(runtime, model, [row], 1, time.process_time)
    return f"{milliseconds:.0f} ms, {mebibytes:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    parser.add_argument("--models", type=Path, help="keep the models here, and use those there")
    args = parser.parse_args()

    print(describe_machine(), end="\n\n")
    print("| Graph | Format | Operators |", " | ".join(args.settings), "|")
    print("|---|---|--:|" + "--:|" * len(args.settings))
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.models or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for graph, suffix, size in itertools.product(args.graphs, args.formats, args.sizes):
            model = folder / f"{graph}_{size}.{suffix}"
            if not model.exists():
                FORMATS[suffix](GRAPHS[graph](size), model)
            cells = [measure(args.library, model, setting) for setting in args.settings]
            print(f"| {graph} | {suffix} | {size:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
