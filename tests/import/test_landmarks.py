"""The custom operators of MediaPipe's face model with attention, against their definitions."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tflite_writer import Model

REGION = {
    "subset_idxs": [3, 200, 7, 150, 9],
    "left_rotation_idx": 7,
    "right_rotation_idx": 200,
    "target_rotation_radians": 0.4,
    "output_width": 16,
    "output_height": 12,
    "scale_x": 1.5,
    "scale_y": 2.25,
}
BACKENDS = pytest.mark.parametrize("backend", ["cpu", "reference"])


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0, 48, shape).astype(np.float32)


def options_of(values):
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in values.items():
            builder.Key(key)
            (builder.TypedVectorFromElements if isinstance(value, list) else builder.Add)(value)
    return bytes(builder.Finish())


def model_of(name, *inputs, version=2, **options):
    model = Model()
    graph = model.main
    operands = [graph.input(f"x{i}", x.shape, x.dtype) for i, x in enumerate(inputs)]
    graph.custom_operator(name, operands, [graph.output("y", ())], options_of(options), version)
    return model


def affine(angle=0.0, scale=(1, 1), shift=(0, 0)):
    """Scale, rotate and then shift."""
    matrix = np.eye(4)
    matrix[:2, :2] = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix[:2, :2] *= scale
    matrix[:2, 3] = shift
    return matrix


@BACKENDS
@pytest.mark.parametrize("seed", range(4))
def test_the_matrix_frames_the_landmarks(plait, backend, seed):
    landmarks = uniform(1, 300, 3, seed=seed)
    model = model_of("Landmarks2TransformMatrix", landmarks, **REGION)
    (matrix,) = plait.outputs(model, landmarks, flags=["--backends", backend])

    points = landmarks[0, :, 0].astype(np.float64) + 1j * landmarks[0, :, 1]
    angle = np.angle(points[200] - points[7]) - 0.4
    turned = points[REGION["subset_idxs"]] * np.exp(-1j * angle)
    sides = np.array([turned.real, turned.imag])
    centre = complex(*(sides.min(1) + sides.max(1)) / 2) * np.exp(1j * angle)
    pixel = np.ptp(sides, axis=1) * (1.5 / 16, 2.25 / 12)
    expected = affine(angle, pixel, (centre.real, centre.imag)) @ affine(shift=(-8, -6))
    np.testing.assert_allclose(matrix, expected[None], atol=1e-4)
    assert matrix.shape == (1, 4, 4)


def cropped(image, matrix, height, width):
    crop = np.zeros((1, height, width, image.shape[3]))
    padded = np.pad(image[0], ((0, 1), (0, 1), (0, 0)))
    for row, column in np.ndindex(height, width):
        x, y = (matrix @ (column + 0.5, row + 0.5, 0, 1))[:2] - 0.5
        if 0 <= x <= image.shape[2] - 1 and 0 <= y <= image.shape[1] - 1:
            around = padded[int(y) : int(y) + 2, int(x) : int(x) + 2]
            crop[0, row, column] = np.einsum(
                "y,x,yxc", (1 - y % 1, y % 1), (1 - x % 1, x % 1), around
            )
    return crop


@BACKENDS
@pytest.mark.parametrize(
    "matrix",
    [affine(), affine(shift=(-0.25, 0.25)), affine(0.5, (0.7, 1.1), (4, -2)), affine(3, (2, 2))],
)
def test_a_crop_is_bilinear_and_zero_outside(plait, backend, matrix):
    inputs = uniform(1, 9, 11, 5), matrix[None].astype(np.float32)
    model = model_of("TransformTensorBilinear", *inputs, output_height=10, output_width=13)
    (crop,) = plait.outputs(model, *inputs, flags=["--backends", backend])
    assert crop.shape == (1, 10, 13, 5)
    np.testing.assert_allclose(crop, cropped(inputs[0], matrix, 10, 13), atol=2e-4)


@BACKENDS
@pytest.mark.parametrize("coordinates", [2, 3])
def test_landmarks_move_but_keep_their_depth(plait, backend, coordinates):
    landmarks, matrix = uniform(1, 7, coordinates), uniform(1, 4, 4, seed=1)
    model = model_of("TransformLandmarks", landmarks, matrix)
    (moved,) = plait.outputs(model, landmarks, matrix, flags=["--backends", backend])
    expected = landmarks.copy()
    expected[..., :2] = landmarks[..., :2] @ matrix[0, :2, :2].T + matrix[0, :2, 3]
    np.testing.assert_allclose(moved, expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"subset_idxs": [1, -2]}, "negative index"),
        ({"subset_idxs": 4}, "not a typed vector"),
        ({"subset_idxs": [1, 300]}, "index 300 is out of range"),
        ({"output_width": 0}, "output_width is 0"),
        ({"scale_y": -1.0}, "scale_y is -1"),
        ({"version": 1}, "custom operator"),
    ],
)
def test_refusals(plait, changes, message):
    model = model_of("Landmarks2TransformMatrix", uniform(1, 300, 3), **REGION | changes)
    assert message in plait.fails("run", model, "--input", uniform(1, 300, 3))


@pytest.mark.parametrize("shape", [(1, 450, 2), (2, 300, 3), (1, 300, 6), (1, 3, 300)])
def test_other_layouts_of_landmarks_are_refused(plait, shape):
    model = model_of("Landmarks2TransformMatrix", uniform(*shape), **REGION)
    assert "expected [1, n, 3]" in plait.fails("run", model, "--input", uniform(*shape))


def test_landmarks_may_be_one_row(plait):
    rows, row = (
        plait.outputs(model_of("Landmarks2TransformMatrix", x, **REGION), x)[0]
        for x in (uniform(1, 300, 3), uniform(1, 1, 900))
    )
    np.testing.assert_array_equal(row, rows)
