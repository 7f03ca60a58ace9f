"""Open dimensions, control flow and functions."""

import io

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from PIL import Image

from tests.harness import needs_opencl
from tests.onnx.models import (
    OPSET,
    assert_agrees,
    declared,
    floats,
    graph,
    ints,
    model,
    node,
    one_node,
    refusal,
    run,
)

X = floats(2, 3)
FLAG = declared("flag", [], bool)


def with_shape_arithmetic():
    """Splits the last axis into two heads, and adds positions, as an exporter would write it."""
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape,one", "tokens"),
        node("Unsqueeze", "tokens,first", "listed"),
        node("Concat", "first,listed,heads", "target", axis=0),
        node("Reshape", "x,target", "split"),
        node("Range", "zero,tokens,one", "positions"),
        node("Cast", "positions", "real", to=TensorProto.FLOAT),
        node("Reshape", "real,column", "upright"),
        node("Shape", "split", "whole"),
        node("Expand", "upright,whole", "spread"),
        node("Add", "split,spread", "sum"),
        node("Softmax", "sum", axis=1),
    ]
    lists = {"first": ints(0), "heads": ints(2, 3), "column": ints(-1, 1, 1)}
    inputs = [declared("x", ["batch", "tokens", "width"])]
    return model(graph(nodes, inputs, zero=np.int64(0), one=np.int64(1), **lists))


@pytest.mark.parametrize("shape", [(1, 1, 6), (2, 7, 6)])
def test_open_dimensions(shape):
    assert_agrees(with_shape_arithmetic(), floats(*shape))


def test_a_model_opens_though_its_placeholders_cannot_run(plait):
    content = with_shape_arithmetic().SerializeToString()
    assert "the file leaves the shape open" in plait.succeeds("inspect", content)
    operations = plait.json("inspect", content)["operations"]
    assert not any("its shape depends" in each["reason"] for each in operations)
    assert "cannot reshape" in plait.fails("run", content, "--input", floats(1, 1, 5))


@pytest.mark.parametrize("shape", [(4, 2), (3,), (4, 3, 1)])
def test_what_an_input_declares_is_binding(shape):
    relu = model(graph([node("Relu", "x")], [declared("x", ["batch", 3])]))
    assert "declares the shape [any, 3]" in refusal(relu, floats(*shape))


def test_an_input_without_a_shape_takes_any_rank():
    nodes = [node("Transpose", "x", "t"), node("ReduceSum", "t,last", "s"), node("ReduceMax", "s")]
    for x in (floats(4), floats(2, 3, 4)):
        assert_agrees(model(graph(nodes, [declared("x")], last=ints(-1))), x)


def test_an_input_with_an_initializer_is_a_constant():
    main = graph([node("Add", "x,w")], [declared("w", [3]), declared("x", X.shape)], w=X[0])
    np.testing.assert_array_equal(run(model(main), X)[0], X + X[0])


def test_each_output_keeps_its_name(plait):
    nodes = [node("Identity", "x", "a"), node("Relu", "x", "b"), node("Dropout", "b", "c")]
    main = graph(nodes, [declared("x", X.shape)], ["a", "b", "c", "x", "w"], w=X[0])
    outputs = plait.json("inspect", model(main).SerializeToString())["outputs"]
    assert [each["name"] for each in outputs] == ["a", "b", "c", "x", "w"]
    for got, wanted in zip(run(model(main), X), [X, X.clip(0), X.clip(0), X, X[0]], strict=True):
        np.testing.assert_array_equal(got, wanted)


def branch(operator, inputs, **attributes):
    name = f"from_{operator}"
    return graph([node(operator, inputs, name, **attributes)], outputs=[declared(name)])


@pytest.mark.parametrize("flag", [False, True])
def test_branches_capture_values_from_any_depth(flag):
    inner = branch("If", "flag", then_branch=branch("Mul", "x,w"), else_branch=branch("Neg", "x"))
    nodes = [
        node("Relu", "x", "r"),
        node("If", "flag", then_branch=inner, else_branch=branch("Exp", "r")),
    ]
    assert_agrees(model(graph(nodes, [FLAG, declared("x", X.shape)], w=X[0])), np.array(flag), X)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("x", [floats(2, 1), X])
def test_a_branch_may_be_valid_only_where_it_is_taken(x, is_open):
    nodes = [node("Shape", "x", "length", start=1), node("Equal", "length,one", "flag")]
    nodes += [
        node(
            "If",
            "flag",
            then_branch=branch("Squeeze", "x,one"),
            else_branch=branch("Identity", "x"),
        )
    ]
    inputs = [declared("x", ["rows", "columns"] if is_open else x.shape)]
    (y,) = run(model(graph(nodes, inputs, one=ints(1))), x)
    np.testing.assert_array_equal(y, x.squeeze(), strict=True)


def summing_loop(turns="turns", condition="flag"):
    """Adds rows of x until the sum's first element passes 2, and collects each sum."""
    nodes = [
        node("Gather", "x,turn", "row"),
        node("Add", "sum,row", "next"),
        node("Neg", "next", "kept"),
    ]
    nodes += [node("Gather", "next,zero", "first"), node("Less", "first,two", "more")]
    inputs = [declared("turn", [], np.int64), declared("going", [], bool), declared("sum", [3])]
    body = graph(
        nodes, inputs, [declared("more", [], bool), declared("next", [3]), declared("kept", [3])]
    )
    loop = node("Loop", f"{turns},{condition},start", "y,sums", body=body)
    inputs = [declared("turns", [], np.int64), FLAG, declared("x", [5, 3])]
    return model(
        graph([loop], inputs, ["y", "sums"], start=X[0] * 0, zero=np.int64(0), two=np.float32(2))
    )


ROWS = np.full((5, 3), 0.75, np.float32)


@pytest.mark.parametrize(("turns", "flag"), [(2, True), (5, True), (0, True), (5, False)])
def test_a_loop_ends_by_count_or_by_condition(turns, flag):
    assert_agrees(summing_loop(), np.array(turns), np.array(flag), ROWS)


def test_a_loop_may_lack_either():
    assert len(run(summing_loop(turns=""), np.array(1), np.array(True), ROWS)[1]) == 3
    for turns in (2, 5):  # the body's condition ends it after three
        assert_agrees(summing_loop(condition=""), np.array(turns), np.array(False), ROWS)


def test_a_carried_value_may_grow():
    inputs = [
        declared("turn", [], np.int64),
        declared("going", [], bool),
        declared("all", ["n", 3]),
    ]
    nodes = [node("Concat", "all,x", "next", axis=0), node("Identity", "going", "more")]
    body = graph(nodes, inputs, [declared("more", [], bool), declared("next", ["m", 3])])
    main = graph([node("Loop", "turns,,x", body=body)], [declared("x", X.shape)], turns=np.int64(3))
    np.testing.assert_array_equal(run(model(main), X)[0], np.tile(X, (4, 1)))


def test_scan_along_other_axes_and_backwards():
    nodes = [node("Add", "sum,column", "next"), node("Neg", "next", "kept")]
    body = graph(
        nodes,
        [declared("sum", [2]), declared("column", [2])],
        [declared("next", [2]), declared("kept", [2])],
    )
    order = {
        f"scan_{side}_{what}": [1]
        for side in ("input", "output")
        for what in ("axes", "directions")
    }
    scan = node("Scan", "start,x", "y,sums", body=body, num_scan_inputs=1, **order)
    assert_agrees(model(graph([scan], [declared("x", X.shape)], ["y", "sums"], start=X[:, 0])), X)


@pytest.mark.parametrize("sizes", [None, np.int64(2), ints(1, 3, 1)])
@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_split_sequence_is_indexed(sizes, keepdims):
    given = {} if sizes is None else {"sizes": sizes}
    form = {} if given else {"keepdims": keepdims}
    nodes = [node("SplitToSequence", ",".join(["x", *given]), "parts", axis=-1, **form)]
    nodes += [node("SequenceAt", "parts,one"), node("SequenceAt", "parts,last", "z")]
    nodes += [node("SequenceLength", "parts", "count")]
    main = graph(
        nodes,
        [declared("x", [2, "n"])],
        ["y", "z", "count"],
        one=np.int64(1),
        last=np.int32(-1),
        **given,
    )
    assert_agrees(model(main), floats(2, 5))


@pytest.mark.parametrize("new_axis", [0, 1])
def test_a_collected_sequence_is_joined(new_axis):
    nodes = [node("Neg", "x", "n"), node("Exp", "x", "e"), node("SequenceConstruct", "x", "a")]
    nodes += [node("SequenceInsert", "a,n", "b"), node("SequenceInsert", "b,e,last", "c")]
    nodes += [
        node("ConcatFromSequence", "c", axis=-1, new_axis=new_axis),
        node("SequenceAt", "c,last", "z"),
    ]
    assert_agrees(model(graph(nodes, [declared("x", X.shape)], "yz", last=np.int64(-1))), X)


def test_a_sequence_is_no_tensor():
    collect = node("SequenceConstruct", "x", "s")
    inputs = [declared("x", X.shape)]
    assert "'s' is a sequence or an optional, which cannot be a model's output" in refusal(
        model(graph([collect], inputs, "s"))
    )
    assert "is a sequence" in refusal(model(graph([collect, node("Neg", "s")], inputs)))


def function(name, inputs, nodes, outputs="out", defaults=()):
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("local", 1)]
    names = (inputs.split(","), outputs.split(","))
    return helper.make_function("local", name, *names, nodes, opsets, attribute_protos=defaults)


def referring(to, name, source):
    to.attribute.append(AttributeProto(name=name, ref_attr_name=source, type=AttributeProto.FLOAT))
    return to


def call(name, inputs, outputs="y", **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def test_functions_are_inlined_with_their_attributes():
    leaky = referring(node("LeakyRelu", "in", "x"), "alpha", "slope")
    usual = [helper.make_attribute("slope", 0.25)]
    inner = function("Inner", "in,top", [leaky, node("Clip", "x,,top", "out")], defaults=usual)
    outer = function("Outer", "in", [referring(call("Inner", "in", "out"), "slope", "steepness")])
    nodes = [
        call("Outer", "x", "a", steepness=0.5),
        call("Outer", "x", "b"),
        call("Inner", "x,one", "c"),
    ]
    main = graph(nodes, [declared("x", [2])], "abc", one=np.float32(1))
    results = run(model(main, functions=[inner, outer]), np.float32([-4, 4]))
    assert [each.tolist() for each in results] == [[-2, 4], [-1, 4], [-1, 1]]


def test_a_function_may_hold_a_subgraph():
    choose = node(
        "If", "which", "out", then_branch=branch("Neg", "in"), else_branch=branch("Exp", "in")
    )
    nodes = [call("Choose", "flag,x", "once"), call("Choose", "flag,once")]
    main = graph(nodes, [FLAG, declared("x", X.shape)])
    twice = model(main, functions=[function("Choose", "which,in", [choose])])
    np.testing.assert_array_equal(run(twice, np.array(True), X)[0], X)


def test_functions_may_neither_recurse_nor_explode():
    main = graph([call("F0", "x")], [declared("x", X.shape)])
    itself = function("F0", "in", [call("F0", "in", "out")])
    assert "call themselves" in refusal(model(main, functions=[itself]))
    doubling = [
        function(f"F{i}", "in", [call(f"F{i + 1}", "in", "t"), call(f"F{i + 1}", "t", "out")])
        for i in range(40)
    ]
    assert "once inlined" in refusal(model(main, functions=doubling))


def test_a_constant_in_a_function_counts_at_each_call():
    constant = node("Constant", "", "c", value=numpy_helper.from_array(floats(1 << 18)))
    adding = function("Adding", "in", [constant, node("Add", "in,c", "out")])
    calls = [call("Adding", "x", f"y{i}") for i in range(256)]
    main = graph(calls, [declared("x", [1])], ["y0"])
    assert "once inlined" in refusal(model(main, functions=[adding]))


def test_heft_prices_operators_whose_shapes_the_file_leaves_out(plait):
    nodes = [node("Conv", "x,w", "c"), node("Conv", "c,w", "d"), node("Add", "c,d", "sum")]
    nodes += [node("Shape", "sum", "shape"), node("Slice", "shape,zero,two", "leading")]
    nodes += [node("Concat", "leading,rest", "flat", axis=0), node("Reshape", "sum,flat", "rows")]
    nodes += [node("MatMul", "rows,matrix")]
    constants = {"zero": ints(0), "two": ints(2), "rest": ints(-1), "matrix": floats(30, 7)}
    network = model(
        graph(nodes, [declared("x", ("n", 3, 5, 6))], w=floats(3, 3, 1, 1), **constants)
    )
    flags = ["--backends", "cpu,reference", "--scheduler", "heft"]
    report = plait.json("inspect", network.SerializeToString(), *flags)
    products = [each for each in report["operations"] if each["type"] in ("Conv", "MatMul")]
    assert [each["reason"].startswith("HEFT, from") for each in products] == [True] * 3
    assert report["predicted_ms"] > 0


@needs_opencl
def test_a_rule_names_an_onnx_operator(plait):
    x = floats(1, 2, 5, 5)
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 0, 0, 0], "ceil_mode": 1}
    nodes = [node("Conv", "x,w", "c", auto_pad="SAME_LOWER"), node("MaxPool", "c", "m", **window)]
    nodes += [node("AveragePool", "m", count_include_pad=1, **window)]
    network = model(graph(nodes, [declared("x", x.shape)], w=floats(3, 2, 2, 2)))
    flags = ["--place", "Conv=opencl;MaxPool=opencl;Gemm=opencl"]
    (y,) = plait.outputs(network.SerializeToString(), x, flags=flags)
    np.testing.assert_allclose(y, run(network, x)[0], atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 3, 4, 5), ("n", 3, "h", "w"), ("n", "c", "h", "w")])
def test_a_picture_fills_an_nchw_input(plait, shape):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 5, 3), dtype=np.uint8)
    picture = io.BytesIO()
    Image.fromarray(pixels).save(picture, "PNG")
    content = model(graph([node("Identity", "x")], [declared("x", shape)])).SerializeToString()
    (y,) = plait.outputs(content, picture.getvalue(), flags=["--mean", "1,2,3"])
    np.testing.assert_array_equal(y[0], (pixels - np.float32([1, 2, 3])).transpose(2, 0, 1))


def test_an_error_names_the_node():
    assert "operator 0 (MatMul)" in refusal(one_node("MatMul", X, floats(4, 4)), X)


def test_a_long_chain_of_transposes_that_never_cancels():
    count, x = 20_000, floats(2, 3, 4, 5)
    nodes = [node("Transpose", "x", "t0", perm=[1, 0, 2, 3])]
    nodes += [node("Transpose", f"t{i}", f"t{i + 1}", perm=[0, 1, 3, 2]) for i in range(count)]
    (y,) = run(model(graph(nodes, [declared("x", x.shape)], [f"t{count}"])), x)
    np.testing.assert_array_equal(y, x.swapaxes(0, 1))


def test_inspect_lists_the_open_axes(plait):
    network = model(graph([node("Relu", "x")], [declared("x", ["batch", 1, "time"])]))
    assert plait.json("inspect", network.SerializeToString())["inputs"] == [
        {
            "name": "x",
            "dtype": "float32",
            "shape": [1, 1, 1],
            "open_axes": [0, 2],
            "dims": ["batch", 1, "time"],
        }
    ]


@pytest.mark.parametrize("shift", [np.float32(2), floats(4, 1), floats(1, 9), floats(2, 1, 9)])
def test_arithmetic_between_convolutions_over_one_axis(plait, shift):
    nodes = [
        node("Conv", "x,w", "a", pads=[1, 1]),
        node("LeakyRelu", "a", "b"),
        node("Conv", "b,w", "c", pads=[1, 1]),
        node("Add", "c,a", "d"),
        node("Sub", "shift,d", "e"),
        node("Conv", "e,w", pads=[1, 1]),
    ]
    x = floats(2, 4, 9)
    main = graph(nodes, [declared("x", x.shape)], ["y", "e"], w=floats(4, 4, 3) / 3, shift=shift)
    assert_agrees(model(main), x)
    profile = plait.succeeds(
        "bench", model(main).SerializeToString(), "--profile", "--seconds", "0.01"
    )
    assert "2 Conv + 3 Add" in profile


@pytest.mark.parametrize("axis", [0, 1])
def test_a_reshaped_input_is_joined_with_nothing(axis):
    """The joined tensor is then a view of the input."""
    nodes = [node("Reshape", "x,shape", "r"), node("Concat", "nothing,r", "j", axis=axis)]
    inputs = [declared("nothing", ["n", "m"]), declared("x", ["k"])]
    case = model(graph([*nodes, node("Neg", "j")], inputs, shape=np.int64([2, 3])))
    assert_agrees(case, floats(2, 0) if axis else floats(0, 3), floats(6))
