"""The benchmark's statistics and its check of outputs. Nothing here depends on a clock."""

import os
import pickle
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bench.agreement import mismatch
from bench.big_five import save
from bench.cases import find_models, load_inputs, model_name
from bench.compare import Comparison, LeftOut, Measured, Part
from bench.layers import Network
from bench.libplait import Plait
from bench.litert import LiteRt
from bench.runtime import ModelInfo, Precision, TensorInfo
from bench.timing import Rounds, alternate, mean_ratio
from tflite_writer import Model, Quantization

ROOT = Path(__file__).parents[2]
DEMO_MODEL = ROOT / "examples/demo/model.tflite"
LIBRARY = Path(os.environ.get("PLAIT", ROOT / "build/bin/plait")).parents[1] / "lib/libplait.so"


def disagreement(got, want, precision=Precision.FLOAT, zero_point=None):
    info = ModelInfo([], [TensorInfo(want.shape, want.dtype, zero_point)], precision)
    return mismatch([got], [want], info)


def test_the_ratio_is_the_median_of_ratios_not_the_ratio_of_medians():
    rounds = Rounds([(1, 2), (2, 8), (10, 5)])
    assert (rounds.medians, rounds.ratio) == ([2, 5], 2)


def test_the_mean_caps_wins_but_not_losses():
    assert mean_ratio([100, 0.125]) == pytest.approx(0.5)


def test_sides_take_turns_to_go_first():
    clock = iter(range(6))
    assert alternate(lambda: next(clock), lambda: next(clock), 3) == [(0, 1), (3, 2), (4, 5)]


def test_floats_must_be_close_and_of_the_same_shape():
    want = np.array([0.5, 1.5], np.float32)
    assert disagreement(want * 1.0001, want) is None
    assert "relative error of 0.01" in disagreement(want * 1.01, want)
    assert "nan" in disagreement(want * np.nan, want)
    assert "inf" in disagreement(want, want * 0)
    assert "is float32[1, 2], expected float32[2]" in disagreement(want[None], want)


def test_quantized_errors_are_relative_to_the_zero_point():
    want = np.array([-128, -108], np.int8)
    assert disagreement(want + 3, want, Precision.EIGHT_BIT, -128) is None
    assert "relative error" in disagreement(want + 10, want, Precision.EIGHT_BIT, -128)


def test_indices_are_compared_by_the_share_that_differ():
    want = np.arange(100, 110)
    assert disagreement(np.where(want == 100, 9000, want), want, Precision.EIGHT_BIT) is None
    assert "relative error of 1," in disagreement(want + 1, want, Precision.EIGHT_BIT)


def test_models_and_inputs_are_found(tmp_path):
    (tmp_path / "net").mkdir()
    (tmp_path / "net/model.tflite").touch()
    (tmp_path / "other.tflite").touch()
    np.save(tmp_path / "net/input_0.npy", [7])
    models = find_models(tmp_path)
    assert [model_name(model) for model in models] == ["net", "other"]

    wanted = [TensorInfo((2, 3), np.dtype(np.int8))] * 2
    stored, random = load_inputs(models[0], wanted)
    assert (stored.tolist(), random.shape, random.dtype) == ([7], (2, 3), np.int8)
    np.testing.assert_array_equal(random, load_inputs(models[0], wanted)[1])
    with pytest.raises(FileNotFoundError, match="absent"):
        find_models(tmp_path / "absent")


def test_a_list_names_models_beside_it(tmp_path):
    for name in ["a", "b", "c"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.tflite").touch()
    (tmp_path / "set.txt").write_text("c\na\n")
    assert [model_name(model) for model in find_models(tmp_path / "set.txt")] == ["c", "a"]


@pytest.mark.parametrize("part", [Part.SPEED, Part.START_UP, Part.BATCH])
def test_a_wrong_answer_is_not_timed(part):
    session = SimpleNamespace(run=lambda: None, outputs=lambda: [np.zeros((1, 6), np.float32)])
    wrong = SimpleNamespace(open=lambda *_: nullcontext(session))
    result = Comparison(wrong, LiteRt(), 5, 1).measure(part, DEMO_MODEL, 1)
    assert isinstance(result, LeftOut)
    assert result.mismatch


class Recorder:
    """LiteRT, which notes in `log` what it finds in its cache, and leaves something there."""

    name = "recorder"

    def __init__(self, log, cache=None):
        self.log, self.cache = log, cache

    def with_cache(self, folder):
        return Recorder(self.log, folder)

    def open(self, *arguments):
        if self.cache:
            with self.log.open("a") as log:
                print(os.getpid(), len(list(self.cache.iterdir())), file=log)
            (self.cache / "entry").touch()
        return LiteRt().open(*arguments)


def test_the_second_start_is_a_new_process_with_the_first_ones_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parent}:{ROOT / 'tools'}")
    comparison = Comparison(Recorder(tmp_path / "log"), LiteRt(), rounds=2, seconds=0)
    assert list(comparison.measure(Part.START_UP, DEMO_MODEL, 1).costs) == [
        "first ms",
        "second ms",
        "MiB",
    ]
    processes, entries = np.loadtxt(tmp_path / "log", int).T
    assert (len(set(processes)), entries.tolist()) == (4, [0, 1, 0, 1])


def test_a_foreign_file_is_left_out():
    result = Comparison(LiteRt(), LiteRt(), 5, 1).measure(Part.SPEED, Path(__file__), 1)
    assert result.reason.startswith("LiteRT: ")
    assert not result.mismatch
    assert not result.is_plaits_fault


def test_a_call_runs_other_inputs_of_another_shape():
    (info,) = LiteRt().describe(DEMO_MODEL).inputs
    one = load_inputs(DEMO_MODEL, [info])
    two = load_inputs(DEMO_MODEL, [replace(info, shape=(2, *info.shape[1:]))])
    with LiteRt().open(DEMO_MODEL, two, 1) as fresh:
        fresh.run()
        want = fresh.outputs()
    for runtime in [Plait(LIBRARY), LiteRt()]:
        with runtime.open(DEMO_MODEL, one, 1) as session:
            assert mismatch(session.call(two), want, LiteRt().describe(DEMO_MODEL)) is None


def test_settings_reach_the_library_even_after_pickling():
    plait = pickle.loads(pickle.dumps(Plait(LIBRARY, {"instruction-set": "abacus"})))
    result = Comparison(plait, LiteRt(), 1, 0).measure(Part.SPEED, DEMO_MODEL, 1)
    assert "abacus" in result.reason
    assert result.is_plaits_fault


@pytest.mark.parametrize("part", Part)
def test_every_part_measures_the_library_beside_the_peer(part, tmp_path):
    net = Network(8)
    net.finish(net.logits(net.global_average(net.conv(net.input, 4, 3)), 5))
    comparison = Comparison(Plait(LIBRARY), LiteRt(), rounds=1, seconds=0)
    result = comparison.measure(part, save(net, tmp_path), 2)
    assert isinstance(result, Measured), result
    assert result.precision == Precision.FLOAT


@pytest.mark.parametrize(
    ("dtypes", "expected"),
    [
        ([np.int8, np.int8, np.int16], Precision.EIGHT_BIT),
        ([np.int16, np.int8, np.int16], Precision.SIXTEEN_BIT),
    ],
)
def test_most_of_the_quantized_tensors_decide_the_precision(dtypes, expected, tmp_path):
    model = Model()
    for index, dtype in enumerate(dtypes):
        model.main.outputs.append(model.main.input(f"x{index}", [1], dtype, Quantization(0.5)))
    assert LiteRt().describe(model.save(tmp_path / "model.tflite")).precision == expected
