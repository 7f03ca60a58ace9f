"""Teach a classifier's last layer your own classes, from a folder with a subfolder for each.

The classes take the model's first outputs, in the order of their names. Their names are written
beside the new model, as a label file for `plait run --labels`.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import plait

BATCH = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path, help="a float TFLite, circle or ONNX classifier")
parser.add_argument("pictures", type=Path)
parser.add_argument("output", type=Path)
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--rate", type=float, default=0.01)
parser.add_argument("--mean", type=float, nargs="+", default=[127.5], help="of pixels to 255")
parser.add_argument("--std", type=float, nargs="+", default=[127.5])
options = parser.parse_args()

trainer = plait.Trainer(options.model, optimizer="adam", learning_rate=options.rate, layers=1)
shape = trainer.inputs[0].shape
has_channels_first = shape[1] == 3
height, width = shape[2:] if has_channels_first else shape[1:3]


def pixels(path: Path) -> NDArray[np.float32]:
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB").resize((width, height))
    values = np.asarray((np.asarray(picture) - np.array(options.mean)) / options.std, np.float32)
    return values.transpose(2, 0, 1) if has_channels_first else values


def visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


classes = [path for path in visible(options.pictures) if path.is_dir()]
samples = [
    (path, label)
    for label, folder in enumerate(classes)
    for path in visible(folder)
    if path.suffix.lower() in Image.registered_extensions()
]
if len({label for _, label in samples}) < 2:
    parser.error(f"{options.pictures} needs two or more subfolders with pictures in them")

random = np.random.default_rng(0)
for epoch in range(options.epochs):
    order = random.permutation(len(samples))
    loss = right = 0.0
    for start in range(0, len(order), BATCH):
        paths, labels = zip(*(samples[i] for i in order[start : start + BATCH]), strict=True)
        loss += len(paths) * trainer.step([np.stack([pixels(path) for path in paths])], [labels])
        scores = trainer.predictions()[0].reshape(len(paths), -1)
        right += np.sum(scores.argmax(1) == labels)
    print(f"epoch {epoch + 1}: loss {loss / len(order):.3f}, {right / len(order):.0%} right")

trainer.save(options.output)
names = [folder.name for folder in classes]
names += ["unused"] * (trainer.outputs[0].shape[-1] - len(names))
Path(f"{options.output}.labels.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
