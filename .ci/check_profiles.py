"""Check that no model spends much of its time in the reference back end."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

LARGEST_SHARE = 0.05
SHORTEST_MS = 0.1


def fault_of(plait: Path, folder: Path) -> str | None:
    inputs = sorted(folder.glob("input_*.npy"), key=lambda path: int(path.stem.partition("_")[2]))
    command = [str(plait), "bench", str(folder / "model.tflite"), "--profile", "--json"]
    command += ["--seconds", "0.1", *(f"--input={path}" for path in inputs)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        return f"exit {done.returncode}: {done.stderr.strip()}"
    report = json.loads(done.stdout)
    slow = [step for step in report["profile"]["steps"] if step["backend"] == "reference"]
    share = sum(step["share"] for step in slow)
    if slow:
        print(f"{folder.name}: {share:.1%} of {report['median_ms']:.3f} ms in reference")
    if share <= LARGEST_SHARE or report["median_ms"] < SHORTEST_MS:
        return None
    return ", ".join(sorted({each["type"] for step in slow for each in step["operators"]}))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path, help="the command")
    parser.add_argument("models", type=Path, help="holds a folder for each model")
    args = parser.parse_args()
    folders = sorted(case.parent for case in args.models.glob("*/case.json"))
    if not folders:
        parser.error(f"{args.models} has no model")
    faults = [
        f"FAIL {folder.name}: {fault}"
        for folder in folders
        if (fault := fault_of(args.plait.absolute(), folder))
    ]
    print(*faults, f"{len(folders)} models, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
