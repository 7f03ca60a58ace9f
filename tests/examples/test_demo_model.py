"""The committed model classifies fresh pictures, with LiteRT as an independent judge."""

from pathlib import Path

import numpy as np

from bench.litert import LiteRt
from examples.demo import shapes

DEMO = Path(__file__).parents[2] / "examples/demo"


def test_the_model_is_small_and_accurate_on_pictures_it_never_saw():
    pictures, labels = shapes.dataset(np.random.default_rng(1), 300, 32)
    with LiteRt().open(DEMO / "model.tflite", [pictures], threads=1) as session:
        session.run()
        (scores,) = session.outputs()
    assert np.mean(scores.argmax(axis=1) == labels) > 0.95
    assert (DEMO / "labels.txt").read_text().split() == shapes.NAMES
    assert (DEMO / "model.tflite").stat().st_size < 200_000
