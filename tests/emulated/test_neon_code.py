"""What the compiler made of the NEON kernels."""

import re

import pytest

from bench.arm_loops import disassemble, inner_loops, kernel_units
from tests.harness import ROOT

UNITS = kernel_units(ROOT / "build-arm")
PRODUCTS = ["BaselineF32", "BaselineI8", "BaselineI16", "DotprodI8", "I8mmI8"]
CRYPTOGRAPHY = r"aes\w+|sha\d\w+|pmull2?"


@pytest.mark.parametrize("name", PRODUCTS)
def test_no_product_loop_touches_the_stack_with_a_vector(name):
    loops = [loop for loop in inner_loops(name, UNITS[name]) if loop.kernel.startswith("product")]
    assert {"product 6x12", "product 1x4"} <= {loop.kernel for loop in loops}
    assert {loop.kernel: loop.spills for loop in loops if loop.spills} == {}


@pytest.mark.parametrize("name", ["Baseline", *PRODUCTS])
def test_no_unit_needs_the_crypto_extension(name):
    """They are compiled as if it were there, and every emulated processor has it."""
    assert re.findall(rf"\t(?:{CRYPTOGRAPHY})\t.*", disassemble(UNITS[name])) == []
