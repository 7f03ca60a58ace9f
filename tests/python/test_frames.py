import io
import threading

import numpy as np
import pytest
from PIL import Image

import plait as package
from plait import Frame, FrameInput, InvalidArgumentError
from tests.harness import identity
from tests.onnx import models as onnx
from tflite_writer import Quantization

RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (12, 20, 3), np.uint8)
NV12 = RANDOM.integers(0, 256, (18, 20), np.uint8)


def load(shape, dtype=np.float32, quantization=None):
    return package.load(identity(shape, dtype, quantization).to_bytes())


def load_onnx(shape):
    graph = onnx.graph([onnx.node("Identity", "x", "y")], [onnx.declared("x", shape)], ["y"])
    return package.load(onnx.model(graph).SerializeToString())


def fed(model, frame, **options):
    camera = FrameInput(model, **options)
    camera.bind(frame)
    return model.run(camera)[0]


def padded(rows, stride):
    wide = np.full((len(rows), stride), 99, np.uint8)
    wide[:, : rows[0].size] = rows.reshape(len(rows), -1)
    return wide


@pytest.mark.parametrize(
    "frame",
    [
        Frame(RGB),
        Frame(Image.fromarray(RGB)),
        Frame(RGB[..., ::-1], "bgr"),
        Frame(RGB[::-1].copy()[::-1]),
        Frame(np.asfortranarray(RGB)),
        Frame(np.pad(RGB, ((1, 2), (3, 4), (0, 0)))[1:-2, 3:-4]),
        Frame(RGB[..., [0, 1, 2, 0]], "rgba"),
        Frame(RGB[..., [2, 1, 0, 0]], "bgra"),
        Frame(padded(RGB, 64).tobytes()[:-4], size=(20, 12), stride=64),
        Frame(memoryview(RGB.tobytes()), size=(20, 12)),
    ],
)
def test_every_way_to_hold_rgb_gives_the_same(frame):
    np.testing.assert_array_equal(fed(load(RGB.shape, np.uint8), frame), RGB)


def as_yuyv(nv12):
    return np.stack([nv12[:12], nv12[12:].repeat(2, 0)], -1)


@pytest.mark.parametrize(
    "frame",
    [
        Frame(padded(NV12, 32)[:, :20], "nv12"),
        Frame(NV12[:12], "nv12", chroma=NV12[12:].reshape(6, 10, 2)),
        Frame(NV12[:12], "nv21", chroma=NV12[12:].reshape(6, 10, 2)[..., ::-1]),
        Frame(bytearray(padded(NV12, 32)), "nv12", size=(20, 12), stride=32),
        Frame(NV12[:12].tobytes(), "nv12", size=(20, 12), chroma=NV12[12:].tobytes()),
        Frame(as_yuyv(NV12), "yuyv"),
    ],
)
def test_every_way_to_hold_yuv_gives_the_same(frame):
    model = load((1, 7, 9, 3), np.uint8)
    np.testing.assert_array_equal(fed(model, frame), fed(model, Frame(NV12, "nv12")))


@pytest.mark.parametrize(
    ("coding", "red"),
    [
        ({}, (81, 90, 240)),
        ({"matrix": "bt709"}, (63, 102, 240)),
        ({"matrix": "bt2020"}, (74, 97, 240)),
        ({"full_range": True}, (76, 85, 255)),
    ],
)
def test_each_standards_red_is_red(coding, red):
    frame = Frame(bytes(red), "nv12", size=(1, 1), **coding)
    np.testing.assert_allclose(fed(load((1, 1, 3)), frame, deviation=1), [[[255, 0, 0]]], atol=1.5)


def test_a_frame_is_read_in_place_and_into_the_same_array():
    pixels = np.zeros((12, 40, 3), np.uint8)
    frame, camera = Frame(pixels[:, :20]), FrameInput(load(RGB.shape, np.uint8))
    camera.bind(frame)
    first = np.asarray(camera)
    pixels[:, :20] = RGB
    camera.bind(frame)
    np.testing.assert_array_equal(first, RGB)


def test_statistics_are_of_red_green_and_blue_in_any_order_of_channels():
    mean, deviation = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
    expected = ((RGB - mean) / deviation).transpose(2, 0, 1)[::-1]
    for options in ({"normalize": "imagenet"}, {"mean": mean, "deviation": deviation}):
        actual = fed(load((3, 12, 20)), Frame(RGB), bgr=True, **options)
        np.testing.assert_array_equal(actual, expected)


def test_an_8_bit_input_takes_the_pixels_unless_told_otherwise():
    model = load(RGB.shape, np.int8, Quantization(0.5, 3))
    np.testing.assert_array_equal(fed(model, Frame(RGB)), RGB - 128.0)
    quantized = np.minimum(RGB * 2.0 + 3, 127)
    np.testing.assert_array_equal(fed(model, Frame(RGB), normalize="none"), quantized)


@pytest.mark.parametrize(
    ("fit", "source", "target"),
    [
        ("stretch", (0, 0, 20, 12), (0, 0, 7, 7)),
        ("crop", (4, 0, 12, 12), (0, 0, 7, 7)),
        ("letterbox", (0, 0, 20, 12), (0, 1, 7, 4)),
        ("letterbox-top-left", (0, 0, 20, 12), (0, 0, 7, 4)),
    ],
)
def test_each_fit_is_a_resize_between_its_areas_as_in_pillow(fit, source, target):
    camera = FrameInput(load((7, 7, 1)), fit=fit, deviation=1, padding=114, antialias=True)
    found = camera.bind(Frame(RGB[..., 0], "grey"))
    assert (found.source, found.target) == (source, target)
    corners = [[x, y, x + width, y + height] for x, y, width, height in (source, target)]
    part = Image.fromarray(np.float32(RGB[..., 0])).crop(corners[0])
    expected = Image.new("F", (7, 7), 114)
    expected.paste(part.resize(target[2:], Image.Resampling.BILINEAR), target[:2])
    np.testing.assert_allclose(np.asarray(camera)[..., 0], expected, atol=1e-3)
    np.testing.assert_allclose(found.to_frame(corners[1]), corners[0])
    points = np.reshape(corners, (2, 1, 2, 2))
    np.testing.assert_allclose(found.to_frame(points[1] / 7, "fractions"), points[0])


def test_a_box_is_cut_to_the_frame_and_a_point_is_not():
    fit = FrameInput(load((10, 10, 3), np.uint8), fit="letterbox").bind(Frame(RGB))
    assert fit.to_frame([0, 0, 10, 10]).tolist() == [0, 0, 20, 12]
    assert fit.to_frame([[0, 0], [10, 8]]).tolist() == [[0, -4], [20, 12]]
    assert fit.to_frame(np.empty((0, 4))).shape == (0, 4)
    with pytest.raises(InvalidArgumentError, match="expected points or boxes"):
        fit.to_frame([1, 2, 3])


@pytest.mark.parametrize(
    ("declared", "options", "shapes"),
    [
        (["n", 3, "h", "w"], {}, [(1, 3, 12, 20), (1, 3, 6, 20)]),
        (["n", "c", "h", "w"], {"size": (8, 4)}, [(1, 3, 4, 8)] * 2),
        ([1, 3, 24, "w"], {}, [(1, 3, 24, 20)] * 2),
        ([1, 3, 24, "w"], {"fit": "letterbox"}, [(1, 3, 24, 40), (1, 3, 24, 80)]),
        ([1, "h", "w", 1], {"fit": "crop", "size": (10, 0)}, [(1, 6, 10, 1), (1, 3, 10, 1)]),
    ],
)
def test_open_sides_follow_each_frame(declared, options, shapes):
    model = load_onnx(declared)
    camera = FrameInput(model, "x", normalize="unit", **options)
    for pixels, shape in zip([RGB, RGB[:6]], shapes, strict=True):
        camera.bind(Frame(pixels))
        assert model.run(x=camera)[0].shape == shape


def test_the_command_feeds_a_picture_as_antialias_does(plait):
    model, stream = identity((1, 3, 5, 7)), io.BytesIO()
    Image.fromarray(RGB).save(stream, "PNG")
    (expected,) = plait.outputs(model, stream.getvalue(), flags=["--normalize", "imagenet"])
    actual = fed(load((1, 3, 5, 7)), Frame(RGB), normalize="imagenet", antialias=True)
    np.testing.assert_array_equal(actual, expected)


def test_threads_share_a_model():
    model = package.load(identity((300, 300, 3), np.uint8).to_bytes(), threads=2)
    right = []

    def watch(grey):
        frames = [Frame(np.full((side, 50), grey, np.uint8), "grey") for side in range(1, 20)]
        right.append(all((fed(model, frame) == grey).all() for frame in frames))

    threads = [threading.Thread(target=watch, args=(grey,)) for grey in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 4


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([np.float32(RGB)], {}, "expected a frame of uint8; got float32"),
        ([RGB, "i420"], {}, "expected one of rgb, bgr"),
        ([RGB, "rgba"], {}, "12 rows of 80 bytes"),
        ([RGB[:0]], {}, "of 0 rows"),
        ([NV12], {}, "expected rgb pixels"),
        ([NV12[1:], "nv12"], {}, "both even"),
        ([NV12, "nv12"], {"chroma": NV12}, "expected chroma of 9 rows"),
        ([RGB], {"chroma": NV12}, "only an NV12"),
        ([bytes(12)], {}, "needs its `size`"),
        ([bytes(11)], {"size": (2, 2)}, "11 bytes do not hold 2 rows of 6"),
        ([bytes(99)], {"size": (2, 2), "stride": -6}, "a stride of -6"),
        ([bytes(5), "nv12"], {"size": (2, 2)}, "1 bytes do not hold"),
        ([bytes(5)], {"size": (0, 2)}, "the frame is 0x2"),
        ([RGB], {"size": (20, 12)}, "needs a flat"),
    ],
)
def test_a_frame_that_is_refused(arguments, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        Frame(*arguments, **options)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4, 3), {}, "does not tell how the model's pixels were normalized"),
        ((4, 4, 3), {"deviation": 0}, "not 0"),
        ((4, 4, 3), {"mean": np.inf}, "a finite mean"),
        ((4, 4, 3), {"mean": [1, 2]}, "one value for mean, or three"),
        ((4, 4, 3), {"mean": 0, "normalize": "unit"}, "got both"),
        ((4, 4, 3), {"padding": 256}, "0 to 255, for padding"),
        ((4, 4, 3), {"size": (2**40, 1)}, "for size"),
        ((4, 4, 3), {"fit": "zoom"}, "one of stretch, crop"),
        ((4, 4, 3), {"input": "y"}, "there is no input 'y'"),
        ((4, 4, 3), {"input": 1}, "there is no input 1"),
        ((4, 4, 1), {"normalize": "imagenet"}, "the input is grey"),
        ((2, 4, 4, 3), {"normalize": "unit"}, "a frame suits only"),
    ],
)
def test_an_input_or_options_that_are_refused(shape, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        fed(load(shape), Frame(RGB), **options)


def test_a_run_needs_a_frame():
    model = load(RGB.shape, np.uint8)
    with pytest.raises(InvalidArgumentError, match="no frame is bound"):
        model.run(FrameInput(model))
    with pytest.raises(InvalidArgumentError, match=r"expected a plait\.Frame"):
        FrameInput(model).bind(RGB)


def test_the_memory_limit_holds():
    model = package.load(identity((1, 20000, 3), np.uint8).to_bytes(), memory_limit="1M")
    with pytest.raises(package.OutOfMemoryError, match="converting a frame"):
        fed(model, Frame(np.zeros((5000, 1), np.uint8), "grey"), antialias=True)
