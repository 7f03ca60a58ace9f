"""What the first result costs a fresh process. That process runs this module."""

import ctypes
import pickle
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.runtime import Array, RefusedError, Runtime

_ROOT = Path(__file__).resolve().parents[1]
_RESET_PEAK = "5"  # see clear_refs in proc(5)
_PAGE_MIB = 1 / 256


def first_result(
    runtime: Runtime,
    model: Path,
    inputs: Sequence[Array],
    threads: int,
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, float]:
    """The milliseconds from opening the file, and the growth of the resident peak in MiB."""
    job = pickle.dumps((runtime, model.absolute(), inputs, threads, clock))
    command = [sys.executable, "-m", "bench.start_up"]
    child = subprocess.run(command, input=job, capture_output=True, cwd=_ROOT)
    if child.returncode != 0:
        last_words = "".join(child.stderr.decode(errors="replace").splitlines()[-1:])
        raise RefusedError(f"{runtime.name} ended with status {child.returncode}: {last_words}")
    milliseconds, mebibytes = child.stdout.split()[-2:]
    return float(milliseconds), float(mebibytes)


def _measure(
    runtime: Runtime, model: Path, inputs: Sequence[Array], threads: int, clock: Callable[[], float]
) -> tuple[float, float]:
    # Otherwise a runtime could grow unseen into whatever heap its imports have freed.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text(_RESET_PEAK)
    before = status_mib("VmRSS")
    start = clock()
    with runtime.open(model, inputs, threads) as session:
        session.run()
        session.outputs()
        milliseconds = (clock() - start) * 1e3
        # At least a page, since ratios are taken.
        return milliseconds, max(status_mib("VmHWM") - before, _PAGE_MIB)


def status_mib(field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


if __name__ == "__main__":
    # Unpickling imports and loads the one runtime, before the clock starts.
    print(*_measure(*pickle.load(sys.stdin.buffer)))
