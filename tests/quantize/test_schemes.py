"""What the quantizer writes: how close it stays, and that LiteRT runs it."""

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import SignatureDefT, TensorMapT, TensorType

import plait
from tests.onnx.models import graph, node
from tests.quantize.networks import (
    Network,
    classifier,
    encoder,
    encoding_of,
    error_of,
    in_litert,
    in_plait,
    operators_in,
    two_layers,
)
from tools.tflite_writer import Model

LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")

# These networks are so small that a file may grow.
pytestmark = pytest.mark.filterwarnings("ignore:the file (grew|hardly)", "ignore:the limit on")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "quantized.tflite"


def check(network, path, allowed, samples=None, **options):
    """On inputs that calibration has not seen, in plait and with both of LiteRT's kernels."""
    samples = samples or network.samples(48)
    report = plait.quantize(network.content, path, calibrate=samples[8:], threads=1, **options)
    expected = in_plait(network.content, samples[:8])
    assert error_of(in_plait(path, samples[:8]), expected) < allowed
    for xnnpack in (True, False):
        assert error_of(in_litert(path, samples[:8], xnnpack), expected) < allowed
    return report


@pytest.mark.parametrize("make", [classifier, encoder])
@pytest.mark.parametrize(
    ("scheme", "allowed", "size"),
    [
        ("int8", 0.05, 0.5),
        ("int16", 0.02, 0.5),
        ("weights-int8", 0.03, 0.5),
        ("weights-int4", 0.2, 0.4),
        ("float16", 0.001, 0.6),
    ],
)
def test_each_scheme_is_close_and_small(make, scheme, allowed, size, path):
    network = make()
    report = check(network, path, allowed, to=scheme)
    assert report.bytes_after == path.stat().st_size < size * len(network.content)


def test_the_reported_error_is_that_of_the_file(path):
    network = classifier()
    samples = network.samples(8)
    report = plait.quantize(network.content, path, calibrate=samples)
    measured = error_of(in_plait(path, samples), in_plait(network.content, samples))
    assert report.error == pytest.approx(measured, rel=1e-3)
    assert report.samples == 8


def test_int8_follows_the_specification(path):
    network = classifier()
    plait.quantize(network.content, path, calibrate=network.samples(8), integer_io=True)
    seen = set()
    for name, inputs, (output,) in operators_in(path):
        seen.add(name)
        assert inputs[0].type == output.type == TensorType.INT8, name
        if name in LAYERS:
            x, weights, bias = (each.quantization for each in inputs)
            assert len(weights.scale) == output.shape[-1]
            assert not weights.zeroPoint.any()
            np.testing.assert_allclose(bias.scale, x.scale * weights.scale, rtol=1e-6)
        if name in ("SOFTMAX", "LOGISTIC"):
            assert encoding_of(output) == ([1 / 256], [-128])
        if name in ("CONCATENATION", "MAX_POOL_2D"):
            assert all(encoding_of(each) == encoding_of(output) for each in inputs)
    assert seen >= {*LAYERS, "SOFTMAX", "LOGISTIC", "CONCATENATION", "MAX_POOL_2D", "ADD"}


@pytest.mark.parametrize("scheme", ["int8", "int16"])
@pytest.mark.parametrize(
    "between",
    [
        lambda n, x: n.add("Tanh", x),
        lambda n, x: n.add("HardSwish", x),
        lambda n, x: n.add("Mul", x, n.add("Sigmoid", x)),
        lambda n, x: n.add("LeakyRelu", x, alpha=0.2),
        lambda n, x: n.add("PRelu", x, n.normal(8, 1, 1, scale=0.3)),
        lambda n, x: n.add("Clip", x, np.float32(-0.5), np.float32(2)),
        lambda n, x: n.add("Sub", n.normal(8, 6, 6), x),
        lambda n, x: n.add("Max", x, n.normal(8, 6, 6)),
        lambda n, x: n.add("Softplus", x),
        lambda n, x: n.add("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
        lambda n, x: n.add("Resize", x, None, np.float32([1, 1, 2, 2]), mode="linear"),
        lambda n, x: n.add("Pad", x, np.int64([0, 0, 1, 2] * 2), np.float32(1.5)),
        lambda n, x: n.add("Pad", x, np.int64([0, 0, 1, 2] * 2), mode="reflect"),
        lambda n, x: n.add("ConvTranspose", x, n.normal(8, 8, 2, 2, scale=0.3), strides=[2, 2]),
        lambda n, x: n.conv(x, 8, 8, group=2),
    ],
)
def test_an_operation_between_two_layers(between, scheme, path):
    n = Network((1, 4, 6, 6))
    check(n.ending_in(n.conv(between(n, n.conv(n.x, 4, 8)), 8, 4)), path, 0.04, to=scheme)


@pytest.mark.parametrize(
    ("scheme", "allowed", "size"),
    [("int8", 0.02, 0.35), ("weights-int4", 0.15, 0.2), ("float16", 0.001, 0.55)],
)
def test_a_table_of_embeddings_shrinks(scheme, allowed, size, path):
    n = Network((1, 5), np.int64)
    n.ending_in(n.dense(n.add("Gather", n.normal(500, 64), n.x), 64, 8))
    samples = list(n.random.integers(0, 500, (48, 1, 5)))
    assert check(n, path, allowed, samples, to=scheme).bytes_after < size * len(n.content)


@pytest.mark.parametrize("fill", [-1e4, -1e30, -np.inf])
def test_a_mask_of_huge_numbers_erases_nothing(fill, path):
    n = Network((1, 16))
    masked = n.add("Add", n.add("Tanh", n.dense(n.x, 16, 16)), np.float32([0, fill] * 8))
    check(n.ending_in(n.dense(n.add("Sigmoid", masked), 16, 4)), path, 0.02)


def test_a_bias_survives_weights_that_are_tiny_or_zero(path):
    first = np.float32(np.random.default_rng(0).normal(0, 0.3, (16, 4)) * [1, 1e-12, 1e-30, 0])
    check(two_layers(first, np.eye(4, dtype=np.float32), np.float32([0, 1, 2, 3])), path, 0.01)


def test_a_layer_that_never_fires(path):
    n = Network((1, 16))
    dead = n.add("Relu", n.add("Gemm", n.x, n.normal(16, 16), np.full(16, -1e3, np.float32)))
    check(n.ending_in(n.add("Add", n.dense(dead, 16, 8), n.dense(n.x, 16, 8))), path, 0.03)


def test_a_rare_outlier_is_clipped(path):
    n = Network((1, 4, 64, 64))
    samples = n.samples(64)
    samples[0][0, 0, 0, 0] = 40
    plait.quantize(n.ending_in(n.conv(n.x, 4, 4)).content, path, calibrate=samples)
    x = next(inputs[0] for name, inputs, _ in operators_in(path) if name == "CONV_2D")
    (scale,), (zero_point,) = encoding_of(x)
    assert 10 < (127 - zero_point) * scale < 35


def test_pixels_are_kept_exactly(path):
    n = Network((1, 3, 32, 32))
    samples = [np.round(128 + 20 * each).clip(0, 255) for each in n.samples(8)]
    samples[0][0, 0, 0, 0] = 255
    plait.quantize(n.ending_in(n.conv(n.x, 3, 4)).content, path, calibrate=samples)
    x = next(inputs[0] for name, inputs, _ in operators_in(path) if name == "CONV_2D")
    assert encoding_of(x) == ([1], [-128])


@pytest.mark.parametrize("group", [1, 2])
def test_biases_are_corrected(group, path):
    """The inputs are far from zero, so without that each channel would be off by about 0.03."""
    n = Network((1, 32, 5, 5))
    n.ending_in(n.conv(n.x, 32, 8, group=group))
    samples = [4 + each / 10 for each in n.samples(16)]
    plait.quantize(n.content, path, to="int16", calibrate=samples)
    shifts = (in_plait(path, samples) - in_plait(n.content, samples)).mean(axis=(0, 1, 3, 4))
    assert np.abs(shifts).max() < 1e-3


def test_the_rounding_errors_of_a_window_cancel(path):
    """Rounded one by one, its 25 weights would be off by more than a step on average."""
    n = Network((1, 1, 5, 5))
    weights = n.normal(64, 1, 5, 5)
    plait.quantize(n.ending_in(n.add("Conv", n.x, weights)).content, path, to="weights-int8")
    flat = [np.ones(n.shape, np.float32)]
    errors = (in_plait(path, flat) - in_plait(n.content, flat)).ravel()
    assert np.all(np.abs(errors) <= 0.501 * np.abs(weights).max(axis=(1, 2, 3)) / 127)


def with_one_sensitive_layer():
    """The third layer's inputs include a huge one that it ignores."""
    n = Network((1, 32))
    x = n.add("Softplus", n.dense(n.add("Softplus", n.dense(n.x, 32, 32)), 32, 32))
    x = n.add("Concat", x, np.float32([[200]]), axis=1)
    weights = np.vstack([n.normal(32, 32, scale=0.2), np.zeros((1, 32), np.float32)])
    return n.ending_in(n.dense(n.add("Softplus", n.add("MatMul", x, weights)), 32, 32))


def test_max_error_widens_the_worst_layer_alone(path):
    n = with_one_sensitive_layer()
    samples = n.samples(32)
    assert plait.quantize(n.content, path, calibrate=samples, integer_io=True).error > 0.04
    report = plait.quantize(n.content, path, calibrate=samples, integer_io=True, max_error=0.02)
    assert [each.written_as for each in report.layers] == ["float16", "int8", "int8", "int8"]
    assert report.layers[0].layer == "operator 7 (MatMul)"
    assert report.error <= 0.02


def test_a_lossy_layer_before_floats_keeps_float_activations(path):
    report = check(with_one_sensitive_layer(), path, 0.15)
    assert [each.written_as for each in report.layers] == ["weights-int8", "int8", "int8", "int8"]
    assert report.error < 0.02 < 0.05 < report.layers[0].error


def test_max_error_takes_four_bits_to_eight(path):
    n = encoder()
    report = check(n, path, 0.09, to="weights-int4", max_error=0.07)
    assert report.error <= 0.07
    assert {each.written_as for each in report.layers} == {"weights-int4", "weights-int8"}


def test_an_error_that_cannot_be_met_leaves_the_old_file(path):
    n = classifier()
    path.write_bytes(b"old")
    with pytest.raises(plait.RunError, match="cannot meet an error of 1e-09"):
        plait.quantize(n.content, path, calibrate=n.samples(4), max_error=1e-9)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(("scheme", "allowed"), [("uint8", 0.05), ("weights-int16", 1e-4)])
def test_the_schemes_that_only_circle_has(scheme, allowed, path):
    n = classifier()
    with pytest.raises(plait.InvalidArgumentError, match=r"write a \.circle file"):
        plait.quantize(n.content, path, to=scheme, calibrate=n.samples(4))
    circle = path.with_suffix(".circle")
    report = plait.quantize(n.content, circle, to=scheme, calibrate=n.samples(16))
    assert 0 < report.error < allowed
    assert report.bytes_after < 0.65 * report.bytes_before


def test_a_quantized_model_is_refused(path):
    n = classifier()
    plait.quantize(n.content, path, calibrate=n.samples(4))
    with pytest.raises(plait.UnsupportedError, match="quantized already"):
        plait.quantize(path, path.with_stem("again"), calibrate=n.samples(4))


@pytest.mark.parametrize(
    ("layer", "scheme", "cause"),
    [
        (lambda n: n.conv(n.x, 4, 4, group=4), "weights-int8", "grouped filters"),
        (lambda n: n.conv(n.x, 4, 4, size=1), "weights-int4", "fewer than 16"),
        (lambda n: n.add("Conv", n.x, n.normal(4, 4, 3, 3, scale=1e6)), "float16", "65504"),
        (lambda n: n.add("Conv", n.x, n.add("Tanh", n.x)), "float16", "no constants"),
        (lambda n: n.add("Tanh", n.x), "float16", "no convolution"),
    ],
)
def test_why_a_float_model_is_refused(layer, scheme, cause, path):
    n = Network((1, 4, 6, 6))
    with pytest.raises(plait.UnsupportedError, match=cause):
        plait.quantize(n.ending_in(layer(n)).content, path, to=scheme)


def test_max_error_widens_the_layers_in_branches(path):
    n = Network((1, 64))
    branches = {
        f"{name}_branch": graph(
            [node("MatMul", f"x0,{name}_weights", name)],
            outputs=[name],
            **{f"{name}_weights": n.normal(64, 64)},
        )
        for name in ("then", "else")
    }
    n.ending_in(n.add("If", n.add("Less", n.add("ReduceSum", n.x), np.float32(0)), **branches))
    options = {"to": "weights-int4", "calibrate": n.samples(8)}
    for limit, form in {0.5: "weights-int4", 0.02: "weights-int8", 0.001: "float16"}.items():
        with pytest.warns(UserWarning, match="as plait runs the file"):
            report = plait.quantize(n.content, path, max_error=limit, **options)
        assert report.error <= limit
        assert [each.written_as for each in report.layers] == [form]
    with pytest.raises(plait.RunError, match="cannot meet"):
        plait.quantize(n.content, path, max_error=1e-9, **options)


def test_a_signature_that_is_not_measured_is_named(path):
    model = Model()
    model.table.signatureDefs = []
    random = np.random.default_rng(0)
    for key, each in {"first": model.main, "second": model.subgraph("second")}.items():
        x = each.input("x", [1, 64], np.float32)
        weights = each.constant(np.float32(random.normal(size=(64, 64))))
        y = each.output("y", [1, 64], np.float32)
        each.operator("FULLY_CONNECTED", [x, weights], [y])
        names = [TensorMapT("x", x)], [TensorMapT("y", y)]
        model.table.signatureDefs.append(SignatureDefT(*names, key, each.index))
    samples = np.float32(random.normal(size=(4, 64)))
    with pytest.warns(UserWarning, match="not measured: 'second'"):
        plait.quantize(model.to_bytes(), path, to="weights-int8", calibrate=samples)


def test_a_file_that_grows_says_why(path):
    n = Network((40, 1, 16))
    states = n.add("RNN", n.x, *n.normal(2, 1, 16, 16, scale=0.2), hidden_size=16)
    with pytest.warns(UserWarning, match="the file grew: .* unrolled"):
        report = plait.quantize(n.ending_in(n.dense(states, 16, 4)).content, path, to="float16")
    assert report.bytes_after > report.bytes_before


def test_nan_is_no_figure_of_error(path):
    n = Network((1, 32))
    n.ending_in(n.add("Sqrt", n.dense(n.x, 32, 32)))
    with pytest.raises(plait.InvalidArgumentError, match=r"'calibrate\[0\]': the float model"):
        plait.quantize(n.content, path, calibrate=n.samples(4))
    n = Network((1, 32))
    weights = np.diag(np.float32([1] * 31 + [1e-4]))
    n.ending_in(n.add("Log", n.add("MatMul", n.x, weights)))
    with pytest.raises(plait.RunError, match="where in float it does not"):
        plait.quantize(n.content, path, calibrate=np.abs(n.samples(4)))


def test_the_error_of_indices_is_the_share_that_differ(path):
    n = Network((1, 64))
    n.ending_in(n.add("ArgMax", n.dense(n.x, 64, 100), axis=1))
    samples = n.samples(60)
    report = plait.quantize(n.content, path, to="weights-int4", calibrate=samples)
    share = np.mean(in_plait(path, samples) != in_plait(n.content, samples))
    assert 0 < share == pytest.approx(report.error)
