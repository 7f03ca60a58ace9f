import gzip
import io
import pickle

import numpy as np
import pytest
from PIL import Image

from tests.harness import identity, one_operator, small_network
from tflite_metadata import zipped
from tflite_writer import Model, Quantization

A = np.float32([5, 7])
B = np.float32([1, 2])


def difference():
    return one_operator("SUB", inputs=("a", "b=c"))


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool"]
)
@pytest.mark.parametrize("shape", [(), (3,), (2, 0), (2, 1, 3)])
def test_arrays_of_every_type_pass_through(plait, dtype, shape):
    x = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)
    (y,) = plait.outputs(identity(shape, dtype), x)
    np.testing.assert_array_equal(y, x, strict=True)


@pytest.mark.parametrize("content", [A.tobytes(), npy_bytes(A, (2, 0)), npy_bytes(A, (3, 0))])
def test_raw_bytes_and_arrays_are_told_apart_by_content(plait, content):
    assert plait.outputs(identity((2,)), content)[0].tolist() == [5, 7]


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "i8", "f8", "c8"])
@pytest.mark.parametrize(("order", "byte_order"), ["F<", "C>", "F>"])
def test_fortran_order_and_big_endian(plait, dtype, order, byte_order):
    x = (np.arange(24) * (1 + 2j if dtype == "c8" else 3)).astype(dtype).reshape(2, 3, 4)
    (y,) = plait.outputs(identity(x.shape, dtype), x.astype(byte_order + dtype, order))
    np.testing.assert_array_equal(y, x, strict=True)


@pytest.mark.parametrize(
    ("x", "dtype", "note"),
    [
        (np.array([0.5, np.inf, np.nan]), "float32", ""),
        (np.array([0.5, 0.1, 0.3], ">f8"), "float32", "rounding 2 of the 3 values for 'x'"),
        (np.float32([1, 0.1, 65504]), "float16", "from float32 to float16"),
        (np.array([-(2**31), 2**31 - 1, 7]), "int32", ""),
        (np.int32([-5, 2**31 - 1, 7]), "int64", ""),
    ],
)
def test_numbers_of_the_same_kind_are_converted(plait, x, dtype, note):
    model = identity((3,), dtype)
    np.testing.assert_array_equal(plait.outputs(model, x)[0], x.astype(dtype), strict=True)
    notes = plait("run", model, "--input", x).stderr
    assert note in notes if note else notes == ""


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (identity((2,), np.int32), np.array([0, 2**31]), "2147483648 at [1] does not fit"),
        (identity((2,), np.int32), np.zeros(2), "but the array is float64[2]"),
        (identity((2,), np.int8, Quantization(0.5, 3)), np.zeros(2), "round(x / 0.5) + 3"),
        (identity((2,), np.int8, Quantization(0.5, 3)), np.uint8([1, 2]), "is quantized"),
    ],
    ids=["too large", "floats", "floats for a quantized input", "other integers for one"],
)
def test_a_conversion_that_could_be_wrong_is_refused(plait, model, x, message):
    assert message in plait.fails("run", model, "--input", x)


def test_a_missing_batch_is_added(plait):
    x = np.random.default_rng(0).random((4, 4, 2), np.float32)
    expected = plait.outputs(small_network(), x[None])
    np.testing.assert_array_equal(plait.outputs(small_network(), x), expected)
    note = plait("run", small_network(), "--input", x).stderr
    assert "feeding the [4, 4, 2] array for 'x' as [1, 4, 4, 2]" in note


@pytest.mark.parametrize(
    ("shape", "fed"),
    [((2, 3), (1, 2, 3, 1)), ((1, 2, 3), (1, 2, 3, 1)), ((5, 4, 2), (1, 5, 4, 2))],
)
def test_other_missing_axes_of_length_1_are_added(plait, shape, fed):
    window = {"filter_width": 1, "filter_height": 1, "stride_w": 1, "stride_h": 1}
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    (y,) = plait.outputs(one_operator("MAX_POOL_2D", (1, 2, 3, 1), **window), x)
    np.testing.assert_array_equal(y, x.reshape(fed), strict=True)


def test_an_array_without_the_batch_still_resizes_a_model_that_can_take_it(plait):
    model = one_operator("RELU", (1, 2))
    done = plait("run", model, "--input", A)
    assert done.stdout == "output 0 'y' float32[2]: [5, 7]\n"
    assert "save it as [1, 2]" in done.stderr


def test_a_missing_batch_is_added_where_the_model_would_misread_the_rows(plait):
    model = Model()
    x, y = model.main.input("x", (1, 2, 2)), model.main.output("y", (1, 2))
    model.main.operator("SUM", [x, model.main.constant([1])], [y])
    assert plait.outputs(model, np.float32([[1, 2], [10, 20]]))[0].tolist() == [[11, 22]]


def test_an_array_of_another_shape_resizes_the_input(plait):
    (y,) = plait.outputs(one_operator("RELU"), np.float32([[-1, 2, 3]]))
    assert y.tolist() == [[0, 2, 3]]


def test_a_shape_that_the_model_cannot_take_names_the_operator(plait):
    x = np.zeros((1, 4, 4, 5), np.float32)
    assert "CONV_2D" in plait.fails("run", small_network(), "--input", x)


@pytest.mark.parametrize(
    "inputs", ["a.npy b.npy", "b=c=b.npy a=a.npy", "b.npy a=a.npy", "a.npy run=1.npy"]
)
def test_inputs_go_by_name_and_then_in_order(plait, inputs):
    for array, name in [(A, "a.npy"), (B, "b.npy"), (B, "run=1.npy")]:
        plait.file(array, name)
    assert plait.outputs(difference(), *inputs.split())[0].tolist() == [4, 5]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("a.npy", "the input 'b=c' is missing; expected --input for each of: 'a' float32[2], "),
        ("a.npy a.npy a.npy", "too many inputs: got 3, expected 2"),
        ("a=a.npy a=a.npy", "the input 'a' is given twice"),
        ("z=a.npy", "no input 'z' and no file 'z=a.npy'; the inputs are: 'a' float32[2]"),
        ("a.npy gone.npy", "cannot open 'gone.npy'"),
        ("a.npy .", "is a folder"),
    ],
)
def test_inputs_that_do_not_match_the_models(plait, inputs, message):
    plait.file(A, "a.npy")
    flags = [f"--input={each}" for each in inputs.split()]
    assert message in plait.fails("run", difference(), *flags)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.array([0, 1e39]), "its value 1e+39 at [1] does not fit the input's float32"),
        (np.zeros(2, np.complex64), "save them with .astype('float32')"),
        (np.zeros(2, np.int32), "expected float32[2], but the array is int32[2]"),
        (np.array(["a", "b"]), "expected an array of numbers"),
        (np.zeros((1,) * 9, np.float32), "more than 8 dimensions"),
        (npy_bytes(A)[:-1], "expected 8 bytes of data for float32[2], but the file has 7"),
        (npy_bytes(A)[:40], "header is truncated or damaged"),
        (npy_bytes(A).replace(b"(2,)", b"(-2)"), "header is truncated or damaged"),
        (b"", "expected 8 raw bytes"),
        (b"123456789", "expected 8 raw bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_input_of_the_wrong_type_or_size(plait, content, message):
    assert message in plait.fails("run", identity((2,)), "--input", content)


def test_a_file_named_as_an_array_is_never_raw_bytes(plait):
    name = plait.file(A.tobytes(), "x.npy")
    assert "expected a NumPy" in plait.fails("run", identity((2,)), "--input", name)


def npz(*arrays, save=np.savez, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize(
    "inputs",
    [
        [npz(A, B)],
        [npz(A, B, save=np.savez_compressed)],
        [npz(**{"b=c": B, "target": B, "a": A})],
        [npz(first=A), npz(B.astype(np.float64))],
        [B, npz(a=A)],
    ],
    ids=["in order", "compressed", "by name", "one in each", "names first"],
)
def test_the_arrays_of_an_npz_file_find_their_inputs(plait, inputs):
    assert plait.outputs(difference(), *inputs)[0].tolist() == [4, 5]


def test_a_named_input_takes_only_its_own_array(plait):
    first, second = plait.file(npz(**{"a": A, "b=c": A})), plait.file(npz(**{"a": B, "b=c": B}))
    assert plait.outputs(difference(), second, f"a={first}")[0].tolist() == [4, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(p=A, q=B), "an .npz file with the arrays p, q; name them after the inputs"),
        (npz(A, B, B), "too many inputs: got 3"),
        (npz(A, B)[:-30], "truncated or corrupt"),
        (npz(A, B).replace(A.tobytes(), B.tobytes()), "arr_0.npy: its checksum is wrong"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_npz_file_that_does_not_suit(plait, content, message):
    assert message in plait.fails("run", difference(), "--input", content)


def picture_as(kind):
    stream = io.BytesIO()
    Image.new("RGB", (4, 4)).save(stream, kind)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        *[(picture_as(kind), None, kind) for kind in ("GIF", "TIFF", "PPM", "PDF")],
        (b"\0\0\0\x18ftypheic" + bytes(8), None, "HEIC"),
        (b"fLaC" + bytes(8), None, "FLAC"),
        (b"ID3\4" + bytes(8), None, "MP3"),
        (gzip.compress(b"abc"), None, "gzip"),
        (pickle.dumps(A), None, "pickle"),
        (zipped({"archive/data.pkl": b""}), None, "zip archive"),
        (b"1.5,2.5\n", None, "numbers as text"),
        (bytes(8), "x.CSV", ".CSV"),
        (bytes(8), "x.jpg", ".jpg"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_well_known_format_is_named_even_if_its_size_fits(plait, content, name, kind):
    content += bytes(len(content) % 2)
    model = identity((len(content) // 2,), np.int16)
    assert kind in plait.fails("run", model, "--input", plait.file(content, name))


@pytest.mark.parametrize("content", [b"BM\1\2\3\4\5\6\7\10", b"P5\n\xff\xfe\1\2\3", b"12,34,56"])
def test_bytes_that_only_start_like_a_format_are_raw(plait, content):
    assert plait.outputs(identity((len(content),), np.uint8), content)[0].tobytes() == content


def test_run_prints_a_preview_of_each_output(plait):
    x = np.arange(10, dtype=np.float32) / 2
    text = plait.succeeds("run", one_operator("RELU", (10,)), "--input", x, "--invokes", 3)
    assert text == "output 0 'y' float32[10]: [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, ...]\n"


def test_an_output_folder_that_cannot_be_made(plait):
    error = plait.fails("run", identity((2,)), "--input", A, "--output-dir", b"a file")
    assert "cannot make the folder" in error
