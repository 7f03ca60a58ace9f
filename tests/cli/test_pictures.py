import io
import struct
import zlib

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


@pytest.mark.parametrize(("kind", "tolerance"), [("PNG", 0), ("BMP", 0), ("JPEG", 3), ("WEBP", 1)])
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
        *[("WEBP", mode, {"lossless": True}) for mode in ("RGB", "RGBA")],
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
    ],
    ids=["opaque", "transparent"],
)
def test_what_decoding_loses_gets_a_note(plait, pixels, expected, note):
    model, content = identity(SHAPE, np.uint8), encoded(pixels=pixels)
    np.testing.assert_array_equal(plait.outputs(model, content)[0][0], expected)
    notes = plait("run", model, "--input", content).stderr
    assert note in notes if note else notes == ""


def test_all_of_16_bits_are_fed(plait):
    grey = PIXELS[..., 0] * np.uint16(256) + PIXELS[..., 1]
    (y,) = plait.outputs(identity((*grey.shape, 1)), encoded(pixels=grey), flags=["--std", 255])
    np.testing.assert_allclose(y[..., 0], grey / 65535, rtol=1e-6)


def jpeg_parts(content):
    """The segments before the scan, and the rest."""
    segments, at = [content[:2]], 2
    while content[at + 1] != 0xDA:
        segments.append(content[at : at + 2 + int.from_bytes(content[at + 2 : at + 4])])
        at += len(segments[-1])
    return segments, content[at:]


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda segment: b"" if segment[1] == 0xC4 else segment,
        lambda segment: segment + b"\0\0" if segment[1] == 0xC4 else segment,
        lambda segment: b"\xff" + segment if segment[1] == 0xE1 else segment,
    ],
    ids=["a webcam's, without Huffman tables", "padded", "a fill byte before the EXIF"],
)
def test_a_jpeg_as_cameras_write_it(plait, rewrite):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    clean = encoded("JPEG", exif=exif)
    segments, scan = jpeg_parts(clean)
    odd = b"".join(map(rewrite, segments)) + scan
    assert odd != clean
    model = identity((30, 21, 3), np.uint8)
    np.testing.assert_array_equal(plait.outputs(model, odd), plait.outputs(model, clean))


def png_of(width, height, rows, interlaced=False, after=()):
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    content = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + pixels, *after, b"IEND"):
        content += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return content


def test_an_interlaced_png_with_its_exif_at_the_end(plait):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in PIXELS[y::dy, x::dx]]
    content = png_of(30, 21, rows, interlaced=True, after=[b"eXIf" + exif.tobytes()[6:]])
    (y,) = plait.outputs(identity(PIXELS.shape, np.uint8), content)
    np.testing.assert_array_equal(y, PIXELS[::-1, ::-1])


def bmp_of(header, rows):
    return b"BM" + struct.pack("<III", 0, 0, 14 + len(header)) + header + rows


def bmp_header(height, bits, compression=0):
    return struct.pack("<IiiHHI20x", 40, 2, height, 1, bits, compression)


@pytest.mark.parametrize(
    "content",
    [
        bmp_of(bmp_header(-2, 16), struct.pack("<4H", 0x7C00, 0x3E0, 0x1F, 0)),
        bmp_of(
            bmp_header(2, 16, 3) + struct.pack("<3I", 0xF800, 0x7E0, 0x1F),
            struct.pack("<4H", 0x1F, 0, 0xF800, 0x7E0),
        ),
        bmp_of(
            struct.pack("<I4H", 12, 2, 2, 1, 4) + bytes.fromhex("000000 0000ff 00ff00 ff0000"),
            bytes.fromhex("30000000 12000000"),
        ),
    ],
    ids=["16 bits from the top", "masks", "OS/2 with 4 bits"],
)
def test_rarer_kinds_of_bmp(plait, content):
    (y,) = plait.outputs(identity((2, 2, 3), np.uint8), content)
    np.testing.assert_array_equal(y.reshape(4, 3), 255 * np.eye(4, 3))


@pytest.mark.parametrize("kind", ["PNG", "BMP", "JPEG", "WEBP"])
@pytest.mark.parametrize("end", [20, -150])
def test_a_truncated_picture_is_refused(plait, kind, end):
    message = plait.fails("run", identity(SHAPE, np.uint8), "--input", encoded(kind)[:end])
    assert f"THE {kind} PICTURE IS TRUNCATED" in message.upper()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (png_of(100_000, 100_000, []), "the picture is 100000x100000"),
        (bmp_of(bmp_header(1, 8, 1), bytes(8)), "the BMP picture is compressed"),
        (encoded("WEBP", save_all=True, append_images=[Image.new("RGB", (30, 21))]), "animated"),
        (encoded("JPEG")[:-150] + b"\xff\xd9", "premature end of data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_pictures_that_are_refused(plait, content, message):
    assert message in plait.fails("run", identity(SHAPE, np.uint8), "--input", content)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_photo_is_never_in_memory_whole(plait, kind):
    Image.new("RGB", (6000, 4000), "teal").save(plait.folder / "photo", kind, compress_level=1)
    report = plait.json("bench", identity(SHAPE, np.uint8), "--input", "photo", "--seconds", 0)
    assert report["peak_rss_bytes"] < 6000 * 4000


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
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
        (np.int32, None, "as they are", PIXELS),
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
    assert plait.outputs(identity((1, -1, -1, 3), np.uint8), encoded())[0].shape == SHAPE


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
    arguments = ["run", demo / "model.tflite", "--input", demo / "star.png"]
    text = plait.succeeds(*arguments, "--labels", demo / "labels.txt")
    assert "pixels scaled to [-1, 1] (from the model's metadata)" in text
    assert text.splitlines()[2].split()[1] == "star"
    assert plait.succeeds(*arguments).splitlines()[3].split()[1] == "star"
