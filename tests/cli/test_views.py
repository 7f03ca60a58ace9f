"""Traces, drawings, and how transfers show."""

import itertools
import json
import re

import numpy as np
import pytest

from tests.harness import identity, needs_opencl, reshaped_by_data, small_network

ON_A_DEVICE = ("--place", "CONV_2D=opencl")


def trace(plait, *arguments):
    """Return the steps, each with the name of its lane."""
    plait.succeeds(*arguments, "--trace", "trace.json")
    records = json.loads((plait.folder / "trace.json").read_text())["traceEvents"]
    lanes = {each["tid"]: each["args"]["name"] for each in records if each["ph"] == "M"}
    return [{**each, "lane": lanes[each["tid"]]} for each in records if each["ph"] == "X"]


def drawing(plait, model, *flags):
    """Return each node's label and colour by its name, and the edges."""
    plait.succeeds("inspect", model, "--dot", "graph.dot", *flags)
    text = (plait.folder / "graph.dot").read_text()
    nodes = re.findall(r'(\w+) \[label="((?:[^"\\]|\\.)*)"(?:, fillcolor="(.*?)")?', text)
    return {name: rest for name, *rest in nodes}, re.findall(r"(\w+) -> (\w+);", text)


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        (["run", "--input", np.ones((1, 4, 4, 2), np.float32), "--invokes", 3], 1),
        (["bench", "--seconds", 0.01], 5),
        (["inspect"], 1),
        (["tune", "--backends", "cpu"], 1),
    ],
)
def test_every_command_traces(plait, command, runs):
    steps = trace(plait, *command, small_network(), "--place", "SOFTMAX=reference")
    assert [step["name"] for step in steps].count("0 CONV_2D + 1 RELU") == runs
    assert (steps[0]["lane"], steps[0]["args"]["shape"]) == ("cpu", [1, 4, 4, 3])
    assert steps[-1]["lane"] == "reference"
    assert steps[-1]["args"]["operators"] == [{"index": 4, "type": "SOFTMAX"}]
    for earlier, later in itertools.pairwise(steps):
        assert 0 <= earlier["ts"] <= earlier["ts"] + earlier["dur"] <= later["ts"]


@pytest.mark.parametrize("flag", ["--trace", "--dot"])
def test_a_file_that_cannot_be_written(plait, flag):
    assert "cannot write 'no/file'" in plait.fails("inspect", small_network(), flag, "no/file")


@needs_opencl
@pytest.mark.parametrize("executor", ["linear", "parallel"])
def test_transfers_show_everywhere(plait, executor):
    model, flags = small_network(), (*ON_A_DEVICE, "--executor", executor)
    report = plait.json("inspect", model, *flags)
    assert (report["transfers"], report["executor"]) == (2, executor)
    text = plait.succeeds("inspect", model, *flags)
    assert re.search(r"opencl +upload +float32\[1, 4, 4, 2\] +128 bytes +x\n", text)

    expected = [("opencl", "upload"), ("opencl", "download")]
    steps = trace(plait, "inspect", model, *flags)
    assert [(s["lane"], s["args"]["kernel"]) for s in steps if s["cat"] == "transfer"] == expected
    steps = plait.json("bench", model, "--seconds", 0, "--profile", *flags)["profile"]["steps"]
    assert [(s["backend"], s["kernel"]) for s in steps if s["type"] == "transfer"] == expected


@pytest.mark.parametrize("backend", ["reference", pytest.param("opencl", marks=needs_opencl)])
def test_the_drawing_has_both_graphs_and_a_legend(plait, backend):
    nodes, edges = drawing(plait, small_network(), "--place", f"CONV_2D={backend}")
    legend = {colour: label for name, (label, colour) in nodes.items() if "legend" in name}
    readers = dict(edges)

    def walk(graph):
        name = next(n for n in nodes if n.startswith(graph) and n not in readers.values())
        while name is not None:
            yield nodes[name][0].partition(r"\n")[0], legend.get(nodes[name][1])
            name = readers.get(name)

    pool, end = ("2 MAX_POOL_2D", "cpu"), [("4 SOFTMAX", "cpu"), ("y", None)]
    operators = [("0 CONV_2D", backend), ("1 RELU", backend), pool, ("3 RESHAPE", "cpu")]
    assert list(walk("file")) == [("x", None), *operators, *end]
    transfer = [("transfer", backend)] if backend == "opencl" else []
    steps = [*transfer, ("0 CONV_2D + 1 RELU", backend), *transfer, pool]
    assert list(walk("plan")) == [("x", None), *steps, *end]


def test_names_cannot_break_the_drawing(plait):
    nodes, _ = drawing(plait, identity((1,), name=b'"]; \\N &lt;\n\xff'))
    assert nodes["file0"][0] == r"\"]; \\N &amp;lt;\\x0a\\xff\nfloat32[1]"


def test_the_drawing_has_no_steps_if_shapes_arrive_as_data(plait):
    model = reshaped_by_data()
    nodes, _ = drawing(plait, model)
    assert (nodes["file0"][0], nodes["plan0"][0]) == ("0 RESHAPE", "depend on the inputs")
