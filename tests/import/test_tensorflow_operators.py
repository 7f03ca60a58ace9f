"""TensorFlow's operators that onert builds in. tests/nnfw compares them with onert itself."""

import math

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tflite_writer import Model

X = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)


def custom(name, given, constants=(), **options):
    model = Model()
    graph = model.main
    operands = [graph.input(f"x{i}", each.shape, each.dtype) for i, each in enumerate(given)]
    operands += [graph.constant(each) for each in constants]
    graph.custom_operator(name, operands, [graph.output("y", ())], flexbuffers.Dumps(options))
    return model


def test_erf(plait):
    (y,) = plait.outputs(custom("Erf", [X]), X)
    np.testing.assert_allclose(y, np.vectorize(math.erf)(X), atol=1e-6)


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_fused_batch_norm(plait, layout, is_training):
    others = tuple(axis for axis in range(4) if layout[axis] != "C")
    constants = np.random.default_rng(1).uniform(1, 2, (4, X.shape[layout.index("C")]))
    scale, offset, mean, variance = (np.expand_dims(each, others) for each in constants)
    if is_training:
        mean, variance = X.mean(others, keepdims=True), X.var(others, keepdims=True)
    options = {"data_format": layout, "epsilon": 0.25, "is_training": is_training}
    (y,) = plait.outputs(custom("FusedBatchNormV3", [X], constants.astype("f"), **options), X)
    np.testing.assert_allclose(y, (X - mean) / np.sqrt(variance + 0.25) * scale + offset, atol=1e-5)


def test_an_unknown_data_format_is_refused(plait):
    model = custom("FusedBatchNormV3", [X], np.ones((4, 5), "f"), data_format="NDHWC")
    assert "'NDHWC'" in plait.fails("inspect", model)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_stateless_random_uniform_gives_the_numbers_of_tensorflow(plait, dtype):
    """Those that its guide to random numbers prints for this seed, turned into normal ones."""
    given = [np.array([2, 3], dtype), np.array([1, 2], dtype)]
    (y,) = plait.outputs(custom("StatelessRandomUniform", given), *given)
    radius, angle = np.sqrt(-2 * np.log(y.flat[::2])), 2 * np.pi * y.flat[1::2]
    normal = np.stack([radius * np.sin(angle), radius * np.cos(angle)], 1).reshape(y.shape)
    expected = [[0.5441101, 0.20738031, 0.07356433], [0.04643455, -1.30159, -0.95385665]]
    np.testing.assert_allclose(normal, expected, atol=1e-5)
