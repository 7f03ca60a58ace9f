"""The custom operator of examples/custom_op, written in Python."""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

import plait


class WindowMax(plait.CustomOp):
    """Cuts the last axis into windows, and gives the peak of each and its position."""

    def infer(self, call: plait.Call) -> list[tuple[int, ...]]:
        (length,) = struct.unpack("<I", call.options)
        if call.inputs[0] is None or call.inputs[0].shape[-1] % length:
            raise ValueError(f"expected whole windows of {length}")
        *outer, last = call.inputs[0].shape
        return [(*outer, last // length)] * 2

    def run(self, call: plait.Call) -> list[ArrayLike]:
        windows = call.arrays[0].reshape(*call.outputs[0].shape, -1)
        return [windows.max(axis=-1), windows.argmax(axis=-1)]


path = Path(__file__).parents[1] / "custom_op/model.tflite"
model = plait.load(path, custom_ops={"WindowMax": WindowMax()})
peaks, positions = model.run(np.array([[1, 5, 2, 9, 3, 4, 0, 0, 7]], np.float32))
print(peaks, positions)
