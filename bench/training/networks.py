"""Networks in PyTorch, and batches for the small ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

_CLASSES = 10
_VOCABULARY = 50
_TOKENS = 12
_WIDTH = 32


@dataclass(frozen=True)
class Subject:
    network: Callable[[], Any]
    inputs: Callable[[int], Any]
    classes: int = _CLASSES


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return x + super().forward(x)


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(_VOCABULARY, _WIDTH)
        self.positions = nn.Parameter(torch.randn(1, _TOKENS, _WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(_WIDTH, 4, 64, 0, "gelu", batch_first=True, norm_first=first)
            for first in (False, True)
        )
        for layer in self.layers:  # at zero, the dynamo exporter leaves it out of the file
            nn.init.normal_(layer.self_attn.out_proj.bias, std=0.02)
        self.head = nn.Linear(_WIDTH, _CLASSES)

    def forward(self, tokens: Any) -> Any:
        x = self.tokens(tokens) + self.positions
        mask = nn.Transformer.generate_square_subsequent_mask(_TOKENS)
        for layer in self.layers:
            x = layer(x, mask)
        return self.head(x.mean(1))


def convolutional() -> Any:
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        Residual(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.ReLU6(), nn.Conv2d(16, 16, 1)),
        nn.Conv2d(16, 24, 3, stride=2, padding=1),
        nn.GroupNorm(4, 24),
        nn.SiLU(),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(96, _CLASSES),
    )


def mobilenet_v2() -> Any:
    """That of bench.big_five, with its batch norms folded."""

    def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> Any:
        layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)
        nn.init.kaiming_normal_(layer.weight)  # or the gradients fade to slow, subnormal numbers
        return layer

    def active(*arguments: int) -> list[Any]:
        return [conv(*arguments), nn.ReLU6(inplace=True)]

    layers, width = [*active(3, 32, 3, 2), *active(32, 32, 3, 1, 32), conv(32, 16)], 16
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for channels, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = 6 * width
            block = [
                *active(width, wide),
                *active(wide, wide, 3, stride, wide),
                conv(wide, channels),
            ]
            layers += [Residual(*block)] if channels == width else block
            width = channels
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, 1000)]
    return nn.Sequential(*layers, *active(width, 1280), *head)


SUBJECTS = {
    "convolutional": Subject(convolutional, lambda batch: torch.randn(batch, 3, 16, 16)),
    "transformer": Subject(Transformer, lambda batch: torch.randint(_VOCABULARY, (batch, _TOKENS))),
}
