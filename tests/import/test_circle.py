"""circle files: where they differ from TFLite's, and their own operators against NumPy."""

import gguf
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

import plait as package
from tflite_writer import CircleModel, Model, Quantization

RELU = 1


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def model_of(operator, shape, constants, kind=CircleModel, **options):
    model = kind()
    graph = model.main
    operands = [graph.input("x", shape)]
    operands += [None if each is None else graph.constant(each) for each in constants]
    graph.circle_operator(operator, operands, [graph.output("y", ())], **options)
    return model


def assert_gives(plait, model, x, expected):
    for backend in ("cpu", "reference"):
        (y,) = plait.outputs(model, x, flags=["--backends", backend])
        assert y.shape == expected.shape
        np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-5)


def rms_model(**options):
    return model_of("RMS_NORM", (2, 4), [np.ones(4, np.float32)], **options)


def instance_norm(x, axes, epsilon):
    x = np.float64(x)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def rms_norm(x, epsilon):
    return x / np.sqrt(np.mean(np.float64(x) ** 2, -1, keepdims=True) + epsilon)


@pytest.mark.parametrize("version", [0, 3])
def test_a_circle_file_is_known_by_its_content(plait, version):
    model = rms_model()
    model.table.version = version
    assert plait.json("inspect", model)["format"] == "circle"


@pytest.mark.parametrize(
    ("short", "long", "name"),
    [
        (-6, -6, "RMS_NORM"),
        (-6, 0, "RMS_NORM"),
        (0, -6, "RMS_NORM"),
        (18, 0, "MUL"),
        (127, 156, "ATAN2"),
    ],
)
def test_either_field_may_hold_the_code(plait, short, long, name):
    model = rms_model()
    code = model.table.operatorCodes[0]
    code.deprecatedBuiltinCode, code.builtinCode = short, long
    assert f"0  {name}" in plait.succeeds("inspect", model)


def test_tflite_files_lack_its_operators(plait):
    assert "BUILTIN_-6 (operator 0): not implemented" in plait.fails(
        "inspect", rms_model(kind=Model)
    )

    model = Model()
    model.main.custom_operator(
        "ROPE", [model.main.input("x", (2,))], [model.main.output("y", (2,))]
    )
    assert "a custom operator" in plait.fails("run", model, "--input", normal(2))


def test_what_is_refused(plait):
    model = model_of("BCQ_GATHER", (2,), [])
    assert "BCQ_GATHER (operator 0): not implemented" in plait.fails("inspect", model)

    # The writer knows these two slots by TFLite's names.
    model = rms_model()
    model.main.table.debugMetadataIndex = 1
    assert "CHANNELS_FIRST" in plait.fails("inspect", model)

    model = rms_model()
    model.main.table.tensors[1].externalBuffer = 1
    assert "is compressed" in plait.fails("inspect", model)

    for code, name in [(-1, "uint4"), (-5, "ggml_q8_1"), (-7, "mxint8"), (-8, "unknown type")]:
        model = rms_model()
        model.main.table.tensors[1].type = code
        assert name in plait.fails("inspect", model)


def test_scales_by_blocks_have_another_tag(plait):
    model = CircleModel()
    graph = model.main
    weights = graph.constant(np.int8([[1, 2, 3, 4]]))
    scales = graph.constant(np.float16([[1, 0.5]]))
    blocks = schema.BlockwiseQuantizationT(scales=scales, zeroPoints=-1, blockSize=2)
    quantization = schema.QuantizationParametersT(detailsType=3, details=blocks)
    graph.table.tensors[weights].quantization = quantization
    operands = [graph.input("x", (1, 4)), weights, None]
    graph.operator("FULLY_CONNECTED", operands, [graph.output("y", ())])
    assert_gives(plait, model, np.float32([[1, 10, 100, 1000]]), np.float32([[2171]]))

    quantization.detailsType = 2  # MX
    assert "a custom scheme" in plait.fails("inspect", model)


@pytest.mark.parametrize("channels", [1, 5])
def test_instance_norm_of_pictures(plait, channels):
    gamma, beta = normal(channels), normal(channels, seed=1)
    model = model_of("INSTANCE_NORM", (2, 3, 4, 5), [gamma, beta], epsilon=0.1, activation=RELU)
    for x in (normal(2, 3, 4, 5) + 3, normal(1, 9, 7, 5)):
        assert_gives(plait, model, x, np.maximum(instance_norm(x, (1, 2), 0.1) * gamma + beta, 0))


def test_instance_norm_of_sequences_has_channels_first(plait):
    x, gamma, beta = normal(2, 3, 3) / 100, normal(3), normal(3, seed=1)
    expected = instance_norm(x, 2, 1e-5) * gamma[:, None] + beta[:, None]
    assert_gives(plait, model_of("INSTANCE_NORM", x.shape, [gamma, beta]), x, expected)


def test_a_quantized_norm_rounds_once(plait):
    model = CircleModel()
    graph = model.main
    x = np.random.default_rng(0).integers(0, 256, (1, 4, 4, 2), np.uint8)
    operands = [
        graph.input("x", x.shape, np.uint8, Quantization(0.1, 100)),
        graph.constant(np.uint8([1, 2]), Quantization([0.5, 0.75])),
        graph.constant(np.uint8([0, 4]), Quantization(0.25, 2)),
    ]
    output = graph.output("y", x.shape, np.uint8, Quantization(0.05, 128))
    graph.circle_operator("INSTANCE_NORM", operands, [output])
    (y,) = plait.outputs(model, x)
    real = instance_norm((x - 100.0) * 0.1, (1, 2), 1e-5) * [0.5, 1.5] + [-0.5, 0.5]
    np.testing.assert_array_equal(y, np.uint8(np.round(real / 0.05) + 128), strict=True)


@pytest.mark.parametrize("shape", [(2, 3, 17), (1, 2, 3, 17)])
def test_rms_norm(plait, shape):
    x, gamma, beta = normal(*shape) / 1000, normal(17), normal(17, seed=1)
    assert_gives(plait, model_of("RMS_NORM", shape, [gamma]), x, rms_norm(x, 1e-6) * gamma)
    with_beta = model_of("RMS_NORM", shape, [gamma, beta], epsilon=1e-4)
    assert_gives(plait, with_beta, x, rms_norm(x, 1e-4) * gamma + beta)


@pytest.mark.parametrize("positions", [1, 3])
@pytest.mark.parametrize(
    ("mode", "real", "imaginary"), [(0, np.s_[:4], np.s_[4:]), (1, np.s_[::2], np.s_[1::2])]
)
def test_rope_turns_pairs_as_complex_numbers(plait, positions, mode, real, imaginary):
    x, angles = normal(2, 2, 3, 8), normal(1, 1, positions, 4)
    table = np.empty((1, 1, positions, 8), np.float32)
    table[..., real] = table[..., imaginary] = angles
    turned = (x[..., real] + 1j * x[..., imaginary]) * np.exp(1j * np.float64(angles))
    expected = np.empty(x.shape)
    expected[..., real], expected[..., imaginary] = turned.real, turned.imag
    model = model_of("ROPE", x.shape, [np.sin(table), np.cos(table)], mode=mode)
    assert_gives(plait, model, x, expected)


def gru_layers(features, units, biased=True):
    """The matrix and the bias for x, then those for the state."""
    return [
        [normal(3 * units, columns, seed=seed), normal(3 * units, seed=seed) if biased else None]
        for seed, columns in enumerate([features, units])
    ]


def gru(x, state, for_x, for_state):
    def sums(values, matrix, bias):
        return np.split(np.float64(values) @ matrix.T + (0 if bias is None else bias), 3, -1)

    states = []
    for step in x:
        (xz, xr, xn), (hz, hr, hn) = sums(step, *for_x), sums(state, *for_state)
        update, reset = 1 / (1 + np.exp(-xz - hz)), 1 / (1 + np.exp(-xr - hr))
        state = update * state + (1 - update) * np.tanh(xn + reset * hn)
        states.append(state)
    return np.stack(states)


@pytest.mark.parametrize("sequences", [False, True])
@pytest.mark.parametrize(
    ("steps", "batch", "features", "biased"), [(1, 1, 2, True), (5, 3, 4, True), (6, 2, 7, False)]
)
def test_gru(plait, sequences, steps, batch, features, biased):
    x, state = normal(steps, batch, features), normal(batch, 4)
    for_x, for_state = gru_layers(features, 4, biased)
    model = model_of("GRU", x.shape, [*for_x, *for_state, state], return_sequences=sequences)
    expected = gru(x, state, for_x, for_state)
    assert_gives(plait, model, x, expected if sequences else expected[-1:])


def test_gru_takes_its_matrices_in_the_order_that_fits(plait):
    x, state = normal(3, 1, 2), normal(1, 4)
    for_x, for_state = gru_layers(2, 4)
    model = model_of("GRU", x.shape, [*for_state, *for_x, state])
    assert_gives(plait, model, x, gru(x, state, for_x, for_state)[-1:])


def test_gru_takes_a_sequence_of_any_length(plait):
    x, state = normal(3000, 1, 2), normal(1, 4)
    for_x, for_state = gru_layers(2, 4)
    model = model_of("GRU", (3, 1, 2), [*for_x, *for_state, state])
    assert_gives(plait, model, x, gru(x, state, for_x, for_state)[-1:])


GRU_OPERANDS = [normal(12, 2), None, normal(12, 4), None, normal(1, 4)]


@pytest.mark.parametrize(
    ("operator", "shape", "constants", "options", "message"),
    [
        ("INSTANCE_NORM", (2, 2), [normal(2)] * 2, {}, "expected 3 or 4 axes"),
        ("INSTANCE_NORM", (1, 2, 2, 2), [normal(2)], {}, "input 2 is missing"),
        ("INSTANCE_NORM", (1, 2, 2, 2), [normal(3)] * 2, {}, "broadcast"),
        ("RMS_NORM", (2,), [normal(2)], {"epsilon": -1}, "epsilon is -1"),
        ("RMS_NORM", (2,), [normal(2)] * 3, {}, "has 4 inputs"),
        ("RMS_NORM", (2,), [np.int32([1, 2])], {}, "int32"),
        ("ROPE", (2, 3), [normal(3)] * 2, {"mode": 1}, "is odd"),
        ("ROPE", (2, 4), [normal(4)] * 2, {"mode": 2}, "unknown mode 2"),
        ("GRU", (3, 2), GRU_OPERANDS, {}, "expected [time, batch, features]"),
        ("GRU", (1, 3, 2), GRU_OPERANDS, {}, "expected [time, batch, features]"),
        ("GRU", (3, 1, 2), [normal(8, 2), *GRU_OPERANDS[1:]], {}, "3 rows for each unit"),
        ("GRU", (3, 1, 2), GRU_OPERANDS, {"activation": RELU}, "fused activation"),
    ],
)
def test_faulty_operators(plait, operator, shape, constants, options, message):
    error = plait.fails("inspect", model_of(operator, shape, constants, **options))
    assert operator in error
    assert message in error


def test_tensorflow_operators_left_as_custom_ones(plait):
    model = CircleModel()
    graph = model.main
    x, matrix = normal(2, 3), normal(2, 4)
    product, repeated = graph.tensor("product", ()), graph.tensor("repeated", ())
    options = flexbuffers.Dumps({"adj_x": True, "adj_y": False})
    operands = [graph.input("x", x.shape), graph.constant(matrix)]
    graph.custom_operator("BatchMatMulV2", operands, [product], options)
    graph.custom_operator("BroadcastTo", [product, graph.constant([2, 3, 4])], [repeated])
    graph.custom_operator("AddV2", [repeated, graph.constant(1.0)], [graph.output("y", ())])
    assert_gives(plait, model, x, np.stack([x.T @ matrix + 1] * 2))


def ggml_constant(graph, values, kind, code):
    stored = gguf.quantize(values, kind)
    index = graph.constant(stored)
    graph.table.tensors[index].type, graph.table.tensors[index].shape = code, list(values.shape)
    return index, gguf.dequantize(stored, kind)


@pytest.mark.parametrize(("name", "code"), [("Q4_0", -2), ("Q4_1", -3), ("Q8_0", -4)])
def test_ggml_weights_stay_packed(plait, name, code):
    model = CircleModel()
    graph = model.main
    table, values = ggml_constant(graph, normal(64, 96), gguf.GGMLQuantizationType[name], code)
    rows = graph.output("rows", ())
    graph.operator("GATHER", [table, graph.input("indices", (3,), np.int32)], [rows])
    graph.operator("FULLY_CONNECTED", [rows, table, None], [graph.output("y", ())])
    gathered, products = plait.outputs(model, np.int32([5, 0, 63]))
    np.testing.assert_array_equal(gathered, values[[5, 0, 63]])
    np.testing.assert_allclose(products, gathered @ values.T, atol=0.3)
    assert plait.json("inspect", model)["packed_weight_bytes"] < 1.1 * values.size


def test_attention_keeps_the_rows_that_onert_would_write_into_its_input():
    weights = [normal(16, 16, seed=seed) / 4 for seed in range(4)]
    shapes = {"x": (1, 1, 16), "cos": (1, 1, 8), "sin": (1, 1, 8), "mask": (1, 1, 1, 6)}
    shapes |= {"keys": (1, 6, 2, 8), "values": (1, 6, 2, 8)}
    model = CircleModel()
    graph = model.main
    x, *rest = (graph.input(name, shape) for name, shape in shapes.items())
    operands = [x, *map(graph.constant, weights), *rest, graph.input("position", (1,), np.int64)]
    graph.circle_operator("ATTENTION", operands, [graph.output("y", ())])
    loaded = package.load(model.to_bytes())
    given = [normal(1, 6, 2, 8, seed=seed) for seed in (1, 2)]
    keys, values = (cache[0].copy() for cache in given)
    for position in (2, 3, 4):
        token, cos, sin = (
            normal(*shapes[n], seed=position + i) for i, n in enumerate(["x", "cos", "sin"])
        )
        q, k, values[position] = ((token @ each.T).reshape(2, 8) for each in weights[:3])
        q, keys[position] = (y * cos + np.hstack([-y[:, 4:], y[:, :4]]) * sin for y in (q, k))
        mask = np.float32([-np.inf, 0.5] + [0] * 4)
        scores = np.exp(np.einsum("hd,khd->hk", q[0], keys) / 8**0.5 + mask)[:, : position + 1]
        heads = np.einsum(
            "hk,khd->hd", scores / scores.sum(1, keepdims=True), values[: position + 1]
        )
        (y,) = loaded.run(token, cos, sin, mask.reshape(1, 1, 1, 6), *given, [position])
        np.testing.assert_allclose(y.ravel(), weights[3] @ heads.ravel(), atol=1e-5)
