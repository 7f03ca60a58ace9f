"""Sequences and optionals: edited, and passed through control flow."""

import os

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.onnx.models import (
    assert_agrees,
    declared,
    element_type,
    floats,
    graph,
    ints,
    model,
    node,
    refusal,
    run,
)

SEEDS = range(10 * int(os.environ.get("PLAIT_SEEDS", "6")))
TENSOR = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
X = floats(4, 3, 2)
INPUT = declared("x", ["a", "b", "c"])


def sequence(name):
    return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)


def optional(name):
    return helper.make_value_info(name, helper.make_optional_type_proto(TENSOR))


def loop(nodes, carried, results, operands, outputs, turn="turn"):
    going, more = (declared(f"{name}_{turn}", [], bool) for name in ("in", "after"))
    nodes = [node("Identity", going.name, more.name), *nodes]
    body = graph(nodes, [declared(turn, [], np.int64), going, *carried], [more, *results])
    return node("Loop", f"turns,,{operands}", outputs, body=body)


def branch(then, otherwise, output, kind, condition="condition"):
    """Each branch is nodes whose last makes the result."""
    graphs = [graph(nodes, [], [kind(nodes[-1].output[0])]) for nodes in (then, otherwise)]
    return node("If", condition, output, then_branch=graphs[0], else_branch=graphs[1])


def with_turns(nodes, outputs="y", **constants):
    return model(graph(nodes, [declared("turns", [], np.int64), INPUT], outputs, **constants))


def with_condition(nodes, outputs="y", **constants):
    return model(graph(nodes, [declared("condition", [], bool), INPUT], outputs, **constants))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_agree(seed):
    """Items differ in length along one axis, and a position is a constant or an input."""
    random = np.random.default_rng(seed)
    axis, count = int(random.integers(-3, 3)), int(random.integers(1, 4))
    constants, fed = {}, {}

    def item(length):
        shape = [2, 3, 2]
        shape[axis] = length
        return random.standard_normal(shape, np.float32)

    def operand(value):
        name = f"v{len(constants) + len(fed)}"
        (fed if random.integers(2) else constants)[name] = np.asarray(value)
        return name

    sizes = random.integers(1, 4, count)
    if random.integers(2):
        operands = f"{operand(item(sizes.sum()))},{operand(sizes)}"
        nodes = [node("SplitToSequence", operands, "s0", axis=axis)]
    else:
        nodes = [node("SequenceConstruct", ",".join(operand(item(n)) for n in sizes), "s0")]
    for i in range(4):
        erases = count > 1 and random.integers(2)
        operands = [f"s{i}"] if erases else [f"s{i}", operand(item(random.integers(0, 3)))]
        if random.integers(3):
            operands.append(operand(random.integers(-count, count + (not erases))))
        operator = "SequenceErase" if erases else "SequenceInsert"
        nodes.append(node(operator, ",".join(operands), f"s{i + 1}"))
        count += -1 if erases else 1
    nodes += [
        node("ConcatFromSequence", "s4", axis=axis),
        node("SequenceAt", f"s4,{operand(random.integers(-count, count))}", "z"),
        node("SequenceLength", "s4", "n"),
    ]
    inputs = [declared(name, [None] * value.ndim, value.dtype) for name, value in fed.items()]
    assert_agrees(model(graph(nodes, inputs, "yzn", **constants)), *fed.values())


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_split_is_edited_and_stacked(axis, keepdims):
    nodes = [
        node("SplitToSequence", "x", "parts", axis=axis, keepdims=keepdims),
        node("SequenceErase", "parts", "fewer"),
        node("ConcatFromSequence", "fewer", axis=1, new_axis=1),
    ]
    assert_agrees(model(graph(nodes, [INPUT])), X)


APPENDS = [
    node("Cast", "turn", "factor", to=TensorProto.FLOAT),
    node("Mul", "x,factor", "item"),
    node("SequenceInsert", "before,item", "after"),
]


def collecting(nodes, start, *readers, outputs="y", **constants):
    turning = loop(nodes, [sequence("before")], [sequence("after")], "start", "all")
    return with_turns([start, turning, *readers], outputs, **constants)


@pytest.mark.parametrize("turns", [1, 2, 9])
@pytest.mark.parametrize(("axis", "new_axis"), [(0, 0), (1, 0), (0, 1), (-1, 1)])
def test_a_loop_appends_to_a_list(turns, axis, new_axis):
    joins = node("ConcatFromSequence", "all", axis=axis, new_axis=new_axis)
    case = collecting(APPENDS, node("SequenceEmpty", "", "start"), joins)
    assert_agrees(case, np.array(turns), X)


@pytest.mark.parametrize("turns", [0, 1, 5])
def test_a_loop_appends_items_of_different_lengths(turns):
    nodes = [
        node("Unsqueeze", "turn,zero", "end"),
        node("Slice", "x,zero,end,one", "item"),
        node("SequenceInsert", "before,item", "longer"),
        node("SequenceInsert", "longer,x", "longest"),
        node("Identity", "longest", "after"),
    ]
    readers = node("ConcatFromSequence", "all", axis=1), node("SequenceLength", "all", "n")
    start = node("SequenceConstruct", "x", "start")
    case = collecting(nodes, start, *readers, outputs="yn", zero=ints(0), one=ints(1))
    assert_agrees(case, np.array(turns), X)


@pytest.mark.parametrize("dtype", [np.float16, np.int8, bool])
def test_a_loop_collects_other_types(dtype):
    to = element_type(dtype)
    nodes = [*APPENDS[:2], node("Cast", "item", "cast", to=to)]
    nodes.append(node("SequenceInsert", "before,cast", "after"))
    start, joins = (
        node("SequenceEmpty", "", "start", dtype=to),
        node("ConcatFromSequence", "all", axis=1),
    )
    expected = np.concatenate([(X * turn).astype(dtype) for turn in range(3)], 1)
    assert_agrees(collecting(nodes, start, joins), np.array(3), X, oracle=lambda *_: [expected])


def test_a_long_list_is_collected():
    """To copy the list in each turn would move over 600 GB."""
    x = floats(1, 8, 16)
    joins = node("ConcatFromSequence", "all", axis=0)
    (y,) = run(collecting(APPENDS, node("SequenceEmpty", "", "start"), joins), np.array(50_000), x)
    np.testing.assert_array_equal(y, np.arange(50_000, dtype=np.float32)[:, None, None] * x)


@pytest.mark.parametrize("turns", [0, 1, 6])
def test_a_loop_reads_and_edits_its_list(turns):
    nodes = [
        node("SequenceAt", "before,last", "latest"),
        node("SequenceAt", "before,first", "earliest"),
        node("Add", "latest,earliest", "item"),
        node("SequenceErase", "before,first", "fewer"),
        node("SequenceInsert", "fewer,item", "after"),
    ]
    start, joins = node("SplitToSequence", "x", "start"), node("ConcatFromSequence", "all", axis=0)
    case = collecting(nodes, start, joins, first=np.int64(0), last=np.int64(-1))
    assert_agrees(case, np.array(turns), X)


def test_a_loop_appends_what_follows_from_its_last_item():
    nodes = [node("SequenceAt", "before,turn", "latest"), node("Sin", "latest", "item"), APPENDS[2]]
    start = node("SequenceConstruct", "x", "start")
    case = collecting(nodes, start, node("ConcatFromSequence", "all", axis=0, new_axis=1))
    assert_agrees(case, np.array(4), X)


def test_a_loop_appends_only_in_some_turns():
    then = [node("SequenceInsert", "before,item", "longer")]
    nodes = [*APPENDS[:2], node("Less", "one,turn", "is_late")]
    nodes.append(branch(then, [node("Identity", "before", "same")], "after", sequence, "is_late"))
    start, joins = node("SequenceEmpty", "", "start"), node("ConcatFromSequence", "all", axis=-1)
    assert_agrees(collecting(nodes, start, joins, one=np.int64(1)), np.array(5), X)


def test_nested_loops_append_to_one_list():
    inner = loop(APPENDS, [sequence("before")], [sequence("after")], "outer", "grown")
    outer = loop([inner], [sequence("outer")], [sequence("grown")], "start", "all", "round")
    nodes = [node("SequenceEmpty", "", "start"), outer, node("ConcatFromSequence", "all", axis=0)]
    assert_agrees(with_turns(nodes), np.array(3), X)


def test_lists_are_carried_among_tensors_and_stacks():
    nodes = [*APPENDS, node("Add", "sum,item", "next"), node("Neg", "item", "kept")]
    nodes.append(node("Identity", "before", "lagging"))
    carried = [sequence("before"), declared("sum"), sequence("unread")]
    results = [sequence("after"), declared("next"), sequence("lagging"), declared("kept")]
    nodes = [
        node("SequenceConstruct", "x", "start"),
        loop(nodes, carried, results, "start,x,start", "all,s,most,k"),
        node("ConcatFromSequence", "all", axis=0),
        node("ConcatFromSequence", "most", "z", axis=0),
    ]
    assert_agrees(with_turns(nodes, "yzsk"), np.array(3), X)


@pytest.mark.parametrize("condition", [False, True])
def test_branches_give_different_sequences(condition):
    then = [node("SequenceConstruct", "x,x", "two")]
    otherwise = [node("SplitToSequence", "x", "parts", axis=1)]
    nodes = [branch(then, otherwise, "s", sequence), node("ConcatFromSequence", "s", axis=2)]
    assert_agrees(with_condition(nodes), np.array(condition), X)


def element_or_negative(name):
    then, otherwise = [node("OptionalGetElement", name, "element")], [node("Neg", "x", "negative")]
    return [node("OptionalHasElement", name, "h"), branch(then, otherwise, "y", declared, "h")]


@pytest.mark.parametrize("condition", [False, True])
def test_a_branch_gives_an_optional(condition):
    then, otherwise = [node("Optional", "x", "some")], [node("Optional", "", "none", type=TENSOR)]
    nodes = [branch(then, otherwise, "maybe", optional), *element_or_negative("maybe")]
    assert_agrees(with_condition(nodes, "yh"), np.array(condition), X)


@pytest.mark.parametrize("turns", [0, 3])
def test_a_loop_carries_an_optional(turns):
    nodes = [*APPENDS[:2], node("Optional", "item", "after")]
    nodes = [
        node("Optional", "", "start", type=TENSOR),
        loop(nodes, [optional("before")], [optional("after")], "start", "maybe"),
        *element_or_negative("maybe"),
    ]
    assert_agrees(with_turns(nodes, "yh"), np.array(turns), X)


def test_an_empty_optional_fails_only_the_run_that_reads_it():
    empty = node("Optional", "", "none", type=TENSOR)
    assert_agrees(model(graph([empty, *element_or_negative("none")], [INPUT])), X)
    unguarded = model(graph([empty, node("OptionalGetElement", "none")], [INPUT]))
    assert "index 0 is out of range" in refusal(unguarded, X)


@pytest.mark.parametrize(
    ("edit", "position"),
    [("SequenceAt", 2), ("SequenceAt", -3), ("SequenceErase", 2), ("SequenceInsert", 3)],
)
def test_a_position_out_of_range_fails_the_run(edit, position):
    operands = "s,x,turns" if edit == "SequenceInsert" else "s,turns"
    reader = node("Identity", "e") if edit == "SequenceAt" else node("SequenceAt", "e,zero")
    nodes = [node("SequenceConstruct", "x,x", "s"), node(edit, operands, "e"), reader]
    assert "out of range" in refusal(with_turns(nodes, zero=np.int64(0)), np.array(position), X)


@pytest.mark.parametrize("new_axis", [0, 1])
def test_items_that_do_not_fit_each_other_are_not_joined(new_axis):
    """They have equally many elements."""
    start = node("SequenceConstruct", "turned", "start")
    joins = node("ConcatFromSequence", "all", axis=0, new_axis=new_axis)
    case = collecting(APPENDS, start, joins, turned=X.transpose(0, 2, 1))
    assert "cannot reshape" in refusal(case, np.array(1), X)


def test_items_of_different_ranks_are_only_listed():
    start = node("SequenceConstruct", "row,x", "start")
    listed = with_turns([start, node("SequenceAt", "start,at")], row=X[0], at=np.int64(0))
    assert_agrees(listed, np.array(0), X)
    packed = with_turns([start, node("SequenceAt", "start,turns")], row=X[0])
    assert "tensors of different ranks" in refusal(packed, np.array(0), X)


def splitting(sizes, is_fed, *readers, outputs="y", keepdims=1, axis=0, **constants):
    """The model, and its inputs."""
    sizes = np.array(sizes, np.int64)
    nodes = [node("SplitToSequence", "x,sizes", "s", axis=axis, keepdims=keepdims), *readers]
    if not is_fed:
        return model(graph(nodes, [INPUT], outputs, sizes=sizes, **constants)), X
    inputs = [INPUT, declared("sizes", [None] * sizes.ndim, np.int64)]
    return model(graph(nodes, inputs, outputs, **constants)), X, sizes


@pytest.mark.parametrize("is_fed", [False, True])
@pytest.mark.parametrize(("sizes", "axis"), [(1, 0), (1, -2), ([1, 1, 1], 1), ([0, 4, 0], 0)])
def test_only_a_scalar_size_lets_a_split_drop_its_axis(sizes, axis, is_fed):
    readers = node("ConcatFromSequence", "s", axis=0), node("SequenceAt", "s,at", "z")
    options = {"outputs": "yz", "keepdims": 0, "axis": axis, "at": np.int64(1)}
    assert_agrees(*splitting(sizes, is_fed, *readers, **options))


@pytest.mark.parametrize("is_fed", [False, True])
@pytest.mark.parametrize("sizes", [[1, 2], [3, 3], [-1, 5], [-1], [], [[2, 2]], 0, -1, 2])
def test_sizes_that_do_not_fit_the_axis_are_refused(sizes, is_fed):
    reader = node("SequenceAt", "s,at")
    case = splitting(sizes, is_fed, reader, keepdims=sizes != 2, at=np.int64(0))
    for optimize in ("on", "off"):
        assert "SplitToSequence" in refusal(*case, optimize=optimize)


@pytest.mark.parametrize(("mask", "axis"), [("item", 0), ("item", -1), ("column", -2)])
def test_a_loop_appends_what_a_mask_picks(mask, axis):
    nodes = [
        node("Gather", "x,turn", "item"),
        node("Gather", "item,first", "column", axis=1),
        node("Greater", f"{mask},zero", "mask"),
        node("NonZero", "mask", "positions"),
        node("Transpose", "positions", "tuples", perm=[1, 0]),
        node("GatherND", "item,tuples", "picked"),
        node("SequenceInsert", "before,picked", "after"),
    ]
    start, joins = node("SequenceEmpty", "", "start"), node("ConcatFromSequence", "all", axis=axis)
    case = collecting(nodes, start, joins, zero=np.float32(0), first=np.int64(0))
    assert_agrees(case, np.array(4), X)


@pytest.mark.parametrize("new_axis", [0, 1])
def test_items_of_an_unknown_rank_are_joined_along_the_first_axis(new_axis):
    nodes = [*APPENDS[:2], node("Squeeze", "item", "less")]
    nodes.append(node("SequenceInsert", "before,less", "after"))
    joins = node("ConcatFromSequence", "all", axis=0, new_axis=new_axis)
    assert_agrees(collecting(nodes, node("SequenceEmpty", "", "start"), joins), np.array(3), X[:1])


def summing(name):
    nodes = [node("SequenceAt", f"{name},step", "read"), node("Add", "sum,read", "next")]
    return loop(nodes, [declared("sum")], [declared("next")], "x", "y", "step")


def test_a_loop_reads_a_fixed_list():
    nodes = [node("Sin", "x", "a"), node("SequenceConstruct", "a,x,c", "s"), summing("s")]
    assert_agrees(with_turns(nodes, c=floats(3, 2)[None]), np.array(3), X)


def test_a_long_list_is_read():
    """To sum the items' sizes in each turn would take 40 billion additions."""
    case = collecting(APPENDS, node("SequenceEmpty", "", "start"), summing("all"))
    (y,) = run(case, np.array(200_000), np.ones((1, 1, 1), np.float32))
    assert y.item() == np.cumsum([1, *range(200_000)], dtype=np.float32)[-1]
