"""Check the circle files and the nnpackage that Samsung's ONE made against other computations."""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

Array = NDArray[Any]


def run_plait(plait: Path, model: Path, inputs: Sequence[Array]) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(plait), "run", str(model), "--output-dir", folder]
        for i, values in enumerate(inputs):
            np.save(f"{folder}/{i}.npy", values)
            command += ["--input", f"{folder}/{i}.npy"]
        subprocess.run(command, check=True)
        return np.asarray(np.load(f"{folder}/output_0.npy"))


def as_tflite(model: Path) -> bytes:
    """A circle file that has only TFLite's operators needs just another identifier and version."""
    table = schema.ModelT.InitFromPackedBuf(model.read_bytes())
    table.version = 3
    builder = flatbuffers.Builder()
    builder.Finish(table.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def check_against_litert(plait: Path, model: Path, tflite: bytes) -> None:
    interpreter = Interpreter(model_content=tflite)
    interpreter.allocate_tensors()
    (given,) = interpreter.get_input_details()
    x = np.random.default_rng(0).normal(size=given["shape"]).astype(np.float32)
    interpreter.set_tensor(given["index"], x)
    interpreter.invoke()
    expected = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(run_plait(plait, model, [x]), expected, 1e-5, 1e-5, strict=True)


def check_loop(plait: Path, model: Path) -> None:
    """It adds 1 to its counter while that equals 10. LiteRT lacks an operator of its body."""
    for counter, expected in [(3, 3), (10, 11)]:
        inputs = [np.array(counter, np.int32), np.ones((2, 3), np.float32)]
        np.testing.assert_array_equal(run_plait(plait, model, inputs), expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path, help="the command")
    parser.add_argument("samples", type=Path, help="holds circle/ and nnpackage_add/")
    args = parser.parse_args()
    network = args.samples / "circle/test_onnx.circle"
    package = args.samples / "nnpackage_add"
    check_against_litert(args.plait, network, as_tflite(network))
    check_loop(args.plait, args.samples / "circle/while_000.circle")
    check_against_litert(args.plait, package, (package / "add.tflite").read_bytes())


if __name__ == "__main__":
    main()
