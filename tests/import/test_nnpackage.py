"""nnpackages, as folders and zips: what they connect, how they are saved, and what is refused."""

import io
import json
import os
import struct
import zipfile

import numpy as np
import pytest

from tests.harness import one_operator
from tflite_writer import CircleModel, Model, Quantization

MANIFEST = "metadata/MANIFEST"
X = np.float32([1, -2])
CHAIN = {
    "pkg-inputs": ["0:0:0"],
    "pkg-outputs": ["1:0:0"],
    "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
}


def with_constant(operator, values, shape=(2,), kind=Model):
    model = kind()
    graph = model.main
    operands = [graph.input("x", shape), graph.constant(np.float32(values))]
    graph.operator(operator, operands, [graph.output("y", shape)])
    return model


def package(*models, **fields):
    """The files of a package, by path. Without models, it has one that adds 10."""
    models = models or [with_constant("ADD", 10)]
    files = {f"{i}.tflite": model.to_bytes() for i, model in enumerate(models)}
    manifest = {"major-version": "1", "models": list(files), **fields}
    return {MANIFEST: json.dumps(manifest, indent=2).encode(), **files}


def folder(plait, files):
    root = plait.folder / "package"
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def zipped(files, method=zipfile.ZIP_DEFLATED, level=None, prefix=""):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method, compresslevel=level) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return stream.getvalue()


def with_last_entry_field(archive, offset, value):
    """Overwrite 32 bits of the last entry in the archive's directory."""
    patched = bytearray(archive)
    struct.pack_into("<I", patched, archive.rindex(b"PK\1\2") + offset, value)
    return bytes(patched)


@pytest.fixture(params=["folder", "zip"])
def saved(request, plait):
    return lambda files: folder(plait, files) if request.param == "folder" else zipped(files)


def assert_adds_ten(plait, model):
    np.testing.assert_array_equal(plait.outputs(model, X), [X + 10])


def test_one_model(plait, saved):
    model = saved(package())
    assert_adds_ten(plait, model)
    assert plait.json("inspect", model)["format"] == "nnpackage"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_text_in_utf16(plait, encoding):
    name = "mod\u00e8le \U0001f9e0.tflite"
    manifest = json.dumps({"models": [name], "configs": ["a.cfg"]}, ensure_ascii=False)
    files = {
        MANIFEST: f"\ufeff{manifest}\r\n".encode(encoding),
        "metadata/a.cfg": "\ufeffBACKENDS=cpu\r\n".encode(encoding),
        name: with_constant("ADD", 10).to_bytes(),
    }
    assert_adds_ten(plait, zipped(files))


def test_of_unconnected_models_the_first_runs(plait, saved):
    assert_adds_ten(plait, saved(package(with_constant("ADD", 10), with_constant("MUL", 3))))


def test_models_run_in_the_order_of_their_connections(plait, saved):
    wiring = {
        "pkg-inputs": ["0:0:1", "2:0:0"],
        "pkg-outputs": ["1:0:0", "0:0:0", "2:0:0"],
        "model-connect": [{"from": "2:0:0", "to": ["0:0:0", "1:0:0"]}],
        "model-types": ["tflite", "circle", "tflite"],
    }
    difference = one_operator("SUB", inputs="ab")
    triple = with_constant("MUL", 3, kind=CircleModel)
    model = saved(package(difference, triple, with_constant("ADD", 10), **wiring))
    b = np.float32([100, 200])
    np.testing.assert_array_equal(plait.outputs(model, b, X), [3 * (X + 10), X + 10 - b, X + 10])


def test_a_lone_model_s_inputs_can_be_reordered(plait):
    wiring = {"pkg-inputs": ["0:0:1", "0:0:0"], "pkg-outputs": ["0:0:0"]}
    model = zipped(package(one_operator("SUB", inputs="ab"), **wiring))
    np.testing.assert_array_equal(plait.outputs(model, X, 3 * X), [2 * X])


def test_a_connection_converts_and_reshapes(plait):
    second = Model()
    x = second.main.input("x", (2, 1), np.int8, Quantization(0.5, 3))
    second.main.outputs.append(x)
    (y,) = plait.outputs(zipped(package(with_constant("ADD", 10), second, **CHAIN)), X)
    np.testing.assert_array_equal(y, np.int8([[25], [19]]), strict=True)


def test_a_new_shape_passes_through_a_connection(plait):
    model = zipped(package(with_constant("ADD", 10), with_constant("MUL", 3), **CHAIN))
    x = np.float32([1, 2, 3])
    np.testing.assert_array_equal(plait.outputs(model, x), [3 * (x + 10)])


def accumulator(start):
    """Adds its input to a variable, which a subgraph sets to `start` once, and gives the sum."""
    model = Model()
    main, setup = model.main, model.subgraph("setup")
    main.operator("CALL_ONCE", [], [], init_subgraph_index=setup.index)
    main_handle, setup_handle = (graph.tensor("handle", (), np.int32) for graph in (main, setup))
    setup.operator("VAR_HANDLE", [], [setup_handle], shared_name="sum")
    setup.operator("ASSIGN_VARIABLE", [setup_handle, setup.constant([start, start])], [])
    old, new = main.tensor("old", (2,)), main.output("new", (2,))
    main.operator("VAR_HANDLE", [], [main_handle], shared_name="sum")
    main.operator("READ_VARIABLE", [main_handle], [old])
    main.operator("ADD", [old, main.input("x", (2,))], [new])
    main.operator("ASSIGN_VARIABLE", [main_handle, new], [])
    return model


def test_each_model_keeps_its_own_variables(plait):
    model = zipped(package(accumulator(10.0), accumulator(100.0), **CHAIN))
    (y,) = plait.outputs(model, X, flags=["--invokes", 2])
    np.testing.assert_array_equal(y, 100 + (10 + X) + (10 + 2 * X))


def branching(operator):
    model = Model()
    main, taken, other = model.main, model.subgraph("then"), model.subgraph("else")
    taken.operator(operator, [taken.input("x", (2,))], [taken.output("y", (2,))])
    other.outputs.append(other.input("x", (2,)))
    operands = [main.constant(True), main.input("x", (2,))]
    branches = {"then_subgraph_index": taken.index, "else_subgraph_index": other.index}
    main.operator("IF", operands, [main.output("y", (2,))], **branches)
    return model


def test_each_model_keeps_its_own_subgraphs(plait):
    model = zipped(package(branching("SQUARE"), branching("NEG"), **CHAIN))
    np.testing.assert_array_equal(plait.outputs(model, X), [-(X**2)])


def edge(source, *targets):
    return {"from": source, "to": targets}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pkg-inputs": []}, "'0:0:0' is in neither"),
        ({"pkg-inputs": ["0:0:0", "1:0:0"]}, "'1:0:0' is fed twice"),
        ({"pkg-inputs": ["0:0:1"]}, "names input 1, but its model has 1"),
        ({"pkg-inputs": ["0:0"]}, "expected three numbers"),
        ({"pkg-inputs": ["0:0:-1"]}, "expected three numbers"),
        ({"pkg-inputs": ["0:1:0"]}, "names subgraph 1"),
        ({"pkg-inputs": [0]}, "'pkg-inputs' must list strings"),
        ({"pkg-outputs": []}, "'pkg-outputs' is missing"),
        ({"pkg-outputs": ["2:0:0"]}, "names model 2, but there are 2"),
        ({"pkg-outputs": ["1:0:7"]}, "names output 7"),
        ({"model-connect": [{"to": ["1:0:0"]}]}, "needs one 'from'"),
        ({"model-connect": [edge("1:0:0", "1:0:0")]}, "cycle"),
        ({"model-types": ["tflite", "tvn"]}, "the model type 'tvn'"),
        ({"models": []}, "'models' is missing"),
        ({"models": ["0.tflite", "gone.tflite"]}, "lacks its model 'gone.tflite'"),
        ({"models": ["0.tflite", MANIFEST]}, "the file looks like text"),
        ({"models": ["0.tflite"] * 1000}, "over 256 models"),
        ({"CONFIGS": [], "Configs": []}, "'configs' is there more than once"),
    ],
)
def test_a_faulty_manifest(plait, change, message):
    files = package(one_operator("NEG"), one_operator("NEG"), **(CHAIN | change))
    assert message in plait.fails("inspect", zipped(files))


@pytest.mark.parametrize("second", [{"shape": (3,)}, {"dtype": np.int32}])
def test_a_connection_that_does_not_fit(plait, second):
    files = package(one_operator("NEG"), one_operator("NEG", **second), **CHAIN)
    assert "cannot connect '0:0:0' to '1:0:0'" in plait.fails("inspect", zipped(files))


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"models": ["0.tflite"]\r\n}\r\n',
        '{"major-version": 1, "minor-version": 3.0, "models": ["0.tflite"]}',
        '{"models": ["0.tflite",],}',
        '{"Models": ["0.TFLITE"], "MODEL-TYPES": ["TFLite"]}',
        '{"models": ".\\\\0.tflite", "configs": null}  // a comment',
        '{"models": ["metadata/../0.tflite"], "configs": ["never written.cfg"]}',
    ],
)
def test_a_manifest_as_people_save_it(plait, saved, text):
    files = package()
    del files[MANIFEST]
    assert_adds_ten(plait, saved({**files, "Metadata/Manifest": text.encode()}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b'{\n"models": ["0.tflite" "1.tflite"]}', "line 2"),
        (b'{"models": ["0.tflite"]} {}', "more follows its end"),
        (b'{"a": {"models": ["0.tflite"]} // cut off', "not valid JSON"),
        (b'{"models": 1e999}', "'models' must list strings"),
        (b"[]", "expected an object"),
        (b"[" * 100_000 + b"]" * 100_000, "nesting too deep"),
        ("{}".encode("utf-16-le"), "save it as UTF-8"),
        ("{}".encode("utf-16")[:-1], "cannot be read as UTF-16"),
        ("{\udc00}".encode("utf-16", "surrogatepass"), "cannot be read as UTF-16"),
        (b" " * (2 << 20), "has over 1048576 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_manifest(plait, content, message):
    error = plait.fails("inspect", zipped({**package(), MANIFEST: content}))
    assert MANIFEST in error
    assert message in error


def test_faulty_settings(plait):
    files = {**package(configs=["a.cfg"]), "metadata/a.cfg": b"# fine\nBACKENDS cpu\n"}
    error = plait.fails("inspect", zipped(files))
    assert "metadata/a.cfg: expected KEY=value; got 'BACKENDS cpu'" in error


@pytest.mark.parametrize(
    "path", ["../outside", "metadata/../../outside", "..\\outside", "{}/outside", "C:\\outside"]
)
def test_no_path_leads_outside(plait, saved, path):
    plait.file(one_operator("NEG"), "outside")
    path = path.format(plait.folder)
    for fields in ({"models": [path]}, {"configs": [path.replace("..", "../..", 1)]}):
        assert "leads outside the package" in plait.fails("inspect", saved(package(**fields)))


def test_no_link_leads_outside(plait):
    plait.file(one_operator("NEG"), "package.tflite")
    root = folder(plait, package())
    (root / "inside").symlink_to("0.tflite")
    (root / "file").symlink_to("../package.tflite")
    (root / "up").symlink_to("..")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    for path, message in [
        ("file", "by a symbolic link"),
        ("up/package.tflite", "by a symbolic link"),
        ("loop", "cannot open 'loop'"),
        ("pipe", "not an ordinary file"),
    ]:
        assert message in plait.fails("inspect", folder(plait, package(models=[path])))

    (plait.folder / "alias").symlink_to(folder(plait, package(models=["inside"])))
    assert_adds_ten(plait, "alias")


@pytest.mark.parametrize(
    ("method", "level"),
    [(zipfile.ZIP_STORED, None), *((zipfile.ZIP_DEFLATED, n) for n in (0, 1, 9))],
)
def test_every_byte_comes_out_of_a_zip(plait, method, level):
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, 30_000)
    skewed = random.geometric(0.3, 100_000)
    repeats = [np.tile(noise[:n], 1 + 600 // n) for n in range(1, 300)]
    values = np.uint8(np.concatenate([noise, noise, skewed, *repeats, np.zeros(70_000)]))
    model = Model()
    model.main.outputs.append(model.main.constant(values))
    (y,) = plait.outputs(zipped(package(model), method, level, prefix="my package/"))
    np.testing.assert_array_equal(y, values, strict=True)


def test_a_zip_with_64_bit_sizes_is_refused(plait, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    archive = zipped(package())
    assert b"PK\6\6" in archive
    assert "ZIP64" in plait.fails("inspect", archive)


def test_zips_that_are_refused(plait):
    files = package()
    whole = zipped(files)
    twice = {f"{root}/{name}": content for root in "ab" for name, content in files.items()}
    for archive, message in [
        (zipped({"config.json": b"{}"}), "without metadata/MANIFEST"),
        (zipped(twice), "several packages"),
        (zipped({**files, "../evil": b""}), "leads outside"),
        (zipped(files, zipfile.ZIP_BZIP2), "method 12"),
        (with_last_entry_field(whole, 8, 0x8_0001), "encrypted"),
        (with_last_entry_field(whole, 16, 0), "corrupt"),
        (zipped(files, zipfile.ZIP_STORED).replace(b"TFL3", b"TFL4"), "checksum"),
        (with_last_entry_field(whole, 24, 100), "corrupt"),
        (with_last_entry_field(whole, 24, 10_000), "corrupt"),
        (with_last_entry_field(whole, 24, 1 << 31), "zip bomb"),
        (with_last_entry_field(whole, 38, 0o120777 << 16), "symbolic link"),
        (with_last_entry_field(whole, 42, 1), "corrupt"),
    ]:
        assert message in plait.fails("inspect", archive)


def test_one_entry_cannot_be_unpacked_without_end(plait):
    model = Model()
    model.main.outputs.append(model.main.constant(np.zeros(1 << 20, np.uint8)))
    files = package(model, models=["0.tflite"] * 200, **{"pkg-outputs": ["0:0:0"]})
    assert "zip bomb" in plait.fails("inspect", zipped(files))


def test_a_damaged_zip_never_gives_a_wrong_answer(plait):
    whole = zipped(package())
    for length in range(4, len(whole), 7):
        assert "truncated" in plait.fails("inspect", whole[:length])
    x = plait.file(X)
    report = plait.succeeds("run", whole, "--input", x)
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        done = plait("run", bytes(damaged), "--input", x)
        assert (done.returncode, done.stdout) in [(0, report), (1, "")], f"byte {place}"


def test_the_models_share_the_limit_on_variable_tensors(plait):
    model = with_constant("ADD", 10)
    state = model.main.output("state", (129 << 20,), np.int8)
    model.main.table.tensors[state].isVariable = True
    message = plait.fails("inspect", zipped(package(model, model, **CHAIN)))
    assert "1.tflite" in message
    assert "the variable tensors pass their limit" in message
