"""Each emulated processor gets its own kernels, and they give this machine's integers."""

import platform
import shlex

import numpy as np
import pytest

from tests.differential.case import GENERATORS, Case
from tests.differential.test_against_litert import SEEDS
from tests.harness import COMMAND, ROOT, Plait

ARM = [ROOT / "scripts/emulate.sh", "-cpu"]
ARM_COMMAND = ROOT / "build-arm/bin/plait"
# How to start plait there, and the instruction set that it should choose.
PROCESSORS = {
    "cortex-a53": ([*ARM, "cortex-a53", ARM_COMMAND], "neon"),
    "cortex-a76": ([*ARM, "cortex-a76", ARM_COMMAND], "neon-dotprod"),
    "max": ([*ARM, "max", ARM_COMMAND], "neon-i8mm"),
}
if platform.machine() == "x86_64":
    PROCESSORS["qemu64"] = (["qemu-x86_64", "-cpu", "qemu64", COMMAND], "baseline")
PRODUCTS = ("CONV", "FULLY_CONNECTED", "MATMUL", "LSTM", "RNN", "SVDF")


def plait_on(processor, folder):
    (folder / processor).mkdir()
    plait = Plait(folder / processor)
    plait.command = plait.folder / "plait"
    words = shlex.join(map(str, PROCESSORS[processor][0]))
    plait.command.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    plait.command.chmod(0o755)
    return plait


def is_integer(encoding):
    return "int" in encoding


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_best_kernels_are_chosen(tmp_path, processor):
    devices = plait_on(processor, tmp_path).succeeds("devices")
    cpu = next(line for line in devices.splitlines() if line.split()[:1] == ["cpu"])
    assert PROCESSORS[processor][1] in cpu.replace(",", " ").split()


@pytest.mark.parametrize(
    "operator", [name for name, (_, kinds) in GENERATORS.items() if any(map(is_integer, kinds))]
)
def test_integers_have_the_same_bits(plait, tmp_path, operator):
    """The models come from here, since C++ test cases depend on the order of evaluation."""
    generate, encodings = GENERATORS[operator]
    # The Arm processors differ only in their products.
    alike = () if any(word in operator for word in PRODUCTS) else ("cortex-a76", "max")
    emulated = {name: plait_on(name, tmp_path) for name in PROCESSORS if name not in alike}
    for encoding in filter(is_integer, encodings):
        for seed in range(SEEDS):
            case = Case(operator, encoding, seed)
            generate(case)
            arguments = (case.model.to_bytes(), *case.inputs)
            expected = plait.outputs(*arguments)
            for name, other in emulated.items():
                for got, want in zip(other.outputs(*arguments), expected, strict=True):
                    if want.dtype.kind in "iub":
                        context = f"{encoding}, seed {seed}, on {name}"
                        np.testing.assert_array_equal(got, want, context, strict=True)
