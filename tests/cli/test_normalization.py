import json

import numpy as np
import pytest

from tests.cli.test_pictures import PIXELS, SHAPE, encoded
from tests.harness import identity
from tflite_metadata import described, metadata, normalization, tensor
from tflite_writer import Quantization

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
IMAGENET = (PIXELS / 255 - MEAN) / STD
PROCESSOR = "preprocessor_config.json"
STATISTICS = {"image_mean": MEAN, "image_std": STD}
IMAGENET_INT8 = Quantization(0.018658, -14)


def save(plait, name, settings, encoding="utf-8"):
    plait.file(json.dumps(settings).encode(encoding), name)


def assert_feeds(plait, expected, model=None, flags=()):
    (y,) = plait.outputs(model or identity(SHAPE), encoded(), flags=flags)
    np.testing.assert_allclose(y[0], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "encoding",
    [(np.float32,), (np.float16,), (np.int16, Quantization(1e-4)), (np.int8, IMAGENET_INT8)],
)
def test_nothing_is_guessed(plait, encoding):
    save(plait, "config.json", {"model_type": "other", "mean": 1, "std": 2})
    message = plait.fails("run", identity(SHAPE, *encoding), "--input", encoded())
    for name in ("imagenet", "unit", "signed", "none"):
        assert f"\n  --normalize {name}" in message


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("imagenet", IMAGENET),
        ("unit", PIXELS / 255),
        ("signed", PIXELS / 127.5 - 1),
        ("none", PIXELS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_named_choice_overrides_the_files(plait, name, expected):
    plait.file(b"{damaged", PROCESSOR)
    assert_feeds(plait, expected, flags=["--normalize", name])


@pytest.mark.parametrize("flags", [["caffe"], ["unit", "--mean", 1], ["unit", "--std", 2]])
def test_an_unknown_or_double_choice_is_wrong_usage(plait, flags):
    assert "expected" in plait.fails("run", identity(SHAPE), "--normalize", *flags, status=2)


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        (PROCESSOR, STATISTICS, IMAGENET),
        (PROCESSOR, {"image_mean": 0.5, "image_std": [0.5]}, PIXELS / 127.5 - 1),
        (PROCESSOR, STATISTICS | {"do_normalize": False}, PIXELS / 255),
        (PROCESSOR, STATISTICS | {"do_rescale": False}, (PIXELS - np.array(MEAN)) / STD),
        (PROCESSOR, STATISTICS | {"rescale_factor": 0.5}, (PIXELS / 2 - MEAN) / STD),
        (PROCESSOR, {"do_rescale": True, "do_flip_channel_order": True}, PIXELS[..., ::-1] / 255),
        ("config.json", {"pretrained_cfg": {"mean": MEAN, "std": STD}}, IMAGENET),
        ("config.json", {"architecture": "resnet18", "mean": MEAN, "std": STD}, IMAGENET),
    ],
)
def test_a_file_beside_the_model_tells(plait, name, settings, expected):
    save(plait, name, settings)
    assert_feeds(plait, expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_that_file_as_windows_saves_it(plait, encoding):
    save(plait, PROCESSOR, STATISTICS, encoding)
    assert_feeds(plait, IMAGENET)


def test_an_export_finds_the_file_of_its_repository(plait):
    save(plait, PROCESSOR, STATISTICS)
    for folder in ("onnx", "other"):
        (plait.folder / folder).mkdir()
        (plait.folder / folder / "model").symlink_to(plait.folder / plait.file(identity(SHAPE)))
    assert_feeds(plait, IMAGENET, "onnx/model")
    assert "--normalize" in plait.fails("run", "other/model", "--input", encoded())


def test_a_quantized_input_follows_the_file_too(plait):
    save(plait, PROCESSOR, STATISTICS)
    (y,) = plait.outputs(identity(SHAPE, np.int8, IMAGENET_INT8), encoded())
    assert np.abs(y[0] - (IMAGENET / IMAGENET_INT8.scale - 14)).max() < 0.51


def test_the_metadata_of_a_packaged_model_counts(plait):
    picture = tensor("x", units=[normalization([100], [50])])
    (plait.folder / "package/metadata").mkdir(parents=True)
    plait.file(described(identity(SHAPE), metadata([picture])), "package/m.tflite")
    save(plait, "package/metadata/MANIFEST", {"models": ["m.tflite"]})
    assert_feeds(plait, (PIXELS - 100.0) / 50, "package")


def test_the_metadata_comes_first_and_serves_every_command(plait):
    model = described(identity(SHAPE), metadata([tensor(units=[normalization([0], [2])])]))
    for command in (["bench", "--seconds", 0], ["compare"], ["inspect", "--trace", "trace.json"]):
        plait.succeeds(*command, model, "--input", encoded())
    save(plait, PROCESSOR, STATISTICS)
    assert_feeds(plait, PIXELS / 2, model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"image_mean": [0.5', f"{PROCESSOR}: the file is not valid JSON: line 2"),
        ('{"image_mean": ["0.5"], "image_std": 1}', "expected numbers for 'image_mean'"),
        ('{"image_mean": [1, 2], "image_std": 1}', "one for each channel"),
        ('{"do_normalize": "no"}', "expected true or false for 'do_normalize'"),
        ('{"do_normalize": true, "size": 224}', "--normalize imagenet"),
        ('{"include_top": true}', "'include_top' is not supported"),
    ],
)
def test_a_file_that_does_not_tell_enough(plait, text, message):
    plait.file(text.encode(), PROCESSOR)
    assert message in plait.fails("run", identity(SHAPE), "--input", encoded())
