"""The command, and the samples as users have them."""

import re
import wave

import numpy as np
import pytest
from PIL import Image

import plait as package
from tests.quantize.networks import Network, classifier, with_open_axes

INT8 = ("--to", "int8", "--calibrate", "samples", "--output", "out.tflite")

# These networks are so small that a file may grow.
pytestmark = pytest.mark.filterwarnings("ignore:the file (grew|hardly)")


@pytest.fixture
def folder(plait):
    (plait.folder / "samples").mkdir()
    return plait.folder / "samples"


def save_all(folder, samples):
    for index, sample in enumerate(samples):
        np.save(folder / f"{index}.npy", sample)


def two_inputs():
    n = Network((1, 16))
    gate = n.input(np.zeros((1, 4), np.float32))
    return n.ending_in(n.add("Mul", n.dense(n.x, 16, 4), gate))


def test_the_report(plait, folder):
    n = classifier()
    save_all(folder, n.samples(4))
    text = plait.succeeds("quantize", n.content, *INT8)
    for words in ("size", "time of a run", "over 4 samples", "layers that lose most", "(Conv)"):
        assert words in text
    report = plait.json("quantize", n.content, "--to", "weights-int8", "--output", "out.tflite")
    assert report["error"] is None
    assert all(0 < each["error"] < 0.02 for each in report["layers"])


def test_pictures_among_other_files(plait, folder):
    n = classifier()
    pixels = n.random.integers(0, 256, (4, 12, 12, 3), np.uint8)
    for name, each in zip(["a/1.png", "a/b=c.PNG", "b/1", "c.bmp"], pixels, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(each).save(folder / name, "BMP" if name.endswith("bmp") else "PNG")
    for name in (".DS_Store", "a/._1.png", "labels.csv", "Thumbs.db"):
        (folder / name).write_text("other")
    (folder / "b/round").symlink_to(folder)
    assert "--normalize" in plait.fails("quantize", n.content, *INT8)
    done = plait("quantize", n.content, *INT8, "--normalize", "none")
    assert "passing over 2 other files" in done.stderr
    from_arrays = plait.folder / "arrays.tflite"
    package.quantize(n.content, from_arrays, calibrate=np.float32(pixels).transpose(0, 3, 1, 2))
    assert from_arrays.read_bytes() == (plait.folder / "out.tflite").read_bytes()


def test_sounds(plait, folder):
    n = Network((1, 64))
    n.ending_in(n.dense(n.x, 64, 4))
    for index, sample in enumerate(n.samples(5)):
        with wave.open(str(folder / f"{index}.wav"), "w") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(np.int16(sample * 5000).tobytes())
    report = package.quantize(n.content, plait.folder / "out.tflite", calibrate=folder)
    assert report.samples == 5
    assert report.error < 0.03


@pytest.mark.parametrize("stack", [np.stack, np.concatenate])
def test_a_stack_is_the_same_as_its_samples(stack, plait, folder):
    n = classifier()
    samples = n.samples(5)
    np.save(folder / "all.npy", stack(samples))
    assert plait.json("quantize", n.content, *INT8)["samples"] == 5
    package.quantize(n.content, plait.folder / "each.tflite", calibrate=iter(samples))
    assert (plait.folder / "each.tflite").read_bytes() == (plait.folder / "out.tflite").read_bytes()


def test_several_inputs(plait, folder):
    n = two_inputs()
    x, gates = n.normal(6, 16), n.normal(6, 4)
    np.savez(folder / "all.npz", x1=gates, x0=x)
    error = plait.json("quantize", n.content, *INT8)["error"]
    pairs = list(zip(x, gates, strict=True))
    for samples in (pairs, [{"x1": b, "x0": a} for a, b in pairs], {"x0": x, "x1": gates}):
        assert package.quantize(n.content, folder / ".out", calibrate=samples).error == error
    np.savez(folder / "all.npz", x0=x, x1=gates[:5])
    assert "6 samples for one input and 5" in plait.fails("quantize", n.content, *INT8)
    np.savez(folder / "all.npz", x0=x)
    assert "lacks an array" in plait.fails("quantize", n.content, *INT8)


@pytest.mark.parametrize(
    ("count", "odd_one", "words"),
    [
        (0, None, "no samples in 'samples', which is empty"),
        (1, None, "too few samples to calibrate int8: got 1"),
        (4, np.full((1, 3, 12, 12), np.nan, np.float32), "odd.npy': it gives 'x0' NaN at"),
        (4, np.full((1, 3, 12, 12), np.inf, np.float32), "odd.npy': it gives 'x0' an infinity"),
        (4, np.zeros((1, 3, 9, 12), np.float32), "odd.npy"),
        (4, b"", "odd.npy"),
    ],
)
def test_bad_samples(count, odd_one, words, plait, folder):
    n = classifier()
    save_all(folder, n.samples(count))
    if odd_one is not None:
        plait.file(odd_one, "samples/odd.npy")
    assert words in plait.fails("quantize", n.content, *INT8)
    assert not (plait.folder / "out.tflite").exists()


def test_bad_paths(plait):
    model = plait.file(classifier().content)
    assert "cannot read the samples in 'samples'" in plait.fails("quantize", model, *INT8)
    for output, words in {model: "another file", "no/out.tflite": "does not exist"}.items():
        assert words in plait.fails("quantize", model, "--to", "float16", "--output", output)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "--to"),
        (("--to", "int4"), "weights-int4"),
        (("--to", "int8"), "--calibrate"),
        (("--to", "float16", "--max-error", "1%"), "--calibrate"),
        (("--to", "float16", "--max-error", "-1"), "above 0"),
        (("--to", "float16", "--max-error", "2"), "give 0.02 or '2%'"),
        (("--to", "float16", "--integer-io"), "int8 or int16"),
    ],
)
def test_wrong_usage(flags, words, plait):
    assert words in plait.fails("quantize", "model", "--output", "out.tflite", *flags, status=2)


def test_errors_in_python(tmp_path):
    content, path = classifier().content, tmp_path / "out.tflite"
    with pytest.raises(package.InvalidArgumentError, match="no samples"):
        package.quantize(content, path, calibrate=[])
    with pytest.raises(package.InvalidArgumentError, match="expected one of"):
        package.quantize(content, path, to="int3")
    with pytest.raises(package.InvalidModelError):
        package.quantize(b"no model", path, to="float16")


def test_python_speaks_of_samples_and_keywords(tmp_path):
    n, path = classifier(), tmp_path / "out.tflite"
    samples = n.samples(5)
    sixth_has_nan = r"^the sample 'calibrate\[5\]': it gives 'x0' NaN"
    with pytest.raises(package.InvalidArgumentError, match=sixth_has_nan):
        package.quantize(n.content, path, calibrate=[*samples, samples[0] * np.nan])
    with pytest.raises(
        package.InvalidArgumentError, match=r"limit on the error .*Python, calibrate"
    ):
        package.quantize(n.content, path, to="float16", max_error=0.1)
    save_all(tmp_path, samples)
    paths = sorted(tmp_path.glob("*.npy"))
    assert package.quantize(n.content, path, calibrate=paths).samples == 5
    with pytest.raises(package.InvalidArgumentError, match=r"calibrate\[5\]: there is no file"):
        package.quantize(n.content, path, calibrate=[*paths, "missing.npy"])
    np.save(paths[2], samples[2] * np.nan)
    with pytest.raises(package.InvalidArgumentError, match=re.escape(f"'{paths[2]}': it gives")):
        package.quantize(n.content, path, calibrate=paths)
    stack = np.concatenate([*samples, samples[0] * np.nan])
    with pytest.raises(package.InvalidArgumentError, match=sixth_has_nan):
        package.quantize(n.content, path, calibrate={"x0": stack})
    with pytest.raises(package.InvalidArgumentError, match=r"^shapes: there is no input"):
        package.quantize(n.content, path, calibrate=samples, shapes={"absent": 3})


@pytest.mark.parametrize(
    ("between", "samples", "length"),
    [
        (lambda n, x: n.add("Relu", x), 24, 1),
        (lambda n, x: n.add("Transpose", x, perm=[1, 0, 2]), 24, 1),
        (lambda n, x: n.add("Softmax", x, axis=0), 4, 6),
        (lambda n, x: n.add("ReduceMean", x, np.int64([0])), 4, 6),
        (lambda n, x: n.add("RNN", x, *n.normal(2, 1, 16, 16, scale=0.2), hidden_size=16), 4, 6),
    ],
)
def test_an_open_first_axis_is_cut_only_if_it_is_a_batch(between, samples, length, plait, folder):
    n = with_open_axes("T", 2, 16)
    n.ending_in(n.dense(between(n, n.dense(n.x, 16, 16)), 16, 4))
    save_all(folder, n.normal(4, 6, 2, 16))
    text = plait.succeeds("quantize", n.content, *INT8)
    assert f"over {samples} samples" in text
    assert f"float32[{length}, 2, 16]" in text


def test_samples_must_agree_with_the_given_shape(plait, folder):
    n = with_open_axes("N", "T", 16)
    n.ending_in(n.dense(n.x, 16, 4))
    np.save(folder / "all.npy", n.normal(10, 3, 16))
    for shape in ("1x5x16", "T=5"):
        assert "with --shape" in plait.fails("quantize", n.content, *INT8, "--shape", shape)
    assert "multiple of the batch, 4" in plait.fails("quantize", n.content, *INT8, "--shape", "N=4")
    report = plait.json("quantize", n.content, *INT8, "--shape", "N=2")
    assert report["inputs"] == [{"name": "x0", "shape": [2, 3, 16]}]


def test_pictures_of_different_sizes_need_a_shape(plait, folder):
    n = with_open_axes(1, 3, "H", "W")
    n.ending_in(n.conv(n.x, 3, 4))
    for size in range(8, 12):
        Image.new("RGB", (size, 8), "teal").save(folder / f"{size}.png")
    command = ("quantize", n.content, *INT8, "--normalize", "unit")
    assert "--shape" in plait.fails(*command)
    assert plait.json(*command, "--shape", "1x3x8x8")["samples"] == 4


def test_no_sample_is_overwritten(plait, folder):
    n = classifier()
    save_all(folder, n.samples(4))
    before = (folder / "1.npy").read_bytes()
    assert "another file" in plait.fails("quantize", n.content, *INT8[:-1], "./samples/1.npy")
    assert (folder / "1.npy").read_bytes() == before
