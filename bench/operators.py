"""The time of single ONNX operators at typical sizes, beside ONNX Runtime's.

Run it as `python -m bench.operators`. The two take turns, and each one's best run counts.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.libplait import BUILT_LIBRARY, Plait
from bench.machine import describe_machine
from bench.onnx_runtime import OnnxRuntime
from bench.runtime import Array, Session
from bench.timing import alternate, wait_until_idle

_RANDOM = np.random.default_rng(0)
_RUNS_IN_A_ROUND = 10


@dataclass(frozen=True)
class Case:
    """The operands are the inputs and then the constants, of which None is one left out."""

    operator: str
    note: str
    inputs: Sequence[Array]
    constants: Sequence[Array | None] = ()
    attributes: dict[str, Any] = field(default_factory=dict)

    def model(self) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                f"x{i}", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )
            for i, x in enumerate(self.inputs)
        ]
        given = {f"c{i}": value for i, value in enumerate(self.constants)}
        names = [x.name for x in inputs] + [name * (given[name] is not None) for name in given]
        outputs = ["y", "indices"] if self.operator == "TopK" else ["y"]
        graph = helper.make_graph(
            [helper.make_node(self.operator, names, outputs, **self.attributes)],
            "main",
            inputs,
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(x, name) for name, x in given.items() if x is not None],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)


def _reals(*shape: int) -> Array:
    return _RANDOM.uniform(-1, 1, shape).astype(np.float32)


def _indices(limit: int, *shape: int) -> Array:
    return _RANDOM.integers(0, limit, shape)


def _sampling() -> Iterator[Case]:
    for note, x, grid, mode in [
        ("warping a picture", (1, 3, 256, 256), (1, 256, 256, 2), "linear"),
        ("deformable attention", (8, 32, 80, 80), (8, 300, 4, 2), "linear"),
        ("cubic", (1, 16, 64, 64), (1, 64, 64, 2), "cubic"),
        ("a volume", (1, 32, 16, 32, 32), (1, 16, 32, 32, 3), "linear"),
    ]:
        yield Case("GridSample", note, [_reals(*x), _reals(*grid)], (), {"mode": mode})
    for x, side, antialias in [
        ((1, 3, 256, 256), 512, 0),
        ((1, 384, 37, 37), 16, 0),
        ((1, 3, 720, 1280), 224, 1),
    ]:
        sizes = [None, None, np.array([*x[:2], side, side])]
        note = f"cubic, to {side}" + antialias * ", antialiased"
        yield Case("Resize", note, [_reals(*x)], sizes, {"mode": "cubic", "antialias": antialias})


def _picking() -> Iterator[Case]:
    for shape, k in [((1, 150_000), 50), ((1, 24_000), 300), ((512, 64), 8), ((1, 5000), 5000)]:
        yield Case("TopK", f"k = {k}", [_reals(*shape)], [np.array([k])])
    for classes, boxes, least in [(80, 8400, 0.25), (1, 5000, 0.0)]:
        corners = 300 * _reals(1, boxes, 2)
        inputs = [np.dstack([corners, corners + 60 + 40 * _reals(1, boxes, 2)])]
        inputs.append(_reals(1, classes, boxes) ** 200 if least else abs(_reals(1, classes, boxes)))
        limits = [np.array([300]), np.array([0.5], np.float32), np.array([least], np.float32)]
        yield Case("NonMaxSuppression", f"{classes} x {boxes} scores", inputs, limits)


def _indexing() -> Iterator[Case]:
    for axis, x, shape in [(1, (1, 8400, 256), (1, 300, 256)), (2, (12, 128, 512), (12, 128, 128))]:
        operands = [_reals(*x), _indices(x[axis], *shape)]
        yield Case("GatherElements", f"axis {axis}", operands, (), {"axis": axis})
        for reduction in ("none", "add"):
            attributes = {"axis": axis, "reduction": reduction}
            note = f"axis {axis}, {reduction}"
            yield Case("ScatterElements", note, [*operands, _reals(*shape)], (), attributes)
    rows = [_reals(4096, 128), _RANDOM.permutation(4096)[:, None], _reals(4096, 128)]
    points = np.stack(np.unravel_index(_RANDOM.permutation(1 << 18)[:50_000], (64,) * 3), 1)
    for reduction in ("none", "add"):
        attributes = {"reduction": reduction}
        yield Case("ScatterND", f"rows, {reduction}", rows, (), attributes)
        elements = [_reals(64, 64, 64), points, _reals(50_000)]
        yield Case("ScatterND", f"elements, {reduction}", elements, (), attributes)


def _volumes() -> Iterator[Case]:
    for x, filters, strides in [
        ((1, 32, 16, 32, 32), (32, 32, 3, 3, 3), [1, 1, 1]),
        ((1, 128, 4, 14, 14), (256, 128, 3, 3, 3), [1, 1, 1]),
        ((1, 3, 8, 112, 112), (64, 3, 3, 7, 7), [1, 2, 2]),
        ((1, 144, 8, 28, 28), (64, 144, 3, 1, 1), [1, 1, 1]),
    ]:
        attributes = {"strides": strides, "pads": 2 * [size // 2 for size in filters[2:]]}
        yield Case("Conv", f"by {list(filters)}", [_reals(*x)], [_reals(*filters) / 50], attributes)


def _best_seconds(session: Session) -> float:
    wait_until_idle()
    marks = [time.perf_counter()]
    for _ in range(_RUNS_IN_A_ROUND):
        session.run()
        marks.append(time.perf_counter())
    return float(np.diff(marks).min())


def best_times(plait: Plait, case: Case, threads: int, rounds: int) -> tuple[float, float]:
    """The microseconds that plait and ONNX Runtime take, whose results must agree."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(case.model(), path)
        with (
            plait.open(path, case.inputs, threads) as ours,
            OnnxRuntime().open(path, case.inputs, threads) as theirs,
        ):
            turns = (partial(_best_seconds, ours), partial(_best_seconds, theirs))
            first, second = np.min(alternate(*turns, rounds), axis=0) * 1e6
            np.testing.assert_allclose(ours.outputs()[0], theirs.outputs()[0], atol=1e-4)
    return first, second


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.operators", description=__doc__)
    parser.add_argument("operators", nargs="*", help="all, unless some are named")
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    plait = Plait(arguments.library, {"backends": "cpu"})
    print(f"plait beside ONNX Runtime {OnnxRuntime.version} on {describe_machine()}.\n")
    print("| Operator | Input | Case | plait, µs | ONNX Runtime | Speed-up |")
    print("|---|---|---|--:|--:|--:|")
    for case in [*_sampling(), *_picking(), *_indexing(), *_volumes()]:
        if arguments.operators and case.operator not in arguments.operators:
            continue
        ours, theirs = best_times(plait, case, arguments.threads, arguments.rounds)
        print(
            f"| {case.operator} | {list(case.inputs[0].shape)} | {case.note} "
            f"| {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
