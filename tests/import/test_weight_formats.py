"""Weights that are sparse, packed, scaled by blocks or mislabelled, and unusual product types."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.differential.product_generators import sparse_constant
from tflite_writer import Model, Quantization

WEIGHTS = np.int8([[1, -2, 0, 0], [0, 0, 0, 0], [0, 0, 7, -8]])
X = np.float32([[1, 10, 100, 1000]])


def layer(make_weights, dtype=np.float32):
    """A fully connected layer, and its weights' table."""
    model = Model()
    graph = model.main
    x, weights = graph.input("x", X.shape, dtype), make_weights(graph)
    graph.operator("FULLY_CONNECTED", [x, weights, None], [graph.output("y", (), dtype)])
    return model, graph.table.tensors[weights]


def assert_multiplies(plait, model, weights, x=X):
    for backend in ("cpu", "reference"):
        (y,) = plait.outputs(model, x, flags=["--backends", backend])
        np.testing.assert_array_equal(y, x @ weights.T.astype(x.dtype), strict=True)


def sparse_layer(block=2):
    return layer(lambda graph: sparse_constant(graph, np.float32(WEIGHTS), block))


@pytest.mark.parametrize("block", [1, 2, 4])
def test_sparse_weights_need_no_densify(plait, block):
    assert_multiplies(plait, sparse_layer(block)[0], WEIGHTS)


@pytest.mark.parametrize(
    ("field", "values", "message"),
    [
        ("arrayIndices", [0, 2], "the sparse index 2"),
        ("arrayIndices", [-1, 1], "the sparse index -1"),
        ("arraySegments", [0, 1, 1, 3], "segments do not fit"),
        ("arraySegments", [0, 2, 1, 2], "segments do not fit"),
        ("arraySegments", [0, 1, 2], "too few sparse segments"),
    ],
)
def test_faulty_sparse_indices(plait, field, values, message):
    model, weights = sparse_layer()
    getattr(weights.sparsity.dimMetadata[1], field).values = values
    assert message in plait.fails("inspect", model)


def test_faulty_sparse_structure(plait):
    model, weights = sparse_layer()
    weights.sparsity.traversalOrder = [0, 0, 2]
    assert "lacks axis 1" in plait.fails("inspect", model)

    model, weights = sparse_layer()
    model.table.buffers[weights.buffer].data = bytes(12)
    assert "name 4 values, but its buffer has 3" in plait.fails("inspect", model)

    model, weights = sparse_layer()
    weights.shape = [3, 1 << 29]
    assert "far more than it holds" in plait.fails("inspect", model)


def test_signed_weights_that_are_labelled_uint8(plait):
    model, _ = layer(lambda graph: graph.constant(WEIGHTS.view(np.uint8), Quantization(0.5)))
    assert_multiplies(plait, model, WEIGHTS / 2)


def test_uint8_weights_with_a_zero_point_are_not_taken_for_signed_ones(plait):
    model, _ = layer(lambda graph: graph.constant(np.uint8(WEIGHTS + 100), Quantization(0.5, 100)))
    assert "uint8 weights with a zero point" in plait.fails("inspect", model)


def test_one_buffer_with_two_scales(plait):
    model, first = layer(lambda graph: graph.constant(WEIGHTS, Quantization(0.5), "w"))
    graph = model.main
    second = graph.tensor("w", WEIGHTS.shape, np.int8, Quantization(2))
    graph.table.tensors[second].buffer = first.buffer
    graph.operator("FULLY_CONNECTED", [graph.inputs[0], second, None], [graph.output("z", ())])
    y, z = plait.outputs(model, X)
    np.testing.assert_array_equal(z, 4 * y)


def test_int4_with_a_scale_for_each_block(plait):
    nibbles = WEIGHTS.ravel().view(np.uint8) & 15
    model, weights = layer(lambda graph: graph.constant(nibbles[::2] | nibbles[1::2] << 4))
    weights.shape, weights.type = WEIGHTS.shape, schema.TensorType.INT4
    scales = np.float16([[0.5, 1], [2, 3], [4, 0.25]])
    blocks = schema.BlockwiseQuantizationT(model.main.constant(scales), -1, 2)
    weights.quantization = schema.QuantizationParametersT(detailsType=2, details=blocks)
    assert_multiplies(plait, model, WEIGHTS * scales.repeat(2, axis=1))
    blocks.blockSize = 3
    assert "does not form blocks of 3" in plait.fails("inspect", model)


@pytest.mark.parametrize("scale", [0.5, 0, [0.5, 2, 4]])
def test_int2_with_a_scale_for_each_channel(plait, scale):
    codes = np.clip(WEIGHTS, -2, 1)
    packed = np.sum((codes.view(np.uint8) & 3) << np.uint8([0, 2, 4, 6]), 1, np.uint8)
    model, weights = layer(lambda graph: graph.constant(packed, Quantization(scale)))
    weights.shape, weights.type = WEIGHTS.shape, schema.TensorType.INT2
    assert_multiplies(plait, model, codes * np.reshape(scale, (-1, 1)))


def test_bfloat16_weights(plait):
    upper_halves = np.float32(WEIGHTS).view(np.uint16)[:, 1::2]
    model, weights = layer(lambda graph: graph.constant(upper_halves.copy()))
    weights.type = schema.TensorType.BFLOAT16
    assert_multiplies(plait, model, WEIGHTS)


def test_float16_throughout(plait):
    model, _ = layer(lambda graph: graph.constant(np.float16(WEIGHTS)), np.float16)
    assert_multiplies(plait, model, WEIGHTS, np.float16(X))


def test_float16_is_rounded_after_each_operator(plait):
    model = Model()
    graph = model.main
    x, big = graph.input("x", (3,), np.float16), graph.constant(np.float16([1536]))
    total = graph.tensor("total", (3,), np.float16)
    graph.operator("ADD", [x, big], [total])
    graph.operator("SUB", [total, big], [graph.output("y", (), np.float16)])
    assert plait.outputs(model, np.float16([0.25, 2.75, -3.5]))[0].tolist() == [0, 3, -4]


def test_int16_output_from_uint8(plait):
    model = Model()
    graph = model.main
    x = graph.input("x", (1, 4), np.uint8, Quantization(1, 100))
    weights = graph.constant(np.uint8(WEIGHTS + 100), Quantization(1, 100))
    y = graph.output("y", (), np.int16, Quantization(0.5))
    graph.operator("FULLY_CONNECTED", [x, weights, None], [y])
    assert plait.outputs(model, np.uint8([[0, 101, 255, 1]]))[0].tolist() == [[-204, 0, 3754]]
