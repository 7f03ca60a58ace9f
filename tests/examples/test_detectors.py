"""Both detector examples, on a model that finds the bright part of its input."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import plait
from tests.harness import LIBRARIES, ROOT
from tflite_writer import Model

SIDE = 32


def bright_part_detector():
    model = Model()
    graph = model.main
    serial = itertools.count()

    def apply(operator, *operands, **options):
        result = graph.tensor(f"t{next(serial)}", ())
        names = [graph.constant(x) if isinstance(x, np.ndarray) else x for x in operands]
        graph.operator(operator, names, [result], **options)
        return result

    picture = graph.input("picture", (1, SIDE, SIDE, 3))
    is_bright = apply("RELU", apply("REDUCE_MAX", picture, np.int32([3]), keep_dims=True))
    # Each edge is the furthest that a bright pixel reaches in its direction.
    y, x = np.mgrid[:SIDE, :SIDE]
    reach = np.float32(np.stack([SIDE - y, SIDE - x, y + 1, x + 1], -1) / SIDE)
    furthest = apply("REDUCE_MAX", apply("MUL", is_bright, reach), np.int32([1, 2]))
    signs, offsets = np.float32([[[-1, -1, 1, 1]]]), np.float32([1, 1, 0, 0])
    boxes = apply("ADD", apply("MUL", furthest, signs), offsets)
    scores = apply("REDUCE_MAX", is_bright, np.int32([1, 2]))
    classes, count = graph.constant(np.float32([[7]])), graph.constant(np.float32([1]))
    graph.outputs.extend([boxes, classes, scores, count])
    return model


def nv12_with_white(left, top, right, bottom):
    pixels = np.full((96, 128), 128, np.uint8)
    pixels[:64] = 16
    pixels[top:bottom, left:right] = 235
    return pixels.tobytes()


def in_cpp(folder):
    flags = [f"-I{ROOT}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lplait"]
    source = ROOT / "examples/cpp/detect.cpp"
    subprocess.run(["c++", "-std=c++20", source, *flags, "-o", folder / "detect"], check=True)
    return [folder / "detect"]


def in_python(_):
    return [sys.executable, ROOT / "examples/python/detect.py"]


@pytest.mark.parametrize("program", [in_cpp, in_python])
def test_boxes_come_back_in_the_frames_pixels(program, tmp_path):
    model = tmp_path / "model.tflite"
    model.write_bytes(bright_part_detector().to_bytes())
    boxes = [(20, 8, 60, 48), (0, 0, 0, 0), (100, 32, 128, 64)]
    printed = subprocess.check_output(
        [*program(tmp_path), model, "128", "64"],
        input=b"".join(nv12_with_white(*box) for box in boxes),
        env=os.environ | {"PYTHONPATH": str(Path(plait.__file__).parents[1])},
        timeout=60,
    )
    assert printed.decode().splitlines() == [
        "frame 0: class 7, score 1.00, at 20 8 60 48",
        "frame 2: class 7, score 1.00, at 100 32 128 64",
    ]
