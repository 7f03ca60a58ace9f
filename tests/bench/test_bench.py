"""The benchmark's statistics and its check of outputs. Nothing here depends on a clock."""

import os
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bench.agreement import mismatch
from bench.cases import find_models, load_inputs, model_name
from bench.compare import Comparison, LeftOut, Measured
from bench.libplait import Plait
from bench.litert import LiteRt
from bench.report import geometric_means, summarize, to_markdown
from bench.runtime import ModelInfo, Precision, TensorInfo
from bench.timing import Round, Timing, alternate, mean_speed_up

ROOT = Path(__file__).parents[2]
DEMO_MODEL = ROOT / "examples/demo/model.tflite"
LIBRARY = Path(os.environ.get("PLAIT", ROOT / "build/bin/plait")).parents[1] / "lib/libplait.so"


def measured(name, threads, precision, speed_up):
    return Measured(name, threads, precision, Timing([Round(1, speed_up)]))


def disagreement(got, want, precision=Precision.FLOAT, zero_point=None):
    info = ModelInfo([], [TensorInfo(want.shape, want.dtype, zero_point)], precision)
    return mismatch([got], [want], info)


def test_speed_up_is_the_median_of_ratios_not_the_ratio_of_medians():
    timing = Timing([Round(1, 2), Round(2, 8), Round(10, 5)])
    assert (timing.plait_ms, timing.peer_ms, timing.speed_up) == (2, 5, 2)


def test_the_mean_caps_wins_but_not_losses():
    assert mean_speed_up([100, 0.125]) == pytest.approx(0.5)


def test_sides_take_turns_to_go_first():
    clock = iter(range(6))
    timing = alternate(lambda: next(clock), lambda: next(clock), 3)
    assert timing.rounds == [Round(0, 1), Round(3, 2), Round(4, 5)]


def test_means_keep_thread_counts_and_precisions_apart():
    results = [
        measured("a", 1, Precision.FLOAT, 2),
        measured("b", 1, Precision.EIGHT_BIT, 0.5),
        measured("a", 2, Precision.FLOAT, 1.5),
    ]
    means = {(row["threads"], row["group"]): row["speed_up"] for row in geometric_means(results)}
    assert means == pytest.approx(
        {(1, "all"): 1, (1, "float"): 2, (1, "8-bit"): 0.5, (2, "all"): 1.5, (2, "float"): 1.5}
    )


def test_the_report_lists_refusals_and_leaves_them_out_of_the_mean():
    results = [measured("a", 1, Precision.FLOAT, 3), LeftOut("b", 1, "too odd", mismatch=False)]
    lines = to_markdown(summarize(Comparison(LiteRt(), LiteRt(), 5, 1), results)).splitlines()
    assert "| a | float | 1 | 1 | 3 | 3.00 (3.00 to 3.00) |" in lines
    assert "| all (1) | 1 | 2.00 |" in lines
    assert "| b | 1 | too odd |" in lines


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


def test_a_wrong_answer_is_not_timed():
    session = SimpleNamespace(run=lambda: None, outputs=lambda: [np.zeros((1, 6), np.float32)])
    wrong = SimpleNamespace(open=lambda *_: nullcontext(session))
    result = Comparison(wrong, LiteRt(), 5, 1).measure(DEMO_MODEL, 1)
    assert isinstance(result, LeftOut)
    assert result.mismatch


def test_a_foreign_file_is_left_out():
    result = Comparison(LiteRt(), LiteRt(), 5, 1).measure(Path(__file__), 1)
    assert result.reason.startswith("LiteRT: ")
    assert not result.mismatch


def test_the_library_agrees_with_the_peer_on_the_demo():
    result = Comparison(Plait(LIBRARY), LiteRt(), rounds=1, seconds=0).measure(DEMO_MODEL, 2)
    assert isinstance(result, Measured), result
    assert result.precision == Precision.FLOAT
