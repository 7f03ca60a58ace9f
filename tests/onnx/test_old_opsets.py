"""Opsets below 7, most of whose forms neither ONNX Runtime nor onnx's evaluator runs."""

import numpy as np
import onnx
import pytest

from tests.harness import ROOT
from tests.onnx.models import assert_agrees, floats, ints, one_node, refusal, run

# The pinned `onnx` package no longer has them, so `scripts/setup.sh cases` unpacks an earlier one.
CONVERTED = sorted(ROOT.glob("build-onnx-cases/onnx/backend/test/data/pytorch-*/test_*"))
X = floats(2, 3, 4, 5)
ROW = floats(3)


def stored_tensors(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


@pytest.mark.skipif(not CONVERTED, reason="run `scripts/setup.sh python cases` to fetch them")
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_all_cases_converted_from_pytorch_pass(backend):
    assert len(CONVERTED) == 117
    for case in CONVERTED:
        content = (case / "model.onnx").read_bytes()
        results = run(content, *stored_tensors(case, "input"), backends=backend)
        for got, wanted in zip(results, stored_tensors(case, "output"), strict=True):
            # The tolerances of ONNX's own runner.
            np.testing.assert_allclose(got, wanted, 1e-3, 1e-7, err_msg=case.name, strict=True)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis", "aligned"),
    [
        ((), 1, ()),
        ((1, 1), 3, ()),
        ((4, 5), None, (4, 5)),
        ((2,), 0, (2, 1, 1, 1)),
        ((3, 4), 1, (3, 4, 1)),
        ((4,), -2, (4, 1)),
    ],
)
@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Div", np.divide),
        ("Pow", np.power),
        ("Greater", np.greater),
    ],
)
def test_the_second_operand_starts_at_its_axis(operator, function, shape, axis, aligned, is_open):
    x, b = np.abs(X), np.float32(floats(*shape))
    placed = {} if axis is None else {"axis": axis}
    case = one_node(operator, x, b, opset=6, is_open=is_open, broadcast=1, **placed)
    assert_agrees(case, x, oracle=lambda *_: [function(x, b.reshape(aligned))])


def doubled(x, *axes):
    for axis in axes:
        x = x.repeat(2, axis)
    return x


@pytest.mark.parametrize(
    ("operator", "constants", "attributes", "expected"),
    [
        ("Relu", [], {"consumed_inputs": [0]}, [np.maximum(X, 0)]),
        ("Cast", [], {"to": "INT32"}, [X.astype(np.int32)]),
        ("Cast", [], {"to": "DOUBLE"}, [X.astype(np.float64)]),
        ("Concat", [-X], {}, [np.concatenate([X, -X], 1)]),
        ("Reshape", [], {"shape": [0, -1, 2]}, [X.reshape(2, -1, 2)]),
        ("Tile", [np.float32(2), np.float32(1)], {}, [np.tile(X, (1, 2, 1, 1))]),
        ("Tile", [ints(3), ints(-1)], {}, [np.tile(X, 3)]),
        ("Split", [np.float32([1, 2])], {"axis": 1, "outputs": "y,z"}, np.split(X, [1], 1)),
        (
            "Pad",
            [],
            {"paddings": [0, 0, 1, 0, 0, 0, 0, 2], "value": 3.0},
            [np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 2)], constant_values=3)],
        ),
        ("Upsample", [], {"height_scale": 2.0, "width_scale": 1.0}, [doubled(X, 2)]),
        ("PRelu", [ROW], {}, [np.where(X < 0, X * ROW[:, None, None], X)]),
        ("Selu", [], {}, [1.0507 * np.where(X < 0, 1.6732 * np.expm1(X), X)]),
        ("Dropout", [], {"is_test": 1, "ratio": 0.3}, [X]),
        (
            "GlobalLpPool",
            [],
            {"p": 1.5},
            [(np.abs(X) ** 1.5).sum((2, 3), keepdims=True) ** (1 / 1.5)],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_forms_of_opset_1(operator, constants, attributes, expected):
    case = one_node(operator, X, *constants, opset=1, is_open=True, **attributes)
    assert_agrees(case, X, oracle=lambda *_: expected)


@pytest.mark.parametrize(
    ("operator", "operands", "old", "new"),
    [
        ("Gemm", [X[0, 0], floats(5, 3), ROW], {"broadcast": 1}, {}),
        ("BatchNormalization", [X, ROW, -ROW, ROW, ROW**2], {"is_test": 1}, {}),
        (
            "Upsample",
            [X],
            {"mode": "bilinear", "height_scale": 2.0, "width_scale": 1.5},
            {"mode": "linear", "scales": [1.0, 1.0, 2.0, 1.5]},
        ),
        (
            "RNN",
            [X[0], floats(1, 2, 5), floats(1, 2, 2)],
            {"hidden_size": 2, "output_sequence": 1},
            {"hidden_size": 2},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_old_form_equals_that_of_opset_7(operator, operands, old, new):
    x = operands[0]
    expected = run(one_node(operator, *operands, opset=7, **new), x)
    assert_agrees(one_node(operator, *operands, opset=6, **old), x, oracle=lambda *_: expected)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(
    ("operator", "constants", "attributes"),
    [
        ("Affine", [], {"alpha": 0.5, "beta": 2.0}),
        ("ScaledTanh", [], {"alpha": 0.5, "beta": 2.0}),
        ("ParametricSoftplus", [], {"alpha": 0.5, "beta": 2.0}),
        ("Scale", [], {"scale": 0.5}),
        ("ImageScaler", [], {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
        ("Crop", [], {"border": [1, 2, 2, 0]}),
        ("Crop", [], {"border": [1, 2, 0, 0], "scale": [1, 3]}),
        ("DynamicSlice", [ints(1), ints(-1), ints(3)], {}),
        ("MeanVarianceNormalization", [], {"across_channels": 1, "normalize_variance": 1}),
        ("MeanVarianceNormalization", [], {"across_channels": 0, "normalize_variance": 0}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_experimental_operators_agree_with_onnx_runtime(operator, constants, attributes, is_open):
    assert_agrees(one_node(operator, X, *constants, opset=7, is_open=is_open, **attributes), X)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (one_node("Dropout", X, opset=6), "is in training mode"),
        (one_node("BatchNormalization", X, ROW, ROW, ROW, ROW, opset=6), "is in training mode"),
        (one_node("Add", X, X[0], opset=6, broadcast=1, axis=2), "does not fit 'x' from axis 2"),
        (one_node("Add", X, X, opset=7, broadcast=1), "'broadcast' is not supported"),
        (one_node("Relu", X, opset=6, consumed_inputs=[0]), "'consumed_inputs' is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(case, message):
    assert message in refusal(case, X)
