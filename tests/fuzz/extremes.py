"""ONNX models with one int64 at an end of its range, where arithmetic on it overflows.

Mutation seldom puts such a value into the right place of the right operator, so these are seeds.
"""

from collections import Counter
from contextlib import contextmanager

import onnx
from onnx import AttributeProto, TensorProto, numpy_helper

EXTREMES = (-(2**63), 2**63 - 1, 2**62)
# Several, since the operands' types and the other attributes decide what reads a value.
MODELS_PER_PLACE = 3


@contextmanager
def integers_of(holder):
    """An attribute's or a tensor's integers, as a list whose changes are stored."""
    if isinstance(holder, TensorProto):
        values = numpy_helper.to_array(holder).ravel().tolist()
        yield values
        holder.ClearField("raw_data")
        holder.int64_data[:] = values
    elif holder.type == AttributeProto.INT:
        values = [holder.i]
        yield values
        (holder.i,) = values
    else:
        yield holder.ints


def exchange(holder, index, value):
    with integers_of(holder) as values:
        old, values[index] = values[index], value
    return old


def places(graph):
    """The first and last integer of each attribute and int64 initializer that a node reads."""
    tensors = {each.name: each for each in graph.initializer if each.data_type == TensorProto.INT64}
    for node in graph.node:
        holders = {each.name: each for each in node.attribute}
        holders |= {i: tensors[name] for i, name in enumerate(node.input) if name in tensors}
        for name, holder in holders.items():
            with integers_of(holder) as values:
                ends = (0, -1)[: len(values)]
            yield from (((node.op_type, name, end), holder, end) for end in ends)


def with_extremes(files):
    uses = Counter()
    for model in map(onnx.ModelProto.FromString, files):
        for place, holder, index in places(model.graph):
            uses[place] += 1
            if uses[place] > MODELS_PER_PLACE:
                continue
            for value in EXTREMES:
                usual = exchange(holder, index, value)
                yield model.SerializeToString()
                exchange(holder, index, usual)
