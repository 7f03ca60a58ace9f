"""clang-tidy over a compilation database, skipping units that have passed before.

A pass is remembered under a hash of the unit's source, the project's headers that it includes,
its flags, the configuration and the tool's version. Checkouts share the cache. System headers are
not hashed: remove the cache after upgrading a library.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Each job can take a gigabyte.
_JOBS = 2
# From release 22, clang-tidy's checks skip system headers, which saves a third of its time.
_RELEASES = {"clang-format": 14, "clang-tidy": 22}
_GCC_ONLY = (
    "-fno-tree-coalesce-vars",
    "-fschedule-insns",
    "-fno-schedule-insns",
    "-fsched-pressure",
    "-falign-jumps=1",
    "-fno-reorder-blocks-and-partition",
    "-fno-dwarf2-cfi-asm",
    "-mstringop-strategy=libcall",
)
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    """One compilation. A source may have several, with different flags."""

    source: Path
    directory: Path
    flags: list[str]

    @property
    def first_file(self) -> Path:
        """The source itself or, for a batch that CMake made, the first file in it."""
        if self.source.parent.name != "Unity":
            return self.source
        return Path(_INCLUDE.findall(self.source.read_text())[0]).resolve()

    @property
    def configs(self) -> list[Path]:
        """The settings that apply, the nearest first."""
        files = (folder / ".clang-tidy" for folder in self.first_file.parents)
        return [file for file in files if file.is_file()]

    def flag_values(self, *names: str) -> Iterator[str]:
        """The values of flags, whether written as `-Ifolder` or as `-I folder`."""
        for flag, following in zip(self.flags, [*self.flags[1:], ""], strict=True):
            for name in names:
                if flag.startswith(name):
                    yield flag.removeprefix(name) or following


def read_units(database: Path) -> list[Unit]:
    units = []
    for entry in json.loads(database.read_text()):
        flags = shlex.split(entry["command"])[1:]
        output = flags.index("-o")
        del flags[output : output + 2]
        flags = [flag for flag in flags if flag not in ("-c", entry["file"], *_GCC_ONLY)]
        units.append(Unit(Path(entry["file"]).resolve(), Path(entry["directory"]), flags))
    return units


def project_files(unit: Unit, root: Path) -> set[Path]:
    """The source and the headers under `root` that it may include, whatever the macros say."""
    folders = [unit.directory / name for name in unit.flag_values("-I", "-isystem", "-iquote")]
    found: set[Path] = set()
    pending = [unit.source, *(unit.directory / name for name in unit.flag_values("-include"))]
    while pending:
        path = pending.pop()
        if path.is_file() and (file := path.resolve()) not in found and file.is_relative_to(root):
            found.add(file)
            for name in _INCLUDE.findall(file.read_text()):
                pending += [folder / name for folder in (path.parent, *folders)]
    return found


def fingerprint(unit: Unit, root: Path, tool_version: str) -> str:
    files = project_files(unit, root) | set(unit.configs)
    contents = [(str(file), file.read_text()) for file in sorted(files)]
    text = repr([tool_version, str(unit.source), unit.flags, contents])
    return hashlib.sha256(text.replace(str(root), "").encode()).hexdigest()


def check_units(units: Sequence[Unit], root: Path) -> bool:
    passes = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plait/clang-tidy"
    passes.mkdir(parents=True, exist_ok=True)
    marks = [(unit, passes / fingerprint(unit, root, _version())) for unit in units]
    stale = [(unit, mark) for unit, mark in marks if not mark.exists()]
    print(f"clang-tidy: {len(stale)} units to check, {len(units) - len(stale)} cached", flush=True)
    with ThreadPoolExecutor(_JOBS) as pool:
        results = list(pool.map(lambda job: _check(*job), stale))
    return all(results)


def llvm_tool(name: str) -> str:
    """Releases of LLVM format and warn differently, so prefer the project's."""
    return shutil.which(f"{name}-{_RELEASES[name]}") or name


@cache
def _version() -> str:
    text = subprocess.check_output([llvm_tool("clang-tidy"), "--version"], text=True)
    return "".join(line for line in text.splitlines() if "version" in line)


def _check(unit: Unit, mark: Path) -> bool:
    command = [llvm_tool("clang-tidy"), "--quiet", str(unit.source)]
    command += [f"--config-file={config}" for config in unit.configs[:1]]
    command += ["--", *unit.flags, "-w"]
    done = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True)
    if done.returncode == 0:
        mark.touch()
    else:
        print(f"clang-tidy: {unit.source}\n{done.stdout or done.stderr}", flush=True)
    return done.returncode == 0
