import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.harness import identity, one_operator, small_network
from tflite_writer import Model, Quantization


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"\x1c\0\0\0TF", "only 6 bytes"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n" + bytes(30), "HDF5 (Keras)"),
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "PNG picture"),
        (b"\xff\xd8\xff\xe0" + bytes(30), "JPEG picture"),
        (b"BM" + bytes(30), "BMP picture"),
        (b"\n\n<!DOCTYPE html><title>Not found</title>", "HTML page"),
        (b"background\ntench\n", "looks like text"),
        (bytes(64), "lacks the identifier TFL3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named(plait, content, message):
    error = plait.fails("run", plait.file(content, "model.tflite"))
    assert "model.tflite: expected a TFLite, circle, ONNX or GGUF model" in error
    assert message in error


def test_a_missing_file_and_a_folder(plait):
    assert "cannot open 'gone.tflite'" in plait.fails("inspect", "gone.tflite")
    assert "a folder without metadata/MANIFEST" in plait.fails("inspect", ".")


def test_truncation_at_every_length(plait):
    model = one_operator("ADD")
    model.main.table.operators[0].inputs.append(model.main.constant([1.0, 2.0]))
    whole = model.to_bytes()
    report = plait.succeeds("inspect", whole)
    for length in range(1, len(whole)):
        done = plait("inspect", whole[:length])
        if done.returncode == 0:  # the cut took only what is never read
            assert done.stdout == report
        else:
            assert done.returncode == 1
            assert "truncated" in done.stderr


def test_corruption_never_crashes(plait):
    whole = np.frombuffer(small_network().to_bytes(), np.uint8)
    x = plait.file(np.ones((1, 4, 4, 2), np.float32))
    statuses = set()
    for seed in range(400):
        random = np.random.default_rng(seed)
        damaged = whole.copy()
        places = random.integers(8, whole.size, random.integers(1, 4))
        damaged[places] = random.choice([0, 1, 2, 4, 0x7F, 0x80, 0xFF, seed % 256], places.size)
        done = plait("run", damaged.tobytes(), "--input", x)
        assert done.returncode == 0 or done.stderr.startswith("plait: "), f"seed {seed}"
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_a_small_file_cannot_ask_for_endless_copies(plait):
    model = Model()
    y = model.main.output("y", (1,))
    x = model.main.input("x" * 100_000, (1,))
    model.main.operator("CONCATENATION", [x] * 10_000, [y])
    assert "far more than it holds" in plait.fails("inspect", model)


def test_all_unsupported_operators_are_listed_at_once(plait):
    model = one_operator("SKIP_GRAM")
    graph = model.main
    wide = graph.input("wide", (2,), np.int64)
    graph.operator("SKIP_GRAM", [0], [graph.tensor("a", (2,))])
    graph.custom_operator("Frobnicate", [0], [graph.tensor("b", (2,))])
    graph.operator("SOFTMAX", [wide], [graph.tensor("c", (2,), np.int64)])
    graph.operator("RELU", [0], [graph.tensor("d", (2,), np.complex128)])
    graph.operator("TANH", [0], [graph.tensor("e", (2,))])
    model.table.operatorCodes[-1].builtinCode = 9999
    assert plait.fails("inspect", model).splitlines()[1:] == [
        "  SKIP_GRAM (operator 0 and 1 more): not implemented",
        "  SOFTMAX (operator 3): 'wide' is int64; expected float32"
        " or quantized int8 or uint8 or quantized int16",
        "  RELU (operator 4): tensor 'd': its type, complex128, is not supported",
        "  BUILTIN_9999 (operator 5): not implemented",
        "  Frobnicate (operator 2): a custom operator, which needs a kernel of your own"
        " (see --custom-ops; in Python, custom_ops)",
    ]


def part(model, name):
    graph = model.main.table
    return {
        "model": model.table,
        "graph": graph,
        "conv": graph.operators[0],
        "options": graph.operators[0].builtinOptions,
        "weights": graph.tensors[1],
    }[name]


@pytest.mark.parametrize(
    ("name", "field", "value", "message"),
    [
        ("model", "version", 2, "schema version 2; expected 3"),
        ("model", "subgraphs", [], "there is no subgraph 0"),
        ("graph", "inputs", [99], "there is no tensor 99"),
        ("graph", "inputs", [], "'x' is read before anything writes it"),
        ("graph", "outputs", [-1], "there is no tensor -1"),
        ("graph", "outputs", [], "has no output"),
        ("conv", "opcodeIndex", 99, "there is no operator code 99"),
        ("conv", "inputs", [0, -2], "operator 0 (CONV_2D): there is no tensor -2"),
        ("conv", "inputs", [0, -1], "input 1 is missing"),
        ("conv", "outputs", [], "has 0 outputs"),
        ("conv", "outputs", [1], "'w' gets its value twice"),
        ("options", "strideW", 0, "the stride is 0"),
        ("options", "padding", 7, "expected SAME (0) or VALID (1)"),
        ("options", "fusedActivationFunction", 5, "SIGN_BIT is not supported"),
        ("options", "fusedActivationFunction", 77, "unknown fused activation 77"),
        ("weights", "buffer", 99, "there is no buffer 99"),
        ("weights", "shape", [4, 1, 1, 2], "takes 32 bytes, but its buffer has 24"),
        ("weights", "shape", [-3, 1, 1, 2], "negative dimension"),
        ("weights", "shape", [1 << 30] * 4, "more than 2147483647 elements"),
        ("weights", "shape", [1] * 9, "more than 8 dimensions"),
        ("weights", "type", 99, "unknown type 99"),
        ("weights", "sparsity", schema.SparsityParametersT(), "sparse levels do not fit"),
        ("weights", "externalBuffer", 1, "stored in another file"),
    ],
)
def test_a_faulty_or_unsupported_field(plait, name, field, value, message):
    model = small_network()
    setattr(part(model, name), field, value)
    assert message in plait.fails("inspect", model)


@pytest.mark.parametrize(
    ("quantization", "message"),
    [
        (Quantization(-1), "expected a positive number"),
        (Quantization(np.nan), "expected a positive number"),
        (Quantization(1, 200), "zero point 200"),
        (Quantization(1, 1 << 40), "zero point 1099511627776"),
    ],
)
def test_faulty_quantization(plait, quantization, message):
    assert message in plait.fails("inspect", identity((2,), np.int8, quantization))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            one_operator("FULLY_CONNECTED", (2, 2), "xw", weights_format="SHUFFLED4x16INT8"),
            "shuffled weights",
        ),
        (
            one_operator("ADD", inputs="ab", dtype=np.int32, fused_activation_function="TANH"),
            "a fused TANH is supported only on floats",
        ),
        (
            one_operator("ARG_MAX", (1,), "xa", np.int32, output_type="INT64"),
            "output_type disagrees",
        ),
    ],
)
def test_options_that_cannot_be_honoured(plait, model, message):
    assert message in plait.fails("inspect", model)
