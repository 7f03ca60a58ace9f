"""Fetch, export or quantize one model as its users would, and write its inputs beside it.

This runs in an environment of its own: see requirements.txt in this folder.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from optimum.exporters.onnx import main_export

from bench.onnx_set import samples
from bench.onnx_set.folders import MODEL, make_folder, save_inputs
from bench.runtime import Array

CALIBRATION_PICTURES = 16

Exporter = Callable[[torch.nn.Module, Array, Path], None]


def with_torchscript(module: torch.nn.Module, example: Array, folder: Path) -> None:
    torch.onnx.export(
        module.eval(),
        (torch.from_numpy(example),),
        folder / MODEL,
        input_names=["input"],
        output_names=["output"],
        dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def with_dynamo(module: torch.nn.Module, example: Array, folder: Path) -> None:
    """The weights go to a second file, as they do by default."""
    torch.onnx.export(
        module.eval(),
        (torch.from_numpy(np.concatenate([example] * 2)),),  # a size of 1 would be taken as fixed
        folder / MODEL,
        input_names=["input"],
        output_names=["output"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )


def export(exporter: Exporter, module: torch.nn.Module, example: Array, folder: Path) -> None:
    exporter(module, example, folder)
    save_inputs(folder, [example])


def imagenet_picture(seed: int) -> Array:
    mean, deviation = (
        np.array(values, np.float32).reshape(3, 1, 1)
        for values in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    )
    return (samples.picture(seed) - mean) / deviation


def resnet(name: str, exporter: Exporter, folder: Path) -> None:
    export(exporter, timm.create_model(name, pretrained=True), imagenet_picture(0), folder)


def vit(folder: Path) -> None:
    module = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export(with_dynamo, module, samples.picture(0) * 2 - 1, folder)


def whisper_encoder(folder: Path) -> None:
    name = "openai/whisper-tiny"
    extract = transformers.WhisperFeatureExtractor.from_pretrained(name)
    features = extract(samples.sound(20), sampling_rate=samples.SAMPLE_RATE, return_tensors="np")
    module = transformers.WhisperModel.from_pretrained(name).encoder
    export(with_torchscript, module, features.input_features, folder)


def minilm(folder: Path) -> None:
    name = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(name, "onnx/model.onnx"), folder / MODEL)
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    long, short = samples.text(30), samples.text(2)
    for length, texts in {16: [long], 64: [long, short], 256: [long]}.items():
        batch = tokenize(
            texts, max_length=length, padding="max_length", truncation=True, return_tensors="np"
        )
        inputs = [batch.input_ids, batch.attention_mask, batch.token_type_ids]
        save_inputs(folder / f"inputs_{len(texts)}x{length}", inputs)


def distilgpt2(folder: Path) -> None:
    """The inputs are those of the first step: the prompt, and a cache that is still empty."""
    name = "distilbert/distilgpt2"
    with TemporaryDirectory(dir=folder) as scratch:
        main_export(name, scratch, task="text-generation-with-past", do_validation=False)
        Path(scratch, MODEL).rename(folder / MODEL)
    config = transformers.AutoConfig.from_pretrained(name)
    tokens = np.array([transformers.AutoTokenizer.from_pretrained(name).encode(samples.PROMPT)])
    empty = np.zeros((1, config.n_head, 0, config.n_embd // config.n_head), np.float32)
    mask, positions = np.ones_like(tokens), np.arange(tokens.size)[None]
    save_inputs(folder, [tokens, *[empty] * (2 * config.n_layer), mask, positions])


class Calibration:
    """Pictures other than the one that is checked."""

    def __init__(self) -> None:
        self._seeds = iter(range(1, CALIBRATION_PICTURES + 1))

    def get_next(self) -> dict[str, Array] | None:
        seed = next(self._seeds, None)
        return None if seed is None else {"input": imagenet_picture(seed)}


def quantize_statically(source: str, folder: Path, **options: object) -> None:
    original = copy_inputs(source, folder)
    with TemporaryDirectory(dir=folder) as scratch:
        prepared = Path(scratch, MODEL)
        quantization.quant_pre_process(original, prepared)
        quantization.quantize_static(prepared, folder / MODEL, Calibration(), **options)


def quantize_dynamically(source: str, folder: Path) -> None:
    quantization.quantize_dynamic(copy_inputs(source, folder), folder / MODEL)


def copy_inputs(source: str, folder: Path) -> Path:
    """Take those of the neighbouring model `source`, and return that model's file."""
    original = folder.with_name(source)
    shutil.copytree(original, folder, ignore=shutil.ignore_patterns("model.*"), dirs_exist_ok=True)
    return original / MODEL


RECIPES: dict[str, Callable[[Path], None]] = {
    "minilm": minilm,
    "resnet18": partial(resnet, "resnet18.a1_in1k", with_torchscript),
    "resnet50": partial(resnet, "resnet50.a1_in1k", with_dynamo),
    "vit_base": vit,
    "whisper_encoder": whisper_encoder,
    "distilgpt2": distilgpt2,
    "minilm_int8": partial(quantize_dynamically, "minilm"),
    "resnet18_int8": partial(quantize_statically, "resnet18"),
    "resnet18_int8_qoperator": partial(
        quantize_statically,
        "resnet18",
        quant_format=quantization.QuantFormat.QOperator,
        activation_type=quantization.QuantType.QUInt8,  # as the quantizer advises for this format
    ),
}


if __name__ == "__main__":
    make_folder(RECIPES, __doc__)
