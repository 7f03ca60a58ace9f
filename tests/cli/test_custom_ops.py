"""`--custom-ops`, with the example's library."""

import runpy

import numpy as np
import pytest

from tests.harness import ROOT, needs_opencl
from tflite_writer import Model, Quantization

EXAMPLE = ROOT / "examples/custom_op"
MODEL = EXAMPLE / "model.tflite"
SIGNAL = np.float32([[1, 5, 2, 9, 0, 3]])
window_max = runpy.run_path(EXAMPLE / "write_model.py")["window_max"]


@pytest.fixture
def library(plait):
    """The flag that loads the example, built as its documentation says."""
    path = plait.library((EXAMPLE / "window_max.c").read_text(), "libwindow_max.so")
    return ("--custom-ops", path.name)


def between_builtins(dtype=np.float32, quantization=None):
    model = Model()
    graph = model.main
    x = graph.input("x", (1, 6), dtype, quantization)
    doubled = graph.tensor("doubled", (1, 6), dtype, quantization)
    peaks = graph.tensor("peaks", (1, 2), dtype, quantization)
    y = graph.output("y", (1, 2), dtype, quantization)
    graph.operator("ADD", [x, x], [doubled])
    outputs = [peaks, graph.output("positions", (1, 2), np.int32)]
    graph.custom_operator("WindowMax", [doubled], outputs, b"\3\0\0\0")
    graph.operator("RELU", [peaks], [y])
    return model


def test_the_bundled_model_is_what_its_script_writes():
    assert MODEL.read_bytes() == window_max().to_bytes()


@pytest.mark.parametrize(("length", "shape"), [(3, (1, 6)), (2, (1, 6)), (2, (5, 8)), (3, (0, 3))])
def test_options_and_input_shapes_decide_the_outputs(plait, library, length, shape):
    x = np.random.default_rng(0).random(shape, np.float32)
    windows = x.reshape(shape[0], shape[1] // length, length)
    peaks, positions = plait.outputs(window_max(length), x, flags=library)
    np.testing.assert_array_equal(peaks, windows.max(-1), strict=True)
    np.testing.assert_array_equal(positions, np.int32(windows.argmax(-1)), strict=True)


@pytest.mark.parametrize("command", [["bench", "--seconds", 0], ["inspect"], ["tune"]])
def test_every_command_takes_a_library(plait, library, command):
    message = plait.fails(*command, MODEL)
    assert "WindowMax (operator 0)" in message
    assert "--custom-ops" in message
    plait.succeeds(*command, MODEL, *library)


@pytest.mark.parametrize(
    ("length", "x", "reason"),
    [
        (0, SIGNAL, "expected four option bytes"),
        (3, SIGNAL[:, :4], "the last axis is not whole windows"),
        (3, SIGNAL * np.nan, "a window with a NaN"),
    ],
)
def test_a_kernels_reason_reaches_the_user(plait, library, length, x, reason):
    message = plait.fails("run", window_max(length), "--input", x, *library)
    assert f"operator 0 (WindowMax): {reason}" in message


def test_uint8_arrives_as_uint8(plait, library):
    model = between_builtins(np.uint8, Quantization(1.0, 0))
    y, positions = plait.outputs(model, np.uint8([[1, 100, 60, 3, 2, 1]]), flags=library)
    assert (y.tolist(), positions.tolist()) == ([[200, 6]], [[1, 0]])


def test_faulty_libraries(plait, library):
    assert "absent.so" in plait.fails("inspect", MODEL, "--custom-ops", "absent.so")
    other = plait.library("int something_else;", "other.so")
    assert "has no plait_custom_ops" in plait.fails("inspect", MODEL, "--custom-ops", other)
    assert "'WindowMax' is registered twice" in plait.fails("inspect", MODEL, *library, *library)


def test_libraries_add_up(plait, library):
    empty = plait.library("void* plait_custom_ops(void) { return 0; }", "empty.so")
    peaks, _ = plait.outputs(MODEL, SIGNAL, flags=(*library, "--custom-ops", empty))
    assert peaks.tolist() == [[5, 9]]


@needs_opencl
def test_it_stays_on_the_cpu_under_a_rule_for_all(plait, library):
    flags = (*library, "--place", "*=opencl")
    report = plait.json("inspect", between_builtins(), *flags)
    assert [each["backend"] for each in report["operations"]] == ["opencl", "cpu", "opencl"]
    assert plait.outputs(between_builtins(), SIGNAL, flags=flags)[0].tolist() == [[10, 18]]
    forced = plait.fails("inspect", MODEL, *library, "--place", "WindowMax=opencl")
    assert "the rule 'WindowMax=opencl' puts operator 0 (WindowMax) on opencl" in forced
