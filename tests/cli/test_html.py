"""The data of `inspect --html`, and names as text in every report. No browser is needed."""

import itertools
import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.cli.pages import HOSTILE, HOSTILE_BYTES, SHOWN, Page, hostile_model, large, out_of_range
from tests.differential.test_control_flow import apply, growing_loop, loop_inputs
from tests.harness import identity, needs_opencl, one_operator, small_network
from tests.onnx import models as onnx
from tflite_writer import Model

DOES_NOTHING = """
#include <plait/custom_op.h>
static const char* run(const plait_custom_call* call) { return 0; }
const plait_custom_op* plait_custom_ops(void) {
  static const plait_custom_op ops[] = {{.name = "NAME", .run = run}, {0}};
  return ops;
}
"""


def steps_of(plan):
    return [node for node in plan["plan"]["nodes"] if "terminal" not in node]


def given(*arrays):
    return [word for array in arrays for word in ("--input", array)]


def test_the_page_needs_no_other_file(plait):
    page = Page(plait, small_network())
    assert not [tag for tag in page.tags if {"src", "href"} & tag[1].keys()]
    assert "default-src 'none'" in page.text
    assert not [word for word in ("{{", "http:", "https:", "url(", "@import") if word in page.text]
    assert "function layOut(" in page.text


def test_operators_have_their_wiring_and_reasons(plait):
    model, flags = small_network(), ("--place", "SOFTMAX=reference")
    data = Page(plait, model, *flags).data
    assert data["operators"] == plait.json("inspect", model, *flags)["operations"]
    nodes = data["graphs"][0]["nodes"]
    assert [node["sources"] for node in nodes] == [[5], [0], [1], [2], [3], [], [4]]
    assert nodes[0]["inputs"] == [
        {"name": "x", "type": "float32[1, 4, 4, 2]"},
        {"name": "w", "type": "float32[3, 1, 1, 2]", "constant_bytes": 24},
    ]


def test_a_fused_step_is_timed_once(plait):
    data = Page(plait, small_network()).data
    (plan,) = data["plans"]
    assert [step["operators"] for step in steps_of(plan)] == [[0, 1], [2], [4]]
    assert 3 in plan["plan"]["operators"]  # the reshape, which needs no step
    assert len(plan["step_ms"]) == 3
    assert min(*plan["step_ms"], data["run"]["median_ms"]) > 0
    assert plan["calls"] == 1


@needs_opencl
def test_transfers_are_steps_and_a_device_has_its_own_arena(plait):
    (plan,) = Page(plait, small_network(), "--place", "CONV_2D=opencl").data["plans"]
    assert [s["kernel"] for s in steps_of(plan) if s["is_transfer"]] == ["upload", "download"]
    assert [arena["space"] for arena in plan["plan"]["arenas"]] == ["host", "opencl"]


def convolutions():
    """Has scratch memory, work in place, and pieces that are written into a concatenation."""
    model = Model()
    graph = model.main
    x = graph.input("x", (1, 24, 24, 16))
    options = {"stride_w": 1, "stride_h": 1, "padding": "SAME"}
    for size in (3, 1, 5):
        weights = graph.constant(np.ones((8, size, size, 16), np.float32))
        half = apply(graph, "CONV_2D", [x, weights, None], **options)
        x = apply(graph, "CONCATENATION", [apply(graph, "TANH", [half]), half], axis=3)
    graph.outputs.append(apply(graph, "SOFTMAX", [x], beta=1.0))
    return model


@pytest.mark.parametrize(
    "flags",
    [
        ["--threads", 1],
        ["--threads", 2, "--executor", "dataflow"],
        pytest.param(["--place", "TANH=opencl"], marks=needs_opencl),
    ],
)
def test_the_blocks_agree_with_the_planner(plait, flags):
    (plan,) = Page(plait, convolutions(), *flags).data["plans"]
    arenas, bound = plan["plan"]["arenas"], 0
    for arena in arenas:
        heights = []
        for step in range(len(steps_of(plan))):
            alive = [b for b in arena["blocks"] if b["steps"][0] <= step <= b["steps"][-1]]
            spans = sorted((block["offset"], block["offset"] + block["bytes"]) for block in alive)
            edges = [*itertools.chain(*spans), arena["bytes"]]
            assert edges == sorted(edges)
            heights.append(sum(block["bytes"] for block in alive))
        bound += max(heights)
    report = plait.json("inspect", convolutions(), *flags)
    assert sum(arena["bytes"] for arena in arenas) == report["arena_bytes"]
    assert bound == report["arena_lower_bound_bytes"]


def test_a_loop_has_its_graphs_and_counts_its_calls(plait):
    data = Page(plait, growing_loop(), *given(*loop_inputs(5))).data
    assert data["graphs"][0]["calls"] == [
        {"operator": 0, "role": "condition", "graph": 1},
        {"operator": 0, "role": "body", "graph": 2},
    ]
    calls = dict.fromkeys(range(7), 0)
    for plan in data["plans"]:
        for step in steps_of(plan):
            calls[step["operators"][0]] += plan["calls"]
    types = {operator["type"]: calls[operator["index"]] for operator in data["operators"]}
    assert (types["WHILE"], types["LESS"], types["CONCATENATION"]) == (0, 6, 5)


def test_a_signature_chooses_what_runs(plait):
    model = one_operator("TANH")
    other = model.subgraph("other")
    other.outputs.append(apply(other, "ABS", [other.input("a", (3,))]))
    model.table.signatureDefs = [schema.SignatureDefT([], [], "size", other.index)]
    for flags, graph in (((), 0), (("--signature", "size"), 1)):
        data = Page(plait, model, *flags).data
        assert (data["run"]["graph"], len(data["graphs"])) == (graph, 2)
        assert [step["operators"] for step in steps_of(data["plans"][0])] == [[graph]]
    assert "no signature" in plait.fails("inspect", model, "--html", "p", "--signature", "none")


def test_open_shapes_follow_the_given_inputs(plait):
    nodes = [onnx.node("Tanh", "x", "t"), onnx.node("Softmax", "t")]
    model = onnx.model(onnx.graph(nodes, [onnx.declared("x", ("n", 4))])).SerializeToString()
    run = Page(plait, model).data["run"]
    assert run["inputs"] == [{"name": "x", "type": "float32[1, 4]", "is_open": 1}]
    data = Page(plait, model, *given(np.ones((7, 4), np.float32))).data
    for nodes in (steps_of(data["plans"][0]), data["graphs"][0]["nodes"]):
        assert nodes[0]["outputs"][0]["type"] == "float32[7, 4]"


def test_shapes_are_worked_out_or_else_marked_as_unknown(plait):
    nodes = [onnx.node("Shape", "x", "s"), onnx.node("Expand", "one,s", "e")]
    nodes += [onnx.node("NonZero", "x", "z"), onnx.node("Neg", "z")]
    inputs = [onnx.declared("x", ("n", 4))]
    model = onnx.model(onnx.graph(nodes, inputs, ("e", "y"), one=np.float32(1)))
    data = Page(plait, model.SerializeToString(), *given(np.ones((7, 4), np.float32))).data
    outputs = [node for node in data["graphs"][0]["nodes"] if node.get("terminal") == "output"]
    assert [node["inputs"][0]["type"] for node in outputs] == ["float32[7, 4]", "int64[?]"]


def test_a_model_that_fails_on_random_inputs_has_all_but_times(plait):
    page = Page(plait, out_of_range())
    assert "GATHER" in page.data["run"]["failure"]
    assert "no times" in page.stderr
    (plan,) = page.data["plans"]
    assert (plan["step_ms"], len(steps_of(plan))) == ([], 2)

    assert Page(plait, out_of_range(), *given(np.zeros(64, np.int32))).data["run"]["runs"] > 0
    wrong = given(np.ones(64, np.int32))
    assert "GATHER" in plait.fails("inspect", out_of_range(), "--html", "page.html", *wrong)


def test_a_model_without_operators(plait):
    data = Page(plait, identity((1,))).data
    assert (data["operators"], data["plans"]) == ([], [])


def test_the_data_grows_in_step_with_the_model(plait):
    small, big = (Page(plait, large("chain", count)) for count in (100, 1000))
    assert len(big.data["operators"]) == 1001
    assert len(json.dumps(big.data)) < 11 * len(json.dumps(small.data))


def test_wrong_usage(plait):
    assert "cannot write 'no/file'" in plait.fails("inspect", identity((1,)), "--html", "no/file")
    message = plait.fails("inspect", identity((1,)), *given(bytes(4)), status=2)
    assert "only --html and --trace" in message


def assert_is_inert(text):
    assert not set(text) & set("\x1b\u202e\u2066\u2028")


def test_names_stay_text_in_the_page(plait):
    page = Page(plait, plait.file(hostile_model(), "<b>\u202e.tflite"))
    assert page.tags == Page(plait, small_network()).tags
    assert "<!--" not in page.text
    assert_is_inert(page.text)
    assert page.data["name"] == r"<b>\u202e.tflite"
    assert page.data["signatures"][0]["key"] == page.data["run"]["inputs"][0]["name"] == SHOWN
    assert page.data["graphs"][0]["nodes"][0]["outputs"][0]["name"] == SHOWN


def test_names_stay_text_in_the_terminal_and_the_drawing(plait):
    model = hostile_model()
    for text in (
        plait.succeeds("inspect", model, "--dot", "graph.dot"),
        plait.succeeds("run", model, *given(bytes(16))),
        plait.fails("run", model),
        plait.fails("run", model, "--signature", "none"),
        plait.fails("inspect", hostile_model(custom=True)),
    ):
        assert SHOWN in text
        assert_is_inert(text)
    assert_is_inert((plait.folder / "graph.dot").read_text(encoding="utf-8"))


def test_names_keep_their_value_in_json(plait):
    text = plait.succeeds("inspect", hostile_model(), "--json")
    assert_is_inert(text)
    report = json.loads(text)
    assert report["inputs"][0]["name"] == report["signatures"][0]["key"] == HOSTILE + "\xff"


def test_a_custom_operators_name_stays_text(plait):
    name = "".join(f"\\{byte:o}" for byte in HOSTILE_BYTES)
    library = plait.library(DOES_NOTHING.replace("NAME", name), "libnothing.so")
    model, flags = hostile_model(custom=True), ("--custom-ops", library, "--trace", "trace.json")
    page = Page(plait, model, *flags, "--dot", "graph.dot")
    assert SHOWN in page.data["operators"][0]["type"]
    profile = ("bench", model, *flags, "--seconds", 0, "--profile")
    tables = [plait.succeeds("inspect", model, *flags), plait.succeeds(*profile)]
    assert all(SHOWN in table for table in tables)
    trace, drawing = ((plait.folder / each).read_text() for each in ("trace.json", "graph.dot"))
    report = plait.succeeds(*profile, "--json")
    assert HOSTILE in json.loads(report)["profile"]["steps"][0]["type"]
    assert any(HOSTILE in event["name"] for event in json.loads(trace)["traceEvents"])
    assert_is_inert("".join([page.text, *tables, trace, drawing, report]))


def test_other_scripts_are_shown_as_they_are(plait):
    name = "\u05e9\u05dc\u05d5\u05dd \u0645\u06cc\u200c\u0634\u0648\u062f 漢 🙂"
    assert name in plait.succeeds("inspect", identity((1,), name=name))


def test_the_drawing_cuts_a_long_name_between_characters(plait):
    plait.succeeds("inspect", identity((1,), name="漢" * 100), "--dot", "graph.dot")
    assert f'"{"漢" * 80}...' in (plait.folder / "graph.dot").read_text(encoding="utf-8")
