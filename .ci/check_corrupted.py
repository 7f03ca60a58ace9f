"""Check that corrupted copies of real models give only a result or a clear refusal."""

import argparse
import collections
import functools
import random
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ADDRESS_SPACE = 2 << 30
SECONDS = 20
BLOCK = 64
WORDS = (0, 1, 2, 3, 8, 255, 1 << 12, 1 << 16, 1 << 24, (1 << 31) - 1, 1 << 31, (1 << 32) - 1)
# What the C++ library's exceptions say tells a user nothing.
CLEAR_REFUSAL = re.compile(r"^plait: (?!note: |std::|\w+::|cannot create std::)\S", re.MULTILINE)


@functools.cache
def structure_of(model: Path) -> list[int]:
    """Where the blocks start that look like tables or names: weights have few zero bytes."""
    content = np.fromfile(model, np.uint8)
    blocks = content[: content.size // BLOCK * BLOCK].reshape(-1, BLOCK)
    zeros = (blocks == 0).sum(axis=1)
    is_structure = ((zeros >= BLOCK // 3) | (blocks < 128).all(axis=1)) & (zeros < BLOCK)
    return [BLOCK * int(index) for index in np.flatnonzero(is_structure)]


def corrupted(model: Path, draw: random.Random) -> bytes:
    content = bytearray(model.read_bytes())

    def position() -> int:
        if structure_of(model) and draw.random() < 0.9:
            return draw.choice(structure_of(model)) + draw.randrange(BLOCK)
        return draw.randrange(len(content))

    kind = draw.choices(["bits", "words", "truncation"], [9, 9, 2])[0]
    if kind == "truncation":
        return bytes(content[: position()])
    for _ in range(draw.choice([1, 1, 2, 4, 8])):
        at = position()
        if kind == "bits":
            content[at] ^= 1 << draw.randrange(8)
        else:
            content[at // 4 * 4 : at // 4 * 4 + 4] = draw.choice(WORDS).to_bytes(4, "little")
    return bytes(content)


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


def outcome_of(plait: Path, copy: Path, folder: Path) -> str:
    """Either "result", "refusal" or a fault. `folder` holds the inputs."""
    inputs = sorted(folder.glob("input_*.npy"), key=lambda path: int(path.stem.partition("_")[2]))
    command = [str(plait), "run", str(copy), *(f"--input={path}" for path in inputs)]
    try:
        done = subprocess.run(
            command, capture_output=True, timeout=SECONDS, preexec_fn=limit_memory
        )
    except subprocess.TimeoutExpired:
        return f"still running after {SECONDS} s"
    message = done.stderr.decode(errors="replace").strip()
    if done.returncode == 0:
        return "result"
    if done.returncode == 1 and CLEAR_REFUSAL.search(message):
        return "refusal"
    return f"exit {done.returncode}: {message}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path, help="the command")
    parser.add_argument("models", type=Path, help="holds a folder for each model")
    parser.add_argument("--count", type=int, default=1000, help="of copies")
    parser.add_argument("--first", type=int, default=0, help="the first copy's seed")
    args = parser.parse_args()
    models = sorted(args.models.glob("*/model.*"))
    if not models:
        parser.error(f"{args.models} has no model")

    scratch = Path(tempfile.mkdtemp(prefix="plait-corrupted-"))
    counts: collections.Counter[str] = collections.Counter()
    for seed in range(args.first, args.first + args.count):
        model = models[seed % len(models)]
        copy = scratch / f"{model.parent.name}-{seed}{model.suffix}"
        copy.write_bytes(corrupted(model, random.Random(seed)))
        outcome = outcome_of(args.plait.absolute(), copy, model.parent)
        if outcome in ("result", "refusal"):
            copy.unlink()
        else:
            print(f"FAIL {copy}: {outcome}", flush=True)
            outcome = "fault"
        counts[outcome] += 1
    print(", ".join(f"{counts[each]} {each}s" for each in ("result", "refusal", "fault")))
    if not counts["fault"]:
        scratch.rmdir()
    return 1 if counts["fault"] else 0


if __name__ == "__main__":
    sys.exit(main())
