import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import bench
from bench.cases import case_name, find_models, input_sets, model_name
from bench.compare import Comparison, LeftOut, Measured, Part, Result
from bench.libplait import BUILT_LIBRARY, Plait
from bench.litert import LiteRt
from bench.machine import describe_machine
from bench.onnx_runtime import OnnxRuntime
from bench.publish import publish
from bench.report import sections
from bench.results import Run
from bench.runtime import Peer
from bench.timing import MIN_ROUNDS

ROOT = Path(__file__).resolve().parents[1]


def thread_counts(text: str) -> list[int]:
    return sorted({int(word) for word in text.split(",")})


def parts(text: str) -> list[Part]:
    return [Part(word) for word in dict.fromkeys(text.split(","))]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=bench.__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, help="files, folders or .txt lists (default: the demo's)")
    add("--parts", type=parts, default=",".join(Part), help="a list (default: %(default)s)")
    add("--threads", type=thread_counts, default="1,2", help="a list (default: %(default)s)")
    add("--rounds", type=int, default=MIN_ROUNDS, help="at least, and by default, %(default)s")
    add("--seconds", type=float, default=0.3, help="per side and round (default: %(default)s)")
    add("--instruction-set", metavar="NAME", help="for plait alone (default: the best)")
    add("--batch-model", metavar="NAME", default="mobilenet_v2", help="(default: %(default)s)")
    add("--library", type=Path, default=BUILT_LIBRARY, help="the build to time")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--report", type=Path, metavar="FILE", help="also write the tables here, to share")
    add("--from-json", type=Path, metavar="FILE", help="report these results, and measure nothing")
    add("--publish", action="store_true", help="put the figures into docs/performance.md")
    args = parser.parse_args()
    if args.rounds < MIN_ROUNDS:
        parser.error(f"--rounds must be at least {MIN_ROUNDS}")
    if args.threads[0] < 1 or not args.seconds > 0:
        parser.error("--threads and --seconds must be positive")
    return args


def gather_models(paths: Sequence[Path]) -> list[Path]:
    models = [model for path in paths for model in find_models(path)]
    if repeated := [name for name, count in Counter(map(model_name, models)).items() if count > 1]:
        raise ValueError(f"more than one model is named {repeated[0]}")
    return models


def choose_peer(models: Sequence[Path]) -> Peer:
    are_onnx = {model.suffix == ".onnx" for model in models}
    if len(are_onnx) > 1:
        raise ValueError("TFLite and ONNX models have different peers, so time them in two runs")
    return OnnxRuntime() if any(are_onnx) else LiteRt()


def jobs(args: argparse.Namespace, models: Sequence[Path]) -> Iterator[tuple[Part, Path, int, str]]:
    for part in args.parts:
        chosen = models[:1] if part == Part.IDLE else models
        if part == Part.BATCH:
            chosen = [model for model in models if model_name(model) == args.batch_model]
            if not chosen:
                print(f"batch: skipped, as no model is named {args.batch_model}", file=sys.stderr)
        for threads, model in product(args.threads, chosen):
            yield from ((part, model, threads, input_set) for input_set in input_sets(model))


def log(result: Result) -> Result:
    """Show progress, and how far the rounds lie apart."""
    words = [
        f"{result.part}, {case_name(result.model, result.input_set)}, threads {result.threads}"
    ]
    if isinstance(result, LeftOut):
        words.append("left out")
    elif result.part != Part.IDLE:
        for unit, cost in result.costs.items():
            first, second = cost.medians
            ratios = f"{cost.ratio:.2f} ({cost.ratios[0]:.2f} to {cost.ratios[-1]:.2f})"
            words.append(f"{first:.4g} and {second:.4g} {unit}, ratio {ratios}")
    print(*words, sep="; ", file=sys.stderr)
    return result


def measure(args: argparse.Namespace) -> Run:
    settings = {"cache-dir": ""}  # the peer keeps nothing between processes either
    if args.instruction_set:
        settings["instruction-set"] = args.instruction_set
    models = gather_models(args.models or [ROOT / "examples/demo"])
    plait, peer = Plait(args.library, settings), choose_peer(models)
    comparison = Comparison(plait, peer, args.rounds, args.seconds)
    results = [log(comparison.measure(*job)) for job in jobs(args, models)]
    limit = f" held to {args.instruction_set}" if args.instruction_set else ""
    return Run(
        machine=describe_machine(),
        plait=f"{plait.name} {plait.version}{limit}",
        peer=peer.name,
        peer_version=peer.version,
        measured=[result for result in results if isinstance(result, Measured)],
        left_out=[result for result in results if isinstance(result, LeftOut)],
        is_onnx=isinstance(peer, OnnxRuntime),
    )


def main(args: argparse.Namespace) -> bool:
    """Succeeds if something was measured and plait neither failed nor gave a wrong output."""
    run = Run.from_json(args.from_json.read_text()) if args.from_json else measure(args)
    report = "\n\n".join(sections(run).values())
    print(report)
    if args.report:
        args.report.write_text(f"# plait beside {run.peer}\n\n{report}\n")
        print(f"The report is in {args.report}.", file=sys.stderr)
    if args.json:
        args.json.write_text(run.to_json())
    if args.publish:
        publish(run, ROOT / "docs/performance.md")
    return bool(run.measured) and not any(result.is_plaits_fault for result in run.left_out)


if __name__ == "__main__":
    try:
        sys.exit(0 if main(parse_arguments()) else 1)
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
