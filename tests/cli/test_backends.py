"""Choosing back ends: `devices`, `tune`, `--place`, and plug-ins that cannot start."""

import contextlib
import os
import pty
import shutil

import numpy as np
import pytest

from tests.harness import COMMAND, needs_opencl, one_operator, reshaped_by_data, small_network
from tflite_writer import Model


def check_that_only_opencl_fails(plait, reason):
    model = one_operator("RELU")
    for backends in ("cpu", "auto"):
        (y,) = plait.outputs(model, np.float32([-1, 2]), flags=("--backends", backends))
        assert y.tolist() == [0, 2]
    assert "winner: cpu alone" in plait.succeeds("tune", model)
    assert reason in plait.succeeds("devices")
    assert reason in plait.fails("inspect", model, "--backends", "opencl")
    assert reason in plait.fails("inspect", model, "--place", "0=opencl")


def on_a_terminal(plait, *arguments):
    """Return what the command writes to standard error if that is a terminal."""
    ours, theirs = pty.openpty()
    done = plait(*arguments, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal reports its end
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert done.returncode == 0, shown
    return shown.decode()


def test_devices_lists_every_back_end(plait):
    names = [line.split()[0] for line in plait.succeeds("devices").splitlines()]
    assert {"cpu", "reference", "opencl"} <= set(names)


@needs_opencl
def test_devices_and_inspect_agree(plait):
    backend = plait.json("inspect", small_network(), "--backends", "opencl")["backends"][0]
    assert backend["name"] == "opencl"
    assert backend["device"] in plait.succeeds("devices")
    assert "no OpenCL device '99'" in plait.succeeds("devices", "--opencl-device", 99)


def test_a_missing_plugin(plait):
    plait.command = shutil.copy(COMMAND, plait.folder)
    check_that_only_opencl_fails(plait, "libplait_opencl.so was not built")


def test_a_plugin_of_another_build(plait):
    plait.command = shutil.copy(COMMAND, plait.folder)
    source = "_Bool plait_open_backend(const char* build, void* request) { return 0; }"
    plait.library(source, "libplait_opencl.so")
    check_that_only_opencl_fails(plait, "another version or build")


@needs_opencl
def test_no_opencl_loader(plait, monkeypatch):
    plait.file(b"not a library", "libOpenCL.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(plait.folder))
    check_that_only_opencl_fails(plait, "ocl-icd-libopencl1")


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("RELU", 2),
        ("=cpu", 2),
        ("0=cpu=cpu", 2),
        ("-1=cpu", 2),
        ("5=cpu", 1),
        ("RELLU=cpu", 1),
        ("0=abacus", 1),
    ],
)
def test_a_faulty_rule_is_quoted(plait, rule, status):
    message = plait.fails("inspect", small_network(), f"--place=ADD=cpu;{rule}", status=status)
    assert f"the rule '{rule}'" in message


def test_a_rule_for_an_operator_that_the_model_lacks_gets_a_note(plait):
    done = plait("inspect", one_operator("RELU"), "--place", "*=cpu;0=cpu;RELU=cpu;Relu=reference")
    assert done.returncode == 0
    note = "plait: the rule 'Relu=reference' matches no operator; this model has RELU\n"
    assert done.stderr == note


@pytest.mark.parametrize(
    ("rules", "backends", "reason"),
    [
        ("CONV_2D=reference", ["reference", "reference"], "folded into operator 0 (CONV_2D)"),
        ("RELU=reference", ["cpu", "reference"], "the rule 'RELU=reference'"),
        ("*=reference;RELU=reference;1=cpu", ["reference", "cpu"], "the rule '1=cpu'"),
    ],
)
def test_inspect_follows_an_operator_that_is_folded_or_placed_apart(plait, rules, backends, reason):
    convolution, relu, *_ = plait.json("inspect", small_network(), "--place", rules)["operations"]
    assert [convolution["backend"], relu["backend"]] == backends
    assert relu["reason"] == reason


def test_inspect_names_each_back_end_that_an_operator_was_folded_onto(plait):
    model = Model()
    graph = model.main
    padded = graph.tensor("padded", (1, 4, 4, 1))
    borders = graph.constant([[0, 0], [1, 1], [1, 1], [0, 0]])
    graph.operator("PAD", [graph.input("x", (1, 2, 2, 1)), borders], [padded])
    for name in "ab":
        operands = [padded, graph.constant(np.ones((1, 3, 3, 1), np.float32)), None]
        y = graph.output(name, (1, 2, 2, 1))
        graph.operator("CONV_2D", operands, [y], stride_w=1, stride_h=1, padding="VALID")
    pad = plait.json("inspect", model, "--place", "2=reference")["operations"][0]
    assert pad["backend"] == "cpu"
    assert pad["reason"] == "folded into operator 1 (CONV_2D); part of it runs on reference"


@needs_opencl
def test_auto_measures_nothing_after_tune(plait):
    cache = ("--cache-dir", "cache")
    done = plait("tune", small_network(), *cache)
    assert (done.returncode, done.stderr) == (0, "")
    for words in ("cpu alone", "opencl alone", "winner: ", "remembered in cache"):
        assert words in done.stdout

    def written():
        return {path: path.stat().st_mtime_ns for path in (plait.folder / "cache").iterdir()}

    before = written()
    auto = ("inspect", small_network(), "--backends", "auto")
    assert on_a_terminal(plait, *auto, *cache) == ""
    assert written() == before
    assert "timing [" in on_a_terminal(plait, *auto, "--cache-dir", "elsewhere")


def test_the_progress_bar_wipes_itself(plait):
    *_, last_bar, wipe, rest = on_a_terminal(plait, "tune", small_network()).split("\r")
    assert last_bar.startswith("timing [#")
    assert (wipe, rest) == (" " * len(last_bar), "")


def test_a_cache_that_cannot_be_written_is_harmless(plait):
    cache = ("--cache-dir", plait.file(b"a file, not a folder") + "/cache")
    assert "not remembered" in plait.succeeds("tune", small_network(), *cache)
    flags = ("--backends", "auto", *cache)
    (y,) = plait.outputs(one_operator("RELU"), np.float32([-1, 2]), flags=flags)
    assert y.tolist() == [0, 2]


def test_tune_fails_if_nothing_can_run(plait):
    model = reshaped_by_data()
    assert "no placement could run" in plait.fails("tune", model)
