"""The seven networks that are timed on a GPU, with seeded weights that let every layer count."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torchvision
import transformers
from torch.fx.experimental.optimization import fuse

Example = tuple[torch.nn.Module, torch.Tensor]
TOKENS = 128


def _classifier(name: str, side: int = 224, **options: bool) -> Example:
    network = torchvision.models.get_model(name, **options)
    for key, parameter in network.named_parameters():
        # torchvision starts these at or near zero, which would hide the layers before them.
        if key.endswith("layer_scale"):
            torch.nn.init.constant_(parameter, 0.5)
        elif key == "heads.head.weight":
            torch.nn.init.normal_(parameter, std=0.02)
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    if norms:
        for norm in norms:
            norm.momentum = 1
        network.train()(torch.randn(4, 3, side, side))
        network = fuse(network.eval())
    return network.eval(), torch.randn(1, 3, side, side)


class _Encoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, config: transformers.BertConfig) -> None:
        super().__init__()
        self.bert = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        # The whole model would make a mask while it is captured, and PyTorch is slower with one.
        return self.bert.encoder(self.bert.embeddings(tokens)).last_hidden_state


def _encoder(layers: int, width: int) -> Example:
    config = transformers.BertConfig(
        num_hidden_layers=layers, hidden_size=width, intermediate_size=4 * width
    )
    return _Encoder(config).eval(), torch.randint(config.vocab_size, (1, TOKENS))


NETWORKS: dict[str, Callable[[], Example]] = {
    "MobileNetV2": partial(_classifier, "mobilenet_v2"),
    "ResNet-50": partial(_classifier, "resnet50"),
    "InceptionV3": partial(_classifier, "inception_v3", 299, aux_logits=False, init_weights=False),
    "ConvNeXt-Tiny": partial(_classifier, "convnext_tiny"),
    "ViT-B16": partial(_classifier, "vit_b_16"),
    "BERT-base": partial(_encoder, layers=12, width=768),
    "MiniLM-L6": partial(_encoder, layers=6, width=384),
}


def build(name: str) -> Example:
    """Batch norms are fitted to noise, and then folded into their convolutions."""
    torch.manual_seed(0)
    with torch.no_grad():
        network, x = NETWORKS[name]()
        # Equal biases would be exported as one, and zeros could be left out.
        for key, parameter in network.named_parameters():
            if key.endswith("bias"):
                parameter += 0.02 * torch.randn_like(parameter)
    return network, x


def export(network: torch.nn.Module, x: torch.Tensor, path: Path) -> None:
    # With gradients on, as PyTorch's fused attention has no ONNX form.
    with torch.enable_grad():
        torch.onnx.export(network, (x,), path, opset_version=17, dynamo=False)
