"""Convert a group of real models, and check the files' outputs on LiteRT and on plait.

usage: check_converted.py SHARED [GROUP]
"""

import importlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import plait

Arrays = list[Any]

shared, group = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "core"
sys.path.append(str(shared / "tools"))
check_models = importlib.import_module("check_models")


def on_litert(path: Path, inputs: Arrays) -> Arrays:
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def on_plait(path: Path, inputs: Arrays) -> Arrays:
    return plait.load(path, threads=1).run(*inputs)


def problems_of(case: Path, check: dict[str, Any], folder: Path) -> Iterator[str]:
    inputs = [np.load(each) for each in check_models.numbered(case, "input")]
    expected = [np.load(each) for each in check_models.numbered(case, "expected")]
    for suffix, runners in ((".tflite", (on_litert, on_plait)), (".circle", (on_plait,))):
        path = folder / f"model{suffix}"
        plait.convert(case / "model.tflite", path, shapes=[each.shape for each in inputs])
        for run in runners:
            if problem := check_models.mismatch(expected, run(path, inputs), check):
                yield f"{suffix} {run.__name__}: {problem}"


failures = 0
with tempfile.TemporaryDirectory() as scratch:
    for case, check in check_models.checks(shared / "models", group, ""):
        if check["folder"] != ".":
            continue
        try:
            problems = list(problems_of(case, check, Path(scratch)))
        except (plait.Error, RuntimeError, ValueError) as error:
            problems = [str(error)]
        failures += bool(problems)
        print(f"{case.name}: {'; '.join(problems) or 'ok'}", flush=True)
sys.exit(1 if failures else 0)
