"""Train the demo's classifier; write model.tflite, labels.txt and star.png beside this file.

Run it with `make demo-model`.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import shapes
from network import Convolution, Dense, Layer, MaxPool, Mean, Softmax, predict, to_tflite
from shapes import Floats, Labels
from tflite_metadata import AXIS_LABELS, described, metadata, normalization, rgb_picture, tensor
from tflite_writer import Model

SIZE = 32
TRAINING_PICTURES = 20_000
HELD_OUT_PICTURES = 2_000
EPOCHS = 5
BATCH = 32
PEAK_RATE = 4e-3


def make_network(rng: np.random.Generator) -> list[Layer]:
    return [
        Convolution(rng, 3, 16),
        MaxPool(),
        Convolution(rng, 16, 24),
        MaxPool(),
        Convolution(rng, 24, 32),
        MaxPool(),
        Convolution(rng, 32, 48),
        Mean(),
        Dense(rng, 48, len(shapes.NAMES)),
        Softmax(),
    ]


def augment(rng: np.random.Generator, pictures: Floats) -> Floats:
    """Turn the pictures and swap their colours, neither of which changes a class."""
    return np.rot90(pictures, int(rng.integers(4)), axes=(1, 2))[..., rng.permutation(3)]


def train(
    rng: np.random.Generator, layers: Sequence[Layer], pictures: Floats, labels: Labels
) -> None:
    """Minimize the cross-entropy, at a rate that rises briefly and then falls to zero."""
    targets = np.eye(len(shapes.NAMES), dtype=np.float32)[labels]
    for epoch in range(EPOCHS):
        batches = rng.permutation(len(labels)).reshape(-1, BATCH)
        for step, batch in enumerate(batches):
            progress = (epoch + step / len(batches)) / EPOCHS
            rate = PEAK_RATE * min(progress * 20, 1 - progress)
            gradient = (predict(layers, augment(rng, pictures[batch])) - targets[batch]) / BATCH
            for layer in reversed(layers):
                gradient = layer.learn(gradient, rate)
        print(f"epoch {epoch + 1} of {EPOCHS}", flush=True)


def save(model: Model, folder: Path) -> None:
    """With metadata that says how to scale a picture's pixels, and what the classes are called."""
    labels = "\n".join(shapes.NAMES) + "\n"
    picture = tensor("picture", content=rgb_picture(), units=[normalization([127.5], [127.5])])
    content = metadata([picture], [tensor("scores", files=[("labels.txt", AXIS_LABELS)])])
    (folder / "model.tflite").write_bytes(described(model, content, {"labels.txt": labels}))
    (folder / "labels.txt").write_text(labels)


def main() -> None:
    learning, held_out, showcase = np.random.default_rng(0).spawn(3)
    layers = make_network(learning)
    train(learning, layers, *shapes.dataset(learning, TRAINING_PICTURES, SIZE))

    pictures, labels = shapes.dataset(held_out, HELD_OUT_PICTURES, SIZE)
    accuracy = np.mean(predict(layers, pictures).argmax(axis=1) == labels)
    print(f"accuracy on {len(labels)} held-out pictures: {accuracy:.1%}")

    folder = Path(__file__).parent
    save(to_tflite(layers, pictures[:1]), folder)
    picture = shapes.draw(showcase, "star", 4 * SIZE)
    Image.fromarray(np.round(picture * 255).astype(np.uint8)).save(folder / "star.png")


if __name__ == "__main__":
    main()
