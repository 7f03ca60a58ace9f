"""Each operator against LiteRT's reference kernels. PLAIT_SEEDS sets how many models of each."""

import os

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.differential import (  # noqa: F401 (they fill the table)
    generators,
    math_generators,
    movement_generators,
    product_generators,
    recurrent_generators,
    selection_generators,
    speech_generators,
)
from tests.differential.case import GENERATORS, Case

SEEDS = int(os.environ.get("PLAIT_SEEDS", "8"))


def litert_outputs(content, inputs, resolver="BUILTIN_REF"):
    interpreter = Interpreter(
        model_content=content, experimental_op_resolver_type=OpResolverType[resolver]
    )
    interpreter.allocate_tensors()
    for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def assert_agree(got, expected, context):
    """Floats within rounding, 8-bit values within one step, other integers exactly."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), context
    if got.dtype.kind == "f":
        rounding = 1e-5 * max(1, np.abs(expected).max(initial=0))
        np.testing.assert_allclose(got, expected, rtol=0, atol=rounding, err_msg=context)
    else:
        steps = np.abs(got.astype(np.int64) - expected).max(initial=0)
        assert steps <= (1 if got.dtype in (np.int8, np.uint8) else 0), context


@pytest.mark.parametrize(
    ("operator", "encoding"),
    [(name, encoding) for name, (_, encodings) in GENERATORS.items() for encoding in encodings],
)
def test_operator(plait, operator, encoding):
    generate, _ = GENERATORS[operator]
    for seed in range(SEEDS):
        case = Case(operator, encoding, seed)
        generate(case)
        content = case.model.to_bytes()
        expected = litert_outputs(content, case.inputs, case.resolver)
        for backend in ("cpu", "reference"):
            got = plait.outputs(content, *case.inputs, flags=["--backends", backend])
            for ours, theirs in zip(got, expected, strict=True):
                (case.judge or assert_agree)(ours, theirs, f"seed {seed} on {backend}")
