"""Check that plait quantizes a picture classifier as closely as its published int8 form is."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]

SIZE = 32
CALIBRATED, JUDGED = 64, 500


def random_crops(photographs: Sequence[Path], count: int) -> Array:
    """With pixels from 0 to 255."""
    rng = np.random.default_rng(0)
    images = [Image.open(path).convert("RGB") for path in photographs]
    crops = []
    for index in range(count):
        image = images[index % len(images)]
        side = int(min(image.size) * rng.uniform(0.2, 1))
        left, top = (int(rng.integers(length - side + 1)) for length in image.size)
        crops.append(image.resize((SIZE, SIZE), box=(left, top, left + side, top + side)))
    return np.array(crops, np.float32)


def scores_in_litert(model: Path, pictures: Array) -> Array:
    interpreter = Interpreter(str(model))
    interpreter.allocate_tensors()
    (port,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    if port["dtype"] == np.int8:
        scale, zero_point = port["quantization"]
        pictures = (np.round(pictures / scale) + zero_point).clip(-128, 127).astype(np.int8)
    scores = []
    for picture in pictures:
        interpreter.set_tensor(port["index"], picture[None])
        interpreter.invoke()
        scores.append(interpreter.get_tensor(result["index"]))
    scale, zero_point = result["quantization"]
    return np.asarray((np.array(scores, np.float64) - zero_point) * (scale or 1))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("plait", "original", "published"):
        parser.add_argument(name, type=Path)
    parser.add_argument("photographs", nargs="+", type=Path)
    args = parser.parse_args()

    samples, held_out = np.split(random_crops(args.photographs, CALIBRATED + JUDGED), [CALIBRATED])
    exact = scores_in_litert(args.original, held_out)

    def judge(label: str, model: Path) -> float:
        error = np.linalg.norm(scores_in_litert(model, held_out) - exact) / np.linalg.norm(exact)
        print(f"{label:20} {error:.2%} from the float model")
        return float(error)

    errors = []
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/samples.npy", samples)
        output = Path(folder, ".quantized.tflite")
        command = [args.plait, "quantize", args.original, "--to", "int8", "--calibrate", folder]
        for flags in ([], ["--integer-io"]):
            subprocess.run([*command, "--output", output, *flags], check=True)
            errors.append(judge(" ".join(["plait", *flags]), output))
    return max(errors) <= judge("published", args.published)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
