"""Hybrid and 16-bit kernels, where LiteRT is inexact: within one step of a float64 result."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.differential import float64
from tests.differential.case import Case
from tests.differential.product_generators import matrix_shapes, transposed_sizes
from tests.differential.test_against_litert import SEEDS, litert_outputs
from tflite_writer import Quantization

INPUT_SCALE = np.float32(2**-13 * 0.9)


class Problem(Case):
    """Its operands come with their real values."""

    def __init__(self, operator, form, seed):
        super().__init__(operator, "float32", seed)
        self.form = form
        self.is_hybrid = form.startswith("hybrid")

    def activations(self, shape):
        if self.is_hybrid:
            return self.input(shape), self.inputs[-1].astype(float)
        self.inputs.append(self.random.integers(-32768, 32768, shape, np.int16))
        x = self.graph.input(f"x{len(self.inputs)}", shape, np.int16, Quantization(INPUT_SCALE))
        return x, self.inputs[-1] * float(INPUT_SCALE)

    def weights(self, shape, axis=None):
        """With a scale for each index of `axis`, if there is one."""
        largest = 7 if self.form.endswith("int4") else 127
        stored = self.random.integers(-largest, largest + 1, shape, np.int8)
        spread = [size if i == axis else 1 for i, size in enumerate(shape)]
        scales = np.float32(self.random.uniform(0.5, 1.5, spread) / largest)
        self.weight_scales = scales.ravel()
        quantization = Quantization(self.weight_scales, 0, axis or 0)
        if largest == 127:
            return self.graph.constant(stored, quantization), stored * scales.astype(float)
        nibbles = np.append(stored, np.int8([0] * (stored.size % 2))).view(np.uint8) & 15
        index = self.graph.constant(nibbles[::2] | nibbles[1::2] << 4, quantization)
        self.graph.table.tensors[index].shape = shape
        self.graph.table.tensors[index].type = schema.TensorType.INT4
        return index, stored * scales.astype(float)

    def bias(self, channels):
        values = self.values([channels])
        if self.is_hybrid:
            return self.graph.constant(values), values
        units = self.weight_scales * INPUT_SCALE
        stored = (values / units).astype(np.int32 if self.form == "int16_bias32" else np.int64)
        return self.graph.constant(stored, Quantization(units)), stored * units.astype(float)

    def finish(self, operands, exact, scale=None, **options):
        """Add the operator, and return the exact result in the output's units."""
        if self.is_hybrid:
            self.emit(operands, **options)
            return exact
        scale = scale or np.float32(np.abs(exact).max() / 30000)
        self.emit(operands, Quantization(scale), np.int16, **options)
        return exact / float(scale)

    def window(self):
        strides, padding = self.shape(2, 2), self.pick("SAME", "VALID")
        return (
            strides,
            padding,
            {"stride_h": strides[0], "stride_w": strides[1], "padding": padding},
        )

    def bias_type(self):
        return {"quantized_bias_type": "INT32"} if self.form == "int16_bias32" else {}


def conv(case):
    size, depth, channels = case.shape(2, 3), case.pick(1, 3, 8, 70), case.number(2, 19)
    strides, padding, options = case.window()
    x, reals = case.activations([case.number(1, 2), *np.add(size, case.shape(2)), depth])
    if case.operator == "CONV_2D":
        weights, filters = case.weights([channels, *size, depth], 0)
        exact = float64.conv(reals, filters, strides, padding)
        options |= case.bias_type()
    else:
        weights, filters = case.weights([1, *size, depth], 3)
        exact = float64.depthwise_conv(reals, filters, strides, padding)
        options["depth_multiplier"] = 1
    bias, addend = case.bias(exact.shape[-1])
    return case.finish([x, weights, bias], exact + addend, **options)


def fully_connected(case):
    depth, channels = case.pick(2, 34, 600), case.number(1, 37)
    x, reals = case.activations([case.number(1, 9), depth])
    weights, matrix = case.weights([channels, depth], case.pick(0, None))
    bias, addend = case.bias(channels)
    return case.finish([x, weights, bias], reals @ matrix.T + addend, **case.bias_type())


def transpose_conv(case):
    size, depth, channels = case.shape(2, 4), case.number(1, 9), case.number(2, 19)
    strides, padding, options = case.window()
    inputs, outputs = transposed_sizes(case, size, strides, padding)
    x, reals = case.activations([1, *inputs, depth])
    weights, filters = case.weights([channels, *size, depth], 0)
    bias, addend = case.bias(channels)
    amounts = map(float64.same_padding, outputs, size, strides)
    pads = [before if padding == "SAME" else 0 for before, _ in amounts]
    exact = float64.transpose_conv(reals, filters, strides, outputs, pads) + addend
    return case.finish([case.integers([1, *outputs, channels]), weights, x, bias], exact, **options)


def batch_matmul(case):
    a_shape, b_shape, options = matrix_shapes(case, case.number(1, 21))
    a, left = case.activations(a_shape)
    b, right = case.weights(b_shape) if case.is_hybrid else case.activations(b_shape)
    left = left.swapaxes(-1, -2) if options["adj_x"] else left
    right = right.swapaxes(-1, -2) if options["adj_y"] else right
    return case.finish([a, b], left @ right, **options)


def pool(case):
    size = case.shape(2, 4)
    strides, padding, options = case.window()
    x, reals = case.activations([1, *np.add(size, case.shape(2)), case.number(1, 19)])
    combine = np.nanmax if case.operator == "MAX_POOL_2D" else np.nanmean
    exact = combine(float64.windows(reals, size, strides, padding, np.nan), axis=(4, 5))
    return case.finish(
        [x], exact, INPUT_SCALE, filter_height=size[0], filter_width=size[1], **options
    )


def resize(case):
    x, exact = case.activations(case.shape(4))
    size = case.shape(2, 12)
    for axis, length in enumerate(size, 1):
        known = np.arange(exact.shape[axis])
        places = np.arange(length) * len(known) / length
        blends = np.array([np.interp(places, known, unit) for unit in np.eye(len(known))])
        exact = (exact.swapaxes(axis, -1) @ blends).swapaxes(axis, -1)
    return case.finish([x, case.integers(size)], exact, INPUT_SCALE)


PROBLEMS = {
    "CONV_2D": (conv, "hybrid hybrid_int4 int16 int16_bias32 int16_int4"),
    "DEPTHWISE_CONV_2D": (conv, "hybrid int16"),
    "FULLY_CONNECTED": (fully_connected, "hybrid hybrid_int4 int16 int16_bias32"),
    "TRANSPOSE_CONV": (transpose_conv, "hybrid int16"),
    "BATCH_MATMUL": (batch_matmul, "hybrid int16"),
    "AVERAGE_POOL_2D": (pool, "int16"),
    "MAX_POOL_2D": (pool, "int16"),
    "RESIZE_BILINEAR": (resize, "int16"),
}


@pytest.mark.parametrize(
    ("operator", "form"),
    [(name, form) for name, (_, forms) in PROBLEMS.items() for form in forms.split()],
)
def test_distance_from_float64(plait, operator, form):
    for seed in range(SEEDS):
        case = Problem(operator, form, seed)
        exact = PROBLEMS[operator][0](case)
        content = case.model.to_bytes()
        (theirs,) = litert_outputs(content, case.inputs)
        step = 1e-5 * np.abs(exact).max() if case.is_hybrid else 1
        for backend in ("cpu", "reference"):
            (ours,) = plait.outputs(content, *case.inputs, flags=["--backends", backend])
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            assert np.abs(ours - exact).max() <= step, f"seed {seed} on {backend}"
        # This shows that the float64 computation means what LiteRT means.
        assert np.abs(theirs - exact).max() <= 0.05 * np.abs(exact).max(), f"seed {seed}"
