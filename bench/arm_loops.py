"""The inner loops of the NEON kernels: their spills, and llvm-mca's estimate of their speed."""

import argparse
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

# Multiply-adds in one instruction.
WORK = {"fmla": 4, "smlal": 4, "smlal2": 4, "sdot": 16, "smmla": 32}
# LLVM times cortex-a76 with its model of the A57. Neoverse N1 is the A76's own design, and N2
# stands for the cores with i8mm, which neither of the others has.
CORES = ["cortex-a55", "cortex-a76", "neoverse-n1", "neoverse-n2"]

_FUNCTION = re.compile(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)+)", re.MULTILINE)
_INSTRUCTION = re.compile(r"^\s*([0-9a-f]+):\s+(.*?)\s*(?:<.*|//.*)?$", re.MULTILINE)
_BRANCH = re.compile(r"^(?:b|b\.\w+|[ct]bn?z)\s(?:.*\s)?([0-9a-f]+)$")
_VECTOR_ON_STACK = re.compile(r"^(?:ld|st)\w+\s+[{qdv].*\[sp")
_PRODUCT = re.compile(r"product_tiles<[\w ]+, (\d), (\d),")
_SLIDING = re.compile(r"slide_windows<[\w ]+, (\d), (\d), (\d), (\d)>")
_STRIP = re.compile(r"compute_strip<[\w ]+, (\d), (\d), (\d), (\d),")


@dataclass(frozen=True)
class Loop:
    unit: str
    kernel: str
    instructions: list[str]

    @property
    def multiply_adds(self) -> int:
        return sum(WORK.get(line.split()[0], 0) for line in self.instructions)

    @property
    def spills(self) -> list[str]:
        return [line for line in self.instructions if _VECTOR_ON_STACK.match(line)]

    def rate_on(self, core: str) -> float | None:
        """Multiply-adds for each cycle, with every load a hit. None if the core cannot run it."""
        iterations = 100
        text = "\n".join(line for line in self.instructions if not _BRANCH.match(line))
        tool = shutil.which("llvm-mca-19") or "llvm-mca"
        command = [tool, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={iterations}"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        cycles = re.search(r"Total Cycles:\s+(\d+)", done.stdout)
        return (
            iterations * self.multiply_adds / int(cycles[1]) if cycles and not done.stderr else None
        )


def kernel_units(build: Path) -> dict[str, Path]:
    objects = (build / "src/backends/cpu/CMakeFiles").glob("plait_kernels_*.dir/kernels/*.o")
    return {path.parents[1].stem.removeprefix("plait_kernels_"): path for path in sorted(objects)}


def disassemble(unit: Path) -> str:
    command = ["aarch64-linux-gnu-objdump", "--disassemble", "--demangle", "--no-show-raw-insn"]
    return subprocess.check_output([*command, unit], text=True)


def straight_loops(function: str) -> Iterator[list[str]]:
    """The runs of instructions that end in a branch back to their start, and hold no other loop."""
    lines = [(int(address, 16), text) for address, text in _INSTRUCTION.findall(function)]
    previous_end = -1
    for end, text in lines:
        if (branch := _BRANCH.match(text)) and (start := int(branch[1], 16)) <= end:
            if start > previous_end:
                yield [text for address, text in lines if start <= address <= end]
            previous_end = end


def kernel_in(function: str) -> str | None:
    if found := _PRODUCT.search(function):
        pixels, vectors = map(int, found.groups())
        return f"product {pixels}x{4 * vectors}"
    if found := _SLIDING.search(function):
        depth, size, stride, vectors = map(int, found.groups())
        return f"depthwise {size}x{size}/{stride}, depth {depth}, {4 * vectors} channels"
    if found := _STRIP.search(function):
        depth, vectors, taps, stride = map(int, found.groups())
        return f"depthwise row of {taps}/{stride}, depth {depth}, {4 * vectors} channels"
    return None


def inner_loops(name: str, unit: Path) -> Iterator[Loop]:
    """Every loop that multiplies, in the product's tiles and the depthwise kernels."""
    for function, body in _FUNCTION.findall(disassemble(unit)):
        if (kernel := kernel_in(function)) is None:
            continue
        loops = (Loop(name, kernel, lines) for lines in straight_loops(body))
        yield from (loop for loop in loops if loop.multiply_adds)


def row_of(loops: list[Loop]) -> list[object]:
    """A kernel has several loops: for odd words, last channels and fused epilogues."""
    main = max(loops, key=lambda loop: loop.multiply_adds / len(loop.instructions))
    rates = [f"{rate:.1f}" if (rate := main.rate_on(core)) else "" for core in CORES]
    worst = max(len(loop.spills) for loop in loops)
    return [main.unit, main.kernel, len(main.instructions), len(main.spills), worst, *rates]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.arm_loops", description=__doc__)
    parser.add_argument("build", type=Path, help="the Arm build's folder")
    headings = ["Instructions", "Spills", "Spills in its worst loop", *CORES]
    print("| Unit | Kernel |", " | ".join(headings), "|")
    print("|---|---" + "|--:" * len(headings) + "|")
    for name, unit in kernel_units(parser.parse_args().build).items():
        loops = sorted(inner_loops(name, unit), key=lambda loop: loop.kernel)
        for _, group in groupby(loops, lambda loop: loop.kernel):
            print("|", " | ".join(map(str, row_of(list(group)))), "|")


if __name__ == "__main__":
    main()
