"""The models of the benchmark of sequences, at a size that takes no time."""

import pytest

from bench.sequences import MODELS, Size
from tests.onnx.models import assert_agrees, floats


@pytest.mark.parametrize("name", MODELS)
def test_both_runtimes_compute_the_same(name):
    assert_agrees(MODELS[name](Size(units=5, batch=3), 7), floats(7, 3, 5))
