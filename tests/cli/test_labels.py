import numpy as np
import pytest

from tests.harness import identity
from tflite_writer import Quantization

SCORES = np.float32([[0.5, 0.125, np.nan, 2, 0.25, -1, 1]])


def top(plait, labels, scores=SCORES, quantization=None):
    model = identity(scores.shape, scores.dtype, quantization)
    text = plait.succeeds("run", model, "--input", scores, "--labels", labels)
    return [line.split(maxsplit=1) for line in text.splitlines() if line.startswith(" ")]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (b"a\nb\nc\nd d\ne\nf\ng", ["d d", "g", "a", "e", "b"]),
        (b"\xef\xbb\xbfa\r\nb\r\nc\r\nd\r\ne\r\nf\r\ng\r\n\r\n", ["d", "g", "a", "e", "b"]),
        (b"a\rb\rc\rd\re\rf\rg\r", ["d", "g", "a", "e", "b"]),
        (b"a\nb\n\nd\ne\nf\ng\n  \t\n", ["d", "g", "a", "e", "b"]),
        (b"none\na\nb\nc\nd\ne\nf\ng\n", ["d", "g", "a", "e", "b"]),
        (b"b\nc\nd\ne\nf\ng\n", ["d", "g", "background", "e", "b"]),
    ],
    ids=["plain", "from Windows", "CR alone", "blank lines", "one label more", "one label fewer"],
)
def test_the_top_five(plait, labels, expected):
    assert [name for _, name in top(plait, labels)] == expected


@pytest.mark.parametrize(
    ("first", "note"),
    [
        (b"a\n", None),
        (b"", "taking class 0 for a background and class 1 for 'b'"),
        (b"0: __Background__\na\n", "leaving out the first"),
        (b"???\na\n", "leaving out the first, '???'"),
    ],
)
def test_a_shift_is_never_silent(plait, first, note):
    labels = first + b"b\nc\nd\ne\nf\ng\n"
    done = plait("run", identity(SCORES.shape), "--input", SCORES, "--labels", labels)
    assert done.returncode == 0
    assert note in done.stderr if note else done.stderr == ""


def test_scores_are_dequantized_for_each_item_of_a_batch(plait):
    rows = top(plait, b"a\nb\n", np.int8([[-128, 64], [0, -64]]), Quantization(1 / 256, -128))
    assert rows == [["0.7500", "b"], ["0.0000", "a"], ["0.5000", "a"], ["0.2500", "b"]]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (b"a\nb\nc\n", "there are 3 labels; expected 7"),
        (b"a\nb\nc\nd\ne\nf\ng\nextra\n", "there are 8 labels; expected 7"),
        (b"background\nb\nc\nd\ne\nf\n", "there are 6 labels; expected 7"),
        ("a\nb\nc\nd\ne\nf\ng\n".encode("utf-16"), "UTF-16"),
        ("a\nb\nc\nd\ne\nf\ng\n".encode("utf-16-be"), "UTF-16"),
        (b" \n", "is empty"),
    ],
)
def test_labels_that_do_not_fit(plait, labels, message):
    model = identity(SCORES.shape)
    assert message in plait.fails("run", model, "--input", SCORES, "--labels", labels)
