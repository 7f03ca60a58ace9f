"""Check that each model of a group gets a tight arena, and runs wholly on one back end."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ARENA_FACTOR = 1.15
ARENA_SLACK_BYTES = 1024


def models_of(folder: Path, group: str) -> Iterator[Path]:
    for case in sorted(folder.glob("*/case.json")):
        if any(check["group"] == group for check in json.loads(case.read_text())["checks"]):
            yield next(case.parent.glob("model.*"))


def faults_of(plait: Path, model: Path, backend: str) -> Iterator[str]:
    done = subprocess.run(
        [plait, "inspect", model, "--json", "--backends", backend], capture_output=True, text=True
    )
    if done.returncode != 0:
        yield f"exit {done.returncode}: {done.stderr.strip()}"
        return
    plan = json.loads(done.stdout)
    arena, bound = plan["arena_bytes"], plan["arena_lower_bound_bytes"]
    if not bound <= arena <= ARENA_FACTOR * bound + ARENA_SLACK_BYTES:
        yield f"an arena of {arena} bytes for a lower bound of {bound}"
    if fallen := {each["type"] for each in plan["operations"] if each["backend"] != backend}:
        yield f"not on {backend}: {', '.join(sorted(fallen))}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path, help="the command")
    parser.add_argument("models", type=Path, help="holds a folder with a case.json for each model")
    parser.add_argument("group")
    parser.add_argument("--backend", default="cpu")
    args = parser.parse_args()
    models = list(models_of(args.models, args.group))
    if not models:
        parser.error(f"{args.models} has no model of the group {args.group}")
    faults = [
        f"FAIL {model.parent.name}: {fault}"
        for model in models
        for fault in faults_of(args.plait.absolute(), model, args.backend)
    ]
    print(*faults, f"{len(models)} models, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
