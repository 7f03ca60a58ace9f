"""Choosing a device, a missing driver and the cache of binaries, each in a process of its own."""

import numpy as np
import pytest

from tests.harness import needs_opencl, one_operator

pytestmark = needs_opencl

X = np.array([-1.5, 2.0], np.float32)
ON_OPENCL = ("--backends", "opencl")


def check_relu(plait, *flags):
    (y,) = plait.outputs(one_operator("RELU"), X, flags=(*ON_OPENCL, *flags))
    assert y.tolist() == [0, 2]


def fill_cache(plait):
    """Return the one program that a run leaves in the folder `cache`."""
    check_relu(plait, "--cache-dir", "cache")
    (program,) = (plait.folder / "cache").glob("opencl-*.bin")
    return program


def test_a_cached_program_is_not_built_again(plait):
    written = fill_cache(plait).stat()
    again = fill_cache(plait).stat()
    assert (again.st_ino, again.st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"program 1 ", b"program 0 ", 1),
    ],
    ids=["empty", "cut short", "one bit", "another version"],
)
def test_a_damaged_program_is_replaced(plait, damage):
    program = fill_cache(plait)
    damaged = damage(program.read_bytes())
    program.write_bytes(damaged)
    assert fill_cache(plait).read_bytes() != damaged


def test_a_cache_that_cannot_be_written_is_no_error(plait):
    check_relu(plait, "--cache-dir", plait.file(b"a file, not a folder") + "/cache")


def test_a_wrong_device_lists_the_right_ones(plait):
    for choice in ("99", "-1", "no such chip"):
        message = plait.fails(
            "inspect", one_operator("RELU"), *ON_OPENCL, f"--opencl-device={choice}"
        )
        assert f"no OpenCL device '{choice}'; the devices are 0: " in message
    name = message.partition("are 0: ")[2]
    check_relu(plait, "--opencl-device", "0")
    check_relu(plait, "--opencl-device", name[1:6].swapcase())


def test_without_a_driver_only_opencl_fails(plait, monkeypatch, tmp_path):
    (tmp_path / "vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    assert "pocl-opencl-icd" in plait.fails("inspect", one_operator("RELU"), *ON_OPENCL)
    (y,) = plait.outputs(one_operator("RELU"), X, flags=("--backends", "auto"))
    assert y.tolist() == [0, 2]


def test_a_driver_without_a_writable_folder_is_not_called_missing(plait, monkeypatch, tmp_path):
    (tmp_path / "vendors").mkdir()
    (tmp_path / "vendors/pocl.icd").write_text("libpocl.so.2\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
    monkeypatch.setenv("HOME", str(plait.folder / plait.file(b"a file, not a folder")))
    for name in ("OCL_ICD_FILENAMES", "POCL_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    message = plait.fails("inspect", one_operator("RELU"), *ON_OPENCL)
    assert "'Portable Computing Language'" in message
    assert "XDG_CACHE_HOME" in message
    assert "install" not in message
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    check_relu(plait)


@pytest.mark.parametrize("limit", [1, 12])
def test_a_device_with_small_work_groups(plait, monkeypatch, limit):
    """Only PoCL heeds the variable; another driver runs this with its own limit."""
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", str(limit))
    x = np.linspace(-3, 3, 5 * 37, dtype=np.float32).reshape(5, 37)
    (y,) = plait.outputs(one_operator("SOFTMAX", x.shape, beta=1.0), x, flags=ON_OPENCL)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)
