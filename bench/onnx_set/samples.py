"""Pictures, sound and text for the models. Noise would not give activations their usual range."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

PICTURE_SIZE = 224
SAMPLE_RATE = 16_000

PROMPT = "The harbour master looked at the sky and told the crew that"
SENTENCES = [
    "The ferry leaves the northern pier at seven, unless fog has closed the channel.",
    "A good loaf needs only flour, water, salt and a long night in a cold room.",
    "She rebuilt the gearbox twice before finding the crack in the housing.",
    "Interest rates rose again in March, and fewer houses were sold.",
    "Owls hunt by ear: their faces gather sound as a dish does.",
]


def picture(seed: int) -> NDArray[np.float32]:
    """Coloured shapes with some grain, as a batch of one in NCHW, from 0 to 1."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (PICTURE_SIZE, PICTURE_SIZE), "gray")
    draw = ImageDraw.Draw(image)
    for _ in range(40):
        corners = np.sort(rng.integers(-40, PICTURE_SIZE + 40, (2, 2)), axis=0)
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape(corners.ravel().tolist(), fill=tuple(rng.integers(0, 256, 3).tolist()))
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(1))) / 255
    pixels += rng.normal(0, 0.02, pixels.shape)
    return np.ascontiguousarray(pixels.clip(0, 1).transpose(2, 0, 1)[None], np.float32)


def sound(seconds: int) -> NDArray[np.float32]:
    """Syllables of a voice-like tone whose pitch wanders, over faint noise."""
    time = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE
    phase = 2 * np.pi * np.cumsum(150 + 40 * np.sin(3 * time)) / SAMPLE_RATE
    voice = np.sum([np.sin(harmonic * phase) / harmonic for harmonic in range(1, 20)], axis=0)
    noise = np.random.default_rng(0).normal(0, 0.003, time.shape)
    return np.asarray(0.2 * voice * np.sin(2 * np.pi * time) ** 2 + noise, np.float32)


def text(sentences: int) -> str:
    rng = np.random.default_rng(sentences)
    return " ".join(rng.choice(SENTENCES, sentences))
