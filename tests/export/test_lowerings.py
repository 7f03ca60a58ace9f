"""What TFLite has no operator for, or none for those types."""

import itertools

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from tests.export.runs import assert_survives, converted, on_plait, operators_in, parsed
from tests.language.models import Transformer, some_tokens
from tests.onnx.models import declared, floats, graph, ints, model, node, one_node
from tflite_writer import Model, Quantization


def of_inputs(operator, inputs, opset=24, **attributes):
    """A node whose every operand is an input. None leaves one out."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    given = {name: value for name, value in zip(names, inputs, strict=True) if name}
    edge = [declared(name, value.shape, value.dtype) for name, value in given.items()]
    return model(
        graph([node(operator, ",".join(names), **attributes)], edge), opset
    ), *given.values()


@pytest.mark.parametrize(
    "operator", ["Erf", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"]
)
def test_a_function_keeps_its_relative_precision(operator):
    small = np.geomspace(1e-12, 0.95, 200)
    large = {"Erf": 9, "Atan": 1e30, "Sinh": 80, "Cosh": 80, "Asinh": 1e30, "Acosh": 1e30}
    x = np.concatenate([small, np.geomspace(0.95, large.get(operator, 0.99), 200)])
    x = np.float32(1 + x if operator == "Acosh" else [x, -x])
    original = one_node(operator, x)
    np.testing.assert_allclose(on_plait(converted(original), x), on_plait(original, x), rtol=2e-6)


@pytest.mark.parametrize(
    ("heads", "mask", "causal", "counts"),
    list(itertools.product((4, 2), (None, "bias", "keeps"), (0, 1), (False, True))),
)
def test_attention(heads, mask, causal, counts):
    keys, values = floats(2, heads, 5, 8), floats(2, heads, 5, 6)
    masks = {None: None, "bias": floats(2, 1, 3, 5), "keeps": floats(3, 5) > 0.6}
    lengths = ints(4, 0) if counts else None
    if counts:
        values[0, :, 4:] = values[1] = np.nan  # which no query may read
    operands = [floats(2, 4, 3, 8), keys, values, masks[mask], None, None, lengths]
    assert_survives(*of_inputs("Attention", operands, is_causal=causal, softcap=2.0 * causal))


@pytest.mark.parametrize(("interleaved", "turned"), [(0, 4), (0, 8), (1, 4), (1, 8)])
def test_rotary_embedding(interleaved, turned):
    angles = floats(2, 3, turned // 2)
    operands = [floats(2, 4, 3, 8), np.cos(angles), np.sin(angles)]
    options = {"interleaved": interleaved, "rotary_embedding_dim": turned}
    assert_survives(*of_inputs("RotaryEmbedding", operands, **options))


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("LayerNormalization", [floats(2, 3, 8), floats(8), floats(8, seed=1)], {}),
        ("Gather", [floats(4, 5), ints(-1, 0, -5)], {"axis": 1}),
        ("GatherND", [floats(2, 3, 4), ints([[-1, 2]], [[0, -4]])], {"batch_dims": 1}),
        ("GatherElements", [floats(2, 3), ints([-1, 0], [1, -3])], {"axis": 1}),
        ("ScatterND", [floats(3, 2), ints([-1], [2]), floats(2, 2)], {"reduction": "add"}),
        ("Add", [floats(2, 1, 2, 1, 2, 1, 2), floats(1, 3, 1, 3, 1, 3, 1)], {}),
        ("Less", [floats(2, 3, 2, 3, 2), floats(3, 2)], {}),
        ("MatMul", [floats(2, 1, 2, 1, 3, 4), floats(3, 1, 2, 4, 5)], {}),
        ("Transpose", [floats(2, 3, 2, 3, 2, 3, 2)], {"perm": [6, 1, 4, 2, 0, 5, 3]}),
        ("Mul", [np.int8([100, -100, 3]), np.int8([3, 3, 3])], {}),
        ("Abs", [ints(-(2**40), 7)], {}),
        ("Mod", [ints(-7, 7, -(2**40)), ints(3, -3, 7)], {"fmod": 1}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_operator_on_computed_operands(operator, inputs, attributes):
    assert_survives(*of_inputs(operator, inputs, **attributes))


def dense_layer(x_type, weights, weight_scales, bias_type, x_scales=(None, None)):
    result = Model()
    main = result.main
    bias = np.arange(len(weights)).astype(bias_type)
    bias_scales = x_scales[0] and Quantization(x_scales[0].scale * weight_scales.scale)
    x = main.input("x", (2, weights.shape[1]), x_type, x_scales[0])
    operands = [x, main.constant(weights, weight_scales), main.constant(bias, bias_scales)]
    y = main.output("y", (2, len(weights)), x_type, x_scales[1])
    main.operator("FULLY_CONNECTED", operands, [y])
    return result


CODES = np.int8(floats(4, 32) * 30)
BY_CHANNEL = Quantization(np.float32([1, 2, 3, 4]) / 400)


def test_hybrid_weights_stay_in_8_bits():
    original = dense_layer(np.float32, CODES, BY_CHANNEL, np.float32)
    content = assert_survives(original, floats(2, 32), tolerance=0.01)  # LiteRT rounds the input
    assert operators_in(content) == [("FULLY_CONNECTED", 12)]


def test_the_bias_of_16_bit_activations_becomes_int64():
    scales = Quantization(0.001), Quantization(0.002)
    original = dense_layer(np.int16, CODES, BY_CHANNEL, np.int32, scales)
    content = assert_survives(original, np.int16(floats(2, 32) * 1000), tolerance=1)
    assert operators_in(content) == [("FULLY_CONNECTED", 7)]
    types = {each["dtype"] for each in Interpreter(model_content=content).get_tensor_details()}
    assert np.int64 in types


def test_scales_that_no_kernel_takes_are_met_in_floats():
    original = Model()
    x = original.main.input("x", (9,), np.int8, Quantization(0.05, 3))
    y = original.main.output("y", (9,), np.int8, Quantization(0.003, -100))
    original.main.operator("LOGISTIC", [x], [y])
    content = assert_survives(original, np.int8(floats(9) * 30), tolerance=1)
    assert [name for name, _ in operators_in(content)] == ["DEQUANTIZE", "LOGISTIC", "QUANTIZE"]


def test_float16_weights_stay_in_16_bits_but_for_onert():
    x, weights = floats(1, 64), np.float16(floats(64, 64))
    nodes = [node("Cast", "w", "wide", to=1), node("MatMul", "x,wide")]
    original = model(graph(nodes, [declared("x", x.shape)], w=weights))
    assert len(assert_survives(original, x)) < 1.2 * weights.nbytes
    assert len(converted(original, ".circle")) > 2 * weights.nbytes


def test_4_bit_blocks_stay_packed_if_they_may_round_their_input():
    x, codes = floats(2, 64), np.random.default_rng(0).integers(0, 256, (256, 2, 16), np.uint8)
    scales = np.float32(np.float16(np.abs(floats(256, 2)) + 0.1))
    sizes = {"K": 64, "N": 256, "bits": 4, "block_size": 32, "domain": "com.microsoft"}
    rounding, exact = (
        one_node("MatMulNBits", x, codes, scales, accuracy_level=level, **sizes) for level in (4, 0)
    )
    assert len(assert_survives(rounding, x, tolerance=0.02)) < 1.5 * codes.nbytes
    assert len(assert_survives(exact, x)) > 8 * codes.nbytes


def test_a_branch_that_the_shapes_decide_is_inlined():
    branches = {
        "then_branch": graph([node("Neg", "x", "a")], outputs=["a"]),
        "else_branch": graph([node("Det", "x", "b")], outputs=["b"]),
    }
    nodes = [
        node("Size", "x", "size"),
        node("Equal", "size,four", "c"),
        node("If", "c", **branches),
    ]
    original = model(graph(nodes, [declared("x", ["n", "n"])], four=np.int64(4)))
    assert len(parsed(assert_survives(original, floats(2, 2))).subgraphs) == 1


def test_a_loop_that_slices_at_its_counter():
    original = Model()
    main, condition, body = original.main, original.subgraph("condition"), original.subgraph("body")
    carried = [("i", (1,), np.int32), ("sum", (1,)), ("x", (5,))]
    i, *_ = (condition.input(*each) for each in carried)
    condition.operator(
        "LESS", [i, condition.constant([5])], [condition.output("c", (1,), np.bool_)]
    )
    i, total, x = (body.input(*each) for each in carried)
    item = body.tensor("item", (1,))
    body.operator("SLICE", [x, i, body.constant([1])], [item])
    body.operator("ADD", [i, body.constant([1])], [body.output(*carried[0])])
    body.operator("ADD", [total, item], [body.output(*carried[1])])
    body.outputs.append(x)
    starts = [main.input(*each) for each in carried]
    ends = [main.output(f"last_{name}", *rest) for name, *rest in carried]
    main.operator("WHILE", starts, ends, cond_subgraph_index=1, body_subgraph_index=2)
    content = assert_survives(original, np.int32([1]), np.float32([0]), floats(5))
    assert len(parsed(content).subgraphs) == 3


def test_a_scan_is_unrolled():
    step = [node("Add", "sum,item", "next"), node("Neg", "next", "out")]
    body = graph(step, [declared("sum", [2]), declared("item", [2])], ["next", "out"])
    scan = node("Scan", "start,x", "total,y", body=body, num_scan_inputs=1)
    original = model(graph([scan], [declared("x", ["n", 2])], ["total", "y"], start=floats(2)))
    assert_survives(original, floats(4, 2))


def test_a_gguf_decoder_keeps_its_cache_in_variables():
    original, tokens = Transformer(layers=1), some_tokens(5)
    content = converted(original.content(), shapes={"tokens": [1]})
    feed = Interpreter(model_content=content).get_signature_runner()
    for position, token in enumerate(tokens):
        logits = feed(tokens=np.int32([token]), position=np.int32([position]))["logits"]
    expected = original.logits(tokens)[-1]
    assert np.linalg.norm(logits - expected) < 3e-3 * np.linalg.norm(expected)  # a float16 cache
