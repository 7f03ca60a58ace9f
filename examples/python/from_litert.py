"""A program for LiteRT, of which only the import has changed: from_litert.py MODEL"""

import sys

import numpy as np

from plait.tflite import Interpreter  # was: from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(model_path=sys.argv[1], num_threads=2)
first = interpreter.get_input_details()[0]
batch = np.zeros((4, *first["shape"][1:]), first["dtype"])

interpreter.resize_tensor_input(first["index"], batch.shape)
interpreter.allocate_tensors()
interpreter.set_tensor(first["index"], batch)
interpreter.invoke()

for output in interpreter.get_output_details():
    print(output["name"], interpreter.get_tensor(output["index"]).shape)
