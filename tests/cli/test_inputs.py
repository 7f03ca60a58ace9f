import io

import numpy as np
import pytest

from tests.harness import identity, one_operator, small_network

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
        (np.zeros(2), "expected float32[2], but the array is float64[2]"),
        (np.zeros(2, np.int32), "expected float32[2], but the array is int32[2]"),
        (np.zeros(2, ">f4"), "big-endian"),
        (np.zeros((2, 3), np.float32, order="F"), "Fortran order"),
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


def test_run_prints_a_preview_of_each_output(plait):
    x = np.arange(10, dtype=np.float32) / 2
    text = plait.succeeds("run", one_operator("RELU", (10,)), "--input", x, "--invokes", 3)
    assert text == "output 0 'y' float32[10]: [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, ...]\n"


def test_an_output_folder_that_cannot_be_made(plait):
    error = plait.fails("run", identity((2,)), "--input", A, "--output-dir", b"a file")
    assert "cannot make the folder" in error
