"""What real converters write, though the format does not ask for it."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.harness import one_operator
from tflite_writer import Model, Quantization

X = np.float32([-1, 2])
ADDEND = np.float32([10, 20])
HALVES = Quantization(0.5)


def add_constant():
    model = one_operator("ADD")
    model.main.table.operators[0].inputs.append(model.main.constant(ADDEND))
    return model


def result(plait, model, *inputs):
    return plait.outputs(model, *inputs)[0].tolist()


def test_a_zip_archive_after_the_flatbuffer(plait):
    stream = io.BytesIO(add_constant().to_bytes())
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "a\nb\n")
    assert result(plait, stream.getvalue(), X) == [9, 22]


@pytest.mark.parametrize("offset", [4096, 4097])
def test_a_buffer_after_the_flatbuffer_aligned_or_not(plait, offset):
    model = add_constant()
    model.table.buffers[1] = schema.BufferT(offset=offset, size=ADDEND.nbytes)
    content = model.to_bytes().ljust(offset, b"\0") + ADDEND.tobytes()
    assert result(plait, content, X) == [9, 22]
    assert "truncated" in plait.fails("inspect", content[:-1])


def test_an_operator_code_only_in_the_old_field(plait):
    model = one_operator("RELU")
    model.table.operatorCodes[0].builtinCode = 0
    assert result(plait, model, X) == [0, 2]


def test_an_operator_without_its_options(plait):
    model = add_constant()
    operator = model.main.table.operators[0]
    operator.builtinOptionsType, operator.builtinOptions = 0, None
    assert result(plait, model, X) == [9, 22]


def test_quantization_on_a_float_tensor(plait):
    model = add_constant()
    for tensor in model.main.table.tensors:
        tensor.quantization = schema.QuantizationParametersT(scale=[-3.0], zeroPoint=[999, 1])
    assert result(plait, model, X) == [9, 22]


@pytest.mark.parametrize("fields", [{"min": [0.0], "max": [6.0]}, {"scale": [0.0]}])
def test_quantization_without_a_scale(plait, fields):
    model = one_operator("MUL", inputs="ab", dtype=np.int32)
    for tensor in model.main.table.tensors:
        tensor.quantization = schema.QuantizationParametersT(**fields)
    assert result(plait, model, np.int32([2, 3]), np.int32([4, 5])) == [8, 15]


@pytest.mark.parametrize("oddity", ["bias axis", "one zero point", "equal scales", "no bias"])
def test_odd_quantization_of_a_layer(plait, oddity):
    model = Model()
    graph = model.main
    x = graph.input("x", (1, 2), np.int8, HALVES)
    weights = graph.constant(np.int8([[1, 2], [3, 4]]), Quantization([1, 2]))
    bias = graph.constant(np.int32([0, 0]), Quantization([0.5, 1]))
    y = graph.output("y", (1, 2), np.int8, HALVES)
    graph.operator("FULLY_CONNECTED", [x, weights, None if oddity == "no bias" else bias], [y])
    tables = [tensor.quantization for tensor in graph.table.tensors]
    if oddity == "bias axis":
        tables[bias].quantizedDimension = 3
    if oddity == "one zero point":
        tables[weights].zeroPoint = [0]
    if oddity == "equal scales":
        tables[x].scale, tables[x].zeroPoint = [0.5] * 7, [0] * 7
    assert result(plait, model, np.int8([[1, 2]])) == [[5, 22]]


def test_padding_whose_operands_have_other_scales(plait):
    model = Model()
    graph = model.main
    operands = [
        graph.input("x", (2,), np.int8, Quantization(1, 1)),
        graph.constant([[1, 0]]),
        graph.constant(np.int8([3]), Quantization(2)),
    ]
    graph.operator("PADV2", operands, [graph.output("y", (3,), np.int8, HALVES)])
    assert result(plait, model, np.int8([2, 3])) == [12, 2, 4]


def test_an_open_shape_whose_placeholder_cannot_run(plait):
    model = Model()
    operands = [model.main.input("x", (-1,)), model.main.constant([-1, 2])]
    model.main.operator("RESHAPE", operands, [model.main.output("y", (-1, 2))])
    assert "leaves the shape open" in plait.succeeds("inspect", model)
    assert result(plait, model, X) == [[-1, 2]]


def test_an_unused_tensor_of_a_type_that_plait_lacks(plait):
    model = one_operator("RELU")
    model.main.constant(np.complex128([1j]))
    assert result(plait, model, X) == [0, 2]


def test_an_empty_constant(plait):
    model = one_operator("CONCATENATION")
    model.main.table.operators[0].inputs.append(model.main.tensor("nothing", (0,)))
    assert result(plait, model, X) == [-1, 2]


def test_an_input_that_also_has_a_buffer(plait):
    model = add_constant()
    model.main.inputs.append(len(model.main.table.tensors) - 1)
    assert result(plait, model, X, X) == [-2, 4]


def test_the_legacy_shape_of_a_scalar(plait):
    assert result(plait, one_operator("RESHAPE", (1,), new_shape=[0]), X[:1]) == -1


def test_a_shape_operand_that_is_no_vector_yields_to_the_option(plait):
    model = one_operator("RESHAPE", new_shape=[2, 1])
    model.main.table.operators[0].inputs.append(model.main.constant(0))
    assert result(plait, model, X) == [[-1], [2]]


@pytest.mark.parametrize(
    ("operator", "activation", "expected"),
    [
        ("ADD", "TANH", np.tanh(2 * X)),
        ("CONCATENATION", "TANH", np.tanh([*X, *X])),
        ("CONCATENATION", "RELU", [0, 2, 0, 2]),
    ],
)
def test_fused_activations_that_litert_does_not_apply(plait, operator, activation, expected):
    model = one_operator(operator, inputs="ab", fused_activation_function=activation)
    np.testing.assert_allclose(result(plait, model, X, X), expected, rtol=1e-5)


@pytest.mark.parametrize("exponent", [2.0, 3.0])
def test_small_powers_are_products(plait, exponent):
    model = Model()
    graph = model.main
    operands = [graph.input("x", (3,)), graph.constant(exponent)]
    graph.operator("POW", operands, [graph.output("y", (3,))])
    x = np.float32([-2, 0.5, 3])
    assert plait.outputs(model, x)[0].tolist() == (x**exponent).tolist()
    assert plait.json("inspect", model)["operations"][0]["backend"] == "cpu"


@pytest.mark.parametrize("axis", [0, -1])
def test_a_scalar_reduces_to_itself(plait, axis):
    model = Model()
    graph = model.main
    graph.operator("MEAN", [graph.input("x", ()), graph.constant([axis])], [graph.output("y", ())])
    assert plait.outputs(model, np.array(2.5, np.float32))[0].tolist() == 2.5


def test_a_transposed_convolution_does_not_crop_a_resized_input(plait):
    model = Model()
    graph = model.main
    weights = graph.constant(np.ones((1, 2, 2, 1), np.float32))
    operands = [graph.constant([1, 6, 6, 1]), weights, graph.input("x", (1, 3, 3, 1))]
    options = {"padding": "SAME", "stride_h": 2, "stride_w": 2}
    graph.operator("TRANSPOSE_CONV", operands, [graph.output("y", ())], **options)
    larger = np.ones((1, 9, 3, 1), np.float32)
    assert "cannot give the shape" in plait.fails("run", model, "--input", larger)


@pytest.mark.parametrize("padding", [1, 8])
def test_a_buffer_may_be_longer_than_its_tensor(plait, padding):
    model = Model()
    graph = model.main
    operands = [graph.input("x", (2,)), graph.constant(np.float32([10, 20]))]
    graph.operator("ADD", operands, [graph.output("y", (2,))])
    graph.outputs.append(operands[1])
    model.table.buffers[-1].data += b"\xff" * padding
    np.testing.assert_array_equal(plait.outputs(model, np.float32([1, 2])), [[11, 22], [10, 20]])
