"""The gradient through each of TFLite's operators, on the random models that test its kernels."""

import numpy as np
import pytest

import plait
from tests.differential import (  # noqa: F401 (they fill the table)
    generators,
    math_generators,
    movement_generators,
    product_generators,
)
from tests.differential.case import GENERATORS, Case
from tests.train.slopes import SEEDS, check_gradients

COVERED = """
    CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV CONV_3D CONV_3D_TRANSPOSE FULLY_CONNECTED BATCH_MATMUL
    AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR
    ADD SUB MUL DIV MAXIMUM MINIMUM PRELU POW ATAN2 SQUARED_DIFFERENCE FLOOR_MOD ADD_N
    RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH LOGISTIC TANH GELU LEAKY_RELU ELU
    ABS EXP LOG SQRT RSQRT SIN COS SQUARE NEG SELECT SELECT_V2
    MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD CUMSUM
    SOFTMAX LOG_SOFTMAX L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION
    RESHAPE SQUEEZE EXPAND_DIMS CONCATENATION PACK UNPACK SPLIT SPLIT_V PAD PADV2 MIRROR_PAD
    TRANSPOSE SLICE STRIDED_SLICE TILE BROADCAST_TO REVERSE_V2 REVERSE_SEQUENCE DILATE
    SPACE_TO_DEPTH DEPTH_TO_SPACE SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND DYNAMIC_UPDATE_SLICE
    MATRIX_DIAG MATRIX_SET_DIAG GATHER GATHER_ND EMBEDDING_LOOKUP
"""


def add_a_weight_to_each_input(case):
    graph = case.graph
    own = len(graph.table.operators)
    for position, x in enumerate(case.inputs):
        if x.dtype != np.float32:
            continue
        # A lone number is no weight, but the mean of two is.
        weight = graph.constant(np.zeros(x.shape if x.size > 1 else 2, np.float32))
        if x.size <= 1:
            weight, pair = graph.tensor("mean", ()), weight
            graph.operator("MEAN", [pair, graph.constant([0])], [weight])
        given = graph.tensor(f"given{position}", x.shape)
        graph.operator("ADD", [given, weight], [graph.inputs[position]])
        graph.inputs[position] = given
    graph.table.operators[:] = graph.table.operators[own:] + graph.table.operators[:own]


def file_of(case):
    buffers = {t.name: case.model.table.buffers[t.buffer] for t in case.graph.table.tensors}

    def file_with(changes):
        kept = {name: buffers[name].data for name in changes}
        for name, change in changes.items():
            values = np.frombuffer(kept[name], np.float32) + change.ravel()
            buffers[name].data = values.astype(np.float32).tobytes()
        content = case.model.to_bytes()
        for name, data in kept.items():
            buffers[name].data = data
        return content

    return file_with


def check_case(operator, seed, path):
    case = Case(operator, "float32", seed)
    GENERATORS[operator][0](case)
    add_a_weight_to_each_input(case)
    try:
        return check_gradients(file_of(case), case.inputs, path, case.random)
    except plait.UnsupportedError as error:
        if "no float weights" in str(error) or "depends on the data" in str(error):
            return 0
        raise


@pytest.mark.parametrize("operator", COVERED.split())
def test_operator(operator, tmp_path):
    """Some models have no weight, or no slope, so it goes on until enough have."""
    checked = 0
    for seed in range(10 * len(SEEDS)):
        print("seed", seed)
        checked += check_case(operator, seed, tmp_path / "model.tflite") > 0
        if checked == len(SEEDS):
            break
    assert checked == len(SEEDS)
