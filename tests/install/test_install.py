"""What `cmake --install` leaves serves projects outside the tree, wherever it is moved."""

import os
import re
import shutil
import subprocess

import pytest

from tests.harness import LIBRARIES, ROOT, needs_opencl

MODEL = ROOT / "examples/demo/model.tflite"


def output_of(*command, **environment):
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", LIBRARIES.parent, "--prefix", folder / "first", "--strip")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libplait.so")).parent


def built_with_cmake(example, prefix, folder):
    source = shutil.copytree(ROOT / "examples" / example, folder / "source")
    output_of("cmake", "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", folder)
    return folder


def pkg_config(libraries, *flags):
    path = str(libraries / "pkgconfig")
    return output_of("pkg-config", *flags, "plait", PKG_CONFIG_PATH=path).split()


def dynamic(kind, path):
    return set(re.findall(rf"\({kind}\).*\[(.*)\]", output_of("readelf", "--dynamic", path)))


def test_the_c_example_builds_through_cmake(prefix, tmp_path):
    build = built_with_cmake("c", prefix, tmp_path)
    for program in ("classify", "classify_static"):
        assert output_of(build / program, MODEL).startswith("circle ")
    assert "libplait.so.0" not in dynamic("NEEDED", build / "classify_static")


def test_the_cpp_example_builds_through_cmake(prefix, tmp_path):
    build = built_with_cmake("cpp", prefix, tmp_path)
    assert output_of(build / "threads", MODEL).split() == ["circle", "cross"]


def test_the_c_example_builds_through_pkg_config(libraries, tmp_path):
    flags = pkg_config(libraries, "--cflags", "--libs")
    output_of("cc", ROOT / "examples/c/classify.c", *flags, "-o", tmp_path / "classify")
    printed = output_of(tmp_path / "classify", MODEL, LD_LIBRARY_PATH=str(libraries))
    assert printed.startswith("circle ")


def test_the_archive_links_through_pkg_config(libraries, tmp_path):
    flags = ["-l:libplait.a", "-Wl,--as-needed"]
    flags += pkg_config(libraries, "--cflags", "--libs", "--static")
    output_of("cc", ROOT / "examples/c/classify.c", *flags, "-o", tmp_path / "classify")
    assert output_of(tmp_path / "classify", MODEL).startswith("circle ")


def test_errors_are_caught_inside_the_archive_of_a_cpp_program(libraries, tmp_path):
    program = tmp_path / "threads"
    flags = ["-std=c++20", *pkg_config(libraries, "--cflags"), libraries / "libplait.a"]
    output_of("c++", ROOT / "examples/cpp/threads.cpp", *flags, "-o", program)
    assert output_of(program, MODEL).split() == ["circle", "cross"]
    refused = subprocess.run([program, "absent.tflite"], stderr=subprocess.PIPE, text=True)
    assert refused.returncode == 1
    assert "absent.tflite" in refused.stderr


@pytest.mark.parametrize(("name", "table"), [("libplait.so", "--dynamic"), ("libplait.a", "-g")])
def test_a_library_exports_the_api_and_nothing_else(libraries, name, table):
    names = ("plait.h", "frame.h", "train.h")
    header = "".join((ROOT / "include/plait" / name).read_text() for name in names)
    declared = re.findall(r"^PLAIT_API [^(]*\b(\w+)\(", header, re.MULTILINE)
    exported = output_of("nm", table, "--defined-only", "--format=just-symbols", libraries / name)
    assert sorted(exported.split()) == sorted(declared)


def test_the_shared_library_is_small_and_needs_only_the_runtimes(libraries):
    library = libraries / "libplait.so"
    assert library.stat().st_size <= 6_000_000
    assert dynamic("SONAME", library) == {"libplait.so.0"}
    needed = {name.split(".")[0] for name in dynamic("NEEDED", library) if "ld-linux" not in name}
    assert needed <= {"libc", "libm", "libstdc++", "libgcc_s"}


@needs_opencl
def test_the_command_finds_its_plug_in(plait, prefix):
    plait.command = prefix / "bin/plait"
    operations = plait.json("inspect", MODEL, "--backends", "opencl")["operations"]
    assert {operation["backend"] for operation in operations} == {"opencl"}
