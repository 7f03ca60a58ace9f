import argparse
import json
import sys
from pathlib import Path

import bench
from bench.cases import find_models, model_name
from bench.compare import Comparison, Measured
from bench.libplait import Plait
from bench.litert import LiteRt
from bench.report import summarize, to_markdown
from bench.timing import MIN_ROUNDS

ROOT = Path(__file__).resolve().parents[1]


def thread_counts(text: str) -> list[int]:
    return sorted({int(word) for word in text.split(",")})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=bench.__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, help="files or folders (default: the demo's model)")
    add("--threads", type=thread_counts, default="1,2", help="a list (default: %(default)s)")
    add("--rounds", type=int, default=MIN_ROUNDS, help="at least, and by default, %(default)s")
    add("--seconds", type=float, default=0.3, help="per side and round (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--library", type=Path, default=ROOT / "build/lib/libplait.so", help="the build to time")
    args = parser.parse_args()
    if args.rounds < MIN_ROUNDS:
        parser.error(f"--rounds must be at least {MIN_ROUNDS}")
    if args.threads[0] < 1 or not args.seconds > 0:
        parser.error("--threads and --seconds must be positive")
    return args


def run(args: argparse.Namespace) -> bool:
    """Succeeds if something was timed and no output was wrong."""
    paths = args.models or [ROOT / "examples/demo"]
    models = [model for path in paths for model in find_models(path)]
    comparison = Comparison(Plait(args.library), LiteRt(), args.rounds, args.seconds)
    results = []
    for threads in args.threads:
        for model in models:
            results.append(result := comparison.measure(model, threads))
            note = f"{result.timing.speed_up:.2f}" if isinstance(result, Measured) else "left out"
            print(f"{model_name(model)}, threads {threads}: {note}", file=sys.stderr)

    report = summarize(comparison, results)
    print(to_markdown(report))
    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")
    return bool(report["models"]) and not any(row["mismatch"] for row in report["left_out"])


if __name__ == "__main__":
    try:
        sys.exit(0 if run(parse_arguments()) else 1)
    except OSError as error:
        sys.exit(f"bench: {error}")
