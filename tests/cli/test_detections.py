import itertools

import numpy as np
import pytest
from flatbuffers import flexbuffers
from PIL import ExifTags, Image

from tests.cli.test_pictures import encoded
from tests.harness import identity
from tflite_metadata import (
    CALIBRATION,
    CENTRE,
    CORNER,
    EDGES,
    VALUE_LABELS,
    box,
    calibration,
    described,
    metadata,
    tensor,
    threshold,
)
from tflite_writer import Model, Quantization

GREY = 90
PHOTO = encoded(pixels=np.full((100, 200, 3), GREY, np.uint8))
LABELS = b"cat\ndog\nbird\n"
# Each is a centre's y and x, a height and a width. The last reaches out of the picture.
ANCHORS = np.float32([[0.5, 0.25, 0.4, 0.3], [0.6, 0.7, 0.6, 0.2], [0.1, 0.9, 0.4, 0.4]])
SCORES = np.float32([[[0, 0.625, 0.25, 0], [0, 0, 0, 0.875], [0, 0, 0.375, 0]]])
BIRD = "0.8750 bird 120 30 160 90"
CAT = "0.6250 cat 20 30 80 70"


def detector(order=(0, 1, 2, 3), quantized=False, **changes):
    """Finds each of the anchors, whatever the picture."""
    model = Model()
    graph = model.main
    graph.input("picture", (1, 8, 8, 3), np.uint8)
    operands = [graph.constant(each) for each in (np.zeros((1, 3, 4), "f4"), SCORES, ANCHORS)]
    results = [graph.tensor(name, ()) for name in "abcd"]
    options = {f"{axis}_scale": 1.0 for axis in "yxhw"} | {
        "num_classes": 3,
        "max_detections": 5,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.5,
    }
    packed = bytes(flexbuffers.Dumps(options | changes))
    graph.custom_operator("TFLite_Detection_PostProcess", operands, results, packed)
    if quantized:
        scores = graph.tensor("q", (), np.uint8, Quantization(1 / 256))
        graph.operator("QUANTIZE", [results[2]], [scores])
        results[2] = scores
    graph.outputs.extend(results[i] for i in order)
    return model


def constant_outputs(*arrays):
    model = Model()
    model.main.input("picture", (1, 10, 20, 3), np.uint8)
    model.main.outputs.extend(model.main.constant(np.float32(each)) for each in arrays)
    return model


def found(plait, model, *flags, picture=PHOTO):
    text = plait.succeeds("run", model, "--input", picture, *flags)
    rows = [" ".join(line.split()) for line in text.splitlines() if line.startswith(" ")]
    return [row for row in rows if row != "score label left top right bottom"]


@pytest.mark.parametrize("order", [*list(itertools.permutations(range(4)))[::5], (2, 1, 0)])
def test_outputs_are_recognized_in_any_order(plait, order):
    assert found(plait, detector(order), "--labels", LABELS) == [BIRD, CAT]


def test_an_output_may_be_quantized(plait):
    assert found(plait, detector(quantized=True), "--labels", LABELS) == [BIRD, CAT]


def test_scores_are_calibrated_by_class_before_the_threshold(plait):
    scores = tensor(units=[calibration(), threshold(0.25)], files=[("fit.csv", CALIBRATION)])
    content = metadata([], [tensor(), tensor(), scores, tensor()])
    model = described(detector(), content, {"fit.csv": "0.6,0,0\n\n0.4,0,0\n"})
    assert found(plait, model, "--labels", LABELS) == [CAT.replace("0.6250", "0.3000")]


def test_the_threshold_counts_as_reached_and_padding_never_shows(plait):
    flags = ["--labels", LABELS, "--threshold"]
    assert found(plait, detector(), *flags, 0.875) == [BIRD]
    assert found(plait, detector((0, 1, 2)), *flags, 0) == [BIRD, CAT, "0.3750 dog 140 0 200 30"]
    assert "no detections" in plait.succeeds("run", detector(), "--input", PHOTO, *flags, 0.9)


def test_several_classes_of_one_box(plait):
    rows = found(plait, detector(max_classes_per_detection=2), "--threshold", 0.2)
    assert [row.split()[2] for row in rows] == ["2", "0", "1", "1"]


def test_without_a_picture_or_labels_boxes_and_classes_are_the_models_own(plait):
    array = np.zeros((1, 8, 8, 3), np.uint8)
    assert (
        found(plait, detector(), picture=array)[0] == "0.8750 class 2 0.6000 0.3000 0.8000 0.9000"
    )
    assert plait.succeeds("run", detector(), "--input", array).startswith("output 0 'a' ")


@pytest.mark.parametrize("labels", [b"???\n" + LABELS, b"0  cat\n2  bird\n", b"1 cat\n3 bird\n"])
def test_label_files_of_detectors(plait, labels):
    assert found(plait, detector(), "--labels", labels) == [BIRD, CAT]


def test_metadata_gives_labels_and_a_threshold(plait):
    outputs = [
        tensor(),
        tensor(files=[("l", VALUE_LABELS)]),
        tensor(units=[threshold(0.75)]),
        tensor(),
    ]
    model = described(detector(), metadata([], outputs), {"l": LABELS})
    assert found(plait, model) == [BIRD]
    assert found(plait, model, "--threshold", 0.5, "--labels", b"a\nb\nbird")[1][:9] == "0.6250 a "


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        (box(EDGES), [0.1, 0.3, 0.4, 0.7]),
        (box(EDGES, [1, 0, 3, 2]), [0.3, 0.1, 0.7, 0.4]),
        (box(CORNER), [0.1, 0.3, 0.3, 0.4]),
        (box(CENTRE, in_pixels=True), [5, 5, 6, 4]),
    ],
)
def test_outputs_as_the_metadata_describes_them(plait, content, numbers):
    model = constant_outputs([[0.625, 1]], [[numbers] * 2], [1], [[0, 1]])
    outputs = [
        tensor("score"),
        tensor("location", content=content),
        tensor("number of detections"),
        tensor("category", files=[("l", VALUE_LABELS)]),
    ]
    assert found(plait, described(model, metadata([], outputs), {"l": LABELS})) == [CAT]


def test_each_item_of_a_batch_has_its_own_detections(plait):
    model = constant_outputs([[[0, 0, 1, 1]]] * 2, [[4], [-7]], [[0.25], [0.75]])
    content = metadata([], [tensor(content=box()), tensor("classes"), tensor()])
    lines = plait.succeeds("run", described(model, content), "--input", PHOTO).splitlines()
    assert lines[-4].startswith("no detections in item 0")
    assert lines[-1].split() == ["0.7500", "class", "-7", "0", "0", "200", "100"]


def test_described_outputs_of_the_wrong_shapes_are_only_previewed(plait):
    model = constant_outputs([[[0, 0, 1, 1]]], [[1, 1]], [[1]])
    content = metadata([], [tensor(content=box()), tensor("classes"), tensor("scores")])
    assert "detections" not in plait.succeeds("run", described(model, content), "--input", PHOTO)


def drawn(plait, name, picture=PHOTO, labels=LABELS):
    plait.succeeds("run", detector(), "--input", picture, "--labels", labels, "--draw", name)
    return Image.open(plait.folder / name)


def test_the_drawing_has_frames_and_captions_and_nothing_else(plait):
    pixels = np.asarray(drawn(plait, "out.png"))
    changed = (pixels != GREY).any(axis=2)
    frames = np.zeros((100, 200), bool)
    for left, top, right, bottom in [(120, 30, 160, 90), (20, 30, 80, 70)]:
        frames[top:bottom, left:right] = True
        frames[top + 2 : bottom - 2, left + 2 : right - 2] = False
        caption = pixels[top - 12 : top, left : left + 40].reshape(-1, 3)
        assert {tuple(each) for each in caption} == {(0, 0, 0), tuple(pixels[top, left])}
    np.testing.assert_array_equal(changed[30:], frames[30:])
    assert not changed[:18].any()
    assert tuple(pixels[30, 20]) != tuple(pixels[30, 120])


@pytest.mark.parametrize(
    ("name", "kind"), [("a.png", "PNG"), ("a.JPG", "JPEG"), ("a.jpeg", "JPEG")]
)
def test_the_drawing_is_upright_and_of_the_pictures_size(plait, name, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture = drawn(plait, name, encoded("JPEG", exif=exif), ("é\x1b@" * 99 + "\n").encode() * 3)
    assert (picture.format, picture.size) == (kind, (21, 30))


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        (identity((1, 8, 8, 3), np.uint8), [PHOTO, "--draw", "a.png"], "apply to detections"),
        (identity((1, 8, 8, 3), np.uint8), [PHOTO, "--threshold", 0.5], "apply to detections"),
        (detector(), [bytes(192), "--draw", "a.png"], "--draw needs a picture"),
        (detector(), [PHOTO, "--draw", "gone/a.png"], "gone/a.png"),
        (detector(), [PHOTO, "--labels", b"cat"], "expected 3, or each after its class's number"),
    ],
    ids=["draw", "threshold", "no picture", "no folder", "labels"],
)
def test_flags_that_do_not_suit(plait, model, flags, message):
    assert message in plait.fails("run", model, "--input", *flags)
