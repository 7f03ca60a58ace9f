import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from tests.harness import ROOT, identity
from tflite_writer import Quantization

PIXELS = np.random.default_rng(0).integers(0, 256, (21, 30, 3), dtype=np.uint8)
SHAPE = (1, *PIXELS.shape)


def encoded(kind="PNG", pixels=PIXELS, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize(("kind", "tolerance"), [("PNG", 0), ("BMP", 0), ("JPEG", 3)])
def test_formats_decode_as_in_pillow(plait, kind, tolerance):
    content = encoded(kind, subsampling=0)
    (y,) = plait.outputs(identity(SHAPE, np.uint8), content)
    assert np.abs(y[0].astype(int) - np.asarray(Image.open(io.BytesIO(content)))).max() <= tolerance


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGBA")],
        *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGBA")],
        *[("JPEG", mode, {"progressive": True}) for mode in ("L", "RGB", "CMYK")],
        ("JPEG", "L", {}),
    ],
)
@pytest.mark.parametrize("target", ["RGB", "L"])
def test_every_kind_of_pixel_decodes_as_in_pillow(plait, kind, mode, options, target):
    stream = io.BytesIO()
    Image.fromarray(PIXELS).convert(mode).save(stream, kind, subsampling=0, **options)
    picture = Image.open(stream)
    picture.draft(target, None)  # for grey, a JPEG's own luminance
    expected = np.atleast_3d(picture.convert(target))
    (y,) = plait.outputs(identity(expected.shape, np.uint8), stream.getvalue())
    assert np.abs(y.astype(int) - expected).max() <= (3 if kind == "JPEG" else 2 * (target == "L"))


@pytest.mark.parametrize(
    ("pixels", "expected", "note"),
    [
        (np.dstack([PIXELS, np.full_like(PIXELS[..., 0], 255)]), PIXELS, ""),
        (np.dstack([PIXELS, PIXELS[..., 0]]), PIXELS, "has transparent pixels"),
        (PIXELS[..., 0] * np.uint16(256) + PIXELS[..., 1], PIXELS[..., [0] * 3], "has 16 bits"),
    ],
    ids=["opaque", "transparent", "16 bits"],
)
def test_what_decoding_loses_gets_a_note(plait, pixels, expected, note):
    model, content = identity(SHAPE, np.uint8), encoded(pixels=pixels)
    np.testing.assert_array_equal(plait.outputs(model, content)[0][0], expected)
    notes = plait("run", model, "--input", content).stderr
    assert note in notes if note else notes == ""


@pytest.mark.parametrize("kind", ["PNG", "BMP", "JPEG"])
def test_a_truncated_picture_is_refused(plait, kind):
    name = plait.file(encoded(kind)[:-150], f"cut.{kind}")
    assert "expected a JPEG, PNG or BMP" in plait.fails("run", identity(SHAPE), "--input", name)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_photo_is_turned_upright(plait, orientation, byte_order, kind):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.Base.Orientation] = orientation
    content = encoded(kind, subsampling=0, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    (y,) = plait.outputs(identity(expected.shape, np.uint8), content)
    assert np.abs(y.astype(int) - expected).max() <= 3


@pytest.mark.parametrize(("height", "width"), [(5, 7), (50, 41), (1, 1), (8, 64)])
def test_resizing_filters_as_in_pillow(plait, height, width):
    (y,) = plait.outputs(identity((1, height, width, 3)), encoded(), flags=["--std", 1])
    for channel in range(3):
        plane = Image.fromarray(PIXELS[..., channel].astype(np.float32))
        expected = plane.resize((width, height), Image.Resampling.BILINEAR)
        np.testing.assert_allclose(y[0, ..., channel], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("dtype", "quantization", "words", "expected"),
    [
        (np.float32, None, "scaled to [-1, 1]", PIXELS / 127.5 - 1),
        (np.uint8, Quantization(0.1, 7), "as they are", PIXELS),
        (np.int8, Quantization(0.1, 7), "minus 128", PIXELS - 128.0),
    ],
)
def test_the_default_normalization_is_printed(plait, dtype, quantization, words, expected):
    model = identity(SHAPE, dtype, quantization)
    assert f"{words} (the default" in plait.succeeds("run", model, "--input", encoded())
    np.testing.assert_allclose(plait.outputs(model, encoded())[0][0], expected, atol=1e-6)


def test_mean_and_std_normalize_and_then_quantize(plait):
    flags = ["--mean", "100,110,-12.5", "--std", 64]
    real = (PIXELS - np.array([100, 110, -12.5])) / 64
    np.testing.assert_allclose(plait.outputs(identity(SHAPE), encoded(), flags=flags)[0][0], real)
    (y,) = plait.outputs(identity(SHAPE, np.int8, Quantization(1 / 32, 9)), encoded(), flags=flags)
    np.testing.assert_array_equal(y[0], np.clip(np.rint(real * 32 + 9), -128, 127))


def test_channels_follow_the_model(plait):
    grey = PIXELS[..., 0]
    (rgb,) = plait.outputs(identity(SHAPE, np.uint8), encoded(pixels=grey))
    np.testing.assert_array_equal(rgb[0], np.dstack([grey] * 3))
    (y,) = plait.outputs(identity((*grey.shape, 1), np.uint8), encoded(pixels=rgb[0]))
    np.testing.assert_array_equal(y[..., 0], grey)


def test_open_dimensions_take_the_pictures_size(plait):
    assert plait.outputs(identity((1, -1, -1, 3)), encoded())[0].shape == SHAPE


@pytest.mark.parametrize(
    ("shape", "content", "flags", "message"),
    [
        ((1, 10), encoded(), [], "a picture suits only [1, height, width, 1 or 3]"),
        ((1, 4, 8, 8), encoded(), [], "a picture suits only"),
        ((1, 8, 8, 1), encoded(), ["--mean", "1,2,3"], "the input is grey"),
        ((1,), bytes(4), ["--mean", "1"], "apply to pictures"),
    ],
    ids=["vector", "four channels", "grey", "no picture"],
)
def test_a_picture_or_normalization_that_does_not_suit(plait, shape, content, flags, message):
    assert message in plait.fails("run", identity(shape), "--input", content, *flags)


def test_the_demo_sees_a_star(plait):
    demo = ROOT / "examples/demo"
    text = plait.succeeds(
        "run", demo / "model.tflite", "--input", demo / "star.png", "--labels", demo / "labels.txt"
    )
    assert text.splitlines()[2].split()[1] == "star"
