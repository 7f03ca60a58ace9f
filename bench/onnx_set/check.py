"""Check plait's outputs on the exported models against ONNX Runtime's."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.agreement import FLOAT_TOLERANCE, relative_error, type_mismatch
from bench.cases import case_name, find_models, input_sets, load_inputs, model_name
from bench.generation import Generation, is_decoder
from bench.libplait import BUILT_LIBRARY, Plait
from bench.onnx_runtime import OnnxRuntime
from bench.runtime import Array, Precision, RefusedError, Runtime

# A quantized model may lie this many times as far from the float one as it does in ONNX Runtime.
QUANTIZED_FACTOR = 2
QUANTIZED_MARK = "_int8"  # what comes before it in a model's name is the float model's name

Outputs = Sequence[Array]


@dataclass(frozen=True)
class Verdict:
    passed: bool
    detail: str


def check(plait: Runtime, model: Path, threads: int) -> Iterator[tuple[str, Verdict]]:
    """A verdict on each of the model's sets of inputs."""
    peer, name = OnnxRuntime(), model_name(model)
    try:
        ours, theirs = _results(plait, model, threads), _results(peer, model, threads)
        is_float = peer.describe(model).precision == Precision.FLOAT
        exact = None if is_float else _results(peer, _float_original(model), threads)
    except RefusedError as error:
        yield name, Verdict(False, str(error))
        return
    for inputs, got in ours.items():
        if reason := type_mismatch(got, theirs[inputs]):
            verdict = Verdict(False, reason)
        elif exact:
            verdict = judge_quantized(got, theirs[inputs], exact[inputs])
        else:
            verdict = judge_float(got, theirs[inputs])
        yield case_name(name, inputs), verdict


def judge_float(got: Outputs, want: Outputs) -> Verdict:
    """Integers, such as generated tokens, must be equal."""
    for ours, theirs in zip(got, want, strict=True):
        if theirs.dtype.kind != "f" and not np.array_equal(ours, theirs):
            return Verdict(False, f"gave {ours}, expected {theirs}")
    error = _worst_error(got, want)
    return Verdict(error <= FLOAT_TOLERANCE, f"error {error:.2g}, allowed {FLOAT_TOLERANCE:g}")


def judge_quantized(got: Outputs, peers: Outputs, exact: Outputs) -> Verdict:
    ours, theirs = _worst_error(got, exact), _worst_error(peers, exact)
    detail = f"{ours:.3g} from the float model, where ONNX Runtime is {theirs:.3g} from it"
    return Verdict(ours <= QUANTIZED_FACTOR * theirs, detail)


def _worst_error(got: Outputs, want: Outputs) -> float:
    """Unlike Python's, NumPy's maximum keeps a NaN."""
    return float(np.max([relative_error(*pair) for pair in zip(got, want, strict=True)]))


def _results(runtime: Runtime, model: Path, threads: int) -> dict[str, Outputs]:
    """One session takes every set of inputs in turn, as an application's would."""
    info = OnnxRuntime().describe(model)
    sets = {name: load_inputs(model, info.inputs, name) for name in input_sets(model)}
    results: dict[str, Outputs] = {}
    with runtime.open(model, next(iter(sets.values())), threads) as session:
        for name, inputs in sets.items():
            if is_decoder(info):
                generation = Generation(session, info, inputs)
                generation.run()
                results[name] = generation.outputs()
            else:
                results[name] = session.call(inputs)
    return results


def _float_original(model: Path) -> Path:
    name, mark, _ = model.parent.name.partition(QUANTIZED_MARK)
    original = model.parent.with_name(name) / model.name
    if not mark or not original.is_file():
        raise FileNotFoundError(
            f"{model} is quantized, so it belongs in NAME{QUANTIZED_MARK}/ "
            "with the float model in NAME/ beside it"
        )
    return original


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m bench.onnx_set.check", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="files or folders")
    parser.add_argument("--threads", type=int, default=2, help="(default: %(default)s)")
    parser.add_argument("--library", type=Path, default=BUILT_LIBRARY, help="the build to check")
    args = parser.parse_args()

    plait, passes = Plait(args.library, {"cache-dir": ""}), []
    for model in [model for path in args.models for model in find_models(path)]:
        for name, verdict in check(plait, model.absolute(), args.threads):
            print(
                f"{'ok' if verdict.passed else 'FAILED':6} {name:24} {verdict.detail}", flush=True
            )
            passes.append(verdict.passed)
    print(f"{sum(passes)} of {len(passes)} cases agree with ONNX Runtime {OnnxRuntime.version}")
    return all(passes)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (OSError, ValueError) as error:
        sys.exit(f"check: {error}")
