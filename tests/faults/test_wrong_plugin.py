"""A copy of the command, beside a libplait_opencl.so that does not belong to it."""

import re
import shutil

import numpy as np
import pytest

from tests.harness import LIBRARIES, needs_opencl, one_operator

PLUGIN = "libplait_opencl.so"
X = np.array([-1.5, 2.0], np.float32)


def of_another_build(plait):
    content = (LIBRARIES / PLUGIN).read_bytes()
    (build,) = set(re.findall(rb"\d+\.\d+\.\d+-[0-9a-f]{16}", content))
    plait.file(content.replace(build, build[:-1] + b"x"), f"lib/{PLUGIN}")


def without_the_entry_point(plait):
    plait.library("int plait_open_backend_2;", f"lib/{PLUGIN}")


def with_a_symbol_that_is_gone(plait):
    source = "int gone(void); int plait_open_backend(void) { return gone(); }"
    plait.library(source, f"lib/{PLUGIN}")


def not_a_library(plait):
    plait.file(b"", f"lib/{PLUGIN}")


@pytest.mark.parametrize(
    ("install", "cause"),
    [
        pytest.param(of_another_build, "another version or build", marks=needs_opencl),
        (without_the_entry_point, "has no plait_open_backend"),
        (with_a_symbol_that_is_gone, "undefined symbol"),
        (not_a_library, "too short"),
    ],
)
def test_only_that_back_end_fails(plait, install, cause):
    for folder in ("bin", "lib"):
        (plait.folder / folder).mkdir()
    plait.command = shutil.copy(plait.command, plait.folder / "bin")
    install(plait)

    message = plait.fails("inspect", one_operator("RELU"), "--backends", "opencl")
    assert cause in message
    assert PLUGIN in message
    (y,) = plait.outputs(one_operator("RELU"), X, flags=("--backends", "auto"))
    assert y.tolist() == [0, 2]
