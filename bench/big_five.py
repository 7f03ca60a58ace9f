"""Write five classic image classifiers, as Keras defines them, to FOLDER/NAME/model.tflite."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench.layers import Network, Tensor

_CLASSES = 1000


def mobilenet_v1() -> Network:
    net = Network(224)
    x = net.conv(net.input, 32, 3, stride=2, activation="RELU6")
    for channels, blocks, stride in [
        (64, 1, 1),
        (128, 2, 2),
        (256, 2, 2),
        (512, 6, 2),
        (1024, 2, 2),
    ]:
        for step in _strides(blocks, stride):
            x = net.conv(net.depthwise(x, 3, step, "RELU6"), channels, activation="RELU6")
    logits = net.logits(net.global_average(x, keep_dims=True), _CLASSES)
    net.finish(net.reshape(logits, _CLASSES))
    return net


def mobilenet_v2() -> Network:
    net = Network(224)
    x = net.conv(net.input, 32, 3, stride=2, activation="RELU6")
    x = net.conv(net.depthwise(x, 3, 1, "RELU6"), 16)
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for channels, blocks, stride in stages:
        for step in _strides(blocks, stride):
            wide = net.conv(x, 6 * x.channels, activation="RELU6")
            x = _with_shortcut(net, x, net.conv(net.depthwise(wide, 3, step, "RELU6"), channels))
    return _classify(net, net.conv(x, 1280, activation="RELU6"))


def efficientnet_b0() -> Network:
    net = Network(224, pixels=(0, 255))
    x = net.normalize(net.rescale(net.input, 1 / 255), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    x = net.swish(net.conv(net.pad_for_stride(x, 3), 32, 3, stride=2, padding="VALID"))
    x = _excited_block(net, x, x, 16, 3, 1)
    stages = [
        (24, 3, 2, 2),
        (40, 5, 2, 2),
        (80, 3, 3, 2),
        (112, 5, 3, 1),
        (192, 5, 4, 2),
        (320, 3, 1, 1),
    ]
    for channels, kernel, blocks, stride in stages:
        for step in _strides(blocks, stride):
            wide = net.swish(net.conv(x, 6 * x.channels))
            x = _excited_block(net, x, wide, channels, kernel, step)
    return _classify(net, net.swish(net.conv(x, 1280)))


def _excited_block(
    net: Network, x: Tensor, wide: Tensor, channels: int, kernel: int, stride: int
) -> Tensor:
    """What follows the expansion of `x` to `wide`: depthwise, squeeze-and-excite, projection."""
    wide = net.swish(net.depthwise(wide, kernel, stride))
    squeezed = net.reshape(net.global_average(wide), 1, 1, wide.channels)
    gates = net.sigmoid(net.dense(net.swish(net.dense(squeezed, x.channels // 4)), wide.channels))
    return _with_shortcut(net, x, net.conv(net.multiply(wide, gates), channels))


def resnet_50() -> Network:
    net = Network(224)
    conv = partial(net.conv, padding="VALID")
    x = conv(net.pad(net.input, 3, 3), 64, 7, stride=2, activation="RELU")
    x = net.max_pool(net.pad(x, 1, 1))
    for channels, blocks, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for step in _strides(blocks, stride):
            shortcut = x if x.channels == 4 * channels else conv(x, 4 * channels, stride=step)
            x = conv(x, channels, stride=step, activation="RELU")
            x = net.conv(x, channels, 3, activation="RELU")
            x = net.add(shortcut, conv(x, 4 * channels), "RELU")
    return _classify(net, x)


def inception_v3() -> Network:
    net = Network(299)
    conv = partial(net.conv, activation="RELU")
    valid = partial(conv, padding="VALID")
    halve = partial(valid, kernel=3, stride=2)

    def tower(x: Tensor, *layers: tuple[int, int | tuple[int, int]]) -> Tensor:
        for channels, kernel in layers:
            x = conv(x, channels, kernel)
        return x

    def fork(x: Tensor) -> Tensor:
        return net.concatenate(conv(x, 384, (1, 3)), conv(x, 384, (3, 1)))

    x = net.max_pool(conv(valid(halve(net.input, 32), 32, 3), 64, 3))
    x = net.max_pool(valid(valid(x, 80), 192, 3))
    for pooled in [32, 64, 64]:  # 35x35
        x = net.concatenate(
            conv(x, 64),
            tower(x, (48, 1), (64, 5)),
            tower(x, (64, 1), (96, 3), (96, 3)),
            conv(net.average_pool(x), pooled),
        )
    x = net.concatenate(halve(x, 384), halve(tower(x, (64, 1), (96, 3)), 96), net.max_pool(x))
    row, column = (1, 7), (7, 1)
    for inner in [128, 160, 160, 192]:  # 17x17
        x = net.concatenate(
            conv(x, 192),
            tower(x, (inner, 1), (inner, row), (192, column)),
            tower(x, (inner, 1), (inner, column), (inner, row), (inner, column), (192, row)),
            conv(net.average_pool(x), 192),
        )
    x = net.concatenate(
        halve(conv(x, 192), 320),
        halve(tower(x, (192, 1), (192, row), (192, column)), 192),
        net.max_pool(x),
    )
    for _ in range(2):  # 8x8
        x = net.concatenate(
            conv(x, 320),
            fork(conv(x, 384)),
            fork(tower(x, (448, 1), (384, 3))),
            conv(net.average_pool(x), 192),
        )
    return _classify(net, x)


def _strides(blocks: int, first: int) -> list[int]:
    return [first] + [1] * (blocks - 1)


def _with_shortcut(net: Network, x: Tensor, y: Tensor) -> Tensor:
    return net.add(x, y) if x.sample.shape == y.sample.shape else y


def _classify(net: Network, x: Tensor) -> Network:
    net.finish(net.logits(net.global_average(x), _CLASSES))
    return net


BIG_FIVE: list[Callable[[], Network]] = [
    mobilenet_v1,
    mobilenet_v2,
    efficientnet_b0,
    resnet_50,
    inception_v3,
]


def save(net: Network, folder: Path) -> Path:
    """The model, and beside it the sample image as its input."""
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "input_0.npy", net.input.sample[None])
    return net.model.save(folder / "model.tflite")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.big_five", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for build in BIG_FIVE:
        net = build()
        print(
            f"{save(net, folder / build.__name__)}: {net.multiply_adds / 1e6:.0f} M multiply-adds"
        )


if __name__ == "__main__":
    main()
