"""Seeded random operators of both formats, written and run again. PLAIT_SEEDS sets how many."""

import os
import re

import pytest

import plait
from tests.differential.test_against_litert import GENERATORS, Case, assert_agree, litert_outputs
from tests.export.runs import assert_survives, converted, on_plait
from tests.onnx import test_random_attributes as drawn

SEEDS = int(os.environ.get("PLAIT_SEEDS", "4"))
# All that may be refused, among the random TFLite operators.
UNWRITTEN = re.compile(
    "depends on the data|in float32 are written|float64|complex64|"
    "BROADCAST_ARGS|LSH_PROJECTION|SCATTER_ND|(BITWISE_XOR|RIGHT_SHIFT).*int64"
)


@pytest.mark.parametrize("operator", GENERATORS)
def test_a_tflite_operator(operator):
    generate, encodings = GENERATORS[operator]
    for encoding, seed in ((each, seed) for each in encodings for seed in range(SEEDS)):
        case = Case(operator, encoding, seed)
        generate(case)
        content, refusal = None, ""
        try:
            content = converted(case.model, shapes=[each.shape for each in case.inputs])
        except plait.UnsupportedError as error:
            refusal = str(error)
        if content is None:
            assert UNWRITTEN.search(refusal), refusal
            continue
        expected = litert_outputs(content, case.inputs, case.resolver)
        for outputs in (on_plait(case.model, *case.inputs), on_plait(content, *case.inputs)):
            for ours, theirs in zip(outputs, expected, strict=True):
                (case.judge or assert_agree)(ours, theirs, f"{encoding}, seed {seed}")


@pytest.mark.parametrize(
    "name",
    [
        "conv",
        "conv_transpose",
        "pool",
        "resize",
        "slice_",
        "pad",
        "reduce",
        "gemm",
        "einsum",
        "recurrent",
    ],
)
def test_an_onnx_operator(name, monkeypatch):
    written = []

    def check(model, *inputs, **_):
        try:
            written.append(assert_survives(model, *inputs, tolerance=1e-4))
        except plait.UnsupportedError as error:
            if not re.search("cubic or antialiased|INTERPOLATE|maxima's positions", str(error)):
                raise

    monkeypatch.setattr(drawn, "assert_agrees", check)
    for seed in range(6 * SEEDS):
        getattr(drawn, name)(drawn.Draw(seed))
    assert len(written) >= SEEDS
