"""Products in NumPy's float64, to judge kernels for which LiteRT is itself inexact."""

import numpy as np


def same_padding(size, taps, stride):
    total = max(0, (-(-size // stride) - 1) * stride + taps - size)
    return total // 2, total - total // 2


def windows(x, size, strides, padding, fill=0.0):
    """[batch, row, column, channel, window's row, window's column]"""
    if padding == "SAME":
        amounts = map(same_padding, x.shape[1:3], size, strides)
        x = np.pad(x, [(0, 0), *amounts, (0, 0)], constant_values=fill)
    every = np.lib.stride_tricks.sliding_window_view(x, size, axis=(1, 2))
    return every[:, :: strides[0], :: strides[1]]


def conv(x, weights, strides, padding):
    return np.einsum("nyxihw,ohwi->nyxo", windows(x, weights.shape[1:3], strides, padding), weights)


def depthwise_conv(x, weights, strides, padding):
    patches = windows(x, weights.shape[1:3], strides, padding)
    return np.einsum("nyxchw,hwc->nyxc", patches, weights[0])


def transpose_conv(x, weights, strides, output, pads):
    """`output` is its height and width, and `pads` what is cut off above and to the left."""
    spans = np.multiply(x.shape[1:3], strides)
    y = np.zeros((len(x), *(spans + weights.shape[1:3] + output), len(weights)))
    for row, column in np.ndindex(weights.shape[1:3]):
        rows = slice(row, row + spans[0], strides[0])
        y[:, rows, column : column + spans[1] : strides[1]] += x @ weights[:, row, column].T
    return y[:, pads[0] : pads[0] + output[0], pads[1] : pads[1] + output[1]]
