"""plait.Trainer as its user sees it, beside the same training written in NumPy."""

import re

import numpy as np
import pytest
from PIL import Image

import plait
from tests.differential import product_generators  # noqa: F401 (it fills the table)
from tests.differential.case import GENERATORS, Case
from tests.harness import ROOT, small_network
from tests.onnx.models import declared, graph, model, node
from tests.python.models import python
from tflite_writer import CircleModel, Model, Quantization

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6, 4)).astype(np.float32)
LABELS = np.array([0, 2, 1, 1, 0, 2])
ONE_HOT = np.eye(3, dtype=np.float32)[LABELS]
WEIGHTS = {
    name: RANDOM.normal(size=shape).astype(np.float32)
    for name, shape in {"a.w": (4, 5), "a.b": (5,), "b.w": (5, 3), "b.b": (3,)}.items()
}
LAYERS = [
    node("Gemm", "x,a.w,a.b", "h"),
    node("Tanh", "h", "t"),
    node("MatMul", "t,b.w", "p"),
    node("Add", "p,b.b", "logits"),
]


@pytest.fixture
def onnx_file(tmp_path):
    def write(nodes=LAYERS, outputs=("logits",), shape=("n", 4), constants=WEIGHTS):
        path = tmp_path / "model.onnx"
        main = graph(nodes, [declared("x", shape)], outputs, **constants)
        path.write_bytes(model(main).SerializeToString())
        return path

    return write


def softmax(logits, axis=-1):
    powers = np.exp(logits - logits.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def loss_and_gradients(weights, x=X, labels=ONE_HOT):
    hidden = np.tanh(x @ weights["a.w"] + weights["a.b"])
    chances = softmax(hidden @ weights["b.w"] + weights["b.b"])
    late = (chances - labels) / len(x)
    early = late @ weights["b.w"].T * (1 - hidden**2)
    gradients = {
        "a.w": x.T @ early,
        "a.b": early.sum(0),
        "b.w": hidden.T @ late,
        "b.b": late.sum(0),
    }
    return -np.sum(labels * np.log(chances)) / len(x), gradients


def assert_equal_weights(got, expected):
    assert list(got) == list(expected)
    for name in got:
        np.testing.assert_array_equal(got[name], expected[name])


@pytest.mark.parametrize("recipe", [{}, {"momentum": 0.9}, {"optimizer": "adam", "epsilon": 0.01}])
def test_optimizers_follow_their_formulas_through_batches_of_any_size(onnx_file, recipe):
    trainer = plait.Trainer(onnx_file(), **recipe)
    weights = {name: values.astype(np.float64) for name, values in WEIGHTS.items()}
    first, second = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for step in range(1, 21):
        rate = trainer.learning_rate = 0.2 / step
        rows = slice(step % 6 + 1)
        loss, gradients = loss_and_gradients(weights, X[rows], ONE_HOT[rows])
        assert trainer.step([X[rows]], [LABELS[rows]]) == pytest.approx(loss, abs=1e-5)
        for name, gradient in gradients.items():
            if "optimizer" in recipe:
                first[name] = 0.9 * first[name] + 0.1 * gradient
                second[name] = 0.999 * second[name] + 0.001 * gradient**2
                size = np.sqrt(second[name] / (1 - 0.999**step)) + 0.01
                weights[name] -= rate * first[name] / (1 - 0.9**step) / size
            else:
                first[name] = recipe.get("momentum", 0) * first[name] + gradient
                weights[name] -= rate * first[name]
    assert trainer.steps == 20
    for name, values in trainer.weights().items():
        np.testing.assert_allclose(values, weights[name], atol=1e-5)


@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None], ONE_HOT, ONE_HOT.astype(np.uint8)])
@pytest.mark.parametrize("ending", [None, "Softmax", "LogSoftmax"])
@pytest.mark.parametrize("batch", ["n", 1, 3])
def test_cross_entropy_is_the_same_for_any_labels_ending_and_batch(
    onnx_file, labels, ending, batch
):
    nodes = [*LAYERS, node(ending or "Identity", "logits")]
    trainer = plait.Trainer(onnx_file(nodes, ["y"], (batch, 4)), learning_rate=1)
    loss, gradients = loss_and_gradients(WEIGHTS)
    assert trainer.evaluate(X, labels) == pytest.approx(loss, abs=1e-5)
    assert trainer.step({"x": X}, {"y": labels}) == pytest.approx(loss, abs=1e-5)
    for name, values in trainer.weights().items():
        np.testing.assert_allclose(values, WEIGHTS[name] - gradients[name], atol=1e-5)


def test_a_softmax_that_rounds_to_zero_still_gives_the_true_loss(onnx_file):
    nodes = [node("Add", "x,b", "z"), node("Softmax", "z")]
    trainer = plait.Trainer(onnx_file(nodes, ["y"], (1, 2), {"b": np.float32([500, 0])}))
    assert trainer.step([[[0.0, 0.0]]], [[1]]) == 500
    np.testing.assert_array_equal(trainer.predictions()[0], [[1, 0]])


@pytest.mark.parametrize("axis", [1, 3])
@pytest.mark.parametrize("ending", ["Softmax", "Identity"])
@pytest.mark.parametrize("is_one_hot", [False, True])
@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (2, 4, 4, 4)])
def test_the_classes_of_an_image_are_found(onnx_file, axis, ending, is_one_hot, shape):
    x = RANDOM.normal(size=shape).astype(np.float32)
    labels = RANDOM.integers(shape[axis], size=np.delete(shape, axis))
    one_hot = np.moveaxis(np.eye(shape[axis])[labels], -1, axis)
    last = node(ending, "z", **({"axis": axis} if ending == "Softmax" else {}))
    path = onnx_file([node("Add", "x,b", "z"), last], ["y"], shape, {"b": 0 * x[0]})
    trainer = plait.Trainer(path)
    if ending != "Softmax" and not is_one_hot and shape[1] == shape[3]:
        with pytest.raises(plait.InvalidArgumentError, match="axis 1 or 3; set class_axis"):
            trainer.step(x, labels)
        trainer = plait.Trainer(path, class_axis=axis)
    loss = -np.sum(one_hot * np.log(softmax(x, axis))) / labels.size
    assert trainer.step(x, one_hot if is_one_hot else labels) == pytest.approx(loss, abs=1e-5)


@pytest.mark.parametrize("columns", [(), (1,)])
def test_one_score_for_each_sample_has_no_classes(onnx_file, columns):
    weights = {"w": np.ones((4, *columns), np.float32)}
    trainer = plait.Trainer(onnx_file([node("MatMul", "x,w")], ["y"], constants=weights))
    with pytest.raises(plait.InvalidArgumentError, match="two classes or more for each sample"):
        trainer.step(X, np.int64([0, 0, 1, 0, 0, 0]))


def test_an_output_without_a_target_takes_no_part(onnx_file):
    trainer = plait.Trainer(
        onnx_file(outputs=["logits", "t"]), loss="squared_error", learning_rate=1
    )
    hidden = np.tanh(X @ WEIGHTS["a.w"] + WEIGHTS["a.b"])
    assert trainer.step([X], [None, np.zeros((6, 5))]) == pytest.approx(np.mean(hidden**2))
    changed = [
        name for name, values in trainer.weights().items() if (values != WEIGHTS[name]).any()
    ]
    assert changed == ["a.w", "a.b"]


@pytest.mark.parametrize(
    ("layers", "names"),
    [
        (None, ["a.w", "a.b", "b.w", "b.b"]),
        (1, ["b.w", "b.b"]),
        (9, ["a.w", "a.b", "b.w", "b.b"]),
        ("a", ["a.w", "a.b"]),
        (["*.b"], ["a.b", "b.b"]),
        (["b.w", "a.b"], ["a.b", "b.w"]),
        (["b.*"], ["b.w", "b.b"]),
    ],
)
def test_only_the_chosen_layers_learn(onnx_file, tmp_path, layers, names):
    trainer = plait.Trainer(onnx_file(), layers=layers, learning_rate=1)
    assert list(trainer.weights()) == names
    trainer.step(X, LABELS)
    trainer.save(tmp_path / "trained.onnx")
    _, gradients = loss_and_gradients(WEIGHTS)
    for name, values in plait.Trainer(tmp_path / "trained.onnx").weights().items():
        expected = WEIGHTS[name] - (gradients[name] if name in names else 0)
        np.testing.assert_allclose(values, expected, atol=1e-5 if name in names else 0)


def test_names_overrule_the_guess_of_what_is_a_weight(onnx_file):
    constants = WEIGHTS | {"heat": np.float32(2), "b.b": np.float32([-12000] * 3)}
    path = onnx_file([*LAYERS, node("Div", "logits,heat")], ["y"], constants=constants)
    assert list(plait.Trainer(path).weights()) == list(WEIGHTS)
    trainer = plait.Trainer(path, layers=["*", "heat"], frozen="a", learning_rate=0.01)
    trainer.step(X, LABELS)
    assert list(trainer.weights()) == ["b.w", "b.b", "heat"]
    assert trainer.weights()["heat"] != 2


def test_a_checkpoint_belongs_to_its_frozen_layers(onnx_file, tmp_path):
    trainer = plait.Trainer(onnx_file(), layers=1)
    trainer.step(X, LABELS)
    trainer.save_checkpoint(tmp_path / "state")
    trainer.save(tmp_path / "trained.onnx")
    plait.Trainer(tmp_path / "trained.onnx", layers=1).load_checkpoint(tmp_path / "state")
    other = plait.Trainer(onnx_file(constants=WEIGHTS | {"a.b": -WEIGHTS["a.b"]}), layers=1)
    with pytest.raises(plait.InvalidArgumentError, match="is for 'frozen weights"):
        other.load_checkpoint(tmp_path / "state")


def test_a_name_of_another_format_is_refused(onnx_file, tmp_path):
    tflite = plait.Trainer(small_network().save(tmp_path / "model.tflite"))
    for trainer, name in [(plait.Trainer(onnx_file()), "new.tflite"), (tflite, "new.ONNX")]:
        with pytest.raises(plait.InvalidArgumentError, match="saved in its own format"):
            trainer.save(tmp_path / name)
        assert not (tmp_path / name).exists()
    tflite.save(tmp_path / "new.circle")
    assert (tmp_path / "new.circle").read_bytes()[4:8] == b"CIR0"


def test_statistics_masks_and_settings_are_no_weights(onnx_file):
    vector = np.float32([1, 2, 3, 4])
    constants = dict.fromkeys(["gamma", "beta", "mean", "variance", "centre", "spread"], vector) | {
        "mask": np.float32([0, 0, 0, -1e9]),
        "factor": np.float32([0.5]),
        "rotations": np.ones((6, 4), np.float32),
        "ones": np.ones(2, np.float32),
        "zeros": np.zeros(2, np.float32),
        "groups": np.int64([6, 2, 2]),
        "rows": np.int64([6, 4]),
    }
    nodes = [
        node("Sub", "x,centre", "a"),
        node("Div", "a,spread", "b"),
        node("Reshape", "b,groups", "c"),
        node("InstanceNormalization", "c,ones,zeros", "d"),
        node("Reshape", "d,rows", "e"),
        node("BatchNormalization", "e,gamma,beta,mean,variance", "f"),
        node("Mul", "f,factor", "g"),
        node("Mul", "g,rotations", "h"),
        node("Add", "h,mask"),
    ]
    assert list(plait.Trainer(onnx_file(nodes, ["y"], (6, 4), constants)).weights()) == [
        "gamma",
        "beta",
    ]


def onnx_of_two_biases(path, bias):
    nodes = [node("Add", "x,b", "h"), node("Tanh", "h", "t"), node("Add", "t,b")]
    path.write_bytes(model(graph(nodes, [declared("x", (1, 4))], b=bias)).SerializeToString())


def tflite_of_two_biases(path, bias):
    network = Model()
    main = network.main
    b, h, t = main.constant(bias), main.tensor("h", (1, 4)), main.tensor("t", (1, 4))
    main.operator("ADD", [main.input("x", (1, 4)), b], [h])
    main.operator("TANH", [h], [t])
    main.operator("ADD", [t, b], [main.output("y", (1, 4))])
    network.save(path)


@pytest.mark.parametrize("write", [onnx_of_two_biases, tflite_of_two_biases])
@pytest.mark.parametrize(("bias", "is_tied"), [([0, 0, 0, 0], False), ([0, 0, 0, 1], True)])
def test_a_shared_weight_stays_tied_unless_it_is_fresh(tmp_path, write, bias, is_tied):
    path, bias = tmp_path / "model", np.float32(bias)
    write(path, bias)
    trainer = plait.Trainer(path, loss="squared_error", learning_rate=1)
    trainer.step(X, 0 * X)
    trainer.save(path)
    late = 2 * (np.tanh(X + bias) + bias) / X.size
    slopes = (late * (1 - np.tanh(X + bias) ** 2)).sum(0), late.sum(0)
    expected = [bias - sum(slopes)] if is_tied else [bias - slope for slope in slopes]
    np.testing.assert_allclose(list(plait.Trainer(path).weights().values()), expected, atol=1e-6)


def test_sparse_weights_stay_frozen(tmp_path):
    case = Case("DENSIFY", "float32", 0)
    GENERATORS["DENSIFY"][0](case)
    main, dense = case.graph, case.graph.outputs.pop()
    main.operator("ADD", [main.input("x", (1,)), dense], [main.output("sum", ())])
    with pytest.raises(plait.UnsupportedError, match="no float weights"):
        plait.Trainer(case.model.save(tmp_path / "model.tflite"))


def test_operators_without_a_gradient_are_all_named_unless_they_are_frozen(onnx_file):
    nodes = [
        node("Gemm", "x,a.w,a.b", "h"),
        node("TopK", "h,k", "sorted,places"),
        node("DynamicQuantizeLinear", "sorted", "q,scale,zero"),
        node("DequantizeLinear", "q,scale,zero", "t"),
        *LAYERS[2:],
    ]
    path = onnx_file(nodes, constants=WEIGHTS | {"k": np.int64([5])})
    with pytest.raises(
        plait.UnsupportedError, match=r"(?s)DynamicQuantizeLinear.*TopK.*no gradient"
    ):
        plait.Trainer(path).step(X, LABELS)
    head = plait.Trainer(path, layers=1, learning_rate=0.1)
    assert head.step(X, LABELS) > head.evaluate(X, LABELS)


def test_a_float_head_learns_behind_a_quantized_front(tmp_path):
    network = Model()
    main = network.main
    x = main.input("x", (1, 4), np.int8, Quantization(0.05))
    reals = main.tensor("reals", (1, 4))
    main.operator("DEQUANTIZE", [x], [reals])
    operands = [reals, main.constant(np.zeros((3, 4), np.float32)), None]
    main.operator("FULLY_CONNECTED", operands, [main.output("y", (1, 3))])
    trainer = plait.Trainer(network.save(tmp_path / "model.tflite"), learning_rate=1)
    stored = np.int8(X * 20)
    assert trainer.step(stored, LABELS) == pytest.approx(np.log(3))
    (weights,) = trainer.weights().values()
    np.testing.assert_allclose(weights, (ONE_HOT - 1 / 3).T @ (stored * 0.05) / 6, atol=1e-6)


@pytest.mark.parametrize("kind", [Model, CircleModel])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_saved_file_has_its_own_format_and_gives_the_trainers_outputs(tmp_path, kind, dtype):
    network = kind()
    main = network.main
    weights = main.constant(WEIGHTS["a.w"].T.astype(dtype))
    if dtype == np.float16:
        weights, stored = main.tensor("wide", (5, 4)), weights
        main.operator("DEQUANTIZE", [stored], [weights])
    operands = [main.input("x", (1, 4)), weights, main.constant(WEIGHTS["a.b"])]
    main.operator("FULLY_CONNECTED", operands, [main.output("y", (1, 5))])
    path = network.save(tmp_path / "model")
    trainer = plait.Trainer(path, learning_rate=0.1)
    before = trainer.step(X, LABELS)
    trainer.save(path)
    assert trainer.evaluate(X, LABELS) < before
    assert path.read_bytes()[4:8] == kind.identifier
    np.testing.assert_allclose(plait.load(path).run(X)[0], trainer.predictions()[0], atol=1e-5)


@pytest.mark.parametrize(
    ("scale", "rate", "words"),
    [(np.nan, 1, "the loss is nan"), (1e30, 1, "the loss is inf"), (1e6, 1e38, "a new weight")],
)
def test_a_step_that_is_not_finite_changes_nothing(onnx_file, scale, rate, words):
    path = onnx_file([node("Gemm", "x,a.w,a.b")], ["y"])
    spoilt, clean = (plait.Trainer(path, loss="squared_error", momentum=0.9) for _ in range(2))
    target = np.ones((6, 5), np.float32)
    assert spoilt.step(X, target) == clean.step(X, target)
    spoilt.learning_rate = rate
    with pytest.raises(plait.RunError, match=f"{words}.*stay as they were"):
        spoilt.step(X * np.float32(scale), target)
    spoilt.learning_rate = clean.learning_rate
    assert spoilt.step(X, target) == clean.step(X, target)
    assert spoilt.steps == 2
    assert_equal_weights(spoilt.weights(), clean.weights())


@pytest.mark.parametrize("recipe", [{}, {"momentum": 0.9}, {"optimizer": "adam"}])
@pytest.mark.parametrize("has_stepped", [False, True])
def test_a_checkpoint_resumes_exactly(onnx_file, tmp_path, recipe, has_stepped):
    first = plait.Trainer(onnx_file(), learning_rate=0.05, **recipe)
    second = plait.Trainer(onnx_file(), **recipe)
    for _ in range(3):
        first.step(X, LABELS)
    first.save_checkpoint(tmp_path / "state")
    if has_stepped:
        second.step(X[:2], LABELS[:2])
    second.load_checkpoint(tmp_path / "state")
    assert (second.steps, second.learning_rate) == (3, 0.05)
    for _ in range(3):
        assert first.step(X, LABELS) == second.step(X, LABELS)
    assert_equal_weights(second.weights(), first.weights())


def test_a_checkpoint_of_version_1_is_read(onnx_file):
    path = onnx_file([node("Add", "x,b")], ["y"], (1, 2), {"b": np.float32([0, 0])})
    trainer = plait.Trainer(path, loss="squared_error", momentum=0.5)
    trainer.load_checkpoint(ROOT / "tests/train/version_1.checkpoint")
    assert (trainer.steps, trainer.learning_rate) == (1, 0.25)
    assert trainer.weights()["b"].tolist() == [1, 2]
    trainer.step([[[0.0, 0.0]]], [[[1, 2]]])  # which only the stored velocity moves
    assert trainer.weights()["b"].tolist() == [1.5, 3]


@pytest.mark.parametrize(
    ("change", "recipe", "words"),
    [
        (lambda file: file[:-20], {}, "damaged, or cut short"),
        (lambda file: file[:20], {}, "cut short"),
        (lambda file: file[:-30] + b"?" + file[-29:], {}, "damaged"),
        (lambda file: file[:16] + b"\2" + file[17:], {}, "has version 2"),
        (lambda _: b"", {}, "not a checkpoint"),
        (lambda file: file, {"optimizer": "adam"}, "is for 'sgd .*has 'adam"),
        (lambda file: file, {"layers": 1}, "is for '4 weights', but this trainer has '2 weights'"),
    ],
)
def test_a_wrong_checkpoint_changes_nothing(onnx_file, tmp_path, change, recipe, words):
    path = tmp_path / "state"
    writer = plait.Trainer(onnx_file(), learning_rate=1)
    writer.step(X, LABELS)
    writer.save_checkpoint(path)
    path.write_bytes(change(path.read_bytes()))
    reader = plait.Trainer(onnx_file(), **recipe)
    before = reader.weights()
    with pytest.raises(plait.Error, match=words):
        reader.load_checkpoint(path)
    assert (reader.steps, reader.learning_rate) == (0, 0.001)
    assert_equal_weights(reader.weights(), before)


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ({"loss": "hinge"}, "expected cross_entropy or squared_error"),
        ({"optimizer": "lion"}, "expected sgd or adam"),
        ({"learning_rate": -1}, "learning rate is -1"),
        ({"learning_rate": float("nan")}, "learning rate is nan"),
        ({"momentum": 1}, "momentum is 1"),
        ({"optimizer": "adam", "momentum": 0.9}, "momentum is for sgd"),
        ({"lr": 1}, "no setting 'lr'"),
        ({"frozen": "*"}, "nothing would learn"),
        ({"layers": 0}, "nothing would learn"),
        ({"layers": []}, "nothing would learn"),
        ({"layers": ["c"]}, "no weight or layer is named 'c'; the last weights are 'a.w'"),
    ],
)
def test_wrong_settings_are_refused(onnx_file, recipe, words):
    with pytest.raises(plait.InvalidArgumentError, match=words):
        plait.Trainer(onnx_file(), **recipe)


@pytest.mark.parametrize(
    ("inputs", "targets", "words"),
    [
        (X, LABELS - 1, "a label is -1; the output 'logits' has the classes 0 to 2"),
        (X, LABELS + 1, "a label is 3"),
        (X, LABELS[:4], r"is int64\[4\]; expected the shape \[6, 3\]"),
        (X, np.float32(LABELS), "one integer for each row"),
        (X, 0 * ONE_HOT, "add up to 1 along axis 1"),
        (X, 3 * ONE_HOT - 2 / 3, "must be probabilities"),
        (X, [], "0 targets"),
        (X, list(LABELS), "got 6 targets"),
        (X, {"z": LABELS}, "a target for 'z'"),
        ([], LABELS, "input 'x' is missing"),
        (X[:, :3], LABELS, "input 'x'"),
        (X[:5], LABELS[:5], "a multiple of its first axis"),
        (X[:0], LABELS[:0], "a multiple of its first axis"),
    ],
)
def test_wrong_batches_are_refused(onnx_file, inputs, targets, words):
    trainer = plait.Trainer(onnx_file(shape=(2, 4)))
    with pytest.raises(plait.InvalidArgumentError, match=words):
        trainer.step(inputs, targets)
    assert_equal_weights(trainer.weights(), WEIGHTS)


def test_an_empty_batch_is_refused(onnx_file):
    with pytest.raises(plait.InvalidArgumentError, match="the batch is empty"):
        plait.Trainer(onnx_file()).step(X[:0], LABELS[:0])


@pytest.mark.parametrize("options", [{"executor": "parallel"}, {"optimize": False}])
def test_other_options_give_the_same_step(tmp_path, options):
    path = small_network().save(tmp_path / "model.tflite")
    x = RANDOM.normal(size=(6, 4, 4, 2)).astype(np.float32)
    usual, other = (plait.Trainer(path, learning_rate=1, **each) for each in ({}, options))
    for _ in range(3):
        assert other.step(x, LABELS) == pytest.approx(usual.step(x, LABELS), abs=1e-5)


def test_the_example_teaches_a_head_new_classes(plait, tmp_path):
    for name, colour in {"night": (0, 0, 60), "stripes": (255, 255, 255)}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text("no picture")
        for i in range(5):
            pixels = np.full((32, 32, 3), (0, 0, 60), np.uint8)
            pixels[i::6] = colour
            Image.fromarray(pixels).save(tmp_path / name / f"{i}.png")
    tuned = tmp_path / "tuned.tflite"
    arguments = [ROOT / "examples/demo/model.tflite", tmp_path, tuned, "--epochs=40", "--rate=0.1"]
    assert python(ROOT / "examples/python/fine_tune.py", *arguments).endswith("100% right\n")
    for name in ("night", "stripes"):
        flags = ["--input", f"{name}/0.png", "--labels", f"{tuned}.labels.txt"]
        assert re.search("night|stripes|unused", plait.succeeds("run", tuned, *flags))[0] == name
