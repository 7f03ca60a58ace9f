"""The units compiled for one instruction set each must share no code with the rest."""

import subprocess

import pytest

from tests.harness import COMMAND

OBJECTS = COMMAND.parents[1] / "src"


def output_of(*command):
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize(
    ("layer", "prefix", "symbol"),
    [
        ("backends/cpu", "plait_kernels_", "plait::cpu::k{}Kernels"),
        ("frames", "plait_row_kernels_", "plait::frames::k{}RowKernels"),
    ],
)
def test_each_unit_exports_only_its_table(layer, prefix, symbol):
    """The linker may pick a weak symbol from any unit, and so hand AVX code to an old CPU."""
    folder = OBJECTS / layer / "CMakeFiles"
    units = sorted(folder.glob(f"{prefix}*.dir/**/*.o"))
    assert units, f"no kernel units under {folder}"
    for unit in units:
        name = unit.relative_to(folder).parts[0].removeprefix(prefix)
        table = name.removesuffix(".dir")
        symbols = output_of("nm", "--demangle", "--defined-only", "--extern-only", unit)
        exported = [line.split(maxsplit=2)[2] for line in symbols.splitlines()]
        assert exported == [symbol.format(table)]
        # A static initializer would run on every machine too.
        assert ".init_array" not in output_of("readelf", "--sections", "--wide", unit)
