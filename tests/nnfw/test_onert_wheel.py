"""onert's own Python package, unedited, on its own library and on plait's."""

import importlib.util
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests.harness import LIBRARIES
from tests.nnfw import trainee
from tests.nnfw.networks import classifier, examples
from tflite_writer import CircleModel, Model

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("onert") is None, reason="onert has no wheel for this platform"
)

IMAGES, LABELS = examples(4)


def call(name, *arguments, **keywords):
    return name, arguments, keywords


@pytest.fixture
def on(plait):
    """Make calls of onert_client.py on "onert" or on "plait", and return their results."""

    def on(runtime, *calls):
        file = plait.folder / "calls.pickle"
        file.write_bytes(pickle.dumps(calls))
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name("onert_client.py"), file],
            cwd=plait.folder,
            env={**os.environ, "LD_LIBRARY_PATH": str(LIBRARIES) if runtime == "plait" else ""},
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        is_plait, results = pickle.loads(file.read_bytes())
        assert is_plait == (runtime == "plait")
        return results

    return on


def fit(model, **keywords):
    return call("fit", model, IMAGES, LABELS, **keywords)


def assert_same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)


def test_inference(plait, on):
    infer = call("infer", plait.file(classifier(), "net.circle"), IMAGES[:1])
    assert_same(on("plait", infer), on("onert", infer))


def test_training_gives_the_same_losses(plait, on):
    softmax = plait.file(classifier(), "softmax.circle")
    logits = plait.file(classifier(ends_in_softmax=False), "logits.circle")
    calls = [
        fit(model, optimizer=optimizer, loss=loss, reduction=reduction, learners=learners)
        for model, optimizer, loss, reduction, learners in [
            (softmax, "sgd", "mse", "mean", -1),
            (softmax, "adam", "cce", "mean", -1),
            (softmax, "sgd", "cce", "sum", 6),
            (logits, "adam", "mse", "sum", 1),
        ]
    ]
    ours = on("plait", *calls)
    assert_same(ours, on("onert", *calls))
    assert all(losses[-1] < losses[0] for losses in ours)


def test_cross_entropy_supplies_a_missing_softmax(plait, on):
    """onert does so in a step, but its evaluation of such a model is wrong."""
    softmax = fit(plait.file(classifier(), "softmax.circle"), loss="cce")
    logits = fit(plait.file(classifier(ends_in_softmax=False), "logits.circle"), loss="cce")
    (ours,), (with_softmax, without) = on("plait", logits), on("onert", softmax, logits)
    assert_same(ours[:-1], without[:-1])
    assert_same(ours, with_softmax)


# The order of the tensors changes with their number.
@pytest.mark.parametrize(("writer", "reader"), [("plait", "onert"), ("onert", "plait")])
def test_each_resumes_from_the_checkpoints_of_the_other(plait, on, writer, reader):
    saves, resumes = [], []
    for blocks, optimizer, learners in [(0, "sgd", -1), (2, "adam", -1), (7, "adam", 9)]:
        model = plait.file(classifier(blocks=blocks), f"{blocks}.circle")
        settings = {"optimizer": optimizer, "loss": "cce", "learners": learners}
        saves.append(fit(model, checkpoint=f"{blocks}.ckpt", **settings))
        # Other weights, so that the frozen ones too must come from the checkpoint.
        other = plait.file(classifier(seed=5, blocks=blocks), f"other_{blocks}.circle")
        resumes.append(fit(other, resume=f"{blocks}.ckpt", **settings))
    results = on(writer, *saves, *resumes)
    saved, own = results[: len(saves)], results[len(saves) :]
    foreign = on(reader, *resumes)
    assert_same([losses[0] for losses in foreign], [losses[-1] for losses in saved])
    assert_same(foreign, own)


@pytest.mark.parametrize("kind", [CircleModel, Model])
def test_onert_runs_the_model_that_plait_trained(plait, on, kind):
    model = plait.file(classifier(kind=kind), "net")
    (losses,) = on("plait", fit(model, export="trained.circle"))
    results = on("onert", *(call("infer", "trained.circle", image[None]) for image in IMAGES))
    assert_same(np.mean((np.reshape(results, LABELS.shape) - LABELS) ** 2), losses[-1])


def test_onert_reads_the_settings_that_plait_stored(load, on):
    session = trainee.start(load(classifier()), IMAGES, LABELS, optimizer=trainee.ADAM, learners=3)
    session.train_export_circleplus("plus.circle")
    assert on("onert", call("stored_settings", "plus.circle")) == [trainee.settings_of(session)]


def test_the_custom_operators_that_onert_builds_in(plait, on):
    x = np.random.default_rng(0).normal(size=(2, 1, 5, 1)).astype(np.float32)
    erf, norm, noise = CircleModel(), CircleModel(), CircleModel()
    erf.main.custom_operator("Erf", [erf.main.input("x", x.shape)], [erf.main.output("y", x.shape)])
    graph = norm.main
    inputs = [graph.input("x", x.shape), *(graph.constant([each]) for each in (2.0, 0.5, 0.0, 1.0))]
    options = flexbuffers.Dumps({"data_format": "NHWC", "epsilon": 0.01, "is_training": True})
    graph.custom_operator("FusedBatchNormV3", inputs, [graph.output("y", x.shape)], options)
    graph = noise.main
    inputs = [graph.constant([3, 7]), graph.input("seed", (2,), np.int32)]
    graph.custom_operator("StatelessRandomUniform", inputs, [graph.output("y", (3, 7))])
    calls = [
        call("infer", plait.file(erf, "erf.circle"), x),
        call("infer", plait.file(norm, "norm.circle"), x),
        call("infer", plait.file(noise, "noise.circle"), np.array([7, 2**31 - 1], np.int32)),
    ]
    ours, theirs = on("plait", *calls), on("onert", *calls)
    assert_same(ours[:2], theirs[:2])
    np.testing.assert_array_equal(ours[2], theirs[2])
