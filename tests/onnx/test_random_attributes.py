"""Seeded random attributes of the operators that have many, against ONNX Runtime.

Where that lacks a form or departs from the specification, onnx's own evaluator is the oracle.
"""

import os

import numpy as np
import pytest

from tests.onnx.models import (
    assert_agrees,
    declared,
    floats,
    graph,
    ints,
    model,
    node,
    one_node,
    run_in_evaluator,
)

SEEDS = 10 * int(os.environ.get("PLAIT_SEEDS", "6"))


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def between(self, low, high, count=None):
        """Both ends included."""
        return self.random.integers(low, high + 1, count).tolist()

    def pick(self, *options):
        return options[self.between(0, len(options) - 1)]

    def flag(self):
        return self.between(0, 1)

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def axes(self, rank):
        """Some of them, in any order, and some counted from the end."""
        chosen = self.random.permutation(rank)[: self.between(1, rank)]
        return ints(*(axis - rank * self.flag() for axis in chosen))

    def check(self, operator, x, *constants, oracle=None, **attributes):
        case = one_node(operator, x, *constants, is_open=self.flag(), **attributes)
        assert_agrees(case, x, **({"oracle": oracle} if oracle else {}))


def window(draw, spatial, may_dilate=True):
    """SAME comes without dilations or gaps between windows, where ONNX Runtime has its own way."""
    kernel = draw.between(1, 3, spatial)
    attributes = {"kernel_shape": kernel, "strides": draw.between(1, 3, spatial)}
    padding = draw.pick("SAME_UPPER", "SAME_LOWER", "VALID", None, None, None)
    if padding:
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
        return {**attributes, "auto_pad": padding}
    attributes["pads"] = [draw.between(0, size - 1) for size in kernel * 2]
    if may_dilate and draw.flag():
        attributes["dilations"] = draw.between(1, 2, spatial)
    return attributes


def conv(draw):
    spatial, groups = draw.between(1, 3), draw.pick(1, 1, 2, 3)
    inputs, outputs = draw.between(1, 3, 2)
    attributes = window(draw, spatial)
    x = draw.floats(draw.between(1, 2), groups * inputs, *draw.between(5, 8, spatial))
    weights = draw.floats(groups * outputs, inputs, *attributes["kernel_shape"])
    if draw.flag():
        del attributes["kernel_shape"]
    bias = draw.pick(None, draw.floats(groups * outputs))
    draw.check("Conv", x, weights, bias, group=groups, **attributes)


def conv_transpose(draw):
    spatial, groups = draw.between(1, 3), draw.pick(1, 1, 2)
    inputs, outputs = draw.between(1, 3, 2)
    attributes = window(draw, spatial)
    x = draw.floats(draw.between(1, 2), groups * inputs, *draw.between(5, 6, spatial))
    kernel, strides = attributes["kernel_shape"], attributes["strides"]
    if "pads" in attributes and draw.flag():
        attributes["output_padding"] = [draw.between(0, stride - 1) for stride in strides]
    elif attributes.get("auto_pad") != "VALID" and draw.flag():
        attributes.pop("pads", None)
        spans = (np.array(x.shape[2:]) - 1) * strides + kernel
        attributes["output_shape"] = (spans - draw.between(0, 3, spatial)).tolist()
    weights = draw.floats(groups * inputs, outputs, *kernel)
    bias = draw.pick(None, draw.floats(groups * outputs))
    draw.check("ConvTranspose", x, weights, bias, group=groups, **attributes)


def pool(draw):
    spatial = draw.pick(1, 2, 2, 2, 3)
    operator = draw.pick("MaxPool", "AveragePool", "AveragePool", "LpPool")
    attributes = window(draw, spatial, may_dilate=operator != "AveragePool")
    if "pads" in attributes:
        attributes["ceil_mode"] = draw.flag()
    if operator == "AveragePool":
        attributes["count_include_pad"] = draw.flag()
    if operator == "MaxPool" and draw.pick(True, False, False):
        attributes.update(outputs="y,positions", storage_order=draw.flag())
    x = draw.floats(draw.between(1, 2), draw.between(1, 20), *draw.between(5, 8, spatial))
    draw.check(operator, x - 2, opset=22, **attributes)


def resize(draw):
    x = draw.floats(
        draw.between(1, 2), draw.between(1, 5), *draw.between(2, 7, draw.pick(1, 2, 2, 3))
    )
    mode = draw.pick("nearest", "nearest", "linear", "linear", "cubic")
    mappings = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    attributes = {"mode": mode, "coordinate_transformation_mode": draw.pick(*mappings)}
    if mode == "nearest":
        ties = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        attributes["nearest_mode"] = draw.pick(*ties)
    else:
        attributes.update(antialias=draw.pick(0, 0, 1), exclude_outside=draw.pick(0, 0, 1))
    first = draw.pick(1, 2, 2, 2)  # of the axes that change
    # A nearest position that is a tie must be one in the evaluator's floating point too.
    factors = [draw.pick(1, 2, 2, 4, 0.5, *([1.7, 3] * (mode != "nearest"))) for _ in x.shape]
    scales = np.array([1] * first + factors[first:], np.float32)
    scales[np.array(x.shape) * scales < 1] = 1
    whole = mode != "nearest" or not np.any(x.shape * scales % 1)
    targets = (None, (x.shape * scales).astype(np.int64)) if whole and draw.flag() else (scales,)
    draw.check("Resize", x, None, *targets, oracle=run_in_evaluator, **attributes)


def resize_by_inexact_factors(draw):
    """float32 holds none of these, so the order of the arithmetic decides the nearest pixel."""
    x = draw.floats(1, draw.between(1, 3), *draw.between(7, 40, 2))
    factors = (1 / 3, 0.2, 0.3, 0.6, 2 / 3, 0.7, 1.1, 1.2, 4 / 3, 1.4, 1.7, 2.2, 10 / 3)
    scales = np.float32([1, 1, draw.pick(*factors), draw.pick(*factors)])
    mode = draw.pick("nearest", "nearest", "linear")
    if draw.between(0, 4) == 0:
        return draw.check("Resize", x, scales, opset=10, mode=mode)
    mappings = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    attributes = {
        "coordinate_transformation_mode": draw.pick(*mappings, "half_pixel_symmetric"),
        "nearest_mode": draw.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    }
    targets = (None, (x.shape * scales).astype(np.int64)) if draw.flag() else (scales,)
    return draw.check("Resize", x, None, *targets, mode=mode, **attributes)


def grid_sample(draw):
    x = draw.floats(2, 3, *draw.between(2, 5, 2))
    draw.check(
        "GridSample",
        x,
        draw.floats(2, 3, 4, 2),
        mode=draw.pick("nearest", "linear"),
        padding_mode=draw.pick("zeros", "border", "reflection"),
        align_corners=draw.flag(),
    )


def slice_(draw):
    x = draw.floats(*draw.between(1, 6, draw.between(1, 4)))
    axes = draw.axes(x.ndim)
    starts, ends = (ints(*draw.between(-8, 8, len(axes))) for _ in range(2))
    steps = ints(*(draw.pick(1, 1, 2, 3, -1, -2) for _ in axes))
    if draw.flag():
        ends = np.where(steps > 0, 2**63 - 1, -(2**63))
    draw.check("Slice", x, starts, ends, axes, steps)


def pad(draw):
    x = draw.floats(*draw.between(5, 6, draw.between(1, 4)))
    mode = draw.pick("constant", "reflect", "edge", "wrap")
    axes = draw.pick(None, draw.axes(x.ndim))
    least = -1 if mode != "wrap" and draw.flag() else 0
    pads = ints(*draw.between(least, 2, 2 * (x.ndim if axes is None else len(axes))))
    draw.check("Pad", x, pads, draw.pick(None, np.float32(1.5)), axes, mode=mode)


def reduce(draw):
    x = draw.floats(*draw.between(1, 4, draw.between(1, 4)))
    kind = draw.pick("Mean", "Sum", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    draw.check(f"Reduce{kind}", x, draw.pick(None, draw.axes(x.ndim)), keepdims=draw.flag())


def gemm(draw):
    rows, depth, columns = draw.between(1, 5, 3)
    turns_a, turns_b = draw.flag(), draw.flag()
    a = draw.floats(*(rows, depth)[:: 1 - 2 * turns_a])
    b = draw.floats(*(depth, columns)[:: 1 - 2 * turns_b])
    c = draw.floats(*draw.pick((), (columns,), (1, columns), (rows, 1), (rows, columns)))
    factors = {"alpha": draw.pick(1.0, 1.0, 0.5), "beta": draw.pick(1.0, 1.0, 2.0)}
    draw.check("Gemm", a, b, draw.pick(c, c, None), transA=turns_a, transB=turns_b, **factors)


def einsum(draw, repeats=False):
    lengths = dict(zip("abcde", draw.between(1, 4, 5), strict=True))
    terms = [
        "".join(draw.random.choice(list(lengths), draw.between(1, 4), replace=repeats))
        for _ in range(draw.between(1, 3))
    ]
    kept = "".join(
        label for label in draw.random.permutation(sorted(set("".join(terms)))) if draw.flag()
    )
    dots = draw.pick("", "...")
    equation = ",".join(dots + term for term in terms) + draw.pick("", f"->{dots}{kept}")
    operands = [
        draw.floats(*[2] * bool(dots), *(lengths[label] for label in term)) for term in terms
    ]
    draw.check("Einsum", *operands, equation=equation, oracle=run_in_evaluator)


def einsum_with_diagonals(draw):
    einsum(draw, repeats=True)


def loss(draw):
    operator = draw.pick("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    batch, classes, *more = draw.between(2, 4, draw.between(2, 4))
    labels = draw.random.integers(0, classes, (batch, *more))
    attributes = {"reduction": draw.pick("none", "sum", "mean")}
    if draw.flag():
        labels.flat[0] = attributes["ignore_index"] = draw.pick(-100, 1, classes)
        labels.flat[1] = 0
    if operator.startswith("Softmax"):
        attributes["outputs"] = draw.pick("y", "y,logarithms")
    weights = [np.abs(draw.floats(classes))] * draw.flag()
    x = draw.floats(batch, classes, *more)
    draw.check(operator, x, labels, *weights, oracle=run_in_evaluator, **attributes)


def unique(draw):
    shape = draw.between(1, 5, draw.between(1, 3))
    dtype = draw.pick(np.float32, np.float64, np.int8, np.int64, np.uint64)
    x = draw.random.integers(-1, draw.pick(1, 9), shape).astype(dtype)
    attributes = {"sorted": draw.flag(), "outputs": "y,firsts,numbers,counts"}
    if draw.flag():
        attributes["axis"] = draw.between(-x.ndim, x.ndim - 1)
    draw.check("Unique", x, oracle=run_in_evaluator, **attributes)


def patches(draw, spatial):
    """The lengths of an image, of a window and of its places, and their attributes."""
    image, taps = (np.array(draw.between(*ends, spatial)) for ends in ((5, 7), (1, 3)))
    strides, dilations = draw.between(1, 3, spatial), draw.between(1, 2, spatial)
    pads = draw.between(0, 2, 2 * spatial)
    places = (image + pads[:spatial] + pads[spatial:] - (taps - 1) * dilations - 1) // strides + 1
    return image, taps, places, {"strides": strides, "dilations": dilations, "pads": pads}


def col2im(draw):
    image, taps, places, attributes = patches(draw, draw.between(1, 3))
    x = draw.floats(draw.between(1, 2), draw.between(1, 3) * taps.prod(), places.prod())
    oracle = None if len(image) == 2 else run_in_evaluator
    draw.check("Col2Im", x, image, taps, oracle=oracle, **attributes)


def deform_conv(draw):
    image, taps, places, attributes = patches(draw, 2)
    batch, groups, offset_groups, share, outputs = draw.between(1, 2, 5)
    x = draw.floats(batch, groups * offset_groups * share, *image)
    weights = draw.floats(groups * outputs, offset_groups * share, *taps)
    offsets = draw.floats(batch, offset_groups * taps.prod() * 2, *places) * draw.pick(0, 1, 4)
    bias = draw.pick(None, draw.floats(groups * outputs))
    mask = draw.pick(None, draw.floats(batch, offset_groups * taps.prod(), *places))
    attributes.update(group=groups, offset_group=offset_groups)
    draw.check("DeformConv", x, weights, offsets, bias, mask, **attributes)


def roi_align(draw):
    batch, boxes = draw.between(1, 3, 2)
    x = draw.floats(batch, draw.between(1, 9), *draw.between(1, 8, 2))
    corners = np.sort(draw.floats(boxes, 2, 2) * 4 + 4, axis=1).reshape(boxes, 4)
    attributes = {
        "mode": draw.pick("avg", "avg", "max"),
        "output_height": draw.between(1, 3),
        "output_width": draw.between(1, 3),
        "sampling_ratio": draw.between(0, 2),
        "spatial_scale": draw.pick(1.0, 0.5, 0.7),
        "opset": draw.pick(10, 16),
    }
    if attributes["opset"] == 16 and draw.flag():
        attributes["coordinate_transformation_mode"] = draw.pick("half_pixel", "output_half_pixel")
    draw.check("RoiAlign", x, corners, ints(*draw.between(0, batch - 1, boxes)), **attributes)


def max_unpool(draw):
    spatial = draw.between(1, 3)
    sizes, strides = draw.between(2, 3, spatial), draw.between(1, 3, spatial)
    pads = draw.between(0, 1, 2 * spatial)
    x = draw.floats(*draw.between(1, 2, 2), *draw.between(2, 3, spatial))
    lengths = (np.array(x.shape[2:]) - 1) * strides + sizes - pads[:spatial] - pads[spatial:]
    shape = ints(*x.shape[:2], *lengths)
    indices = draw.random.integers(0, shape.prod(), x.shape)
    wanted = [ints(*x.shape[:2], *lengths + 1)] * draw.flag()
    draw.check("MaxUnpool", x, indices, *wanted, kernel_shape=sizes, strides=strides, pads=pads)


def dft(draw):
    inverse, onesided = draw.flag(), draw.flag()
    parts = 1 + inverse if onesided else draw.between(1, 2)
    x = draw.floats(*draw.between(2, 9, draw.between(2, 3)), parts)
    axis = draw.between(0, x.ndim - 2) - x.ndim * draw.flag()
    length = draw.pick(None, np.int64(draw.between(1, 20)))
    attributes = {"inverse": inverse, "onesided": onesided, "oracle": run_in_evaluator}
    x = x.astype(draw.pick(np.float32, np.float64))
    if draw.flag():
        draw.check("DFT", x, length, axis=axis, opset=17, **attributes)
    else:
        draw.check("DFT", x, length, *[np.int64(axis)] * draw.flag(), **attributes)


def recurrent(draw):
    operator, gates = draw.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = draw.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    steps, batch, inputs, units = draw.between(1, 5, 4)
    attributes = {"direction": direction, "hidden_size": units, "outputs": "y,hidden"}
    operands = [draw.floats(ways, gates * units, width) / 2 for width in (inputs, units)]
    lengths = np.array(draw.between(1, steps, batch), np.int32)
    operands += [
        draw.pick(None, draw.floats(ways, 2 * gates * units)),
        draw.pick(None, None, lengths),
    ]
    operands.append(draw.pick(None, draw.floats(ways, batch, units)))
    if operator == "GRU":
        attributes["linear_before_reset"] = draw.flag()
    if operator == "LSTM":
        attributes.update(outputs="y,hidden,cell", input_forget=draw.pick(0, 0, 0, 1))
        operands += [
            draw.pick(None, draw.floats(*shape))
            for shape in ((ways, batch, units), (ways, 3 * units))
        ]
    if operator == "RNN" and draw.flag():
        attributes["activations"] = [draw.pick("Relu", "Sigmoid", "Softsign")] * ways
    if draw.pick(False, False, False, True):
        attributes["clip"] = 0.8
    draw.check(operator, draw.floats(steps, batch, inputs), *operands, **attributes)


@pytest.mark.parametrize(
    "generate",
    [
        conv,
        conv_transpose,
        pool,
        resize,
        resize_by_inexact_factors,
        grid_sample,
        slice_,
        pad,
        reduce,
        gemm,
        einsum,
        einsum_with_diagonals,
        loss,
        unique,
        col2im,
        deform_conv,
        roi_align,
        max_unpool,
        dft,
        recurrent,
    ],
)
def test_random_attributes(generate):
    for seed in range(SEEDS):
        try:
            generate(Draw(seed))
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise


def fused(operator, inputs, outputs="y", domain="com.microsoft", **attributes):
    """Check one node. `inputs` are its operands, or None."""
    given = {f"x{i}": value for i, value in enumerate(inputs) if value is not None}
    names = ",".join("" if value is None else f"x{i}" for i, value in enumerate(inputs))
    only = node(operator, names, outputs, domain=domain, **attributes)
    declarations = [declared(name, value.shape, value.dtype) for name, value in given.items()]
    wanted = [name for name in outputs.split(",") if name]
    assert_agrees(model(graph([only], declarations, wanted)), *given.values())


X, ROW = floats(2, 5, 8), floats(8)
KEPT = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("Gelu", [X], {}),
        ("QuickGelu", [X], {"alpha": 1.5}),
        ("BiasGelu", [X, ROW], {}),
        ("FastGelu", [X, ROW], {}),
        ("FusedMatMul", [X, floats(2, 3, 8)], {"transB": 1, "alpha": 0.5}),
        ("FusedGemm", [X[0], floats(8, 3)], {"activation": "LeakyRelu", "activation_alpha": 0.3}),
        (
            "FusedConv",
            [X, floats(3, 5, 2)],
            {"activation": "Clip", "activation_params": [0.0, 1.0]},
        ),
        ("FusedConv", [X, floats(5, 5, 1), None, -X], {"activation": "Relu"}),
        ("SimplifiedLayerNormalization", [X, ROW], {"domain": ""}),
        ("SkipLayerNormalization", [X, X[::-1], ROW, -ROW, ROW * 2], {"outputs": "y,,,sum"}),
        ("SkipSimplifiedLayerNormalization", [X, X[::-1], ROW, -ROW], {"epsilon": 0.1}),
        (
            "EmbedLayerNormalization",
            [KEPT * 2, KEPT, floats(3, 8), floats(6, 8), floats(2, 8), ROW, -ROW, KEPT],
            {"outputs": "y,counts"},
        ),
        ("Attention", [X, floats(8, 24), floats(24), KEPT], {"num_heads": 2}),
        ("Attention", [X, floats(8, 24), floats(24), KEPT.sum(1, np.int32)], {"num_heads": 4}),
        (
            "Attention",
            [X, floats(8, 24), floats(24), None, floats(2, 2, 2, 3, 4)],
            {"num_heads": 2, "unidirectional": 1, "outputs": "y,present"},
        ),
        ("MultiHeadAttention", [X, -X, X[::-1], floats(24), KEPT], {"num_heads": 2}),
        (
            "MultiHeadAttention",
            [X, -X, X[::-1], None, None, floats(1, 2, 5, 8), *floats(2, 2, 2, 3, 4)],
            {"num_heads": 2, "unidirectional": 1, "outputs": "y,keys,values"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_onnx_runtimes_own_operators(operator, inputs, attributes):
    fused(operator, inputs, **attributes)
