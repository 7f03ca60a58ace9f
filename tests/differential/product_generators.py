"""Generators for batched, transposed and 3-D products, more image operators, and sparse weights."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.differential.case import FLOAT, WEIGHTED, generates
from tests.differential.generators import pool, product_operands


def matrix_shapes(case, depth):
    """Shapes of a and b whose batches broadcast, and the options that go with them."""
    batch = case.shape(3, 3)
    rows, columns = case.number(1, 11), case.number(1, 37)
    adj_x, adj_y = case.flip(), case.flip()
    a, b = ([case.pick(1, size, size) for size in batch[case.number(0, 3) :]] for _ in "ab")
    a += [depth, rows] if adj_x else [rows, depth]
    b += [columns, depth] if adj_y else [depth, columns]
    return a, b, {"adj_x": adj_x, "adj_y": adj_y}


@generates("BATCH_MATMUL", encodings=("float32", "int8"))
def batch_matmul(case):
    depth = case.number(1, 21)
    a, b, options = matrix_shapes(case, depth)
    case.emit([case.input(a), case.operand(b, case.quantization(1 / np.sqrt(depth)))], **options)


def transposed_sizes(case, extents, strides, padding):
    """The spatial sizes of an input, and of an output that convolves to it."""
    outputs = [extent + case.number(0, 7) for extent in extents]
    inputs = [
        -(-(size if padding == "SAME" else size - extent + 1) // stride)
        for size, extent, stride in zip(outputs, extents, strides, strict=True)
    ]
    return inputs, outputs


@generates("TRANSPOSE_CONV", encodings=WEIGHTED)
def transpose_conv(case):
    size, strides, padding = case.shape(2, 5), case.shape(2, 3), case.pick("SAME", "VALID")
    inputs, outputs = transposed_sizes(case, size, strides, padding)
    batch, depth, channels = case.number(1, 2), case.number(1, 9), case.number(1, 19)
    x, weights, bias = product_operands(case, [batch, *inputs, depth], [channels, *size, depth], 0)
    case.emit(
        [case.integers([batch, *outputs, channels]), weights, x, *case.pick([bias], [bias], [])],
        padding=padding,
        stride_h=strides[0],
        stride_w=strides[1],
        fused_activation_function=case.activation(),
    )


@generates("CONV_3D", "CONV_3D_TRANSPOSE", encodings=FLOAT)
def conv_3d(case):
    size, strides, dilations = case.shape(3, 3), case.shape(3, 3), case.shape(3, 2)
    options = {"padding": case.pick("SAME", "VALID")}
    extents = [(taps - 1) * dilation + 1 for taps, dilation in zip(size, dilations, strict=True)]
    small, large = transposed_sizes(case, extents, strides, options["padding"])
    batch, depth, channels = case.number(1, 2), case.number(1, 4), case.number(1, 4)
    for axis, stride, dilation in zip("dhw", strides, dilations, strict=True):
        options |= {f"stride_{axis}": stride, f"dilation_{axis}_factor": dilation}
    if case.operator == "CONV_3D":
        operands = [case.input([batch, *large, depth]), case.operand([*size, depth, channels])]
    else:
        x, weights = case.input([batch, *small, depth]), case.operand([*size, channels, depth])
        operands = [case.integers([batch, *large, channels]), weights, x]
    if case.flip():
        operands.append(case.operand([channels]))
    case.emit(operands, fused_activation_function=case.activation(), **options)


generates("L2_POOL_2D", encodings=FLOAT)(pool)


@generates("RESIZE_NEAREST_NEIGHBOR", encodings=("float32", "int8", "uint8", "int16"))
def resize_nearest(case):
    same = case.quantization()
    operands = [case.input(case.shape(4), same), case.integers(case.shape(2, 12))]
    case.emit(operands, same, align_corners=case.flip(), half_pixel_centers=case.flip())


def index_vector(values, kind):
    """The tag and the table for a vector of sparse indices."""
    name = f"{kind}Vector"
    return getattr(schema.SparseIndexVector, name), getattr(schema, f"{name}T")(list(values))


def sparse_constant(graph, dense, block=1, kind="Int32", quantization=None):
    """A constant that is compressed along its last axis, in blocks of `block` elements."""
    blocks = dense.reshape(-1, dense.shape[-1] // block, block)
    kept = blocks.any(axis=2)
    levels = [schema.DimensionMetadataT(denseSize=size) for size in dense.shape[:-1]]
    segments = index_vector([0, *np.cumsum(kept.sum(axis=1))], kind)
    levels.append(
        schema.DimensionMetadataT(1, 0, *segments, *index_vector(kept.nonzero()[1], kind))
    )
    if block > 1:
        levels.append(schema.DimensionMetadataT(denseSize=block))
    index = graph.constant(blocks[kept], quantization)
    tensor = graph.table.tensors[index]
    tensor.shape = list(dense.shape)
    block_map = [dense.ndim - 1] if block > 1 else []
    tensor.sparsity = schema.SparsityParametersT(list(range(len(levels))), block_map, levels)
    return index


@generates("DENSIFY", encodings=("float32", "int8"))
def densify(case):
    block, same = case.pick(1, 2, 4), case.quantization()
    shape = [*case.shape(case.number(1, 3), 3), case.number(1, 6) * block]
    dense = case.values(shape) * (case.random.random(shape) < 0.3)
    dense.flat[0] = 1
    kind = case.pick("Int32", "Uint16", "Uint8")
    case.emit([sparse_constant(case.graph, dense, block, kind, same)], same)
