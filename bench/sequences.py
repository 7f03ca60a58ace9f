"""The CPU time that a step of a recurrent layer or a loop takes, beside ONNX Runtime's.

Run it as `python -m bench.sequences`. Both run on one thread, and take turns. A step's time stays
the same at every length if the cost is linear.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from bench.libplait import BUILT_LIBRARY, Plait
from bench.machine import describe_machine
from bench.onnx_runtime import OnnxRuntime
from bench.runtime import Array, Session
from bench.timing import alternate

_MOST_WORK = 3 * 10**9  # the longer runs of a large layer are left out


@dataclass(frozen=True)
class Size:
    """An input has as many features as the state has units."""

    units: int
    batch: int

    def item(self, name: str) -> onnx.ValueInfoProto:
        return _floats(name, [self.batch, self.units])


def _floats(name: str, shape: list[int | str] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _random(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _weights(name: str, *shape: int) -> onnx.TensorProto:
    return onnx.numpy_helper.from_array(_random(*shape) / np.float32(2 * shape[-1] ** 0.5), name)


def _model(
    size: Size, nodes: list[onnx.NodeProto], constants: list[onnx.TensorProto]
) -> onnx.ModelProto:
    x = _floats("x", ["steps", size.batch, size.units])
    graph = helper.make_graph(nodes, "main", [x], [_floats("y", None)], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def layer(
    size: Size, steps: int, operator: str, ways: int = 1, ragged: bool = False, **attributes: int
) -> onnx.ModelProto:
    """With `ragged`, the sequences' lengths fall from all steps to half of them."""
    sums = {"GRU": 3, "LSTM": 4}[operator] * size.units
    constants = [_weights(name, ways, sums, size.units) for name in ("w", "r")]
    constants.append(_weights("b", ways, 2 * sums))
    if ragged:
        lengths = np.linspace(steps, steps // 2, size.batch).astype(np.int32)
        constants.append(onnx.numpy_helper.from_array(lengths, "lengths"))
    node = helper.make_node(
        operator,
        ["x", *(each.name for each in constants)],
        ["y"],
        hidden_size=size.units,
        direction="bidirectional" if ways == 2 else "forward",
    )
    node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
    return _model(size, [node], constants)


def _scan(
    size: Size, nodes: list[onnx.NodeProto], constants: list[onnx.TensorProto]
) -> onnx.ModelProto:
    """The nodes make `next` of `state` and `item`."""
    body = helper.make_graph(
        [*nodes, helper.make_node("Identity", ["next"], ["kept"])],
        "body",
        [size.item("state"), size.item("item")],
        [size.item("next"), size.item("kept")],
    )
    scan = helper.make_node("Scan", ["start", "x"], ["last", "y"], body=body, num_scan_inputs=1)
    return _model(size, [scan], [_weights("start", size.batch, size.units), *constants])


def scanned_sum(size: Size, _steps: int) -> onnx.ModelProto:
    return _scan(size, [helper.make_node("Add", ["state", "item"], ["next"])], [])


def scanned_cell(size: Size, _steps: int) -> onnx.ModelProto:
    nodes = [
        helper.make_node("MatMul", ["item", "w"], ["new"]),
        helper.make_node("MatMul", ["state", "r"], ["old"]),
        helper.make_node("Add", ["new", "old"], ["sums"]),
        helper.make_node("Tanh", ["sums"], ["next"]),
    ]
    return _scan(size, nodes, [_weights(name, size.units, size.units) for name in ("w", "r")])


def looped_sum(size: Size, steps: int) -> onnx.ModelProto:
    turn = helper.make_tensor_value_info("turn", onnx.TensorProto.INT64, [])
    going, more = (
        helper.make_tensor_value_info(name, onnx.TensorProto.BOOL, []) for name in ("going", "more")
    )
    nodes = [
        helper.make_node("Identity", ["going"], ["more"]),
        helper.make_node("Gather", ["x", "turn"], ["item"]),
        helper.make_node("Add", ["state", "item"], ["next"]),
        helper.make_node("Identity", ["next"], ["kept"]),
    ]
    body = helper.make_graph(
        nodes,
        "body",
        [turn, going, size.item("state")],
        [more, size.item("next"), size.item("kept")],
    )
    loop = helper.make_node("Loop", ["turns", "", "start"], ["last", "y"], body=body)
    turns = onnx.numpy_helper.from_array(np.array(steps, np.int64), "turns")
    return _model(size, [loop], [turns, _weights("start", size.batch, size.units)])


MODELS: dict[str, Callable[[Size, int], onnx.ModelProto]] = {
    "GRU, reset before": partial(layer, operator="GRU"),
    "GRU, reset after": partial(layer, operator="GRU", linear_before_reset=1),
    "GRU, both ways": partial(layer, operator="GRU", ways=2, linear_before_reset=1),
    "LSTM with lengths": partial(layer, operator="LSTM", ragged=True),
    "Scan of a sum": scanned_sum,
    "Scan of an RNN cell": scanned_cell,
    "Loop of a sum": looped_sum,
}
SIZES = [Size(16, 1), Size(128, 1), Size(512, 1), Size(32, 8), Size(128, 16), Size(256, 64)]


def _cpu_seconds(session: Session) -> float:
    start = time.process_time()
    session.run()
    return time.process_time() - start


def step_times(plait: Plait, model: onnx.ModelProto, x: Array, rounds: int) -> tuple[float, float]:
    """The microseconds that a step takes in plait and in ONNX Runtime, whose results must agree."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        with plait.open(path, [x], 1) as ours, OnnxRuntime().open(path, [x], 1) as theirs:
            turns = (partial(_cpu_seconds, ours), partial(_cpu_seconds, theirs))
            seconds = alternate(*turns, 1 + rounds)[1:]
            np.testing.assert_allclose(ours.outputs()[0], theirs.outputs()[0], atol=1e-4)
    first, second = (statistics.median(each) * 1e6 / len(x) for each in zip(*seconds, strict=True))
    return first, second


def _rows(plait: Plait, name: str, lengths: list[int], rounds: int) -> Iterator[str]:
    for size in SIZES:
        for steps in lengths:
            if steps > min(lengths) and steps * size.batch * size.units**2 > _MOST_WORK:
                continue
            x = _random(steps, size.batch, size.units)
            ours, theirs = step_times(plait, MODELS[name](size, steps), x, rounds)
            yield (
                f"| {name} | {size.units} | {size.batch} | {steps:,} "
                f"| {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sequences", description=__doc__)
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--steps", nargs="+", type=int, default=[200, 10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    plait = Plait(arguments.library, {"backends": "cpu"})
    print(f"plait beside ONNX Runtime {OnnxRuntime.version} on {describe_machine()}.\n")
    print("| Model | Units | Batch | Steps | plait, µs a step | ONNX Runtime | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.models:
        for row in _rows(plait, name, arguments.steps, arguments.rounds):
            print(row, flush=True)


if __name__ == "__main__":
    main()
