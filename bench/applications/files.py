"""The models and the inputs that the applications do not bring."""

import shutil
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFont

from bench.applications.programs import RATE
from bench.runtime import Array

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
VOICE_RATE = 22_050
LINES = ["Platform 9 departs at 14:35", "Invoice No. 2048-117", "Total due: 1,280.50 EUR"]


def fetch(folder: Path) -> None:
    for suffix in ("", ".json"):
        shutil.copyfile(
            hf_hub_download("rhasspy/piper-voices", VOICE + suffix), folder / f"voice.onnx{suffix}"
        )
    kokoro = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    shutil.copyfile(kokoro, folder / "kokoro.onnx")
    cut_kokoro(onnx.load(kokoro), folder)
    style = np.random.default_rng(0).normal(0, 0.1, (1, 1, 256)).astype(np.float32)
    np.savez(folder / "voices.npz", seeded=np.repeat(style, 510, axis=0))
    draw_page().save(folder / "page.png")


def cut_kokoro(model: onnx.ModelProto, folder: Path) -> None:
    """Two models that end early: at the input of the STFT, and at the phases of its sine waves."""
    (stft,) = (node for node in model.graph.node if node.op_type == "STFT")
    sine = next(
        node for node in model.graph.node if node.op_type == "Sin" and "source" in node.name
    )
    for name, node in (("stft", stft), ("phases", sine)):
        model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info(node.input[0], 1, None))
        onnx.save(model, folder / f"kokoro_to_{name}.onnx")


def draw_page() -> Image.Image:
    page = Image.new("RGB", (640, 240), "white")
    for row, line in enumerate(LINES):
        ImageDraw.Draw(page).text((30, 30 + 70 * row), line, "black", ImageFont.load_default(36))
    return page


def speech_from(audio: Array, first_length: int) -> Array:
    """Two sentences of the voice, between seconds of faint noise, at the detectors' rate."""
    pause = np.zeros(VOICE_RATE)
    whole = np.concatenate([pause, audio[:first_length], pause, audio[first_length:], pause])
    times = np.arange(0, len(whole), VOICE_RATE / RATE)
    noise = np.random.default_rng(0).normal(0, 1e-3, len(times))
    speech: Array = np.interp(times, np.arange(len(whole)), whole) + noise
    return speech.astype(np.float32)
