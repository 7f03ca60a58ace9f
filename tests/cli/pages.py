"""Models for the tests of the HTML page, and the way to its data."""

import json
from html.parser import HTMLParser

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.differential.test_control_flow import apply
from tflite_writer import Model

# Markup, the template's own marks, quotes, a terminal escape, bidirectional controls, a line
# separator, and bytes that are not UTF-8. Then the same as every report shows it.
HOSTILE = "</script><!--<img src=x onerror=alert(1)>{{data}}\"'\\&lt;\x1b[2J\u202e\u2066\u2028"
HOSTILE_BYTES = HOSTILE.encode() + b"\xff"
SHOWN = r"""</script><!--<img src=x onerror=alert(1)>{{data}}"'\&lt;\x1b[2J\u202e\u2066\u2028\xff"""


class Page(HTMLParser):
    """The file that `inspect --html` writes: its text, its tags and its data."""

    def __init__(self, plait, model, *flags):
        super().__init__()
        done = plait("inspect", model, "--html", "page.html", *flags)
        assert done.returncode == 0, done.stderr
        self.stderr, self.path = done.stderr, plait.folder / "page.html"
        self.text = self.path.read_text(encoding="utf-8")
        self.tags, self.data = [], None
        self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.data is None and self.tags and self.tags[-1][1].get("id") == "data":
            self.data = json.loads(data)


def hostile_model(custom=False):
    """Its tensors, its signature and perhaps its operator are all named HOSTILE_BYTES."""
    model = Model()
    graph = model.main
    x, between = graph.input(HOSTILE_BYTES, (-1, 4)), graph.tensor(HOSTILE_BYTES, (1, 4))
    if custom:
        graph.custom_operator(HOSTILE_BYTES, [x], [between])
    else:
        graph.operator("SOFTMAX", [x], [between], beta=1.0)
    y = graph.output(HOSTILE_BYTES, (1, 4))
    graph.operator("SOFTMAX", [between], [y], beta=1.0)
    ends = [[schema.TensorMapT(HOSTILE_BYTES, tensor)] for tensor in (x, y)]
    model.table.signatureDefs = [schema.SignatureDefT(*ends, HOSTILE_BYTES, 0)]
    return model


def out_of_range():
    """Random indices are 0 or 1, and its table has one row."""
    model = Model()
    graph = model.main
    rows = apply(graph, "GATHER", [graph.constant([[1.0, 2.0]]), graph.input("i", (64,), np.int32)])
    graph.outputs.append(apply(graph, "SOFTMAX", [rows], beta=1.0))
    return model


def large(form, count):
    """About `count` operators: a `chain`, `wide` branches, a `ladder` of skips, or `random`."""
    model = Model()
    graph = model.main
    values = [graph.input("x", (1, 64))]
    random = np.random.default_rng(0)
    for i in range(count):
        other = {
            "chain": -1 if i % 4 < 3 else -3,
            "wide": -1 if i % 2 else 0,
            "ladder": min(i, count - i),
            "random": random.integers(max(0, i - 30), i + 1),
        }[form]
        first = {"wide": other, "random": random.integers(max(0, i - 8), i + 1)}.get(form, -1)
        values.append(apply(graph, ("ADD", "MUL")[i % 2], [values[first], values[other]]))
    ends = values[2::2] if form == "wide" else values[-1:]
    graph.outputs.append(apply(graph, "CONCATENATION", ends, axis=0))
    return model
