"""A generator for each operator. Each keeps within what LiteRT's reference kernels accept."""

import numpy as np

from tests.differential.case import INTEGER, QUANTIZED, REAL, WEIGHTED, generates
from tflite_writer import Quantization


def float_weights(case, values):
    if case.encoding != "float16_weights":
        return case.graph.constant(values)
    widened = case.graph.tensor("widened", values.shape)
    case.graph.operator("DEQUANTIZE", [case.graph.constant(values.astype(np.float16))], [widened])
    return widened


def product_operands(case, x_shape, weights_shape, channel_axis):
    """x, weights and a bias, scaled so that few results saturate."""
    channels = weights_shape[channel_axis]
    reach = np.sqrt(channels / np.prod(weights_shape))
    x_quantization = case.quantization()
    x = case.input(x_shape, x_quantization)
    values = case.values(weights_shape)
    if not case.is_quantized:
        weights = float_weights(case, values * np.float32(reach / 3))
        return [x, weights, float_weights(case, case.values([channels]))]

    quantization = case.quantization(reach)
    if case.dtype == np.int8:
        spread = case.random.uniform(0.5, 1.5, channels if "channel" in case.encoding else 1)
        quantization = Quantization(np.float32(quantization.scale * spread), 0, channel_axis)
        values = np.maximum(values, -127)
    bias_quantization = Quantization(quantization.scale * x_quantization.scale)
    bias = case.graph.constant(case.values([channels], np.int32), bias_quantization)
    return [x, case.graph.constant(values, quantization), bias]


def window(case, extents, channels):
    """The shape of an image that a window of these extents fits, and options for sliding it."""
    shape = [case.number(1, 2), *(extent + case.number(0, 8) for extent in extents), channels]
    return shape, {
        "padding": case.pick("SAME", "VALID"),
        "stride_h": case.number(1, 3),
        "stride_w": case.number(1, 3),
        "fused_activation_function": case.activation(),
    }


def dilated_window(case, size, channels):
    dilations = [case.pick(1, 1, 2, 3) for _ in size]
    extents = [(taps - 1) * dilation + 1 for taps, dilation in zip(size, dilations, strict=True)]
    shape, options = window(case, extents, channels)
    return shape, options | {"dilation_h_factor": dilations[0], "dilation_w_factor": dilations[1]}


@generates("CONV_2D", encodings=WEIGHTED)
def conv(case):
    size, groups, depth = case.shape(2, 4), case.pick(1, 1, 1, 2, 3), case.number(1, 9)
    shape, options = dilated_window(case, size, groups * depth)
    filter_shape = [groups * case.number(1, 11), *size, depth]
    case.emit(product_operands(case, shape, filter_shape, 0), **options)


@generates("DEPTHWISE_CONV_2D", encodings=WEIGHTED)
def depthwise_conv(case):
    size, channels, multiplier = case.shape(2, 5), case.number(1, 19), case.pick(1, 1, 2, 3)
    shape, options = dilated_window(case, size, channels)
    operands = product_operands(case, shape, [1, *size, channels * multiplier], 3)
    case.emit(operands, depth_multiplier=multiplier, **options)


@generates("FULLY_CONNECTED", encodings=WEIGHTED)
def fully_connected(case):
    shape, keep_dims = case.shape(case.number(2, 4)), case.flip()
    depth = shape[-1] * (1 if keep_dims else case.pick(1, shape[-2]))
    x, weights, bias = product_operands(case, shape, [case.number(1, 21), depth], 0)
    operands = [x, weights, case.pick(bias, bias, None)]
    case.emit(operands, keep_num_dims=keep_dims, fused_activation_function=case.activation())


@generates("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(case):
    height, width = case.shape(2, 4)
    shape, options = window(case, (height, width), case.number(1, 19))
    same = case.quantization()
    case.emit([case.input(shape, same)], same, filter_height=height, filter_width=width, **options)


@generates("RESIZE_BILINEAR")
def resize(case):
    same = case.quantization()
    options = case.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    case.emit([case.input(case.shape(4), same), case.integers(case.shape(2, 12))], same, **options)


def broadcast_to(case, shape):
    """A shape that broadcasts to `shape`."""
    return [case.pick(1, size, size) for size in shape[case.pick(0, case.number(0, len(shape))) :]]


def broadcast_operands(case, quantization=None):
    shape = case.shape()
    a = case.input(case.pick(shape, broadcast_to(case, shape)), quantization)
    return [a, case.operand(case.pick(shape, broadcast_to(case, shape)), quantization)]


@generates("ADD", "SUB", "MUL", encodings=REAL + INTEGER)
def arithmetic(case):
    operands = broadcast_operands(case)
    case.emit(operands, case.quantization(8), fused_activation_function=case.activation())


@generates("MAXIMUM", "MINIMUM", encodings=REAL + INTEGER)
def extremum(case):
    same = case.quantization()
    case.emit(broadcast_operands(case, same), same)


@generates("PRELU")
def prelu(case):
    shape = case.shape(4)
    case.emit([case.input(shape), case.operand(broadcast_to(case, shape), case.quantization(1))])


@generates("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH")
def unary(case):
    case.emit([case.input(case.shape(), case.quantization(8))], case.quantization(8))


@generates("LOGISTIC")
def logistic(case):
    case.emit([case.input(case.shape())], case.fixed_quantization(1 / 256, 0))


@generates("TANH")
def tanh(case):
    case.emit([case.input(case.shape())], case.fixed_quantization(1 / 128, 128))


@generates("SOFTMAX")
def softmax(case):
    quantization = case.fixed_quantization(1 / 256, 0)
    case.emit([case.input(case.shape())], quantization, beta=case.pick(1.0, 0.3, 2.5))


@generates("QUANTIZE", encodings=QUANTIZED)
def quantize(case):
    case.emit([case.input(case.shape(), dtype=case.pick("float32", "int8", "uint8"))])


@generates("DEQUANTIZE", encodings=(*QUANTIZED, "int8_per_channel", "float16_weights"))
def dequantize(case):
    shape, quantization = case.shape(), None
    if case.encoding == "int8_per_channel":
        axis = case.axis(shape) % len(shape)
        quantization = Quantization(case.random.uniform(0.01, 0.1, shape[axis]), 0, axis)
    x = case.input(shape, quantization, None if case.is_quantized else "float16")
    case.emit([x], dtype="float32")


@generates("RESHAPE", encodings=REAL + INTEGER)
def reshape(case):
    shape, same = case.shape(), case.quantization()
    x = case.input(shape, same)
    wanted = [*shape[::-1], 1]
    if case.flip():
        wanted[case.axis(wanted)] = -1
    if case.flip():
        case.emit([x, case.integers(wanted)], same)
    else:
        case.emit([x], same, new_shape=wanted)


@generates("SQUEEZE", encodings=REAL + INTEGER)
def squeeze(case):
    shape, same = case.shape(5, 2), case.quantization()
    axes = [axis - case.pick(0, 5) for axis in range(5) if shape[axis] == 1 and case.flip()]
    case.emit([case.input(shape, same)], same, squeeze_dims=axes)


@generates("CONCATENATION", encodings=REAL + INTEGER)
def concatenation(case):
    shape, same = case.shape(), case.quantization()
    axis = case.axis(shape)
    operands = []
    for _ in range(case.number(1, 4)):
        shape[axis] = case.number(1, 5)
        # LiteRT rescales only uint8.
        operands.append(case.input(shape, None if case.dtype == np.uint8 else same))
    case.emit(operands, same, axis=axis)


@generates("PAD", "PADV2", encodings=REAL + INTEGER)
def pad(case):
    shape, same = case.shape(), case.quantization()
    amounts = case.random.integers(0, 3, (len(shape), 2), case.pick(np.int32, np.int64))
    operands = [case.input(shape, same), case.graph.constant(amounts)]
    if case.operator == "PADV2":
        operands.append(case.operand([1], same))
    case.emit(operands, same)


@generates("MEAN", "SUM")
def reduce(case):
    shape = case.shape()
    axes = [case.axis(shape) for _ in range(case.number(1, 3))]
    quantization = case.quantization(16 if case.operator == "SUM" else 4)
    case.emit([case.input(shape), case.integers(axes)], quantization, keep_dims=case.flip())


@generates("ARG_MAX", "ARG_MIN", encodings=(*REAL, "int32"))
def arg_reduce(case):
    shape, dtype = case.shape(), case.pick("int32", "int64")
    operands = [case.input(shape), case.integers([case.axis(shape)])]
    case.emit(operands, dtype=dtype, output_type=dtype.upper())
