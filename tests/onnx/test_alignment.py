"""A protocol buffer puts tensors at any offset."""

import numpy as np
import pytest

from tests.onnx.models import assert_agrees, declared, floats, graph, model, node


@pytest.mark.parametrize("padding", range(4))
@pytest.mark.parametrize("side", [4, 24], ids=["direct", "winograd"])
def test_weights_may_lie_at_any_offset(padding, side):
    nodes = [
        node("Conv", "x,filter", "a", pads=[1] * 4),
        node("Mul", "a,factors", "b"),
        node("Conv", "b,second", "c", pads=[1] * 4),
        node("ConvTranspose", "c,wide", "d", strides=[2, 2]),
        node("ReduceMean", "d,axes", "e", keepdims=0),
        node("MatMul", "e,tied", "f"),
        node("Gather", "tied,rows", "g"),
        node("Add", "f,g"),
    ]
    constants = {
        "filter": floats(32, 32, 3, 3) / 20,
        "factors": floats(32, 1, 1),
        "second": floats(32, 32, 3, 3, seed=1) / 20,
        "wide": floats(32, 32, 2, 2) / 6,
        "tied": floats(32, 40),
        "axes": np.array([2, 3]),
        "rows": np.array([5]),
    }
    x = floats(1, 32, side, side)
    main = graph(nodes, [declared("x", x.shape)], **constants)
    main.name = "g" * (1 + padding)  # it comes before the tensors
    assert_agrees(model(main), x)
