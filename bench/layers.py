"""Keras's layers as TFLite's converter writes them, with seeded random weights.

A sample image flows through the network while it is built. Each convolution takes its folded batch
norm from the sample's statistics, as training would, so activations neither fade nor blow up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.runtime import Array
from tflite_writer import Model

Activation = Literal["NONE", "RELU", "RELU6"]
Padding = Literal["SAME", "VALID"]

# Channels centred above zero lose less to ReLU. Centred on zero, a deep random network is chaotic,
# and would magnify rounding errors until two correct runtimes disagree.
_CHANNEL_MEANS = (0.0, 1.0)
_CHANNEL_DEVIATIONS = (0.5, 1.0)
# Over 1000 classes this makes the best one a few times as likely as the tenth.
_LOGIT_DEVIATION = 2.0


@dataclass(frozen=True)
class Tensor:
    index: int
    sample: Array  # its values for the sample image, without the batch dimension

    @property
    def channels(self) -> int:
        return int(self.sample.shape[-1])


class Network:
    def __init__(self, size: int, pixels: tuple[float, float] = (-1, 1)) -> None:
        self.model = Model()
        self.multiply_adds = 0
        self._graph = self.model.main
        self._rng = np.random.default_rng(0)
        image = self._uniform(pixels, size, size, 3)
        self.input = Tensor(self._graph.input("image", (-1, *image.shape)), image)

    def conv(
        self,
        x: Tensor,
        channels: int,
        kernel: int | tuple[int, int] = 1,
        stride: int = 1,
        padding: Padding = "SAME",
        activation: Activation = "NONE",
    ) -> Tensor:
        """Conv2D and BatchNormalization."""
        shape = (kernel, kernel) if isinstance(kernel, int) else kernel
        weights = self._normal(channels, *shape, x.channels)
        sums = np.tensordot(
            _windows(x.sample, shape, stride, padding), weights, ((2, 3, 4), (1, 2, 3))
        )
        scale, bias = self._batch_norm(sums)
        weights *= scale[:, None, None, None]
        return self._convolution(
            "CONV_2D", x, weights, bias, sums * scale, stride, padding, activation
        )

    def depthwise(
        self, x: Tensor, kernel: int, stride: int, activation: Activation = "NONE"
    ) -> Tensor:
        """DepthwiseConv2D and BatchNormalization, after ZeroPadding2D if there is a stride."""
        padding: Padding = "SAME"
        if stride > 1:
            x, padding = self.pad_for_stride(x, kernel), "VALID"
        weights = self._normal(1, kernel, kernel, x.channels)
        windows = _windows(x.sample, (kernel, kernel), stride, padding)
        sums = np.einsum("yxijc,ijc->yxc", windows, weights[0])
        scale, bias = self._batch_norm(sums)
        return self._convolution(
            "DEPTHWISE_CONV_2D",
            x,
            weights * scale,
            bias,
            sums * scale,
            stride,
            padding,
            activation,
            depth_multiplier=1,
        )

    def dense(self, x: Tensor, channels: int, deviation: float = 1.0) -> Tensor:
        """Dense on a vector, or Conv2D on a single pixel, which has no statistics to go by."""
        weights = self._normal(channels, x.channels) * (deviation / float(np.linalg.norm(x.sample)))
        bias = self._normal(channels) / 10
        sums = x.sample @ weights.T
        if x.sample.ndim > 1:
            return self._convolution(
                "CONV_2D", x, weights[:, None, None], bias, sums, 1, "SAME", "NONE"
            )
        self.multiply_adds += weights.size
        return self._emit("FULLY_CONNECTED", [x, weights, bias], sums + bias)

    def logits(self, x: Tensor, classes: int) -> Tensor:
        return self.dense(x, classes, _LOGIT_DEVIATION)

    def pad(self, x: Tensor, before: int, after: int) -> Tensor:
        widths = np.array([(0, 0), (before, after), (before, after), (0, 0)], np.int32)
        return self._emit("PAD", [x, widths], np.pad(x.sample, widths[1:]))

    def pad_for_stride(self, x: Tensor, kernel: int) -> Tensor:
        """The explicit form of SAME padding for a stride of 2."""
        return self.pad(x, *_same_padding(len(x.sample), kernel, 2))

    def max_pool(self, x: Tensor) -> Tensor:
        """3x3 with a stride of 2, unpadded."""
        sample = _windows(x.sample, (3, 3), 2, "VALID").max((2, 3))
        return self._pool("MAX_POOL_2D", x, sample, 2, "VALID")

    def average_pool(self, x: Tensor) -> Tensor:
        """3x3, keeping the size. The padding does not count towards an average."""
        sums = _windows(x.sample, (3, 3), 1, "SAME").sum((2, 3))
        counts = _windows(np.ones_like(x.sample[..., :1]), (3, 3), 1, "SAME").sum((2, 3))
        return self._pool("AVERAGE_POOL_2D", x, sums / counts, 1, "SAME")

    def global_average(self, x: Tensor, keep_dims: bool = False) -> Tensor:
        sample = x.sample.mean((0, 1), keepdims=keep_dims)
        return self._emit("MEAN", [x, np.array([1, 2], np.int32)], sample, keep_dims=keep_dims)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self._emit("RESHAPE", [x, np.array([-1, *shape], np.int32)], x.sample.reshape(shape))

    def concatenate(self, *parts: Tensor) -> Tensor:
        sample = np.concatenate([part.sample for part in parts], -1)
        return self._emit("CONCATENATION", parts, sample, axis=-1)

    def add(self, a: Tensor, b: Tensor, activation: Activation = "NONE") -> Tensor:
        sample = _activate(a.sample + b.sample, activation)
        return self._emit("ADD", [a, b], sample, fused_activation_function=activation)

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return self._emit("MUL", [a, b], a.sample * b.sample)

    def rescale(self, x: Tensor, factor: float | Sequence[float]) -> Tensor:
        factors = np.array(factor, np.float32)
        return self._emit("MUL", [x, factors], x.sample * factors)

    def normalize(self, x: Tensor, means: Sequence[float], deviations: Sequence[float]) -> Tensor:
        offsets = np.array(means, np.float32)
        centred = self._emit("SUB", [x, offsets], x.sample - offsets)
        return self.rescale(centred, [1 / deviation for deviation in deviations])

    def sigmoid(self, x: Tensor) -> Tensor:
        return self._emit("LOGISTIC", [x], 1 / (1 + np.exp(-x.sample)))

    def swish(self, x: Tensor) -> Tensor:
        return self.multiply(x, self.sigmoid(x))

    def finish(self, logits: Tensor) -> None:
        """End in a softmax, which is the model's output."""
        powers = np.exp(logits.sample)
        self.output = self._emit("SOFTMAX", [logits], powers / powers.sum(), beta=1.0)
        self._graph.outputs.append(self.output.index)

    def _convolution(
        self,
        name: str,
        x: Tensor,
        weights: Array,
        bias: Array,
        sums: Array,
        stride: int,
        padding: Padding,
        activation: Activation,
        **options: object,
    ) -> Tensor:
        self.multiply_adds += weights.size * sums.shape[0] * sums.shape[1]
        options |= {"stride_h": stride, "stride_w": stride, "padding": padding}
        options |= {"fused_activation_function": activation}
        return self._emit(name, [x, weights, bias], _activate(sums + bias, activation), **options)

    def _pool(self, name: str, x: Tensor, sample: Array, stride: int, padding: Padding) -> Tensor:
        options = {"filter_height": 3, "filter_width": 3, "stride_h": stride, "stride_w": stride}
        return self._emit(name, [x], sample, padding=padding, **options)

    def _emit(
        self, name: str, inputs: Sequence[Tensor | Array], sample: Array, **options: Any
    ) -> Tensor:
        graph = self._graph
        operands = [x.index if isinstance(x, Tensor) else graph.constant(x) for x in inputs]
        result = graph.tensor(f"{name.lower()}_{len(graph.table.operators)}", (-1, *sample.shape))
        graph.operator(name, operands, [result], **options)
        return Tensor(result, sample)

    def _batch_norm(self, sums: Array) -> tuple[Array, Array]:
        """The scale and bias that give each channel a random mean and deviation."""
        channels = sums.shape[-1]
        scale = self._uniform(_CHANNEL_DEVIATIONS, channels) / sums.std((0, 1))
        return scale, self._uniform(_CHANNEL_MEANS, channels) - sums.mean((0, 1)) * scale

    def _normal(self, *shape: int) -> Array:
        return self._rng.standard_normal(shape, np.float32)

    def _uniform(self, limits: tuple[float, float], *shape: int) -> Array:
        return self._rng.uniform(*limits, shape).astype(np.float32)


def _activate(values: Array, activation: Activation) -> Array:
    if activation == "NONE":
        return values
    return values.clip(0, 6 if activation == "RELU6" else None)


def _same_padding(size: int, kernel: int, stride: int) -> tuple[int, int]:
    total = max(kernel - 1 - (size - 1) % stride, 0)
    return total // 2, total - total // 2


def _windows(image: Array, kernel: tuple[int, int], stride: int, padding: Padding) -> Array:
    """Indexed by the output's row and column, the kernel's row and column, and the channel."""
    if padding == "SAME":
        widths = [_same_padding(image.shape[axis], kernel[axis], stride) for axis in (0, 1)]
        image = np.pad(image, [*widths, (0, 0)])
    return np.moveaxis(sliding_window_view(image, kernel, (0, 1))[::stride, ::stride], 2, -1)
