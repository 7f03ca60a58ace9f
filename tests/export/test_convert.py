"""The command, and what the file keeps beside its graph."""

import io
import resource
import signal
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import plait as package
from tests.cli.test_metadata import FILES, SCORES, TOP, classifier
from tests.export.runs import converted, parsed
from tests.harness import small_network
from tests.onnx.models import declared, floats, graph, model, node
from tflite_writer import Model


def open_model(*shape):
    nodes = [node("Sub", "b,a", "z"), node("Neg", "a")]
    return model(graph(nodes, [declared(name, shape) for name in "ba"], ["z", "y"]))


def metadata_of(content):
    table = parsed(content)
    return {each.name: bytes(table.buffers[each.buffer].data) for each in table.metadata}


def test_names_and_their_order_are_kept_and_become_a_signature():
    interpreter = Interpreter(model_content=converted(open_model(2)))
    assert [each["name"] for each in interpreter.get_input_details()] == ["b", "a"]
    assert [each["name"] for each in interpreter.get_output_details()] == ["z", "y"]
    run = interpreter.get_signature_runner("serving_default")
    assert run(a=np.float32([1, 2]), b=np.float32([5, 5]))["z"].tolist() == [4, 3]


def test_each_signature_is_kept_and_takes_its_own_shapes():
    original = Model()
    original.table.signatureDefs = []
    for subgraph, operator in ((original.main, "NEG"), (original.subgraph("other"), "ABS")):
        x, y = subgraph.input("x", (1, -1)), subgraph.output("y", (1, -1))
        subgraph.operator(operator, [x], [y])
        names = [schema.TensorMapT(f"to_{operator}", x)], [schema.TensorMapT("result", y)]
        original.table.signatureDefs.append(schema.SignatureDefT(*names, operator, subgraph.index))
    content = converted(original, shapes={"to_NEG": (1, 2), "to_ABS": (1, 3)})
    interpreter = Interpreter(model_content=content)
    for key, length in (("NEG", 2), ("ABS", 3)):
        run = interpreter.get_signature_runner(key)
        assert run.get_input_details()[f"to_{key}"]["shape"].tolist() == [1, length]
        assert run(**{f"to_{key}": -np.ones((1, length), np.float32)})["result"].sum() == length


def test_onnx_metadata_is_kept():
    original = open_model(2)
    onnx.helper.set_model_props(original, {"names": "{0: 'chaton é'}"})
    assert metadata_of(converted(original)) == {b"names": "{0: 'chaton é'}".encode()}


def test_tflite_metadata_and_its_files_are_kept(plait):
    original = classifier()
    content = converted(converted(original, ".circle"))
    assert list(metadata_of(content)) == [b"TFLITE_METADATA"]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == FILES
    assert TOP in plait.succeeds("run", content, "--input", SCORES)


def test_equal_constants_are_stored_once_and_aligned():
    weights = floats(33, 33)
    nodes = [node("MatMul", "x,v", "a"), node("Tanh", "a", "b"), node("MatMul", "b,w")]
    content = converted(model(graph(nodes, [declared("x", (1, 33))], v=weights, w=weights.copy())))
    assert content.count(weights.T.tobytes()) == 1
    assert content.index(weights.T.tobytes()) % 16 == 0


def test_a_custom_operator_is_written_as_it_came():
    original = Model()
    x, y = original.main.input("x", (2,)), original.main.output("y", (3,))
    original.main.custom_operator("Mine", [x], [y], b"\0options")
    table = parsed(converted(original))
    (main,) = table.subgraphs
    assert table.operatorCodes[0].customCode == b"Mine"
    assert bytes(main.operators[0].customOptions) == b"\0options"
    assert main.tensors[main.outputs[0]].shape.tolist() == [3]


def test_open_dimensions(plait):
    original = open_model("batch", "tokens").SerializeToString()
    problem = plait.fails("convert", original, "--output", "m.tflite")
    assert "'b' [batch, tokens], 'a' [batch, tokens]; choose them with --shape" in problem
    done = plait("convert", original, "--output", "m.circle", "--shape", "tokens=7")
    assert "the batch of 'b' is fixed at 1" in done.stderr
    assert "float32[1, 7]" in done.stdout
    assert (plait.folder / "m.circle").read_bytes()[4:8] == b"CIR0"
    assert not (plait.folder / "m.tflite").exists()


@pytest.mark.parametrize("other", ["NonZero", "DFT"])
def test_all_that_is_refused_is_listed_at_once(other):
    nodes = [node("Det", "x", "z"), node(other, "x")]
    with pytest.raises(package.UnsupportedError, match="cannot write") as caught:
        converted(model(graph(nodes, [declared("x", (1, 2, 2))], ["y", "z"])))
    assert "Det (operator 0)" in str(caught.value)
    assert f"{other} (operator 1)" in str(caught.value)


def test_the_source_is_never_replaced(plait):
    original = model(graph([node("Add", "x,w")], [declared("x", (4,))], w=floats(4)))
    onnx.save(
        original,
        plait.folder / "m.onnx",
        save_as_external_data=True,
        location="m.onnx.data",
        size_threshold=0,
    )
    (plait.folder / "link.tflite").symlink_to("m.onnx")
    for output in ("m.onnx", "link.tflite", "m.onnx.data"):
        assert "write to another file" in plait.fails("convert", "m.onnx", "--output", output)
    assert ".tflite or .circle" in plait.fails("convert", "m.onnx", "--output", "other.onnx")
    assert "--output" in plait.fails("convert", "m.onnx", status=2)
    assert plait.outputs("m.onnx", np.zeros(4, np.float32))[0].tolist() == floats(4).tolist()


def write_with(plait, output, **options):
    command = [plait.command, "convert", plait.file(small_network(), "source"), "--output", output]
    return subprocess.run(command, cwd=plait.folder, stderr=subprocess.PIPE, **options)


def test_a_failed_write_leaves_the_old_file(plait):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    plait.file(b"old", "m.tflite")
    done = write_with(plait, "m.tflite", preexec_fn=allow_only_small_files)
    assert b"cannot write 'm.tflite'" in done.stderr
    assert (plait.folder / "m.tflite").read_bytes() == b"old"
    assert sorted(each.name for each in plait.folder.iterdir()) == ["m.tflite", "source"]


def test_a_link_and_the_permissions_stay(plait):
    target = plait.folder / plait.file(b"old", "target")
    target.chmod(0o600)
    (plait.folder / "link").symlink_to("target")
    assert write_with(plait, "link").returncode == 0
    assert (plait.folder / "link").is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (
        converted(small_network()),
        0o600,
    )


def test_standard_output_gets_the_file_alone(plait):
    expected = converted(small_network())
    assert write_with(plait, "/dev/stdout", stdout=subprocess.PIPE).stdout == expected
    with (plait.folder / "redirected").open("w+b") as file:
        write_with(plait, "/dev/stdout", stdout=file)
        assert file.read() == expected
