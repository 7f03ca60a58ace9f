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


def names(plait, labels):
    """The names of three classes, in order."""
    return [name for _, name in top(plait, labels, np.float32([[3, 2, 1]]))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_tells_the_encoding(plait, encoding):
    assert names(plait, "\ufeff0 é\r\n1 猫\r\n2 🐕\r\n".encode(encoding)) == ["é", "猫", "🐕"]


@pytest.mark.parametrize("separator", [" ", "  ", "\t", ":", ": ", " : ", ",", ", ", ";"])
def test_a_number_before_each_name(plait, separator):
    labels = "2_c\n00_a, b\n\n1_7 up\n".replace("_", separator)
    assert names(plait, labels.encode()) == ["a, b", "7 up", "c"]


@pytest.mark.parametrize(
    ("labels", "expected", "note"),
    [
        ("0 a|2 c", "a|class 1|c", "names 2 of the 3 classes"),
        ("0 a||2 c", "a|class 1|c", "names 2 of the 3 classes"),
        ("1 b|2 c", "background|b|c", "names 2 of the 3 classes"),
        ("0 b|1 c", "background|b|c", "taking class 0 for a background"),
        ("0 background|1 a|2 b|3 c", "a|b|c", "leaving out the first"),
        ("1 a|3 c", "a|class 1|c", "taking 1 for class 0"),
        ("3 c|1 a|2 b", "a|b|c", "taking 1 for class 0"),
        ('id,name|0,"a, ""b"""|"1","b"|2,c', 'a, "b"|b|c', "'id,name', for a header"),
        ("c,2|a,0|b,1", "a|b|c", ""),
        ('thing;no|"c; d";2|a;0|;|b;1', "a|b|c; d", "'thing;no', for a header"),
        ("name,id|c,3|a,1|b,2", "a|b|c", "taking 1 for class 0"),
        ("c: 2|7 up: 0", "7 up|class 1|c", "names 2 of the 3 classes"),
        ("c 2|a a 0|b 1", "a a|b|c", ""),
        ("Classes||Name,ID,Colour|c,2,red|a,0,red|b,1,blue", "a|b|c", "taking line 3"),
        (",name,id|0,c,2|1,a,0|2,b,1", "a|b|c", "for a header"),
        ('index,mid,display_name|0,/m/1,a|1,/m/2,"b, c"|2,/m/3,d', "a|b, c|d", "for a header"),
        ("Apollo 11|Boeing 737|Area 51", None, ""),
        ("Paris, 1900|Rome, 1960|Tokyo, 1964", None, ""),
        ("0,a,|,,|1,b,|2,c,|,,", "a|b|c", ""),
        ("1 euro|2 francs|3 pounds", None, "for parts of the names"),
        ("5 cents|1 euro|2 francs", None, "for parts of the names"),
        ("0 stars|1 star|2 stars", None, ""),
        ("0|1|2", None, ""),
        ("0-9|1st|2.5 kg", None, ""),
        ("0 a|1 b|other", None, "line 3, 'other', has no number of its own"),
        ("2 b|other|more", None, ""),
    ],
)
def test_numbers_are_told_from_names_that_begin_with_digits(plait, labels, expected, note):
    file = labels.replace("|", "\n").encode()
    assert names(plait, file) == (expected or labels).split("|")
    notes = plait("run", identity((3,)), "--input", bytes(12), "--labels", file).stderr
    assert note in notes if note else notes == ""


def test_scores_are_dequantized_for_each_item_of_a_batch(plait):
    rows = top(plait, b"a\nb\n", np.int8([[-128, 64], [0, -64]]), Quantization(1 / 256, -128))
    assert rows == [["0.7500", "b"], ["0.0000", "a"], ["0.5000", "a"], ["0.2500", "b"]]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (b"a\nb\nc\n", "there are 3 labels; expected 7"),
        (b"a\nb\nc\nd\ne\nf\ng\nextra\n", "there are 8 labels; expected 7"),
        (b"background\nb\nc\nd\ne\nf\n", "there are 6 labels; expected 7"),
        ("a\nb\nc\nd\ne\nf\ng\n".encode("utf-16")[:-1], "cannot be read as UTF-16"),
        (b"0 a\n3 b\n9 c\n", "there are 3 labels, numbered up to 9; expected 7"),
        (b"0 a\n3 b\n3 c\n", "line 3, '3 c', has no number of its own"),
        ("a\nb\nc\nd\ne\nf\ng\n".encode("utf-16-be"), "UTF-16"),
        (b" \n", "is empty"),
        (b"a,0\nb,1\nc,1\nd,2\n", "line 3, 'c,1', has no class number of its own"),
        (b"name,id\na,0\nb,\n", "line 3, 'b,', has no class number of its own"),
        ("a\ncaf\u00e9\n".encode("cp1252"), "line 2 cannot be read as UTF-8"),
    ],
)
def test_labels_that_do_not_fit(plait, labels, message):
    model = identity(SCORES.shape)
    assert message in plait.fails("run", model, "--input", SCORES, "--labels", labels)


@pytest.mark.parametrize(
    "labels",
    [
        b",name,label\n0,dog,1\n1,cat,0\n",
        b"{1: 'dog',\n 0: \"cat\"}",
        b'{\n  "1": "dog",\n  "0": "cat"\n}\n',
    ],
)
def test_data_frames_and_dictionaries_go_by_their_numbers(plait, labels):
    assert [name for _, name in top(plait, labels, np.float32([[2, 1]]))] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (b"id,name,label\n0,dog,1\n1,cat,0\n", "both 'id' and 'label'"),
        (b"dog,1,red\ncat,0,blue\n", "column 2 holds numbers"),
        (b"dog,11\ncat,10\n", "column 2 holds numbers"),
        (b'{"0": "cat", "1": "dog"}', "one entry such as"),
    ],
)
def test_a_table_that_could_mean_two_things_is_refused(plait, labels, message):
    scores = np.float32([[2, 1]])
    assert message in plait.fails("run", identity((1, 2)), "--input", scores, "--labels", labels)
