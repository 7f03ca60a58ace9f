"""Run one program on LiteRT's Interpreter and on plait's, over real models, and compare.

Details of inputs, outputs, signatures and all of the file's tensors must be equal, before and after
allocating, resizing and running. Outputs must be within the tolerances of each model's case.json.
"""

import argparse
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert

from plait import tflite

Json = dict[str, Any]


def observe(module: ModuleType, resolver: str, case: Path, check: Json, rules: Any) -> Json:
    """The program. It knows nothing of which `module` it has."""
    interpreter = module.Interpreter(
        model_path=str(case / "model.tflite"),
        num_threads=2,
        experimental_op_resolver_type=module.OpResolverType[resolver],
    )
    flags = dict(zip(check["args"][::2], check["args"][1::2], strict=True))
    arrays = [np.load(path) for path in rules.numbered(case / check["folder"], "input")]
    seen = {
        "tensors": [interpreter.get_tensor_details(i) for i in range(interpreter.num_subgraphs())],
        "opened": describe(interpreter),
    }
    if key := flags.get("--signature"):
        seen["outputs"] = run_signature(interpreter, key, case, arrays)
        return seen | {"ran": describe(interpreter)}

    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    seen["allocated"] = describe(interpreter)
    for _ in range(int(flags.get("--invokes", 1))):
        for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
    indices = [details["index"] for details in interpreter.get_output_details()]
    seen["outputs"] = [interpreter.get_tensor(index) for index in indices]
    seen["ran"] = describe(interpreter) | {"types": [type(each) for each in seen["outputs"]]}

    interpreter.reset_all_variables()
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        if array.ndim > 0:
            interpreter.tensor(details["index"])()[...] = array
        else:  # LiteRT gives no view of a scalar
            interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    seen["outputs after a reset"] = [interpreter.tensor(index)().copy() for index in indices]
    return seen


def describe(interpreter: Any) -> Json:
    runners = {
        key: interpreter.get_signature_runner(key) for key in interpreter.get_signature_list()
    }
    return {
        "inputs": interpreter.get_input_details(),
        "outputs": interpreter.get_output_details(),
        "signatures": interpreter.get_signature_list(),
        "signature inputs": {key: each.get_input_details() for key, each in runners.items()},
        "signature outputs": {key: each.get_output_details() for key, each in runners.items()},
    }


def run_signature(interpreter: Any, key: str, case: Path, arrays: list[Any]) -> list[Any]:
    """The case's files are in the subgraph's order, which no Interpreter tells."""
    schema = importlib.import_module("ai_edge_litert.schema_py_generated")
    model = schema.ModelT.InitFromPackedBuf((case / "model.tflite").read_bytes())
    (signature,) = (each for each in model.signatureDefs if each.signatureKey == key.encode())
    graph = model.subgraphs[signature.subgraphIndex]
    inputs = dict(zip(graph.inputs, arrays, strict=True))
    runner = interpreter.get_signature_runner(key)
    outputs = runner(
        **{name: inputs[it["index"]] for name, it in runner.get_input_details().items()}
    )
    names = {details["index"]: name for name, details in runner.get_output_details().items()}
    return [outputs[names[index]] for index in graph.outputs]


def differences(want: Any, got: Any, where: str) -> Iterator[str]:
    """Types count, and so does the order of keys."""
    if type(want) is not type(got):
        yield f"{where} is a {type(got).__name__}, expected a {type(want).__name__}"
    elif isinstance(want, dict) and list(want) == list(got):
        for key in want:
            yield from differences(want[key], got[key], f"{where}[{key!r}]")
    elif isinstance(want, list | tuple) and len(want) == len(got):
        for index, pair in enumerate(zip(want, got, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif isinstance(want, dict | list | tuple):
        yield f"{where} has other keys, or {len(got)} items for {len(want)}"
    elif not np.array_equal(want, got) or np.asarray(want).dtype != np.asarray(got).dtype:
        yield f"{where} is {got!r}, expected {want!r}"


def observe_litert(case: Path, check: Json, rules: Any) -> Json | None:
    """By the first of its sets of kernels that takes the model."""
    for resolver in ("AUTO", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "BUILTIN_REF"):
        try:
            return observe(litert, resolver, case, check, rules)
        except (RuntimeError, ValueError):
            continue
    return None


def mismatches(want: Json, got: Json, check: Json, rules: Any) -> Iterator[str]:
    for key in want:
        if not key.startswith("outputs"):
            yield from differences(want[key], got[key], key)
        elif reason := rules.mismatch(want[key], got[key], check):
            yield f"{key}: {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", type=Path, help="a folder of models, beside tools/check_models.py"
    )
    parser.add_argument("--only", default="", help="part of a model's name")
    args = parser.parse_args()
    sys.path.append(str(args.models.resolve().parent / "tools"))
    rules = importlib.import_module("check_models")

    counts = dict.fromkeys(["passed", "failed", "refused by LiteRT"], 0)
    for case, check in rules.checks(args.models, None, args.only):
        title = Path(case.name, check["folder"])
        if (want := observe_litert(case, check, rules)) is None:
            counts["refused by LiteRT"] += 1
            print(f"skip {title}: LiteRT refuses it", flush=True)
            continue
        found = list(mismatches(want, observe(tflite, "AUTO", case, check, rules), check, rules))
        counts["failed" if found else "passed"] += 1
        for reason in found[:3]:
            print(f"FAIL {title}: {reason}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return int(counts["failed"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
