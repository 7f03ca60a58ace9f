"""A C program that knows only the nnfw headers, and what it links with."""

import re
import shutil
import subprocess

import numpy as np

from tests.harness import LIBRARIES, ROOT
from tests.nnfw.packages import save_package, with_constant, with_scale


def test_two_models_as_a_folder_and_as_a_zip(plait, run_package):
    package = save_package(plait, with_constant("ADD", 10), with_constant("MUL", 3))
    for path in (package, shutil.make_archive(package, "zip", package)):
        done = run_package(path, [1, -2])
        assert (done.stdout, done.stderr) == ("33 24\n", "")


def test_a_custom_operator_in_a_package_and_in_a_bare_file(plait, run_package):
    package = save_package(plait, with_constant("ADD", 1), with_scale(2.5))
    assert run_package(package, [1, -3]).stdout == "-5 5\n"
    assert run_package(plait.file(with_scale(2)), [1, -3]).stdout == "-2 6\n"


def test_a_custom_operator_without_a_kernel_is_named(run_package):
    done = run_package(ROOT / "examples/custom_op/model.tflite", [], status=1)
    assert "nnfw_prepare: the custom operator 'WindowMax' has no kernel" in done.stderr


def test_a_kernel_never_sees_a_type_that_it_has_no_name_for(plait, run_package):
    model = with_scale(2, np.float16)
    graph = model.main
    half, graph.inputs[0] = graph.inputs[0], graph.tensor("wide", (2,))
    graph.operator("CAST", [graph.inputs[0]], [half])
    graph.table.operators.insert(0, graph.table.operators.pop())
    assert "cannot describe" in run_package(plait.file(model), [1, 2], status=1).stderr


def test_the_library_exports_what_its_headers_declare_and_no_more():
    headers = "".join(path.read_text() for path in ROOT.glob("include/plait/compat/nnfw*.h"))
    declared = re.findall(r"^NNFW_STATUS (\w+)\(", headers, re.MULTILINE)
    with_cxx_names = [
        "nnfw_get_config(nnfw_session*, char const*, char*, unsigned long)",
        "nnfw_get_output(nnfw_session*, unsigned int, nnfw_tensorinfo*, void const**)",
        "nnfw_load_circle_from_buffer(nnfw_session*, unsigned char*, unsigned long)",
        "nnfw_set_config(nnfw_session*, char const*, char const*)",
        "nnfw_train_export_circleplus(nnfw_session*, char const*)",
    ]
    command = ["nm", "-DC", "--defined-only", "--format=just-symbols", LIBRARIES / "libnnfw-dev.so"]
    exported = subprocess.check_output(command, text=True).splitlines()
    assert sorted(exported) == sorted(declared + with_cxx_names)


def test_a_cmake_project_links_with_the_installed_libraries(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(client C)
        find_package(plait REQUIRED)
        add_executable(client {ROOT}/examples/nnfw/run_package.c {ROOT}/tests/compat/nnapi/from_c.c)
        target_link_libraries(client plait::nnfw-dev plait::neuralnetworks)
    """)
    for arguments in (
        ["--install", LIBRARIES.parent, "--prefix", prefix],
        ["-G", "Ninja", "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", build],
    ):
        subprocess.run(["cmake", *arguments], check=True)
    model = with_constant("ADD", 10).save(tmp_path / "model.tflite")
    assert subprocess.check_output([build / "client", model, "1", "2"], text=True) == "11 12\n"
