"""Damaged and hostile files, what plait lacks, and external data."""

import contextlib
import ctypes

import numpy as np
import pytest
from onnx import TensorProto, helper

from bench.runtime import RefusedError
from tests.harness import LIBRARIES
from tests.onnx.models import declared, floats, graph, ints, model, node, one_node, refusal, run

X = floats(2, 3)
INPUTS = [declared("x", X.shape)]


def test_all_that_is_lacking_is_listed_at_once():
    hidden = graph([node("Unheard", "x", "d")], outputs=["d"])
    nodes = [node("Frobnicate", "x", "a"), node("Frobnicate", "a", "b"), node("Relu", "b", "c")]
    nodes += [node("If", "c", "e", then_branch=hidden, else_branch=hidden)]
    nodes += [node("Relu", "x", "f", domain="ai.onnx.ml"), node("LRN", "x", size=2)]
    message = refusal(model(graph(nodes, INPUTS)))
    assert "Frobnicate (operator 0 and 1 more): not implemented" in message
    assert "Unheard (operator 6 and 1 more): not implemented" in message
    assert "Relu (operator 4): not implemented, in the domain ai.onnx.ml" in message
    assert "LRN (operator 5): its size is 2" in message


def with_tensor(**fields):
    result = model(graph([node("Add", "x,w")], INPUTS))
    result.graph.initializer.add(**{"name": "w", "data_type": TensorProto.FLOAT, **fields})
    return result


def field(number, content):
    length, size = b"", len(content)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def nested(depth):
    """As bytes, since the protobuf package has a limit of its own."""
    inner = b""
    for _ in range(depth):
        inner = field(1, field(5, field(6, inner)))
    return b"\x08\x07" + field(7, inner)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (one_node("Relu", X, opset=99), "uses opset 99; expected 1 to"),
        (one_node("Relu", X, novel=1), "the attribute 'novel' is not supported"),
        (one_node("Relu", X, X), "input 1 is not supported"),
        (one_node("Relu", X, outputs="y,z"), "output 1 is not supported"),
        (one_node("Softmax", X, axis=1.0), "'axis' is not one integer"),
        (one_node("Concat", X), "'axis' is missing"),
        (one_node("Concat", X, X, axis=2**40), "out of range"),
        (one_node("Cast", X, to=TensorProto.STRING), "string is not supported"),
        (one_node("Conv", floats(1, 4, 3), floats(2, 2, 1)), "in 1 groups"),
        (one_node("Expand", X, ints(2**20, 2**20, 1, 1)), "more than 2147483647 elements"),
        (one_node("Einsum", X, equation="ij->k"), "a label that no input has"),
        (one_node("Einsum", X, equation="ij->ii"), "has a label twice"),
        (one_node("Einsum", floats(2, 3), equation="ii->i"), "cannot join"),
        (model(graph([node("Relu", "z"), node("Relu", "y", "z")], INPUTS)), "'y' is read before"),
        (model(graph([node("Relu", "x"), node("Neg", "x")], INPUTS)), "'y' gets its value twice"),
        (model(graph([], INPUTS)), "'y' is read before"),
        (model(graph([], INPUTS, [])), "has no output"),
        (model(graph([node("Relu", "x")], INPUTS, [declared("y", None, int)])), "another type"),
        (model(graph([node("Relu", "x")], [declared("x", [1] * 9)])), "more than 8 dimensions"),
        (with_tensor(dims=[3], raw_data=bytes(8)), "takes 12 bytes, but has 8"),
        (with_tensor(dims=[3], float_data=[1, 2]), "takes 12 bytes, but has 8"),
        (with_tensor(dims=[-3]), "negative dimension"),
        (with_tensor(dims=[2**40, 2**40]), "more than 2147483647 elements"),
        (with_tensor(data_type=99), "type 99 is not supported"),
        (nested(2000), "subgraphs nest over 32 deep"),
        (b"\x08\x07\x3a\x02\x08\x01", "wrong encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model_is_refused_with_its_cause(content, message):
    assert message in refusal(content)


@pytest.mark.parametrize(
    "dtype", [np.float32, np.float16, np.float64, np.int8, np.uint16, np.int64, np.uint32, bool]
)
def test_elements_may_be_listed_or_lie_at_any_offset(dtype):
    values = np.array([0, 1, -2, 100]).astype(dtype)
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    for name in ("w" * length for length in range(1, 9)):
        for tensor in (
            helper.make_tensor(name, kind, [4], values),
            helper.make_tensor(name, kind, [4], values.tobytes(), raw=True),
        ):
            constant = model(graph([node("Constant", "", value=tensor)]))
            np.testing.assert_array_equal(run(constant)[0], values, strict=True)


def varied_network():
    def arm(operator):
        return graph([node(operator, "r", operator)], outputs=[operator])

    nodes = [
        node("Conv", "x,w", "c", pads=[1, 1, 1, 1], strides=[1, 1], group=1),
        node("ConvTranspose", "c,w", "u", strides=[2, 1], dilations=[1, 2]),
        node("MaxPool", "u", "m", kernel_shape=[2, 2], ceil_mode=1),
        node("Resize", "m,,scales", "z", mode="cubic"),
        node("Pad", "z,pads", "p", mode="reflect"),
        node("Slice", "p,one,three,three", "s"),
        node("Reshape", "s,matrix", "r"),
        node("If", "flag", "i", then_branch=arm("Neg"), else_branch=arm("Softmax")),
        node("Einsum", "i,i", "e", equation="ab,cb->ac"),
        node("Gather", "e,one", axis=1),
    ]
    lists = {
        "one": ints(1),
        "three": ints(3),
        "matrix": ints(2, -1),
        "pads": ints(*[0, 0, 1, 1] * 2),
    }
    others = {"w": floats(2, 2, 2, 2), "scales": np.float32([1, 1, 0.5, 2]), "flag": np.array(True)}
    return model(
        graph(nodes, [declared("x", [1, 2, "h", 4])], **lists, **others)
    ).SerializeToString()


IMAGE = floats(1, 2, 4, 4)


def test_every_truncation_is_refused_or_harmless():
    content = varied_network()
    (expected,) = run(content, IMAGE)
    for length in range(len(content)):
        with contextlib.suppress(RefusedError):  # a cut between the last opsets loses nothing
            np.testing.assert_array_equal(run(content[:length], IMAGE)[0], expected)
    assert "truncated" in refusal(content[:100])


def test_no_mutation_crashes():
    content = varied_network()
    random = np.random.default_rng(0)
    outcomes = set()
    for _ in range(1500):
        mutant = bytearray(content)
        for place in random.integers(0, len(content), random.integers(1, 3)):
            mutant[place] = random.choice([0, 1, 2, 3, 127, 255, mutant[place] ^ 1])
        try:
            run(bytes(mutant), IMAGE)
            outcomes.add("ran")
        except RefusedError:
            outcomes.add("refused")
    assert outcomes == {"ran", "refused"}


def with_external(**entries):
    entries = [{"key": key, "value": str(value)} for key, value in entries.items()]
    external = with_tensor(dims=[3], data_location=TensorProto.EXTERNAL, external_data=entries)
    return external.SerializeToString()


@pytest.fixture
def folder(plait):
    """It has data of its own, and there is more just outside it."""
    inside = plait.folder / "model"
    (inside / "sub").mkdir(parents=True)
    for place in (plait.folder / "outside", inside / "w", inside / "sub/w"):
        place.write_bytes(X[0].tobytes())
    for name in ("m.data", "padded"):
        (inside / name).write_bytes(b"abc" + X[0].tobytes() + b"de")
    (inside / "aligned").write_bytes(bytes(4096) + X[0].tobytes())
    (inside / "near").symlink_to("sub/w")
    (inside / "far").symlink_to("../outside")
    (inside / "up").symlink_to("..")
    return inside


@pytest.mark.parametrize(
    "entries",
    [
        {"location": "w"},
        {"location": "./sub/w"},
        {"location": "near"},
        {"location": "m.data", "offset": 3, "length": 12},
        {"location": "m.data", "offset": 3},
        {"location": "aligned", "offset": 4096},
    ],
)
def test_external_data(plait, folder, entries):
    (folder / "m.onnx").write_bytes(with_external(**entries))
    np.testing.assert_array_equal(plait.outputs("model/m.onnx", X)[0], X + X[0])


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "../outside"}, "outside the model's folder"),
        ({"location": "sub/../../outside"}, "outside the model's folder"),
        ({"location": "{outside}"}, "outside the model's folder"),
        ({"location": "far"}, "by a symbolic link"),
        ({"location": "up/outside"}, "by a symbolic link"),
        ({"location": "w\0"}, "null character"),
        ({"location": "sub"}, "not an ordinary file"),
        ({"location": "gone"}, "cannot open its data, 'gone'"),
        ({}, "has no location"),
        ({"location": "w", "offset": 4, "length": 12}, "lie beyond"),
        ({"location": "w", "offset": 2**63 - 1}, "lie beyond"),
        ({"location": "w", "length": -1}, "expected a number of bytes"),
        ({"location": "m.data", "length": 17}, "takes 12 bytes, but has 17"),
    ],
)
def test_bad_external_data(plait, folder, entries, message):
    entries = {
        key: str(value).format(outside=plait.folder / "outside") for key, value in entries.items()
    }
    (folder / "m.onnx").write_bytes(with_external(**entries))
    assert message in plait.fails("inspect", "model/m.onnx")


def test_a_model_and_its_data_may_both_be_links_into_one_folder(plait, folder):
    (plait.folder / "blob").write_bytes(with_external(location="far"))
    (folder / "m.onnx").symlink_to("../blob")
    np.testing.assert_array_equal(plait.outputs("model/m.onnx", X)[0], X + X[0])


@pytest.mark.parametrize(
    ("location", "offset", "reason"),
    [
        ("padded", 3, "do not fill it"),
        ("padded", 5, "do not fill it"),
        ("aligned", 0, "do not fill it"),
        ("m.link", 3, "do not fill it"),
        (".secret", 0, "hidden"),
        (".git/m.data", 0, "hidden"),
        ("m.secret", 0, "hidden"),
    ],
)
def test_other_files_than_its_own_need_the_option(plait, folder, location, offset, reason):
    (folder / ".git").mkdir()
    for name in (".secret", ".git/m.data"):
        (folder / name).write_bytes(X[0].tobytes())
    (folder / "m.link").symlink_to("padded")
    (folder / "m.secret").symlink_to(".secret")
    (folder / "m.onnx").write_bytes(with_external(location=location, offset=offset))
    message = plait.fails("inspect", "model/m.onnx")
    assert reason in message and "--external-data folder" in message
    (y,) = plait.outputs("model/m.onnx", X, flags=["--external-data", "folder"])
    stored = np.frombuffer((folder / location).read_bytes(), np.float32, 3, offset)
    np.testing.assert_array_equal(y, X + stored)


def test_a_link_beside_a_linked_model_lends_no_name(plait, folder):
    (plait.folder / "real.onnx").write_bytes(with_external(location="m.notes"))
    (plait.folder / "notes").write_bytes(X[0].tobytes() + b"and more")
    (folder / "m.onnx").symlink_to("../real.onnx")
    (folder / "m.notes").symlink_to("../notes")
    assert "do not fill it" in plait.fails("inspect", "model/m.onnx")


def test_no_option_leads_outside_the_folder(plait, folder):
    (folder / "m.onnx").write_bytes(with_external(location="far"))
    assert "outside" in plait.fails("inspect", "model/m.onnx", "--external-data", "folder")


def test_the_option_from_c(folder):
    (folder / "m.onnx").write_bytes(with_external(location="padded", offset=3))
    api = ctypes.CDLL(str(LIBRARIES / "libplait.so"))
    path, handle = bytes(folder / "m.onnx"), ctypes.c_void_p()
    assert api.plait_model_load_file(path, ctypes.byref(handle)) != 0
    assert api.plait_model_load_file_allowing(path, 1, ctypes.byref(handle)) == 0
    api.plait_model_destroy(handle)


def hugging_face_cache(root, shared):
    """The model's path. The files that `shared` names lie in the store of all repositories."""
    hub = root / ".cache/hub"
    snapshot, blobs = hub / "models--a--b/snapshots/1/onnx", hub / "models--a--b/blobs"
    for each in (snapshot, blobs, hub / "blobs/aa", hub / "blobs/bb"):
        each.mkdir(parents=True)
    (hub / "blobs/.huggingface-shared-blobs").write_text("1\n")
    files = [
        ("m.onnx", "aa11", with_external(location="m.onnx_data")),
        ("m.onnx_data", "bb22", X[0].tobytes() + b"more"),
    ]
    for name, blob, content in files:
        if name in shared:
            (blobs / blob).symlink_to(f"../../blobs/{blob[:2]}/{blob}")
        (blobs / blob).write_bytes(content)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    return snapshot / "m.onnx"


@pytest.mark.parametrize("shared", [[], ["m.onnx"], ["m.onnx_data"], ["m.onnx", "m.onnx_data"]])
def test_the_layouts_of_the_hugging_face_cache(plait, shared):
    path = hugging_face_cache(plait.folder, shared)
    np.testing.assert_array_equal(plait.outputs(str(path), X)[0], X + X[0])


def test_a_shared_store_needs_its_mark_and_a_blob_of_the_models_repository(plait):
    path = hugging_face_cache(plait.folder, ["m.onnx", "m.onnx_data"])
    mark, data = path.parents[4] / "blobs/.huggingface-shared-blobs", path.with_name("m.onnx_data")
    mark.unlink()
    assert "by a symbolic link" in plait.fails("inspect", str(path))
    mark.touch()
    blob = data.resolve()
    data.unlink()
    data.symlink_to(blob)
    assert "by a symbolic link" in plait.fails("inspect", str(path))


def test_a_model_given_as_bytes_has_no_external_data():
    api = ctypes.CDLL(str(LIBRARIES / "libplait.so"))
    api.plait_last_error.restype = ctypes.c_char_p
    content = with_external(location="w")
    handle = ctypes.c_void_p()
    assert api.plait_model_load_memory(content, ctypes.c_size_t(len(content)), ctypes.byref(handle))
    assert b"load the model by its path" in api.plait_last_error()
