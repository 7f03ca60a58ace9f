"""Check the format, lint and types of the C, C++, OpenCL, CUDA and Python sources."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tidy import Unit, check_units, llvm_tool, project_files, read_units

ROOT = Path(__file__).resolve().parents[1]
DATABASE = ROOT / "build/compile_commands.json"
ARM_DATABASE = ROOT / "build-arm/compile_commands.json"
NATIVE_SUFFIXES = {".c", ".cl", ".cpp", ".cu", ".h", ".hpp", ".inc"}
RUFF = [sys.executable, "-m", "ruff"]
MYPY = [sys.executable, "-m", "mypy"]


def list_files(paths: Sequence[Path]) -> list[Path]:
    """The files under `paths` that git tracks or would add."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = subprocess.check_output([*command, *paths], cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def run(command: Sequence[str], files: Sequence[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def neon_units() -> list[Unit]:
    """The kernels are all that differs much in the Arm build."""
    units = read_units(ARM_DATABASE) if ARM_DATABASE.is_file() else []
    return [
        replace(unit, flags=[*unit.flags, "--target=aarch64-linux-gnu"])
        for unit in units
        if unit.source.parent.name == "kernels"
    ]


def tidy(files: Sequence[Path], everything: bool) -> bool:
    """Check every unit, or those that compile or include one of `files`."""
    if not files:
        return True
    if not DATABASE.is_file():
        print(f"lint: {DATABASE} is missing; run `make lint` or `cmake --preset release`")
        return False
    units = read_units(DATABASE) + neon_units()
    if not everything:
        units = [unit for unit in units if not project_files(unit, ROOT).isdisjoint(files)]
    return check_units(units, ROOT)


def reformat(native: Sequence[Path], python: Sequence[Path]) -> dict[str, bool]:
    return {
        "clang-format": run([llvm_tool("clang-format"), "-i"], native),
        "import order": run([*RUFF, "check", "--quiet", "--select", "I", "--fix"], python),
        "ruff format": run([*RUFF, "format", "--quiet"], python),
    }


def check(native: Sequence[Path], python: Sequence[Path], everything: bool) -> dict[str, bool]:
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    shipped = [file for file in typed if file.is_relative_to(ROOT / "python")]
    return {
        "clang-format": run([llvm_tool("clang-format"), "--dry-run", "--Werror"], native),
        "ruff format": run([*RUFF, "format", "--quiet", "--diff"], python),
        "ruff check": run([*RUFF, "check", "--quiet"], python),
        "mypy": run([*MYPY, "--no-error-summary"], typed),
        "mypy for 3.10": run([*MYPY, "--no-error-summary", "--python-version", "3.10"], shipped),
        "clang-tidy": tidy(native, everything),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders (default: all)")
    parser.add_argument("--format", action="store_true", help="format in place; check nothing")
    args = parser.parse_args()
    for path in args.paths:
        if not path.exists() or not path.resolve().is_relative_to(ROOT):
            parser.error(f"{path} is not a file or folder of the repository")

    files = list_files([path.resolve() for path in args.paths])
    native = [file for file in files if file.suffix in NATIVE_SUFFIXES]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    results = reformat(native, python) if args.format else check(native, python, not args.paths)
    if failed := [tool for tool, passed in results.items() if not passed]:
        print("lint: failed:", ", ".join(failed))
        return 1
    print(f"lint: {len(native) + len(python)} files are in order")
    return 0


if __name__ == "__main__":
    sys.exit(main())
