"""Operators that move elements or make indices."""

import numpy as np

from tests.differential.case import FLOAT, INTEGER, REAL, generates
from tflite_writer import Quantization

NUMBERS = (*REAL, *INTEGER, "int16")
ANY = (*NUMBERS, "bool")


class Mover:
    """Makes the data of a case, which all shares one scale."""

    def __init__(self, case):
        self.case = case
        self.quantization = None
        if case.encoding == "int16":
            self.quantization = Quantization(np.float32(0.01), 0)
        elif case.encoding in ("int8", "uint8"):
            self.quantization = case.quantization()

    def values(self, shape):
        if self.case.dtype == bool:
            return np.asarray(self.case.random.integers(0, 2, shape), bool)
        return self.case.values(shape)

    def input(self, shape):
        return fed(self.case, self.values(shape), self.quantization)

    def constant(self, shape):
        return self.case.graph.constant(self.values(shape), self.quantization)

    def emit(self, inputs, outputs=1, **options):
        graph, dtype = self.case.graph, self.case.dtype
        results = [graph.output(f"y{i}", (), dtype, self.quantization) for i in range(outputs)]
        graph.operator(self.case.operator, inputs, results, **options)


def fed(case, values, quantization=None):
    case.inputs.append(values)
    return case.graph.input(f"x{len(case.inputs)}", values.shape, values.dtype, quantization)


def listed(case, values, dtypes=(np.int32,)):
    """Integers that are constant or arrive as data."""
    values = np.array(values, case.pick(*dtypes))
    return fed(case, values) if case.flip() else case.graph.constant(values)


def wide_or_narrow(case, values):
    return listed(case, values, (np.int32, np.int64))


def tuples_within(case, positions, dims):
    return np.stack([case.random.integers(0, dim, positions) for dim in dims], axis=-1)


def moves(*operators, encodings=ANY):
    def register(function):
        generates(*operators, encodings=encodings)(lambda case: function(case, Mover(case)))
        return function

    return register


@moves("TRANSPOSE")
def transpose(case, data):
    rank = case.number(1, 5)
    shape = case.shape(rank, longest=40 if rank < 4 else 6)
    order = case.random.permutation(rank) - case.pick(0, rank)
    data.emit([data.input(shape), listed(case, order)])


@moves("SLICE", encodings=(*ANY, "uint32"))
def slice_(case, data):
    shape = case.shape()
    begin = [case.number(0, dim - 1) for dim in shape]
    size = [case.pick(-1, case.number(1, dim - at)) for dim, at in zip(shape, begin, strict=True)]
    dtype = (case.pick(np.int32, np.int64),)
    data.emit([data.input(shape), listed(case, begin, dtype), listed(case, size, dtype)])


def stride_through(case, dim):
    """The begin, end and stride of a range that is not empty, since LiteRT returns none such."""
    stride = case.pick(1, 1, 2, 3, -1, -2)
    begin = case.number(0, dim - 1)
    end = case.number(begin + 1, dim + 2) if stride > 0 else case.number(-1, begin - 1)
    if end < 0 or (end < dim and case.flip()):
        end -= dim
    return begin - case.pick(0, dim), end, stride


def slice_with_offset(case, data, shape):
    """LiteRT gets this form right only with no masks, and constant lists that are in range."""
    begin = [case.number(0, dim - 1) for dim in shape]
    size = [case.number(1, dim - at) for dim, at in zip(shape, begin, strict=True)]
    lists = [case.integers(each) for each in (begin, size, case.shape(len(shape), longest=3))]
    data.emit([data.input(shape), *lists], offset=True)


@moves("STRIDED_SLICE", encodings=(*ANY, "uint32"))
def strided_slice(case, data):
    shape = case.shape()
    if case.number(0, 3) == 0:
        slice_with_offset(case, data, shape)
        return
    kinds = [case.pick("range", "range", "shrink_axis") for _ in shape]
    dims = list(shape)
    at, extra = case.number(0, len(shape) - 1), case.pick("short", "ellipsis", "new_axis")
    if extra == "short":
        del kinds[at + 1 :], dims[at + 1 :]
    else:
        spanned = slice(at, at + (case.number(1, 2) if extra == "ellipsis" else 0))
        kinds[spanned], dims[spanned] = [extra], [1]
    masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    entries = []
    for i, (kind, dim) in enumerate(zip(kinds, dims, strict=True)):
        if kind == "range":
            entries.append(stride_through(case, dim))
            masks["begin"] |= case.flip() << i
            masks["end"] |= case.flip() << i
        else:
            index = case.axis(range(dim))
            entries.append((index, index + 1, 1))
            masks[kind] |= 1 << i
    lists = [listed(case, column) for column in zip(*entries, strict=True)]
    options = {f"{name}_mask": mask for name, mask in masks.items()}
    data.emit([data.input(shape), *lists], **options)


@moves("SPLIT", encodings=NUMBERS)
def split(case, data):
    shape, parts = case.shape(), case.number(1, 4)
    axis = case.axis(shape)
    shape[axis] *= parts
    data.emit([listed(case, axis), data.input(shape)], parts, num_splits=parts)


@moves("SPLIT_V", encodings=NUMBERS)
def split_v(case, data):
    shape, sizes = case.shape(), case.shape()
    axis = case.axis(shape)
    shape[axis] = sum(sizes)
    if case.flip():
        sizes[case.axis(sizes)] = -1
    inputs = [data.input(shape), wide_or_narrow(case, sizes), listed(case, axis)]
    data.emit(inputs, len(sizes), num_splits=len(sizes))


@moves("PACK", encodings=(*NUMBERS, "uint32"))
def pack(case, data):
    shape, count = case.shape()[1:], case.number(1, 4)
    inputs = [data.input(shape)]
    inputs += [case.pick(data.input, data.constant)(shape) for _ in range(count - 1)]
    data.emit(inputs, values_count=count, axis=case.axis([*shape, count]))


@moves("UNPACK", encodings=(*REAL, "int16", "int32", "bool"))
def unpack(case, data):
    shape = case.shape()
    axis = case.axis(shape)
    data.emit([data.input(shape)], shape[axis], num=shape[axis], axis=axis)


@moves("EXPAND_DIMS")
def expand_dims(case, data):
    shape = case.shape()[1:]
    data.emit([data.input(shape), listed(case, case.axis([*shape, 1]))])


@moves("RANK")
def rank(case, data):
    case.emit([data.input(case.shape()[1:])], dtype=np.int32)


@moves("TILE")
def tile(case, data):
    shape = case.shape()
    data.emit([data.input(shape), wide_or_narrow(case, case.shape(len(shape), longest=3))])


def narrowed(case, shape):
    return [case.pick(1, dim) for dim in shape[case.number(0, len(shape) - 1) :]]


@moves("BROADCAST_TO", encodings=(*ANY, "uint32"))
def broadcast_to(case, data):
    shape = case.shape()
    data.emit([data.input(narrowed(case, shape)), wide_or_narrow(case, shape)], version=2)


@generates("BROADCAST_ARGS", encodings=INTEGER)
def broadcast_args(case):
    shape = case.shape()
    case.emit([listed(case, narrowed(case, shape), (case.dtype,)) for _ in range(2)])


@moves("FILL", encodings=(*FLOAT, *INTEGER, "int8", "int16", "bool", "float16"))
def fill(case, data):
    data.emit([wide_or_narrow(case, case.shape()), data.input(())])


@generates("RANGE", encodings=FLOAT + INTEGER)
def range_(case):
    start, step = case.values(()), case.pick(-3, -1, 1, 2) * (0.3 if case.dtype.kind == "f" else 1)
    limit = start + np.sign(step) * case.number(0, 30)
    case.emit([listed(case, each, (case.dtype,)) for each in (start, limit, step)])


@moves("GATHER")
def gather(case, data):
    shape = case.shape()
    axis = case.axis(shape)
    batch = case.number(0, axis % len(shape))
    positions = shape[:batch] + case.shape(case.number(1, 3))[1:]
    indices = case.random.integers(0, shape[axis], positions)
    if 0 < batch < len(positions) and case.flip():
        batch -= len(positions)
    inputs = [data.input(shape), listed(case, indices, (np.int16, np.int32, np.int64))]
    data.emit(inputs, axis=axis, batch_dims=batch)


@moves("GATHER_ND")
def gather_nd(case, data):
    shape = case.shape()
    indices = tuples_within(case, case.shape()[1:], shape[: case.number(1, len(shape))])
    data.emit([data.input(shape), listed(case, indices, (np.int16, np.int32, np.int64))])


@moves("SCATTER_ND", encodings=(*REAL, *INTEGER, "bool"))
def scatter_nd(case, data):
    shape, positions = case.shape(), case.shape(case.number(1, 2))
    depth = case.number(1, len(shape))
    indices = listed(case, tuples_within(case, positions, shape[:depth]))
    data.emit([indices, data.input(positions + shape[depth:]), listed(case, shape)])


@moves("SPARSE_TO_DENSE", encodings=REAL + INTEGER)
def sparse_to_dense(case, data):
    shape, count = case.shape(), case.number(1, 5)
    indices = tuples_within(case, [count], shape)
    if len(shape) == 1 and case.flip():
        indices = indices[:, 0]
    values = data.input(case.pick([], [count]))
    data.emit([wide_or_narrow(case, indices), wide_or_narrow(case, shape), values, data.input(())])


@moves("EMBEDDING_LOOKUP", encodings=(*REAL, "int32", "int8_per_channel"))
def embedding_lookup(case, data):
    shape = case.shape(case.number(2, 4))
    rows = fed(case, case.random.integers(0, shape[0], case.shape(1), np.int32))
    if case.encoding in ("float32", "int32"):
        data.emit([rows, data.constant(shape)])
        return
    scales = case.random.uniform(0.01, 0.1, shape[0] if "channel" in case.encoding else 1)
    table = case.graph.constant(case.values(shape), Quantization(scales, 0))
    case.emit([rows, table], dtype=np.float32)


@moves("ONE_HOT", encodings=(*REAL, *INTEGER, "bool"))
def one_hot(case, data):
    shape, depth = case.shape()[1:], case.number(1, 9)
    indices = wide_or_narrow(case, case.random.integers(-1, depth + 1, shape))
    inputs = [indices, listed(case, depth), data.input(()), data.constant(())]
    data.emit(inputs, axis=case.number(-1, len(shape)))


@moves("REVERSE_V2")
def reverse(case, data):
    shape = case.shape()
    first = case.number(0, len(shape) - 1)
    axes = range(first, case.number(first + 1, len(shape)))
    data.emit([data.input(shape), listed(case, axes)])


@moves("REVERSE_SEQUENCE", encodings=(*FLOAT, *INTEGER, "uint8", "int16"))
def reverse_sequence(case, data):
    shape = case.shape(case.number(2, 4))
    sequence, batch = case.random.permutation(len(shape))[:2].tolist()
    lengths = wide_or_narrow(case, case.random.integers(0, shape[sequence] + 1, shape[batch]))
    data.emit([data.input(shape), lengths], seq_dim=sequence, batch_dim=batch)


@moves("MIRROR_PAD", encodings=NUMBERS)
def mirror_pad(case, data):
    shape, mode = case.shape(), case.number(0, 1)
    margins = [[case.number(0, dim - 1 + mode) for _ in range(2)] for dim in shape]
    data.emit([data.input(shape), wide_or_narrow(case, margins)], mode=mode)


@moves("SPACE_TO_DEPTH", "DEPTH_TO_SPACE", encodings=REAL + INTEGER)
def space_and_depth(case, data):
    block = case.number(1, 4)
    factors = (1, block, block, 1) if case.operator == "SPACE_TO_DEPTH" else (1, 1, 1, block**2)
    data.emit([data.input(np.multiply(case.shape(4), factors))], block_size=block)


@moves("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", encodings=NUMBERS)
def space_and_batch(case, data):
    block = case.shape(case.number(1, 2), longest=3)
    shape = case.shape(len(block) + 2, longest=5)
    margins = []
    for axis, size in enumerate(block, 1):
        before = case.number(0, shape[axis] * size - 1)
        margins.append([before, case.number(0, shape[axis] * size - 1 - before)])
        if case.operator == "SPACE_TO_BATCH_ND":
            shape[axis] = shape[axis] * size - sum(margins[-1])
        else:
            shape[0] *= size
    data.emit([data.input(shape), listed(case, block), listed(case, margins)])


@moves("DYNAMIC_UPDATE_SLICE", encodings=(*FLOAT, *INTEGER, "int8", "int16", "bool", "float16"))
def dynamic_update_slice(case, data):
    shape = case.shape()
    block = [case.number(1, dim) for dim in shape]
    start = wide_or_narrow(case, [case.number(-1, dim) for dim in shape])
    data.emit([data.input(shape), data.input(block), start])


@moves("MATRIX_DIAG", encodings=REAL + INTEGER)
def matrix_diag(case, data):
    data.emit([data.input(case.shape())])


@moves("MATRIX_SET_DIAG", encodings=REAL + INTEGER)
def matrix_set_diag(case, data):
    shape = case.shape(case.number(2, 4))
    data.emit([data.input(shape), data.input([*shape[:-2], min(shape[-2:])])])


@moves("DILATE", encodings=(*NUMBERS, "uint32"))
def dilate(case, data):
    shape = case.shape()
    distances = listed(case, case.shape(len(shape), longest=3))
    data.emit([data.input(shape), distances, data.constant(())])
