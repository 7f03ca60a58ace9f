"""ONNX models with one integer at an end of its range, where arithmetic on it overflows.

Mutation seldom puts such a value into the right place of the right operator, so these are seeds.
"""

from collections import Counter

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, numpy_helper

EXTREMES = (-(2**63), 2**63 - 1, 2**62)
# For each place, since the operands' types and the other attributes decide what reads it.
MODELS_PER_PLACE = 3


def ends(values):
    return {0, len(values) - 1} if len(values) else set()


def attribute_places(node):
    for attribute in node.attribute:
        if attribute.type == AttributeProto.INT:
            yield attribute.name, lambda value, to=attribute: setattr(to, "i", value)
        for i in ends(attribute.ints):
            yield (
                (attribute.name, i),
                lambda value, to=attribute.ints, i=i: to.__setitem__(i, value),
            )


def operand_places(node, constants):
    def store(value, tensor, i):
        values = numpy_helper.to_array(tensor).copy()
        values.flat[i] = value
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))

    for position, name in enumerate(node.input):
        if tensor := constants.get(name):
            for i in ends(range(int(np.prod(tensor.dims)))):
                yield (position, i > 0), lambda value, to=tensor, i=i: store(value, to, i)


def places(model):
    """A name for each place that holds an int64, and a function that writes to it."""
    graph = model.graph
    constants = {
        each.name: each for each in graph.initializer if each.data_type == TensorProto.INT64
    }
    for node in graph.node:
        for name, write in (*attribute_places(node), *operand_places(node, constants)):
            yield (node.op_type, name), write


def with_extremes(files):
    uses = Counter()
    for content in files:
        model = onnx.ModelProto.FromString(content)
        for index, (place, _) in enumerate(places(model)):
            uses[place] += 1
            for value in EXTREMES if uses[place] <= MODELS_PER_PLACE else ():
                changed = onnx.ModelProto.FromString(content)
                list(places(changed))[index][1](value)
                yield changed.SerializeToString()
