"""A small convolutional network in NumPy. Each layer runs, learns, and writes itself as TFLite."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shapes import Floats
from tflite_writer import Model, Subgraph


class Parameter:
    """Values that learn by Adam."""

    def __init__(self, values: Floats) -> None:
        self.values = values.astype(np.float32)
        self._mean = np.zeros_like(self.values)
        self._square = np.zeros_like(self.values)
        self._steps = 0

    def descend(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient**2 - self._square)
        mean = self._mean / (1 - 0.9**self._steps)
        square = self._square / (1 - 0.99**self._steps)
        self.values -= rate * mean / (np.sqrt(square) + 1e-8)


class Layer(Protocol):
    def forward(self, x: Floats) -> Floats: ...

    def learn(self, gradient: Floats, rate: float) -> Floats:
        """Descend along the gradient of the latest output; return that of the input."""

    def write(self, graph: Subgraph, x: int, y: int) -> None: ...


class Dense:
    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        self.weights = Parameter(rng.normal(0, np.sqrt(2 / inputs), (outputs, inputs)))
        self.bias = Parameter(np.zeros(outputs))

    def forward(self, x: Floats) -> Floats:
        self._x = x
        return x @ self.weights.values.T + self.bias.values

    def learn(self, gradient: Floats, rate: float) -> Floats:
        upstream = gradient @ self.weights.values
        self.weights.descend(gradient.T @ self._x, rate)
        self.bias.descend(gradient.sum(axis=0), rate)
        return upstream

    def write(self, graph: Subgraph, x: int, y: int) -> None:
        weights, bias = graph.constant(self.weights.values), graph.constant(self.bias.values)
        graph.operator("FULLY_CONNECTED", [x, weights, bias], [y])


class Convolution:
    """3x3 with ReLU, padded to keep the size: a dense layer over every patch."""

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        self._filter_shape = (outputs, 3, 3, inputs)
        self._dense = Dense(rng, 9 * inputs, outputs)

    def forward(self, x: Floats) -> Floats:
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        patches = np.moveaxis(sliding_window_view(padded, (3, 3), axis=(1, 2)), 3, -1)
        y = self._dense.forward(patches.reshape(-1, 9 * x.shape[-1]))
        self._y: Floats = np.maximum(y, 0).reshape(*x.shape[:3], -1)
        return self._y

    def learn(self, gradient: Floats, rate: float) -> Floats:
        batch, height, width, channels = gradient.shape
        patches = self._dense.learn((gradient * (self._y > 0)).reshape(-1, channels), rate)
        patches = patches.reshape(batch, height, width, 3, 3, -1)
        padded = np.zeros((batch, height + 2, width + 2, patches.shape[-1]), np.float32)
        for row, column in np.ndindex(3, 3):
            padded[:, row : row + height, column : column + width] += patches[..., row, column, :]
        return padded[:, 1:-1, 1:-1]

    def write(self, graph: Subgraph, x: int, y: int) -> None:
        weights = graph.constant(self._dense.weights.values.reshape(self._filter_shape))
        graph.operator(
            "CONV_2D",
            [x, weights, graph.constant(self._dense.bias.values)],
            [y],
            padding="SAME",
            stride_h=1,
            stride_w=1,
            fused_activation_function="RELU",
        )


class MaxPool:
    """2x2, halving the height and the width."""

    def forward(self, x: Floats) -> Floats:
        batch, height, width, channels = x.shape
        windows = x.reshape(batch, height // 2, 2, width // 2, 2, channels)
        y: Floats = windows.max(axis=2).max(axis=3)
        self._shape, self._winners = x.shape, windows == y[:, :, None, :, None]
        return y

    def learn(self, gradient: Floats, rate: float) -> Floats:
        upstream: Floats = self._winners * gradient[:, :, None, :, None]
        return upstream.reshape(self._shape)

    def write(self, graph: Subgraph, x: int, y: int) -> None:
        graph.operator(
            "MAX_POOL_2D",
            [x],
            [y],
            padding="VALID",
            stride_h=2,
            stride_w=2,
            filter_height=2,
            filter_width=2,
        )


class Mean:
    """Over the height and the width."""

    def forward(self, x: Floats) -> Floats:
        self._shape = x.shape
        y: Floats = x.mean(axis=(1, 2))
        return y

    def learn(self, gradient: Floats, rate: float) -> Floats:
        _, height, width, _ = self._shape
        return np.broadcast_to(gradient[:, None, None] / (height * width), self._shape)

    def write(self, graph: Subgraph, x: int, y: int) -> None:
        graph.operator("MEAN", [x, graph.constant([1, 2])], [y])


class Softmax:
    """The last layer. Its gradient is left to the loss, which has a simpler one for the logits."""

    def forward(self, x: Floats) -> Floats:
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        y: Floats = powers / powers.sum(axis=1, keepdims=True)
        return y

    def learn(self, gradient: Floats, rate: float) -> Floats:
        return gradient

    def write(self, graph: Subgraph, x: int, y: int) -> None:
        graph.operator("SOFTMAX", [x], [y], beta=1.0)


def predict(layers: Sequence[Layer], x: Floats) -> Floats:
    for layer in layers:
        x = layer.forward(x)
    return x


def to_tflite(layers: Sequence[Layer], example: Floats) -> Model:
    """A model for inputs shaped like `example`."""
    model = Model("Tells six shapes apart")
    x = model.main.input("picture", example.shape)
    for index, layer in enumerate(layers):
        example = layer.forward(example)
        y = model.main.tensor(f"{type(layer).__name__.lower()}_{index}", example.shape)
        layer.write(model.main, x, y)
        x = y
    model.main.outputs.append(x)
    return model
