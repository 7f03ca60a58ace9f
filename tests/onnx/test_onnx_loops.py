"""What Loop and Scan collect, and how Scan walks its sequences."""

import numpy as np
import pytest

from tests.onnx.models import (
    assert_agrees,
    declared,
    floats,
    graph,
    ints,
    model,
    node,
    refusal,
    run,
)

TURN = [declared("turn", [], np.int64), declared("going", [], bool)]
MORE = declared("more", [], bool)
GOES_ON = node("Identity", "going", "more")


def running_sums(shape, item=None, **attributes):
    body = graph(
        [node("Add", "sum,item", "next"), node("Identity", "next", "kept")],
        [declared("sum", item), declared("item", item)],
        [declared("next", item), declared("kept", item)],
    )
    scan = node("Scan", "start,x", "y,sums", body=body, num_scan_inputs=1, **attributes)
    return model(graph([scan], [declared("start", item), declared("x", shape)], ["y", "sums"]))


def collecting_loop(nodes, **constants):
    """Collects what the nodes call `kept`."""
    body = graph([GOES_ON, *nodes], TURN, [MORE, declared("kept")])
    inputs = [declared("turns", [], np.int64), declared("x", ["n", "m"])]
    return model(graph([node("Loop", "turns,", body=body)], inputs, **constants))


@pytest.mark.parametrize("steps", [1, 2, 50_000])
def test_a_scan_of_any_length_agrees(steps):
    assert_agrees(running_sums(["n", 3], [3]), floats(3), floats(steps, 3))


def test_a_scan_of_nothing_gives_its_start_and_an_empty_stack():
    last, sums = run(running_sums(["n", 3], [3]), floats(3), floats(0, 3))
    np.testing.assert_array_equal(last, floats(3))
    assert sums.shape == (0, 3)


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2])
def test_a_scan_needs_no_rank(axis):
    x = floats(2, 3, 4)
    items = np.moveaxis(x, axis, 0)
    _, sums = run(running_sums(None, scan_input_axes=[axis]), np.zeros_like(items[0]), x)
    np.testing.assert_allclose(sums, items.cumsum(0), atol=1e-6, strict=True)


def zipping_scan():
    """Its body reads an outer value, and gives an item, that value and a constant as they are."""
    nodes = [node("Mul", "a,b", "product"), node("Add", "product,outer", "sum")]
    nodes += [node("Identity", name, f"{name}_kept") for name in ("a", "outer", "fixed")]
    kept = [declared(name) for name in ("sum", "a_kept", "outer_kept", "fixed_kept")]
    body = graph(nodes, [declared("a", [3]), declared("b", [3])], kept, fixed=floats(2))
    scan = node("Scan", "x,z", "s,t,u,v", body=body, num_scan_inputs=2)
    inputs = [declared("x", ["n", 3]), declared("z", ["m", 3]), declared("outer", [3])]
    return model(graph([scan], inputs, ["s", "t", "u", "v"]))


def test_a_scan_walks_its_sequences_together():
    assert_agrees(zipping_scan(), floats(5, 3), floats(5, 3, seed=1), floats(3))


@pytest.mark.parametrize("other", [4, 6])
def test_sequences_of_unequal_length_are_refused(other):
    assert "the same length" in refusal(zipping_scan(), floats(5, 3), floats(other, 3), floats(3))


def test_a_scan_may_hold_another():
    inner = running_sums(["m", 2], [2]).graph.node[0]
    body = graph(
        [inner],
        [declared("start", [2]), declared("x", [4, 2])],
        [declared("y", [2]), declared("sums", [4, 2])],
    )
    outer = node("Scan", "first,all", "last,every", body=body, num_scan_inputs=1)
    main = graph([outer], [declared("first", [2]), declared("all", ["n", 4, 2])], ["last", "every"])
    assert_agrees(model(main), floats(2), floats(3, 4, 2))


@pytest.mark.parametrize("turns", [1, 3, 50_000])
def test_a_loop_collects_any_number_of_items(turns):
    loop = collecting_loop([node("Gather", "x,turn", "kept")])
    assert_agrees(loop, np.array(turns), floats(50_000, 3))


def test_items_of_unequal_shape_are_refused():
    nodes = [node("Unsqueeze", "turn,zero", "end"), node("Slice", "x,zero,end", "kept")]
    message = refusal(collecting_loop(nodes, zero=ints(0)), np.array(3), floats(4, 2))
    assert "(Loop): cannot stack [1, 2] on the earlier results [0, 2]" in message


def test_a_stack_counts_against_the_memory_limit():
    loop, x = collecting_loop([node("Neg", "x", "kept")]), floats(16, 1024)
    limit = {"memory-limit": "20M"}
    assert run(loop, np.array(130), x, **limit)[0].shape == (130, 16, 1024)
    assert "limit" in refusal(loop, np.array(400), x, **limit)
