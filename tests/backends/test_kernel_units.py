"""The units compiled for one instruction set each must share no code with the rest."""

import subprocess

from tests.harness import COMMAND

OBJECTS = COMMAND.parents[1] / "src/backends/cpu/CMakeFiles"


def output_of(*command):
    return subprocess.check_output(command, text=True)


def test_each_unit_exports_only_its_table():
    """The linker may pick a weak symbol from any unit, and so hand AVX code to an old CPU."""
    units = sorted(OBJECTS.glob("plait_kernels_*.dir/**/*.o"))
    assert units, f"no kernel units under {OBJECTS}"
    for unit in units:
        name = unit.relative_to(OBJECTS).parts[0].removeprefix("plait_kernels_")
        table = name.removesuffix(".dir")
        symbols = output_of("nm", "--demangle", "--defined-only", "--extern-only", unit)
        exported = [line.split(maxsplit=2)[2] for line in symbols.splitlines()]
        assert exported == [f"plait::cpu::k{table}Kernels"]
        # A static initializer would run on every machine too.
        assert ".init_array" not in output_of("readelf", "--sections", "--wide", unit)
