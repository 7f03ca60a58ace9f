"""Classify a picture with a float model: classify.py MODEL PICTURE LABELS [BACKENDS]"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import plait

model_path, picture_path, labels_path, *backends = sys.argv[1:]
model = plait.load(model_path, threads=2, backends=backends or "cpu")

_, height, width, _ = model.inputs[0].shape
picture = Image.open(picture_path).convert("RGB").resize((width, height))
(scores,) = model.run(np.asarray(picture, np.float32)[np.newaxis] / 127.5 - 1)

labels = Path(labels_path).read_text().splitlines()
for index in np.argsort(-scores[0])[:3]:
    print(f"{scores[0, index]:.3f}  {labels[index]}")
