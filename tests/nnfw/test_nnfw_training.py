"""What the training calls refuse, and the files that they write."""

import ctypes
import io
import struct
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from tests.harness import one_operator
from tests.nnfw.networks import CLASSES, IMAGE, classifier, examples
from tests.nnfw.session import (
    ERROR,
    FLOAT32,
    INSUFFICIENT_OUTPUT_SIZE,
    INVALID_STATE,
    UNSUPPORTED_DATA_TYPE,
    F,
    Info,
)
from tests.nnfw.trainee import ADAM, ALL, SGD, configure, feed, settings_of, start, step
from tflite_writer import AlignedBuffer, Model

IMAGES, LABELS = examples(4)


def test_the_states_of_training(load):
    session = load(classifier())
    assert settings_of(session) == (0, 0, 0, 0, 0, 0)
    session.train_prepare(status=ERROR)
    assert "nnfw_train_set_traininfo" in session.last_error()
    configure(session, 4)
    session.train_prepare()
    for name in ("train_prepare", "prepare", "run"):
        getattr(session, name)(status=INVALID_STATE)
    for name in ("train_export_circle", "train_export_checkpoint"):
        getattr(session, name)("early", status=INVALID_STATE)
    session.set_input_tensorinfo(0, ctypes.byref(Info(FLOAT32, 1, (9,))), status=INVALID_STATE)
    assert session.info("input") == session.info("train_input") == (FLOAT32, (4, *IMAGE))
    assert session.info("output") == session.info("train_expected") == (FLOAT32, (4, CLASSES))
    session.train(True, status=ERROR)
    assert "nnfw_train_set_input" in session.last_error()


@pytest.mark.parametrize("wrong", [{"optimizer": 0}, {"learners": -2}, {"learners": 12}])
def test_wrong_settings_leave_the_old_ones(load, wrong):
    session = load(classifier())
    configure(session, 2, learners=11)
    before = settings_of(session)
    configure(session, 4, **wrong, status=ERROR)
    assert settings_of(session) == before
    assert before[-1] == ALL


def test_integers_cannot_be_trained(load):
    session = load(one_operator("ABS", dtype=np.int32))
    configure(session, 2)
    session.train_prepare(status=UNSUPPORTED_DATA_TYPE)
    session.prepare()


def test_a_refused_step_changes_nothing(load):
    session = start(load(classifier()), IMAGES, LABELS)
    before = step(session, updates=False)
    short = Info(FLOAT32, 4, (1, *IMAGE))
    session.train_set_input(0, ctypes.byref(short), ctypes.byref(short), status=ERROR)
    outputs = np.zeros_like(LABELS)
    address = ctypes.c_void_p(outputs.ctypes.data)
    session.train_set_output(0, FLOAT32, address, ctypes.c_size_t(4))
    session.train(True, status=INSUFFICIENT_OUTPUT_SIZE)
    session.train_set_output(0, FLOAT32, address, ctypes.c_size_t(outputs.nbytes))
    feed(session, IMAGES, LABELS * np.nan)
    session.train(True, status=ERROR)
    feed(session, IMAGES, LABELS)
    assert step(session, updates=False) == before
    assert np.mean((outputs - LABELS) ** 2) == pytest.approx(before)


def test_without_learners_a_step_only_measures(load):
    session = start(load(classifier()), IMAGES, LABELS, optimizer=ADAM, learners=0)
    assert step(session) == step(session)


def test_a_checkpoint_resumes_exactly_even_if_overwritten_meanwhile(plait, load):
    model = classifier(width=96)  # so that the checkpoint is mapped, as a small file is not
    first, second = (start(load(model), IMAGES, LABELS, optimizer=ADAM) for _ in range(2))
    step(first)
    first.train_export_checkpoint("saved")
    second.train_import_checkpoint("saved")
    saved = plait.folder / "saved"
    saved.write_bytes(bytes(saved.stat().st_size))
    assert [step(first) for _ in range(3)] == [step(second) for _ in range(3)]


def test_damaged_and_foreign_checkpoints_change_nothing(plait, load):
    def checkpoint(model, optimizer):
        session = start(load(model), IMAGES, LABELS, optimizer=optimizer)
        step(session)
        session.train_export_checkpoint("saved")
        return (plait.folder / "saved").read_bytes()

    sound = checkpoint(classifier(), ADAM)
    session = start(load(classifier()), IMAGES, LABELS, optimizer=ADAM)
    before = step(session, updates=False)
    for content, cause in [
        (b"", "truncated"),
        (sound[:-1], "truncated"),
        (classifier().to_bytes(), "no checkpoint"),
        (sound[:2] + b"\2" + sound[3:], "version 2"),
        (sound[:16] + b"\xff" * 4 + sound[20:], "damaged"),
        (sound[:24] + b"\xff" * 4 + sound[28:], "damaged"),
        (sound[:-12] + F("nan").tobytes() + sound[-8:], "not finite"),
        (checkpoint(classifier(), SGD), "another optimizer"),
        (checkpoint(classifier(blocks=1), ADAM), "another model"),
    ]:
        session.train_import_checkpoint(plait.file(content), status=ERROR)
        assert cause in session.last_error()
    assert step(session, updates=False) == before


def test_settings_travel_in_the_model(plait, load):
    first = start(load(classifier()), IMAGES, LABELS, optimizer=ADAM, learners=2)
    first.train_export_circleplus("plus")
    second = load("plus")
    assert settings_of(second) == settings_of(first)
    second.train_prepare()
    feed(second, IMAGES, LABELS)
    assert [step(first) for _ in range(2)] == [step(second) for _ in range(2)]

    second.train_export_circleplus("plus")
    content = (plait.folder / "plus").read_bytes()
    assert schema.Model.GetRootAs(content).MetadataLength() == 1
    scattered = load(content.replace(struct.pack("<3i", 2, 9, 10), struct.pack("<3i", 2, 0, 9)))
    assert settings_of(scattered, status=INVALID_STATE)[-1] == -2
    damaged = load(content.replace(b"CTR0", b"????"))
    damaged.train_prepare(status=ERROR)
    damaged.prepare()


def moved_outside(model):
    """The file, with its buffers after the FlatBuffer."""
    data = [each.data for each in model.table.buffers[1:]]
    model.table.buffers[1:] = [schema.BufferT(offset=2, size=len(each)) for each in data]
    start = end = -(-len(model.to_bytes()) // 16) * 16
    for buffer in model.table.buffers[1:]:
        buffer.offset, end = end, end + buffer.size
    return model.to_bytes().ljust(start, b"\0") + b"".join(data)


def with_labels(model):
    """The file, with metadata and an appended archive."""
    model.table.metadata = [schema.MetadataT("author", len(model.table.buffers))]
    model.table.buffers.append(AlignedBuffer(b"someone"))
    file = io.BytesIO(model.to_bytes())
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat")
        archive.writestr("more.txt", "dog")
    return file.getvalue()


@pytest.mark.parametrize("stored", [Model.to_bytes, moved_outside, with_labels])
def test_litert_runs_a_model_that_was_saved_over_its_source(plait, load, stored):
    path = plait.folder / plait.file(stored(classifier(kind=Model)), "net.tflite")
    session = start(load(path), IMAGES[:1], LABELS[:1])
    first = step(session)
    session.train_export_circleplus(str(path))
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], IMAGES[:1])
    interpreter.invoke()
    output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    trained = step(session, updates=False)
    assert np.mean((output - LABELS[:1]) ** 2) == pytest.approx(trained, rel=1e-5)
    assert trained < first


def test_saving_keeps_metadata_and_appended_files(plait, load):
    session = start(load(with_labels(classifier(kind=Model))), IMAGES, LABELS)
    step(session)
    session.train_export_circle("trained")
    content = (plait.folder / "trained").read_bytes()
    model = schema.ModelT.InitFromPackedBuf(content)
    texts = {each.name: bytes(model.buffers[each.buffer].data) for each in model.metadata}
    assert texts == {b"author": b"someone"}
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert archive.read("more.txt") == b"dog"
    # Python would make up for a stale offset, but Java's reader does not.
    assert struct.unpack("<I", content[-6:-2]) == (archive.start_dir,)
