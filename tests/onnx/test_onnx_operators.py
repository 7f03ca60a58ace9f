"""Forms that other runtimes got wrong, those of old opsets, and float16."""

import math

import numpy as np
import pytest
from onnx import TensorProto

from tests.onnx.models import (
    assert_agrees,
    declared,
    floats,
    graph,
    ints,
    model,
    node,
    one_node,
    refusal,
    run,
)

X = floats(2, 3, 4, 5)


@pytest.fixture(params=["cpu", "reference"])
def result(request):
    def of(operator, x, *constants, **attributes):
        x = np.asarray(x, np.float32)
        return run(one_node(operator, x, *constants, **attributes), x, backends=request.param)[0]

    return of


@pytest.mark.parametrize(
    ("counts_padding", "expected"), [(0, [1.5, 3, 4.5, 6]), (1, [1, 3, 4.5, 3])]
)
def test_ceil_mode_divides_by_the_taps_inside_the_padded_input(result, counts_padding, expected):
    # The last window holds 6, one tap of padding, and one tap beyond it.
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
    y = result("AveragePool", [[[1, 2, 3, 4, 3.5, 6]]], count_include_pad=counts_padding, **window)
    np.testing.assert_allclose(y[0, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("operator", ["AveragePool", "MaxPool"])
def test_a_window_that_starts_in_the_end_padding_is_dropped(result, operator):
    y = result(operator, [[[-4, -2, -2]]], kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1)
    assert y.tolist() == [[[-4, -2]]]


def test_a_padded_zero_wins_a_max_pool():
    nodes = [node("Pad", "x,pads", "p"), node("MaxPool", "p", kernel_shape=[2, 2])]
    x = -np.ones((1, 1, 2, 2), np.float32)
    main = graph(nodes, [declared("x", x.shape)], pads=ints(0, 0, 1, 1, 0, 0, 1, 1))
    assert run(model(main), x)[0][0, 0].tolist() == [[0, 0, 0], [0, -1, 0], [0, 0, 0]]


def test_softmax_before_opset_13_flattens_from_axis_1(result):
    np.testing.assert_allclose(result("Softmax", X, opset=12).sum((1, 2, 3)), 1, rtol=1e-5)
    np.testing.assert_allclose(result("Softmax", X, opset=12, axis=2).sum((2, 3)), 1, rtol=1e-5)
    np.testing.assert_allclose(result("Softmax", X, opset=13).sum(3), 1, rtol=1e-5)


@pytest.mark.parametrize("step", [1, -1])
def test_slicing_an_empty_axis_gives_nothing(result, step):
    assert result("Slice", np.zeros((2, 0)), ints(-1), ints(-5), ints(1), ints(step)).shape == (
        2,
        0,
    )


def test_a_negative_gather_index_wraps(result):
    assert result("Gather", [10, 20, 30], ints(-1, -3, 1)).tolist() == [30, 10, 20]
    x = floats(3)
    assert "index -4 is out of range" in refusal(one_node("Gather", x, ints(-4)), x)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("mapping", ["align_corners", "pytorch_half_pixel"])
def test_resizing_to_length_1_takes_the_first_element(result, mode, mapping):
    y = result(
        "Resize", X, None, None, ints(2, 3, 1, 1), mode=mode, coordinate_transformation_mode=mapping
    )
    np.testing.assert_array_equal(y, X[:, :, :1, :1])


def test_a_spelt_out_log_softmax_of_other_values_stays_a_subtraction():
    nodes = [node("Exp", "x", "e"), node("ReduceSum", "e,axes", "s"), node("Log", "s", "l")]
    nodes += [node("Sub", "e,l", "other"), node("Sub", "x,l")]
    assert_agrees(model(graph(nodes, [declared("x", X.shape)], ["y", "other"], axes=ints(1))), X)


@pytest.mark.parametrize(
    ("opset", "operator", "constants", "attributes"),
    [
        (7, "Upsample", [], {"scales": [1.0, 1.0, 2.0, 3.0], "mode": "linear"}),
        (7, "BatchNormalization", [np.abs(floats(3, seed=i)) for i in range(4)], {"spatial": 1}),
        (9, "Slice", [], {"starts": [1, -3], "ends": [3, 100], "axes": [1, 3]}),
        (9, "TopK", [], {"k": 2, "axis": 2, "outputs": "y,indices"}),
        (9, "Upsample", [np.float32([1, 1, 2, 2])], {}),
        (10, "Resize", [np.float32([1, 1, 2, 4])], {"mode": "linear"}),
        (10, "Clip", [], {"min": -0.5}),
        (10, "Pad", [], {"pads": [0, 0, 1, 2, 0, 0, -1, 1], "value": 3.0}),
        (10, "Dropout", [], {"ratio": 0.3}),
        (11, "Resize", [np.float32([]), np.float32([]), ints(2, 3, 8, 10)], {}),
        (11, "Unsqueeze", [], {"axes": [5, 0]}),
        (11, "Split", [], {"split": [1, 4], "axis": -1, "outputs": "y,rest"}),
        (11, "ReduceSum", [], {"axes": [0, 2], "keepdims": 0}),
        (11, "LogSoftmax", [], {}),
        (11, "Hardmax", [], {"axis": 2}),
        (17, "ReduceMean", [], {"axes": [-1]}),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_the_forms_of_old_opsets(opset, operator, constants, attributes):
    assert_agrees(one_node(operator, X, *constants, opset=opset, is_open=True, **attributes), X)


def test_float16_is_computed_in_float32_and_rounded_by_a_cast():
    nodes = [node("Add", "x,big", "sum"), node("Sub", "sum,big", "kept")]
    nodes += [node("Cast", "sum", "wide", to=TensorProto.FLOAT)]
    nodes += [node("Cast", "wide", "half", to=TensorProto.FLOAT16), node("Sub", "half,big", "lost")]
    main = graph(nodes, [declared("x", [1], np.float16)], ["kept", "lost"], big=np.float16(2048))
    kept, lost = run(model(main), np.float16([0.5]))
    assert (kept.dtype, kept[0], lost[0]) == (np.float16, 0.5, 0)


@pytest.mark.parametrize(
    ("operator", "constants", "attributes"),
    [
        (
            "MaxPool",
            [],
            {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1},
        ),
        ("AveragePool", [], {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}),
        ("Resize", [None, np.float32([1, 1, 2, 2])], {"mode": "linear"}),
        ("Resize", [None, None, ints(2, 3, 7, 9)], {"mode": "linear"}),
        ("Resize", [None, np.float32([1, 1, 1.5, 3])], {}),
        ("Gather", [ints(-1, 0)], {"axis": 1}),
        ("Pad", [ints(0, 0, 1, 1, 0, 0, 1, 1)], {"mode": "edge"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_common_forms_run_on_cpu(plait, operator, constants, attributes):
    content = one_node(operator, X, *constants, **attributes).SerializeToString()
    operations = plait.json("inspect", content, "--backends", "cpu")["operations"]
    assert {each["backend"] for each in operations} == {"cpu"}


@pytest.mark.parametrize("length", [1, 2, 64, 60, 2048])
@pytest.mark.parametrize("onesided", [0, 1])
def test_stft_is_the_transform_of_each_frame(result, length, onesided):
    signal, window = floats(2, length + 9, 1), floats(length)
    y = result("STFT", signal, np.int64(4), window, np.int64(length), onesided=onesided)
    frames = np.lib.stride_tricks.sliding_window_view(signal[..., 0], length, axis=1)[:, ::4]
    spectra = (np.fft.rfft if onesided else np.fft.fft)(frames.astype(np.float64) * window)
    expected = np.stack([spectra.real, spectra.imag], axis=-1)
    np.testing.assert_allclose(y, expected, atol=1e-5 * length**0.5)


def test_erf_keeps_its_digits_near_zero(result):
    x = np.concatenate([np.geomspace(1e-30, 1e30, 999), np.linspace(0, 5, 999), [np.inf, np.nan]])
    x = np.concatenate([x, -x]).astype(np.float32)
    np.testing.assert_allclose(result("Erf", x), list(map(math.erf, x)), rtol=1e-6)


def test_a_squared_query_is_no_scale_of_attention():
    nodes = [
        node("Mul", "x,x", "query"),
        node("MatMul", "query,keys", "scores"),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights,values"),
    ]
    x = floats(1, 1, 1)
    given = {"keys": floats(1, 1, 7), "values": floats(1, 7, 3)}
    assert_agrees(model(graph(nodes, [declared("x", x.shape)], **given)), x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (2, 3, 4, 4), (2, 0, 0), (0, 3, 3)])
def test_det_agrees_with_numpy(shape, dtype):
    x = floats(*shape).astype(dtype)
    assert_agrees(one_node("Det", x, is_open=True), x, oracle=lambda _, a: [np.linalg.det(a)])


def test_det_pivots_and_keeps_zero_and_nan(result):
    x = [[[0, 2], [3, 0]], [[0, 1], [0, 2]], [[0, 1], [np.nan, 2]]]
    np.testing.assert_array_equal(result("Det", x), [-6, 0, np.nan])


def test_det_has_a_known_rank_with_an_open_batch():
    nodes = [node("Det", "x", "d"), node("Transpose", "d")]
    assert_agrees(model(graph(nodes, [declared("x", ["a", "b", 4, 4])])), floats(2, 3, 4, 4))


@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_det_refuses_what_is_not_square(shape):
    x = np.ones(shape, np.float32)
    assert "expected square matrices" in refusal(one_node("Det", x), x)


@pytest.mark.parametrize("length", [1, 1024, 44_101])
def test_a_dft_of_any_length_is_fast_and_exact(length):
    x = np.float64(floats(2, length, 2))
    (y,) = run(one_node("DFT", x), x)
    np.testing.assert_allclose(y[..., 0] + 1j * y[..., 1], np.fft.fft(x @ [1, 1j]), atol=1e-9)


@pytest.mark.parametrize("length", [8, 9])
def test_an_infinity_spoils_only_its_own_spectrum(length):
    x = floats(2, length, 1)
    x[1, 3] = np.inf
    (y,) = run(one_node("DFT", x), x)
    assert np.isfinite(y[0]).all()
    assert np.isnan(y[1]).all()


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("values", [[np.nan, 0, -np.inf, -0.0, np.nan, np.inf, -1], []])
def test_unique_has_one_nan_and_one_zero(values, is_sorted):
    x = np.float32(values)
    case = one_node("Unique", x, is_open=True, sorted=is_sorted, outputs="y,,,counts")
    distinct, firsts, counts = np.unique(x, return_index=True, return_counts=True)
    order = slice(None) if is_sorted else firsts.argsort()
    assert_agrees(case, x, oracle=lambda *_: [distinct[order], counts[order]])


def test_an_ignored_label_hides_an_infinite_loss():
    x = np.float32([[-np.inf, -1], [-2, -3]])
    case = one_node("NegativeLogLikelihoodLoss", x, ints(-100, 1), ignore_index=-100)
    assert_agrees(case, x, oracle=lambda *_: [np.float32(3)])


def test_deform_conv_in_three_dimensions_moves_its_taps():
    x, weights = floats(1, 2, 5, 5, 5), floats(3, 2, 2, 2, 2)
    offsets = np.zeros((1, 8, 3, 4, 4, 4), np.float32)
    offsets[:, :, 0] = 1
    moved = np.pad(x[:, :, 1:], [(0, 0), (0, 0), (0, 1), (0, 0), (0, 0)])
    expected = run(one_node("Conv", moved, weights), moved)
    case = one_node("DeformConv", x, weights, offsets.reshape(1, 24, 4, 4, 4))
    assert_agrees(case, x, oracle=lambda *_: expected)


def test_roi_align_takes_no_boxes():
    case = one_node("RoiAlign", X, floats(0, 4), ints(), output_height=2)
    assert run(case, X)[0].shape == (0, 3, 2, 1)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "message"),
    [
        ("RoiAlign", [np.float32([[0, 0, 1, 1]]), ints(2**32)], {}, "is in image 4294967296"),
        ("RoiAlign", [np.float32([[0, 0, 1e9, 1]]), ints(0)], {}, "far beyond the map"),
        ("RoiAlign", [np.float32([[0, np.nan, 1, 1]]), ints(0)], {}, "far beyond the map"),
        ("RoiAlign", [floats(1, 4), ints(0)], {"sampling_ratio": 2**20}, "at most 1024"),
        ("MaxUnpool", [np.full(X.shape, -1)], {"kernel_shape": [2, 2]}, "out of range"),
        ("MaxUnpool", [np.full(X.shape, 180)], {"kernel_shape": [2, 2]}, "out of range"),
        ("DeformConv", [floats(1, 3, 2, 2), floats(2, 8, 3, 3)], {}, "cannot reshape"),
        ("DFT", [], {}, "expected a last axis of length 1 or 2"),
        ("SoftmaxCrossEntropyLoss", [np.full((2, 4, 5), 3)], {}, "index 3 is out of range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_operands_that_do_not_fit_are_refused(operator, operands, attributes, message):
    assert message in refusal(one_node(operator, X, *operands, **attributes), X)
