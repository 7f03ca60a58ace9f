"""The measure of memory, on runtimes whose use of it is known."""

import mmap
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.runtime import RefusedError
from bench.start_up import first_result

SIZE_MIB = 32


class Fake:
    name = "fake"

    def __init__(self, work):
        self.work = work

    @contextmanager
    def open(self, model, inputs, threads):
        yield SimpleNamespace(run=lambda: self.work(model), outputs=list)


class WastefulImport(Fake):
    def __setstate__(self, state):
        vars(self).update(state)
        allocate_and_free(None)


def nothing(_):
    pass


def allocate_and_free(_):
    return len(b"x" * (SIZE_MIB << 20))


def map_and_release(model):
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages:
        return pages[:: mmap.PAGESIZE]


def fail(_):
    raise RuntimeError("out of luck")


@pytest.fixture(autouse=True)
def importable_fakes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [
        (Fake(allocate_and_free), SIZE_MIB),
        (Fake(map_and_release), SIZE_MIB),
        (WastefulImport(nothing), 0),
    ],
    ids=["heap", "mapped file", "an earlier peak"],
)
def test_the_peak_counts_heap_and_file_pages_alike(runtime, expected, tmp_path):
    model = tmp_path / "model"
    model.write_bytes(bytes(SIZE_MIB << 20))
    _, mebibytes = first_result(runtime, model, [], 1)
    assert mebibytes == pytest.approx(expected, abs=SIZE_MIB / 8)


def test_a_failure_in_the_fresh_process_is_reported(tmp_path):
    with pytest.raises(RefusedError, match=r"fake ended with status 1: .*out of luck"):
        first_result(Fake(fail), tmp_path, [], 1)
