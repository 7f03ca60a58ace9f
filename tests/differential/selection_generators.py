"""Operators that pick elements by their values."""

import numpy as np
from flatbuffers import flexbuffers

from tests.differential.case import FLOAT, INTEGER, REAL, generates
from tflite_writer import Quantization

SEGMENT_TYPES = ("float32", "int32")


def given(case, values, quantization=None, may_be_constant=True):
    """An operand with these values."""
    values = np.asarray(values)
    if may_be_constant and values.size and case.flip():
        return case.graph.constant(values, quantization)
    case.inputs.append(values)
    return case.graph.input(f"x{len(case.inputs)}", values.shape, values.dtype, quantization)


def fed(case, values, quantization=None):
    return given(case, values, quantization, may_be_constant=False)


def few_values(case, shape):
    """With many ties."""
    return case.random.integers(0 if case.dtype.kind == "u" else -3, 4, shape).astype(case.dtype)


def emit_all(case, inputs, *outputs, **options):
    """Each output is a type, and its quantization if it has one."""
    tensors = [case.graph.output(f"y{i}", (), *output) for i, output in enumerate(outputs)]
    case.graph.operator(case.operator, inputs, tensors, **options)


@generates("WHERE", encodings=(*FLOAT, "plain_int8", "plain_uint8", *INTEGER))
def where(case):
    values = few_values(case, case.shape())
    values.flat[case.number(0, values.size - 1)] = 1  # LiteRT cannot hand out an empty tensor
    emit_all(case, [fed(case, case.pick(values, values > 0))], [np.int64])


@generates("UNIQUE", encodings=(*REAL, *INTEGER))
def unique(case):
    quantization = case.quantization()
    x = fed(case, few_values(case, case.number(1, 30)), quantization)
    index_type, code = case.pick((np.int32, 2), (np.int64, 4))
    emit_all(case, [x], [case.dtype, quantization], [index_type], idx_out_type=code)


@generates("TOPK_V2", encodings=(*REAL, *INTEGER))
def top_k(case):
    shape, quantization = case.shape(longest=9), case.quantization()
    x = fed(case, case.pick(few_values(case, shape), case.values(shape)), quantization)
    k = given(case, case.pick(np.int32, np.int16)(case.number(1, shape[-1])))
    emit_all(case, [x, k], [case.dtype, quantization], [case.pick(np.int32, np.int16)])


@generates("LSH_PROJECTION", encodings=(*REAL, "int32"))
def lsh_projection(case):
    seeds = case.values([case.number(1, 5), case.number(1, 31)], np.float32)
    # The hash has a branch for keys under 8 bytes, up to 16, 32 and 64, and beyond.
    items = case.values([case.number(1, 6), case.number(1, case.pick(3, 8, 16, 70, 200))])
    inputs = [given(case, seeds), fed(case, items, case.quantization())]
    if case.flip():
        inputs.append(given(case, case.values(len(items), np.float32)))
    emit_all(case, inputs, [np.int32], type=case.pick(1, 2))


@generates("SEGMENT_SUM", encodings=SEGMENT_TYPES)
def segment_sum(case):
    shape = case.shape()
    ids = np.cumsum([0, *case.random.integers(0, 2, shape[0] - 1)]).astype(np.int32)
    case.emit([case.input(shape), given(case, ids)])


@generates(
    *(f"UNSORTED_SEGMENT_{kind}" for kind in ("SUM", "PROD", "MAX", "MIN")), encodings=SEGMENT_TYPES
)
def unsorted_segments(case):
    shape, count = case.shape(longest=4), case.number(1, 6)
    ids = case.random.integers(-1, count, shape[: case.number(1, len(shape))]).astype(np.int32)
    x = fed(case, few_values(case, shape))
    case.emit([x, given(case, ids), given(case, np.array([count], np.int32))])


@generates("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", encodings=FLOAT)
def suppression(case):
    count = case.number(1, 40)
    inputs = [
        fed(case, case.random.random((count, 4), np.float32)),
        fed(case, case.random.random(count, np.float32)),
        given(case, np.int32(case.number(1, 20))),
        given(case, np.float32(case.random.uniform(0.1, 0.7))),
        given(case, np.float32(case.random.uniform(0, 0.6))),
    ]
    if case.operator.endswith("V4"):
        emit_all(case, inputs, [np.int32], [np.int32])
    else:
        inputs.append(given(case, np.float32(case.pick(0, 0.2, 0.5))))
        emit_all(case, inputs, [np.int32], [np.float32], [np.int32])


def detection_options(**changes):
    options = {
        "num_classes": 2,
        "max_detections": 3,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    return bytes(flexbuffers.Dumps(options | changes))


@generates("TFLite_Detection_PostProcess", encodings=("float32", "uint8"))
def detection(case):
    """LiteRT leaves unused slots of the fast kind unwritten, so that kind fills them all."""
    boxes, classes, by_class = case.number(40, 80), case.number(1, 40), case.flip()

    def operand(shape, scale, zero_point, lowest=0):
        steps = case.random.integers(lowest, 256, shape)
        if case.is_quantized:
            return fed(case, steps.astype(np.uint8), Quantization(scale, zero_point))
        return fed(case, ((steps - zero_point) * scale).astype(np.float32))

    inputs = [
        operand((1, boxes, case.pick(4, 6)), 0.02, 128),
        operand((1, boxes, classes + case.number(0, 1)), 1 / 256, 0),
        operand((boxes, 4), 1 / 256, 0, lowest=30),
    ]
    options = detection_options(
        num_classes=classes,
        use_regular_nms=by_class,
        max_detections=case.number(1, 30 if by_class else 6),
        detections_per_class=case.number(1, 8),
    )
    outputs = [case.graph.output(name, ()) for name in ("boxes", "classes", "scores", "count")]
    case.graph.custom_operator(case.operator, inputs, outputs, options)
