"""The command and the Python package on the simulated card, each in a process of its own."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.harness import COMMAND, ROOT, one_operator

SIMULATOR = COMMAND.parents[1] / "tests/cuda/simulator"
KERNELS = SIMULATOR.parent / "kernels"

pytestmark = pytest.mark.skipif(
    not (SIMULATOR / "libcuda.so.1").exists(), reason="the cuda plug-in was not built"
)


@pytest.fixture
def on_card(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(SIMULATOR))
    return "--backends", "cuda", "--cache-dir", KERNELS


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.mark.skipif(has_driver(), reason="this machine has a driver")
def test_without_a_driver_the_message_says_so_and_the_cpu_works(plait):
    message = plait.fails("inspect", one_operator("RELU"), "--backends", "cuda")
    assert "install NVIDIA's driver" in message
    x = np.array([-1, 2], np.float32)
    (y,) = plait.outputs(one_operator("RELU"), x, flags=("--backends", "auto"))
    assert y.tolist() == [0, 2]


def test_compare_allows_a_lower_precision_and_shows_what_it_costs(plait, on_card):
    demo = ROOT / "examples/demo"
    flags = (*on_card, "--precision", "float16", "--input", demo / "star.png")
    comparison = plait.json("compare", demo / "model.tflite", *flags)
    assert comparison["fault"] is None
    assert {layer["backend"] for layer in comparison["layers"]} == {"cuda"}
    assert 1e-5 < max(layer["alone"]["error"] for layer in comparison["layers"]) < 2**-8


def test_arrays_stay_on_the_card(plait, on_card):
    model = plait.folder / plait.file(one_operator("NEG"))
    environment = os.environ | {"PYTHONPATH": str(COMMAND.parents[1] / "python")}
    script = Path(__file__).with_name("dlpack_user.py")
    subprocess.run(
        [sys.executable, script, model, KERNELS], env=environment, check=True, timeout=60
    )


def test_the_stand_ins_for_onnx_runtime_use_the_card(on_card):
    folders = [COMMAND.parents[1] / "python", ROOT, ROOT / "tools"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    script = Path(__file__).with_name("onnxruntime_user.py")
    subprocess.run([sys.executable, script, KERNELS], env=environment, check=True, timeout=120)
