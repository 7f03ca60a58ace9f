"""Whatever happens to a model's files after loading, its results stay as they were."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

import plait
from plait.tflite import Interpreter
from tests.python.models import script
from tflite_writer import Model

RANDOM = np.random.default_rng(0)
# Large enough to be mapped. The table is read in each run, and the weights are packed.
TABLE, WEIGHTS = (RANDOM.integers(-8, 8, (n, 256)).astype(np.float32) for n in (512, 256))


def expected(ids):
    return [TABLE[ids] @ WEIGHTS.T]


def write_tflite(folder):
    model = Model()
    graph = model.main
    ids, rows = graph.input("ids", (1,), np.int32), graph.tensor("rows", (1, 256))
    graph.operator("GATHER", [graph.constant(TABLE), ids], [rows])
    operands = [rows, graph.constant(WEIGHTS), -1]
    graph.operator("FULLY_CONNECTED", operands, [graph.output("y", (1, 256))])
    return model.save(folder / "m.tflite")


def write_onnx(folder, **options):
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("MatMul", ["rows", "w"], ["y"]),
    ]
    inputs = [helper.make_tensor_value_info("ids", onnx.TensorProto.INT32, ["n"])]
    outputs = [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)]
    constants = [numpy_helper.from_array(TABLE, "table"), numpy_helper.from_array(WEIGHTS.T, "w")]
    graph = helper.make_graph(nodes, "g", inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "m.onnx", **options)
    return folder / "m.onnx"


def write_onnx_with_data(folder):
    return write_onnx(folder, save_as_external_data=True, location="weights")


def write_package(folder):
    (folder / "metadata").mkdir()
    (folder / "metadata/MANIFEST").write_text('{"models": ["m.tflite"], "model-types": ["tflite"]}')
    return write_tflite(folder).parent


def write_zip(folder):
    with zipfile.ZipFile(folder / "package.zip", "w") as archive:
        write_package(folder)
        for name in ("m.tflite", "metadata/MANIFEST"):
            archive.write(folder / name, name)
    return folder / "package.zip"


def overwrite(file):
    with file.open("r+b") as stream:
        stream.write(bytes(file.stat().st_size))


def truncate(file):
    file.write_bytes(b"")


@pytest.mark.parametrize("change", [overwrite, truncate])
@pytest.mark.parametrize(
    "write", [write_tflite, write_onnx, write_onnx_with_data, write_package, write_zip]
)
def test_old_and_new_shapes_and_pickles_give_the_old_results(tmp_path, write, change):
    model = plait.load(write(tmp_path))
    assert_array_equal(model.run([511]), expected([511]))
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        change(file)
    for ids in ([511], list(range(300, 400))):
        assert_array_equal(model.run(ids), expected(ids))
    assert_array_equal(pickle.loads(pickle.dumps(model)).run([7]), expected([7]))


def test_an_interpreter_compiles_what_it_opened(tmp_path):
    interpreter = Interpreter(path := write_tflite(tmp_path))
    truncate(path)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.int32([511]))
    interpreter.invoke()
    (output,) = interpreter.get_output_details()
    assert_array_equal([interpreter.get_tensor(output["index"])], expected([511]))


@pytest.mark.parametrize("parent", ["pass", "del model"])
def test_a_child_of_fork_keeps_the_bytes_without_its_parent(tmp_path, parent):
    script(f"""
        path = {str(write_tflite(tmp_path))!r}
        model = plait.load(path)
        before = model.run([511])
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os.read(reader, 1)
            os._exit(not np.array_equal(model.run([511]), before))
        {parent}
        os.truncate(path, 0)
        os.write(writer, b".")
        assert os.waitpid(child, 0)[1] == 0
    """)
