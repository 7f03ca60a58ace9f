import io
import json
import struct
import wave

import numpy as np
import pytest

from tests.harness import identity
from tflite_metadata import described, metadata, sound, tensor
from tflite_writer import Quantization

PCM = np.int16([0, 16384, -32768, 32767, -4096, 256, 512, 1024, -2048, 8192])
SAMPLES = np.float32(PCM / 32768)
STEREO = np.stack([PCM, PCM[::-1]], axis=1)


def wav(frames=PCM, rate=16000, width=2, channels=1):
    stream = io.BytesIO()
    with wave.open(stream, "wb") as file:
        file.setparams((channels, width, rate, 0, "NONE", ""))
        file.writeframes(frames.tobytes())
    return stream.getvalue()


def float_wav(samples):
    """With a chunk of odd length before the samples, as editors add."""
    layout = struct.pack("<HHIIHH", 3, 1, 16000, 64000, 4, 32)
    body = b"WAVE"
    for name, content in [(b"fmt ", layout), (b"JUNK", b"abc"), (b"data", samples.tobytes())]:
        body += name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)
    return b"RIFF" + struct.pack("<I", len(body)) + body


def listening(shape, *properties):
    return described(identity(shape), metadata([tensor(content=sound(*properties))]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (wav(), SAMPLES),
        (wav(np.uint8((PCM >> 8) + 128), width=1), (PCM >> 8) / 128),
        (wav((np.int32(PCM) << 8).view(np.uint8).reshape(-1, 4)[:, :3], width=3), SAMPLES),
        (wav(np.int32(PCM) << 16, width=4), SAMPLES),
        (float_wav(SAMPLES), SAMPLES),
        (wav(STEREO, channels=2), (SAMPLES + SAMPLES[::-1]) / 2),
    ],
    ids=["16 bits", "8 bits", "24 bits", "32 bits", "floats", "stereo"],
)
def test_samples_lie_between_minus_one_and_one(plait, content, expected):
    np.testing.assert_array_equal(plait.outputs(identity((10,)), content)[0], expected)


@pytest.mark.parametrize(
    ("shape", "fed"),
    [((1, 10), (1, 10)), ((1, -1, 1), (1, 10, 1)), ((-1, -1), (1, 10)), ((-1, 1, 10), (1, 1, 10))],
)
def test_the_samples_find_their_axis(plait, shape, fed):
    (y,) = plait.outputs(identity(shape), wav())
    np.testing.assert_array_equal(y, SAMPLES.reshape(fed), strict=True)


def test_channels_stay_apart_for_a_model_that_takes_several(plait):
    content, expected = wav(STEREO, channels=2), STEREO / 32768
    np.testing.assert_array_equal(plait.outputs(identity((10, 2)), content)[0], expected)
    np.testing.assert_array_equal(plait.outputs(identity((1, 2, -1)), content)[0][0], expected.T)
    (interleaved,) = plait.outputs(listening((20,), 16000, 2), content)
    np.testing.assert_array_equal(interleaved, expected.ravel())


def test_integer_inputs(plait):
    np.testing.assert_array_equal(plait.outputs(identity((10,), np.int16), wav())[0], PCM)
    (y,) = plait.outputs(identity((10,), np.int8, Quantization(1 / 64, 3)), wav())
    np.testing.assert_array_equal(y, np.rint(SAMPLES * 64 + 3))


def test_a_feature_extractor_s_settings_are_followed(plait):
    settings = {"sampling_rate": 16000, "do_normalize": True}
    plait.file(json.dumps(settings).encode(), "preprocessor_config.json")
    (y,) = plait.outputs(identity((10,)), wav())
    np.testing.assert_allclose(y, (SAMPLES - SAMPLES.mean()) / SAMPLES.std(), rtol=1e-5)
    assert "asks for 16000 Hz" in plait.fails("run", identity((10,)), "--input", wav(rate=8000))


@pytest.mark.parametrize(
    ("model", "content", "message"),
    [
        (listening((10,), 16000), wav(rate=44100), "44100 Hz, but the model's metadata asks for"),
        (identity((len(wav()) // 4,)), wav(), "takes 16 samples, but the WAV sound has 10"),
        (identity((10, 2)), wav(), "takes 2 channels, but the WAV sound has 1"),
        (identity((1, 80, 30)), wav(), "a WAV sound suits only samples"),
        (identity((10,), np.int32), wav(), "a WAV sound suits only samples"),
        (identity((-1,)), wav(PCM[:0]), "has no samples"),
        (identity((10,)), wav()[:30], "the WAV sound is truncated"),
        (identity((-1,)), wav()[:-12], "the WAV sound is truncated"),
        (identity((10,)), wav().replace(b"fmt ", b"fnt "), "the WAV sound is damaged"),
        (identity((2,)), float_wav(np.float32([np.nan, 0])), "sample 0 of the WAV sound is nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sound_that_does_not_suit(plait, model, content, message):
    assert message in plait.fails("run", model, "--input", content)
