"""Control flow, variables, signatures and computed shapes, against LiteRT and by hand."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from bench.libplait import Plait
from tests.harness import LIBRARIES, needs_opencl
from tflite_writer import Model

F = np.float32


def apply(graph, operator, inputs, dtype=F, shape=(), **options):
    result = graph.tensor(operator.lower(), shape, dtype)
    graph.operator(operator, inputs, [result], **options)
    return result


def in_litert(model, inputs, runs=1):
    interpreter = Interpreter(model_content=model.to_bytes())
    interpreter.allocate_tensors()
    for _ in range(runs):
        for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], values)
        interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def assert_like_litert(plait, model, inputs, runs=1):
    expected = in_litert(model, inputs, runs)
    for flags in ([], ["--backends", "reference", "--optimize", "off"], ["--executor", "dataflow"]):
        got = plait.outputs(model, *inputs, flags=[*flags, "--invokes", runs])
        for ours, theirs in zip(got, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


def branches():
    """Squares x, or else doubles its length."""
    model = Model()
    yes, no = model.subgraph("then"), model.subgraph("else")
    yes.outputs.append(apply(yes, "MUL", [yes.input("x", (3,))] * 2, shape=(3,)))
    no.outputs.append(apply(no, "CONCATENATION", [no.input("x", (3,))] * 2, shape=(6,), axis=0))
    main = model.main
    operands = [main.input("flag", (1,), np.bool_), main.input("x", (3,))]
    chosen = apply(main, "IF", operands, then_subgraph_index=1, else_subgraph_index=2)
    main.outputs.append(apply(main, "ADD", [chosen, main.constant([1.0])]))
    return model


@pytest.mark.parametrize("flag", [True, False])
def test_if(plait, flag):
    assert_like_litert(plait, branches(), [np.array([flag]), F([1, 2, 3])])


def growing_loop():
    """Appends x[i] * i to a list, for each i below n."""
    model = Model()
    main, condition, body = model.main, model.subgraph("condition"), model.subgraph("body")

    def carried(graph):
        counters = [graph.input(name, (1,), np.int32) for name in "in"]
        return [*counters, graph.input("list", (1,)), graph.input("x", (40,))]

    i, n, _, _ = carried(condition)
    condition.outputs.append(apply(condition, "LESS", [i, n], np.bool_, (1,)))
    i, n, items, x = carried(body)
    one = body.constant([1])
    item = apply(body, "MUL", [apply(body, "SLICE", [x, i, one]), apply(body, "CAST", [i])])
    longer = apply(body, "CONCATENATION", [items, item], axis=0)
    body.outputs += [apply(body, "ADD", [i, one], np.int32, (1,)), n, longer, x]
    results = [main.output(name, (1,), np.int32) for name in "in"]
    results += [main.output("list", (-1,)), main.output("x", (40,))]
    main.operator("WHILE", carried(main), results, cond_subgraph_index=1, body_subgraph_index=2)
    return model


def loop_inputs(count):
    return [np.int32([0]), np.int32([count]), F([7]), np.linspace(1, 2, 40, dtype=F)]


@pytest.mark.parametrize("count", [0, 1, 40])
def test_while_with_a_value_that_grows(plait, count):
    assert_like_litert(plait, growing_loop(), loop_inputs(count), runs=2)


def test_the_loop_limit_is_stated(plait):
    given = [word for each in loop_inputs(6) for word in ("--input", each)]
    plait.succeeds("run", growing_loop(), *given, "--loop-limit", 6)
    assert "limit of 5 loop" in plait.fails("run", growing_loop(), *given, "--loop-limit", 5)


def variable(graph, name):
    handle = apply(graph, "VAR_HANDLE", [], container="", shared_name=name)
    graph.table.tensors[handle].type = schema.TensorType.RESOURCE
    return handle


def running_total(initialized=True):
    model = Model()
    main, start = model.main, model.subgraph("start")
    start.operator("ASSIGN_VARIABLE", [variable(start, "total"), start.constant([5.0, 6.0])], [])
    if initialized:
        main.operator("CALL_ONCE", [], [], init_subgraph_index=start.index)
    total = variable(main, "total")
    before = apply(main, "READ_VARIABLE", [total], shape=(2,))
    added = apply(main, "ADD", [before, main.input("x", (2,))], shape=(2,))
    main.operator("ASSIGN_VARIABLE", [total, added], [])
    after = apply(main, "READ_VARIABLE", [total], shape=(2,))
    main.outputs.append(apply(main, "MUL", [before, after], shape=(2,)))
    return model


@pytest.mark.parametrize("runs", [1, 8])
def test_variables(plait, runs):
    assert_like_litert(plait, running_total(), [F([1, -2])], runs)


def test_variables_over_changing_inputs(tmp_path):
    path = running_total().save(tmp_path / "total.tflite")
    feeds = np.random.default_rng(0).normal(size=(8, 2)).astype(F)
    interpreter = Interpreter(model_path=str(path))
    interpreter.allocate_tensors()
    with Plait(LIBRARIES / "libplait.so").open(path, [feeds[0]], 1) as session:
        for values in feeds:
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values)
            interpreter.invoke()
            expected = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
            session.feed([values])
            session.run()
            np.testing.assert_allclose(session.outputs()[0], expected, rtol=1e-6)


def test_reading_an_unassigned_variable_is_an_error(plait):
    message = plait.fails("run", running_total(initialized=False), "--input", F([1, 2]))
    assert "'total' is read before it is assigned" in message


def test_shape_arithmetic_follows_a_resized_input(plait):
    model = Model()
    main = model.main
    x = main.input("x", (-1, 2))
    shape = apply(main, "SHAPE", [x], np.int32, (2,), out_type="INT32")
    flipped = apply(main, "REVERSE_V2", [shape, main.constant([0])], np.int32, (2,))
    main.outputs += [apply(main, "RESHAPE", [x, flipped]), shape]
    assert_like_litert(plait, model, [F([[1, 2]])])
    for rows in (0, 5):
        values = np.arange(2 * rows, dtype=F).reshape(rows, 2)
        reshaped, dims = plait.outputs(model, values)
        np.testing.assert_array_equal(reshaped, values.reshape(2, rows), strict=True)
        assert dims.tolist() == [rows, 2]
    assert plait.json("inspect", model)["arena_bytes"] is not None, "it is one stretch"


def composite(decomposition):
    model = Model()
    main, inner = model.main, model.subgraph("inner")
    x = inner.input("x", (2,))
    inner.outputs += [apply(inner, "MUL", [x, x], shape=(2,)), x]
    outputs = [main.output(name, (2,)) for name in ("square", "same")]
    main.operator("STABLEHLO_COMPOSITE", [main.input("x", (2,))], outputs)
    operator = main.table.operators[0]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    operator.builtinOptions2 = schema.StableHLOCompositeOptionsT("test.square", decomposition)
    return model


def test_a_composite_is_inlined(plait):
    square, same = plait.outputs(composite(1), F([3, -4]))
    assert (square.tolist(), same.tolist()) == ([9, 16], [3, -4])
    assert "nest over" in plait.fails("inspect", composite(0))


def test_signatures_choose_a_graph_and_name_its_inputs(plait):
    model = Model()
    model.main.outputs.append(model.main.input("x", (1,)))
    other = model.subgraph("other")
    a, b = other.input("a", (1,)), other.input("b", (1,))
    other.outputs.append(apply(other, "SUB", [a, b]))
    names = [schema.TensorMapT("right", b), schema.TensorMapT("left", a)]
    result = [schema.TensorMapT("difference", other.outputs[0])]
    model.table.signatureDefs = [schema.SignatureDefT(names, result, "subtract", other.index)]

    named = [f"right={plait.file(F([1]))}", f"left={plait.file(F([5]))}"]
    assert plait.outputs(model, *named, flags=["--signature", "subtract"])[0].tolist() == [4]
    assert plait.json("inspect", model)["signatures"] == [
        {"key": "subtract", "inputs": ["left", "right"], "outputs": ["difference"]}
    ]
    assert "the model has 'subtract'" in plait.fails("run", model, "--signature", "add")


@pytest.mark.parametrize(
    ("option", "index", "words"),
    [
        ("thenSubgraphIndex", 0, "calls itself"),
        ("elseSubgraphIndex", 9, "subgraph"),
    ],
)
def test_a_wrong_subgraph_is_refused(plait, option, index, words):
    model = branches()
    setattr(model.main.table.operators[0].builtinOptions, option, index)
    assert words in plait.fails("inspect", model)


def test_a_subgraph_of_other_types_is_refused(plait):
    model = branches()
    model.table.subgraphs[1].inputs.append(len(model.table.subgraphs[1].tensors))
    model.table.subgraphs[1].tensors.append(schema.TensorT(name="extra", shape=[1]))
    assert "takes (float32, float32)" in plait.fails("inspect", model)


def test_branches_count_towards_the_limit(plait):
    model = Model()
    graphs = [model.main, *(model.subgraph(f"level {depth}") for depth in range(40))]
    for graph in graphs:
        flag = graph.input("flag", (1,), np.bool_)
        callee = dict.fromkeys(["then_subgraph_index", "else_subgraph_index"], graph.index + 1)
        for _ in range(0 if graph is graphs[-1] else 2):
            flag = apply(graph, "IF", [flag, flag], np.bool_, (1,), **callee)
        graph.outputs.append(flag)
    assert "passed its limit" in plait.fails("run", model, "--input", np.array([True]))


def test_state_that_cannot_be_ordered_is_refused(plait):
    late = running_total()
    operators = late.main.table.operators
    operators.append(operators.pop(0))
    assert "CALL_ONCE" in plait.fails("inspect", late)

    written = branches()
    written.main.table.tensors[written.main.outputs[0]].isVariable = True
    assert "is a variable tensor" in plait.fails("inspect", written)


def test_a_profile_has_one_row_for_all_calls_of_a_step(plait):
    def steps(count):
        given = [word for each in loop_inputs(count) for word in ("--input", each)]
        report = plait.json("bench", growing_loop(), *given, "--profile", "--seconds", 0.01)
        return [(step["operators"], step["kernel"]) for step in report["profile"]["steps"]]

    assert steps(40) == steps(2)


@needs_opencl
def test_a_rule_cannot_move_control_flow_to_a_device(plait):
    assert "must stay on the host" in plait.fails("inspect", branches(), "--place", "IF=opencl")
    assert plait.json("inspect", branches(), "--place", "*=opencl")["operations"]
