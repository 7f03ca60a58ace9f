"""The machine in one line, with what moves a benchmark's figures."""

import os
import platform
import re
from pathlib import Path

EXTENSIONS = ["avx2", "avx512f", "avx512_vnni", "asimddp", "i8mm"]


def describe_machine(root: Path = Path("/")) -> str:
    def read(path: str) -> str:
        return (root / path).read_text().strip("\0\n") if (root / path).exists() else ""

    info = read("proc/cpuinfo")
    processor = re.search(r"^model name\s*: (.+)$", info, re.M)
    # An Arm kernel names the board, but not the processor.
    name = read("proc/device-tree/model") or (processor[1] if processor else platform.machine())
    details = [
        f"{len(os.sched_getaffinity(0))} cores",
        *(flag for flag in EXTENSIONS if flag in info.split()),
    ]
    if governor := read("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"):
        details.append(f"governor: {governor}")
    if mode := re.search(r"\[(\w+)\]", read("sys/kernel/mm/transparent_hugepage/enabled")):
        details.append(f"huge pages: {mode[1]}")
    return f"{name.strip()} ({', '.join(details)})"
