import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.cli.test_pictures import PIXELS, SHAPE, encoded
from tests.harness import identity
from tflite_metadata import (
    AXIS_LABELS,
    CALIBRATION,
    IDENTITY,
    INVERSE_LOGISTIC,
    LOG,
    calibration,
    described,
    metadata,
    normalization,
    tensor,
    zipped,
)
from tflite_writer import Quantization

SCORES = np.float32([[0.25, 0.75]])
PREVIEW = "output 0 'x' float32[1, 2]: [0.25, 0.75]\n"
TOP = "top classes of 'x':\n  0.7500  dog\n  0.2500  cat\n"
FILES = {"about.txt": "a\nb\n", "de.txt": "Katze\nHund\n", "en.txt": "cat\r\ndog\r\n"}
LISTED = [("about.txt", 1), ("en.txt", AXIS_LABELS), ("de.txt", AXIS_LABELS)]
LABELLED = metadata([tensor()], [tensor(files=LISTED)])


def classifier(content=LABELLED, files=FILES):
    return described(identity(SCORES.shape), content, files)


def normalized(mean, std, *encoding):
    content = metadata([tensor(units=[normalization(mean, std)])])
    return described(identity(SHAPE, *encoding), content)


@pytest.mark.parametrize(
    "model",
    [
        classifier(),
        zipped(FILES, classifier(files=None), zipfile.ZIP_DEFLATED),
        classifier(files=None) + zipped(FILES),
    ],
    ids=["stored", "deflated", "concatenated"],
)
def test_the_first_label_file_names_the_classes(plait, model):
    done = plait("run", model, "--input", SCORES)
    assert done.stdout == PREVIEW + TOP
    assert done.stderr == "plait: note: from the model's metadata: the labels, 'en.txt'\n"


def test_the_flag_overrides_the_labels(plait):
    done = plait("run", classifier(), "--input", SCORES, "--labels", b"no\nyes\n")
    assert done.stdout == TOP.replace("dog", "yes").replace("cat", "no")
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("model", "note"),
    [
        (classifier(files=None), "'en.txt' is not packed into the model's file; --labels takes"),
        (classifier(files={"other.txt": "a"}), "'en.txt' is not packed"),
        (classifier(files={"en.txt": "a\nb\nc\nd"}), "there are 4 labels in 'en.txt'; expected 2"),
        (classifier().replace(b"cat", b"cut"), "its checksum is wrong"),
        (classifier().replace(b"PK\1\2", b"PK\0\0"), "truncated or corrupt"),
        (classifier(b"junk"), "ignoring the model's metadata: it is damaged"),
        (classifier(LABELLED[:60]), "ignoring the model's metadata: the file is truncated"),
        (classifier(metadata([], [tensor()] * 2)), "it describes 2 outputs, but there are 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_metadata_gets_a_note_and_the_run_goes_on(plait, model, note):
    done = plait("run", model, "--input", SCORES)
    assert (done.returncode, done.stdout) == (0, PREVIEW)
    assert note in done.stderr


def test_no_damaged_word_stops_a_run(plait):
    for i in range(0, len(LABELLED), 4):
        model = classifier(LABELLED[:i] + b"\xfc\xff\xff\x7f" + LABELLED[i + 4 :])
        assert plait.succeeds("run", model, "--input", SCORES).startswith(PREVIEW)


def calibrated(lines, *options, labels=LISTED):
    scores = tensor(files=[*labels, ("fit.csv", CALIBRATION)], units=[calibration(*options)])
    return classifier(metadata([], [scores]), FILES | ({"fit.csv": lines} if lines else {}))


def ranked(plait, model, *flags):
    text = plait.succeeds("run", model, "--input", SCORES, *flags)
    return [" ".join(line.split()) for line in text.splitlines() if line.startswith(" ")]


@pytest.mark.parametrize(
    ("transform", "function"),
    [(IDENTITY, lambda x: x), (LOG, np.log), (INVERSE_LOGISTIC, lambda x: np.log(x / (1 - x)))],
)
def test_scores_are_ranked_after_their_calibration(plait, transform, function):
    cat, dog = [0.9, 0.5] / (1 + np.exp(-([2, 0.5] * function(SCORES[0]) + [3, -1])))
    model = calibrated("0.9,2,3\r\n0.5, 5e-1, -1, 0.5\r\n", transform)
    assert ranked(plait, model) == [f"{cat:.4f} cat", f"{dog:.4f} dog"]
    assert ranked(plait, model, "--labels", b"a\nb") == [f"{cat:.4f} a", f"{dog:.4f} b"]
    np.testing.assert_array_equal(plait.outputs(model, SCORES)[0], SCORES)


def test_a_class_without_parameters_or_below_its_least_score_gets_the_default(plait):
    model = calibrated("\n1,1,1,0.8", IDENTITY, 0.125, labels=[])
    assert ranked(plait, model) == ["0.1250 class 0", "0.1250 class 1"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (calibrated(None), "'fit.csv' is not packed"),
        (calibrated("1,1,1"), "it has 1 lines for 2 classes"),
        (calibrated("1,1,1\n" * 3), "it has 3 lines for 2 classes"),
        (calibrated("1,1,1\n1,1"), "line 2: expected a scale"),
        (calibrated("1,1,x\n"), "line 1: expected a number"),
        (calibrated("\n", 7), "its transformation, 7, is unknown"),
        (classifier(metadata([], [tensor(units=[calibration()])])), "names no file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_calibration_that_cannot_be_applied_is_refused(plait, model, message):
    error = plait.fails("run", model, "--input", SCORES)
    assert "cannot calibrate the scores" in error
    assert message in error


def test_the_labels_of_a_segmentation_are_not_ranked(plait):
    done = plait("run", described(identity((1, 2, 2, 2)), LABELLED, FILES), "--input", bytes(32))
    assert (len(done.stdout.splitlines()), done.stderr) == (1, "")


def test_metadata_is_about_the_main_graph_alone(plait):
    model = identity(SCORES.shape)
    other = model.subgraph("other")
    other.outputs.append(other.input("x", SCORES.shape))
    model.table.signatureDefs = [
        schema.SignatureDefT(signatureKey=key, subgraphIndex=i) for i, key in enumerate("ab")
    ]
    arguments = ["run", described(model, LABELLED, FILES), "--input", SCORES, "--signature"]
    assert plait.succeeds(*arguments, "a") == PREVIEW + TOP
    assert plait.succeeds(*arguments, "b") == PREVIEW


def test_pictures_are_normalized_as_declared_unless_a_flag_says_otherwise(plait):
    model = normalized([10, 20, 30], [58.395])
    note = plait("run", model, "--input", encoded()).stderr
    assert "metadata: the normalization of 'x', (pixel - 10,20,30) / 58.395\n" in note
    expected = (PIXELS - np.array([10, 20, 30])) / 58.395
    np.testing.assert_allclose(plait.outputs(model, encoded())[0][0], expected, rtol=1e-6)
    np.testing.assert_array_equal(
        plait.outputs(model, encoded(), flags=["--std", 2])[0][0], PIXELS / 2
    )


@pytest.mark.parametrize(
    ("dtype", "quantization", "expected"),
    [
        (np.uint8, Quantization(1 / 128, 128), PIXELS),
        (np.int8, Quantization(1 / 127.5, -1), PIXELS - 128.0),
        (np.uint8, None, PIXELS),
        (np.int8, Quantization(1 / 32, 3), np.rint((PIXELS / 127.5 - 1) * 32 + 3)),
    ],
)
def test_an_integer_input_with_a_declared_normalization(plait, dtype, quantization, expected):
    (y,) = plait.outputs(normalized([127.5], [127.5], dtype, quantization), encoded())
    np.testing.assert_array_equal(y[0], expected)


@pytest.mark.parametrize(("mean", "std"), [([1, 2], [1]), ([1], [0]), ([np.nan], [1])])
def test_a_senseless_normalization_is_refused(plait, mean, std):
    error = plait.fails("run", normalized(mean, std), "--input", encoded())
    assert "the model's metadata asks for" in error


def test_an_array_is_never_normalized(plait):
    x = np.float32(PIXELS[None])
    np.testing.assert_array_equal(plait.outputs(normalized([1], [2]), x)[0], x)
