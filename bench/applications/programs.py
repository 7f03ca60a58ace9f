"""Usage: programs.py NAME FOLDER OUTPUT

Uses one application as its own documentation does, on the files in FOLDER, and saves its answers.
It runs in the applications' environment, and knows nothing of plait.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Answers = dict[str, Any]
RATE = 16_000
TEXT = (
    "The quick brown fox jumps over the lazy dog. Nobody saw it happen, but everyone talks of it."
)


def piper_tts(folder: Path) -> Answers:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(folder / "voice.onnx")
    without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    sentences = [chunk.audio_float_array for chunk in voice.synthesize(TEXT, without_noise)]
    return {"lengths": [len(each) for each in sentences], "audio": np.concatenate(sentences)}


def kokoro_onnx(folder: Path) -> Answers:
    """Its audio goes through the phase of near-silent bins, so only the length can be compared."""
    from kokoro_onnx import Kokoro

    def speak(model: str) -> Any:
        kokoro = Kokoro(str(folder / model), str(folder / "voices.npz"))
        return kokoro.create("Nobody saw it happen.", "seeded", trim=False)[0]

    audio = speak("kokoro.onnx")
    return {
        "length": len(audio),
        "is audible": bool(0.005 < audio.std() < 1),
        "phases": speak("kokoro_to_phases.onnx"),
        "input of the STFT": speak("kokoro_to_stft.onnx"),
    }


def silero_vad(folder: Path) -> Answers:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    speech = torch.from_numpy(np.load(folder / "speech.npy"))
    model = load_silero_vad(onnx=True)
    return {
        "speech": [[each["start"], each["end"]] for each in get_speech_timestamps(speech, model)],
        "probabilities": model.audio_forward(speech, RATE).numpy(),
        "at 8 kHz": model.audio_forward(speech[::2], RATE // 2).numpy(),
        "in blocks": load_silero_vad(sequence=True).audio_forward(speech.numpy()),
    }


def faster_whisper(folder: Path) -> Answers:
    from faster_whisper.vad import VadOptions, get_speech_timestamps, get_vad_model

    speech = np.load(folder / "speech.npy")
    found = get_speech_timestamps(speech, VadOptions(min_silence_duration_ms=300))
    return {
        "speech": [[each["start"], each["end"]] for each in found],
        "probabilities": get_vad_model()(speech[: len(speech) // 512 * 512]),
    }


def sherpa_onnx(folder: Path) -> Answers:
    import sherpa_onnx

    config = sherpa_onnx.VadModelConfig(sample_rate=RATE)
    config.silero_vad.model = str(folder / "silero_vad.onnx")
    detector = sherpa_onnx.VoiceActivityDetector(config, buffer_size_in_seconds=60)
    speech = np.load(folder / "speech.npy")
    for start in range(0, len(speech), 512):
        detector.accept_waveform(speech[start : start + 512])
    detector.flush()
    found = []
    while not detector.empty():
        found.append([detector.front.start, len(detector.front.samples)])
        detector.pop()
    return {"speech": found}


def magika(folder: Path) -> Answers:
    from magika import Magika

    sources = sorted(Path(np.__file__).parent.glob("*.py*"))[:20]
    others = [folder / name for name in ("page.png", "speech.npy", "voice.onnx.json", "voice.onnx")]
    results = Magika().identify_paths([path.resolve() for path in sources + others])
    return {
        "labels": [str(each.output.label) for each in results],
        "scores": [each.score for each in results],
    }


def rapidocr(folder: Path) -> Answers:
    from rapidocr import RapidOCR

    result = RapidOCR()(str(folder / "page.png"))
    return {"texts": result.txts, "boxes": result.boxes.astype(int), "scores": result.scores}


PROGRAMS: dict[str, Callable[[Path], Answers]] = {
    each.__name__: each
    for each in (piper_tts, kokoro_onnx, silero_vad, faster_whisper, sherpa_onnx, magika, rapidocr)
}

if __name__ == "__main__":
    name, folder, output = sys.argv[1:]
    start = time.perf_counter()
    answers = PROGRAMS[name](Path(folder))
    seconds = time.perf_counter() - start
    used_theirs = "/libonnxruntime.so\n" in (maps := Path("/proc/self/maps").read_text())
    used_theirs |= "onnxruntime_pybind11_state" in maps
    np.savez(output, seconds=seconds, used_theirs=used_theirs, **answers)
