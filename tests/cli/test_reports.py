"""`bench` and `inspect`."""

import numpy as np
import pytest

from tests.harness import identity, one_operator, reshaped_by_data, small_network
from tflite_writer import Quantization


def test_bench_json(plait):
    report = plait.json("bench", small_network(), "--seconds", 0.01, "--threads", 1)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["cpu_ms"] >= 0
    assert report["first_result_ms"] > 0
    assert report["peak_rss_bytes"] > 1 << 20
    assert report["threads"] == 1
    assert "profile" not in report


def test_bench_makes_up_only_the_inputs_that_are_not_given(plait):
    model = one_operator("ADD", (1,), inputs="ab")
    given = np.zeros((3, 5), np.float32)
    report = plait.json("bench", model, "--input", given, "--seconds", 0, "--profile")
    assert report["runs"] == 1
    assert report["profile"]["steps"][0]["shape"] == [3, 5]


def test_the_profile_speaks_of_the_files_operators(plait):
    command = ["bench", small_network(), "--seconds", 0, "--profile", "--backends", "reference"]
    profile = plait.json(*command)["profile"]
    first = profile["steps"][0]
    assert first["operators"][:2] == [{"index": 0, "type": "CONV_2D"}, {"index": 1, "type": "RELU"}]
    assert (first["backend"], first["multiply_adds"]) == ("reference", 96)
    for rows in profile.values():
        assert sum(row["share"] for row in rows) == pytest.approx(1)
    text = plait.succeeds(*command)
    assert "0 CONV_2D + 1 RELU" in text
    assert "by operator type" in text


def test_the_profile_of_a_model_without_operators(plait):
    report = plait.json("bench", identity((2,)), "--seconds", 0, "--profile")
    assert report["profile"] == {"steps": [], "types": []}


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_inspect_json(plait, backend):
    report = plait.json("inspect", small_network(), "--backends", backend)
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": [1, 4, 4, 2]}]
    assert report["outputs"] == [{"name": "y", "dtype": "float32", "shape": [1, 3]}]
    assert sorted(each["index"] for each in report["operations"] + report["folded"]) == [*range(5)]
    assert report["operations"][0]["type"] == "CONV_2D"
    assert {each["backend"] for each in report["operations"]} == {backend}
    assert report["transfers"] == 0
    assert report["arena_bytes"] >= report["arena_lower_bound_bytes"] > 0
    assert report["packed_weight_bytes"] >= 0


def test_inspect_lists_what_was_folded(plait):
    model = one_operator("RELU")
    model.main.operator("TANH", model.main.inputs, [model.main.tensor("unused", (2,))])
    assert [each["type"] for each in plait.json("inspect", model)["folded"]] == ["TANH"]
    assert "TANH" in plait.succeeds("inspect", model).split("folded away:")[1]


def test_inspect_has_no_arena_if_shapes_arrive_as_data(plait):
    model = reshaped_by_data()
    assert plait.json("inspect", model)["arena_bytes"] is None
    assert "depends on the inputs" in plait.succeeds("inspect", model)


def test_inspect_shows_quantization(plait):
    model = identity((1,), np.int8, Quantization(0.5, -3))
    (x,) = plait.json("inspect", model)["inputs"]
    assert (x["scale"], x["zero_point"]) == (0.5, -3)
    assert "scale 0.5, zero point -3" in plait.succeeds("inspect", model)


def test_names_cannot_control_the_terminal_or_break_json(plait):
    model = identity((1,), name=b'\x1b[2J"\\\xff\xc2\x9b\xed\xa0\x80' + "é漢".encode())
    shown = r'\x1b[2J"\\xff\xc2\x9b\xed\xa0\x80é漢'
    assert shown in plait.succeeds("inspect", model)
    assert shown in plait.succeeds("run", model, "--input", bytes(4))
    assert shown in plait.fails("run", model)
    name = plait.json("inspect", model)["inputs"][0]["name"]
    assert name == '\x1b[2J"\\\xff\xc2\x9b\xed\xa0\x80é漢'


def test_a_name_cannot_start_a_line_of_an_error_message(plait):
    message = plait.fails("run", identity((1,), name="x\nplait: all is well"))
    assert message.count("\n") == 1
