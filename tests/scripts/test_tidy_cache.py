"""A cached pass must follow the content, and not the checkout's place."""

import json

import pytest

from scripts.tidy import fingerprint, read_units

FILES = {
    ".clang-tidy": "Checks: bugprone-*",
    "src/main.cpp": '#include "base/outer.h"',
    "src/base/outer.h": '#include "base/inner.h"\n#include <vector>',
    "src/base/inner.h": "int inner();",
    "src/base/unused.h": "int unused();",
}


def key(root, edit=None, flag="-O2", version="14"):
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n" * (name == edit))
    (root / "build/layers/base").mkdir(parents=True)
    for header in (root / "src/base").iterdir():
        (root / "build/layers/base" / header.name).symlink_to(header)
    source, database = root / "src/main.cpp", root / "build/compile_commands.json"
    command = f"c++ -I{root}/build/layers {flag} -o main.o -c {source}"
    entry = {"directory": str(root / "build"), "command": command, "file": str(source)}
    database.write_text(json.dumps([entry]))
    return fingerprint(read_units(database)[0], root, version)


def test_another_checkout_and_an_unrelated_header_keep_the_key(tmp_path):
    assert key(tmp_path / "a") == key(tmp_path / "b", edit="src/base/unused.h")


@pytest.mark.parametrize(
    "change",
    [
        {"edit": "src/main.cpp"},
        {"edit": "src/base/inner.h"},
        {"edit": ".clang-tidy"},
        {"flag": "-march=haswell"},
        {"version": "15"},
    ],
    ids=str,
)
def test_what_the_result_depends_on_changes_the_key(tmp_path, change):
    assert key(tmp_path / "a") != key(tmp_path / "b", **change)
