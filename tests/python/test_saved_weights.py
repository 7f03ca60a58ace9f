"""What `Trainer.save` makes of each way in which a file can hold its weights."""

import json
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import plait as package
from tflite_writer import Model

X = np.array([[1, -2]], np.float32)
TARGET = np.array([[3, 1]], np.float32)
MATRIX = np.array([[0.5, 0.25], [-0.5, 1]], np.float32)


def trained(path, **options):
    trainer = package.Trainer(path, loss="squared_error", learning_rate=0.05, **options)
    before = trainer.step([X], [TARGET])
    assert trainer.evaluate([X], [TARGET]) < before
    return trainer


def two_products(nodes=(), initializers=(), ir_version=8):
    """x times `first` times `second`."""

    def declared(name, shape):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    nodes = [
        *nodes,
        helper.make_node("MatMul", ["x", "first"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "second"], ["y"]),
    ]
    listed = [declared(name, MATRIX.shape) for name in initializers if ir_version < 4]
    tensors = [numpy_helper.from_array(MATRIX, name) for name in initializers]
    inputs = [declared("x", X.shape), *listed]
    graph = helper.make_graph(nodes, "products", inputs, [declared("y", X.shape)], tensors)
    opset = helper.make_opsetid("", 8 if ir_version < 4 else 13)
    return helper.make_model(graph, ir_version=ir_version, opset_imports=[opset], doc_string="mine")


def constant(name):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(MATRIX))


ALIAS = helper.make_node("Identity", ["first"], ["second"])
ONNX_FILES = {
    "initializers": two_products(initializers=["first", "second"]),
    "constant nodes": two_products([constant("first"), constant("second")]),
    "an identity": two_products([ALIAS], ["first"]),
    "an identity in an old file": two_products([ALIAS], ["first"], ir_version=3),
}


def assert_saved(trainer, path):
    onnx.checker.check_model(path, full_check=True)
    assert onnx.load(path).doc_string == "mine"
    (y,) = onnxruntime.InferenceSession(path).run(None, {"x": X})
    np.testing.assert_allclose(y, trainer.predictions()[0], rtol=1e-6)
    assert list(package.Trainer(path).weights()) == ["first", "second"]


@pytest.mark.parametrize("layers", [None, "first", "second"])
@pytest.mark.parametrize("form", ONNX_FILES)
def test_onnx_saved_over_its_source(tmp_path, form, layers):
    path = tmp_path / "model.onnx"
    onnx.save(ONNX_FILES[form], path)
    trainer = trained(path, layers=layers)
    trainer.save(path)
    assert_saved(trainer, path)


@pytest.mark.parametrize("has_lengths", [True, False])
def test_external_data_moves_in_and_is_left_alone(tmp_path, has_lengths):
    model = two_products(initializers=["first", "second"])
    path, data = tmp_path / "model.onnx", tmp_path / "model.data"
    onnx.save(model, path, save_as_external_data=True, location=data.name, size_threshold=0)
    if not has_lengths:
        for tensor in model.graph.initializer:
            assert tensor.external_data.pop().key == "length"
        path.write_bytes(model.SerializeToString())
    trainer = trained(path, layers="second")
    (tmp_path / "elsewhere").mkdir()
    trainer.save(tmp_path / "elsewhere/trained.onnx")
    assert_saved(trainer, tmp_path / "elsewhere/trained.onnx")
    assert data.read_bytes() == MATRIX.tobytes() * 2


def sharing_a_buffer():
    model = Model()
    graph = model.main
    x, hidden = graph.input("x", X.shape), graph.tensor("hidden", X.shape)
    first, second = (graph.constant(MATRIX, name=name) for name in ("first", "second"))
    graph.table.tensors[second].buffer = graph.table.tensors[first].buffer
    graph.operator("FULLY_CONNECTED", [x, first, None], [hidden])
    graph.operator("FULLY_CONNECTED", [hidden, second, None], [graph.output("y", X.shape)])
    return model


def assert_runs_as(trainer, path):
    np.testing.assert_allclose(package.load(path).run(X), trainer.predictions(), rtol=1e-6)


@pytest.mark.parametrize("layers", [None, "first", "second"])
def test_tflite_weights_that_share_a_buffer_are_parted(tmp_path, layers):
    path = sharing_a_buffer().save(tmp_path / "model.tflite")
    trainer = trained(path, layers=layers)
    trainer.save(path)
    assert_runs_as(trainer, path)


def test_a_package_gets_its_model_back(tmp_path):
    (tmp_path / "metadata").mkdir()
    manifest = {"major-version": "1", "minor-version": "0", "patch-version": "0"}
    manifest |= {"models": ["model.tflite"], "model-types": ["tflite"]}
    (tmp_path / "metadata/MANIFEST").write_text(json.dumps(manifest))
    sharing_a_buffer().save(tmp_path / "model.tflite")
    trainer = trained(tmp_path)
    trainer.save(tmp_path)
    assert_runs_as(trainer, tmp_path)


def test_a_bundle_is_not_replaced_by_its_model(tmp_path):
    path = tmp_path / "bundle"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.tflite", sharing_a_buffer().to_bytes())
    trainer = trained(path)
    with pytest.raises(package.UnsupportedError, match="archive"):
        trainer.save(path)
    assert zipfile.is_zipfile(path)
    trainer.save(tmp_path / "model.tflite")
    assert_runs_as(trainer, tmp_path / "model.tflite")
