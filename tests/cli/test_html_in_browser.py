"""The script of `inspect --html`, in Chromium."""

import numpy as np
import pytest

from tests.cli.browser import CHROMIUM, Browser
from tests.cli.pages import SHOWN, Page, hostile_model, large, out_of_range
from tests.differential.test_control_flow import growing_loop, loop_inputs
from tests.harness import identity, needs_opencl, reshaped_by_data, small_network
from tests.onnx import models as onnx

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def show(plait, browser):
    """Opens a model's page. The test fails if the page has anything to complain of."""

    def open_page(model, *flags):
        browser.open(Page(plait, model, *flags).path)
        return browser

    browser.problems.clear()
    yield open_page
    browser.value("0")
    assert browser.problems == []


def node(title):
    cell = f"app.graph.layout.cells.find((cell) => cell.item.title === {title!r})"
    return f"app.graph.pointOf({cell})"


def column(page, number):
    return page.texts(f"#table-body .row > :nth-child({number})")


def test_the_selection_is_shared(show):
    page = show(small_network())
    page.click("#graph", node("1 RELU"))
    assert page.texts("[aria-selected=true] > :nth-child(4)") == ["fused in 0"]
    assert "computed in the step of 0 CONV_2D" in page.texts("#details")[0]

    block = "app.state.plan.arenas[0].blocks.find((block) => block.first === 0 && !block.isScratch)"
    middle = "(([x, y, width, height]) => ({x: x + width / 2, y: y + height / 2}))"
    page.click("#arena", f"{middle}(app.arena.rectangleOf({block}))")
    assert "from step 0 to step 1" in page.texts("#details")[0]
    assert sorted(page.texts(".related > :first-child")) == ["0", "1", "2"]

    page.click("#table-head :first-child button")
    page.click("#table-body .row:nth-child(3)")
    assert page.value("app.graph.focus.item.title") == "2 MAX_POOL_2D"
    page.press("ArrowDown")
    assert "needs no step" in page.texts("#details")[0]


def test_search_and_sorting(show):
    page = show(small_network())
    page.click("#table-head :nth-child(2) button")
    assert column(page, 2) == ["CONV_2D +1 fused", "MAX_POOL_2D", "RELU", "RESHAPE", "SOFTMAX"]
    page.press("/", *"softm", "Enter")
    assert (column(page, 2), page.texts("#details h2")) == (["SOFTMAX"], ["4 SOFTMAX"])
    page.press("Escape", *"#2")
    assert column(page, 2) == ["MAX_POOL_2D"]


def test_dragging_pans_and_the_wheel_zooms_about_the_pointer(show):
    page = show(small_network())
    relu = node("1 RELU")
    start = page.value(relu)
    page.mouse("mousePressed", "#graph", "{x: 20, y: 20}", button="left")
    for kind in ("mouseMoved", "mouseReleased"):
        page.mouse(kind, "#graph", "{x: 70, y: 50}", button="left")
    moved = pytest.approx({"x": start["x"] + 50, "y": start["y"] + 30}, abs=1)
    assert page.value(relu) == moved
    scale = page.value("app.graph.camera.scale")
    page.mouse("mouseWheel", "#graph", relu, deltaX=0, deltaY=-120)
    assert page.value(relu) == moved
    assert page.value("app.graph.camera.scale") > scale


@needs_opencl
def test_the_shares_add_up_with_transfers(show):
    page = show(small_network(), "--place", "CONV_2D=opencl")
    for view in ("#show-steps", "#show-operators"):
        page.click(view)
        assert {"upload", "download"} < set(column(page, 2))
        shares = [float(share[:-1]) for share in column(page, 5) if share]
        assert sum(shares) == pytest.approx(100, abs=0.5)


def test_a_loop_leads_to_its_body(show):
    page = show(growing_loop(), *(word for each in loop_inputs(5) for word in ("--input", each)))
    page.click("#graph", node("0 WHILE"))
    page.click("#details dd div:nth-child(2) .link")
    assert page.texts("#graphs :checked") == ["body of 0 WHILE"]
    assert page.value("app.graph.layout.cells.some((cell) => cell.item.type === 'SLICE')")


def test_an_onnx_loop_is_one_operator_in_several_graphs(show):
    carried = [onnx.declared("i", (), np.int64), onnx.declared("on", (), np.bool_)]
    nodes = [onnx.node("Tanh", "v", "w"), onnx.node("Identity", "on", "still")]
    body = onnx.graph(nodes, [*carried, onnx.declared("v", (2,))], ("still", "w", "w"))
    loop = onnx.node("Loop", "n,,x", "y,all", body=body)
    main = onnx.graph([loop], [onnx.declared("x", (2,))], ("y", "all"), n=np.int64(3))
    page = show(onnx.model(main).SerializeToString())
    page.press("/", *"#1", "Enter")
    assert page.texts("#graphs :checked") == ["body of 0 Loop"]
    page.click("#show-steps")
    assert "over 3 calls" in page.texts("#details")[0]


@pytest.mark.parametrize("model", [out_of_range, reshaped_by_data])
def test_a_run_that_fails_is_explained(show, model):
    page = show(model())
    page.click("#show-steps")
    assert "There are no times" in page.texts("#notes")[0]


def test_a_model_without_operators(show):
    page = show(identity((1,)))
    page.click("#show-steps")
    page.click("#arena")
    assert "0 operators" in page.texts("#subtitle")[0]


def test_names_stay_text(show):
    page = show(hostile_model())
    page.click("#graph", node("0 SOFTMAX"))
    assert page.texts("#details bdi") == [SHOWN, SHOWN]
    assert page.texts("#graphs option") == [f"signature '{SHOWN}'"]
    assert page.texts("img") == []


# Walks the links from each node, as a reader's eye would.
FAULTS = """(({layout: {cells}}) => ({
  overlaps: cells.filter((a) => cells.some((b) =>
    a !== b && a.y === b.y && Math.abs(a.x - b.x) < NODE_WIDTH)).length,
  miswired: cells.filter((cell) => {
    const ends = linksAround(cell).flatMap(({from, to}) => [from, to]).filter((end) => end.item);
    const [drawn, real] = [new Set([cell, ...ends]), [cell, ...cell.sources, ...cell.readers]];
    return drawn.size !== real.length || !real.every((each) => drawn.has(each));
  }).length,
}))(app.graph)"""


@pytest.mark.parametrize("form", ["chain", "wide", "ladder", "random"])
def test_a_thousand_operators(show, form):
    page = show(large(form, 1000))
    assert page.value(FAULTS) == {"overlaps": 0, "miswired": 0}
    bounds = page.value("app.graph.layout.bounds")
    assert 0.2 < bounds["width"] / bounds["height"] < 8
    assert len(column(page, 1)) < 100
    page.press("/", *"#1000", "Enter")
    page.click("#graph", node("1000 CONCATENATION"))
    assert page.texts("#details h2") == ["1000 CONCATENATION"]
