"""MediaPipe's bundles: which model is opened, through the command and through Python."""

import io
import pickle
import zipfile

import numpy as np
import pytest

import plait as library
from plait.tflite import Interpreter
from tests.harness import one_operator

X = np.array([-2, 3], np.float32)
NEGATE, ABS, SQUARE = (one_operator(name).to_bytes() for name in ("NEG", "ABS", "SQUARE"))


def bundle(files, padding=2, method=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return bytes(padding) + content.getvalue()


SEVERAL = bundle(
    {
        "negate.tflite": NEGATE,
        "geometry.binarypb": b"not a model",
        "one.task": bundle({"abs.tflite": ABS}),
        "two.task": bundle({"abs.tflite": ABS, "square.tflite": SQUARE}),
    }
)


@pytest.mark.parametrize("padding", [0, 2, 61])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_the_only_model_opens_directly(plait, padding, method):
    content = bundle({"labels.txt": b"a", "model.tflite": NEGATE}, padding, method)
    np.testing.assert_array_equal(plait.outputs(content, X)[0], -X)
    np.testing.assert_array_equal(library.load(content).run(X)[0], -X)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("negate.tflite", -X), ("one.task", abs(X)), ("two.task/square.tflite", X * X)],
)
def test_a_path_leads_into_a_bundle(plait, name, expected):
    path = plait.folder / plait.file(SEVERAL, "all.task") / name
    np.testing.assert_array_equal(plait.outputs(f"all.task/{name}", X)[0], expected)
    copy = pickle.loads(pickle.dumps(library.load(path)))
    np.testing.assert_array_equal(copy.run(X)[0], expected)
    interpreter = Interpreter(model_path=str(path))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, X)
    interpreter.invoke()
    np.testing.assert_array_equal(interpreter.get_tensor(1), expected)


def test_errors_list_the_models(plait):
    path = plait.file(SEVERAL, "all.task")
    names = "negate.tflite, one.task/abs.tflite, two.task/abs.tflite, two.task/square.tflite"
    assert f"path: {names}" in plait.fails("inspect", path)
    assert "holds 2 models" in plait.fails("inspect", f"{path}/two.task")
    assert f"no 'other.tflite'; it holds {names}" in plait.fails("inspect", f"{path}/other.tflite")


def test_refusals(plait):
    one = bundle({"model.tflite": NEGATE})
    for content, message in [
        (bundle({"a.task": bundle({"b.task": one})}), "nest only once"),
        (bundle({"a.task": b"text"}), "a.task: the zip archive is truncated or corrupt"),
        (bundle({f"{i}.tflite": b"" for i in range(257)}), "over 256 models"),
        (bundle({"model.tflite": b"only some text"}), "looks like text"),
        (one.replace(b"TFL3", b"TFL4"), "model.tflite: its checksum is wrong"),
        (one[:-30], "truncated"),
    ]:
        assert message in plait.fails("inspect", content)
    assert "Not a directory" in plait.fails("inspect", f"{plait.file(NEGATE)}/model.tflite")


@pytest.mark.parametrize("other", ["label_manifest", "__MACOSX/._m.tflite", "__MACOSX/._a.task"])
def test_other_entries_are_passed_over(plait, other):
    content = bundle({"m.tflite": NEGATE, other: b"text"})
    np.testing.assert_array_equal(plait.outputs(content, X)[0], -X)
