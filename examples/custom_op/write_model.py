"""Write model.tflite, which runs WindowMax. Needs tools/ on PYTHONPATH."""

import struct
from pathlib import Path

import numpy as np

from tflite_writer import Model


def window_max(length: int = 3) -> Model:
    model = Model()
    graph = model.main
    signal = graph.input("signal", (1, 6))
    # The kernel infers the shapes of its outputs, so the file need not know them.
    outputs = [graph.output("peaks", ()), graph.output("positions", (), np.int32)]
    graph.custom_operator("WindowMax", [signal], outputs, struct.pack("<I", length))
    return model


if __name__ == "__main__":
    window_max().save(Path(__file__).with_name("model.tflite"))
