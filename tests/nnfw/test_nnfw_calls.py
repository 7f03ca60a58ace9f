"""What the calls of the nnfw API do. states_test.cpp has when they are allowed."""

import ctypes
import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.harness import identity, one_operator, reshaped_by_data
from tests.nnfw.packages import save_package, with_constant, with_scale
from tests.nnfw.session import (
    ERROR,
    FLOAT32,
    INSUFFICIENT_OUTPUT_SIZE,
    QUANT8,
    UINT8,
    F,
    Info,
)
from tests.python.models import running_sum
from tflite_writer import Model, Quantization

CHANNELS_FIRST = 2
PREPARE_PROFILE, INTERNAL_OUTPUT_ALLOC = 0, 1
RUN_TRACE, RUN_PROFILE = 1, 2


@pytest.mark.parametrize(
    ("dtype", "code"),
    [("f4", 0), ("i4", 1), ("u1", 2), ("bool", 3), ("i8", 5), ("i1", 6), ("i2", 7)],
)
def test_types_have_onerts_codes(load, dtype, code):
    session = load(identity((2, 3), dtype))
    assert session.info("input") == session.info("output") == (code, (2, 3))


@pytest.mark.parametrize("model", [identity((2,), np.float16), identity((1,) * 7)])
def test_what_tensorinfo_cannot_hold_is_an_error(load, model):
    load(model).input_tensorinfo(0, ctypes.byref(Info()), status=ERROR)


def test_buffers_serve_every_run_and_may_be_long(prepared):
    session = prepared(with_constant("ADD", 10))
    x = session.bind("input", F([1, 2, 3]))
    y = session.bind("output", F([0, 0, -1]))
    session.run()
    assert y.tolist() == [11, 12, -1]
    x *= 2
    session.run_async()
    getattr(session, "await")()
    assert y.tolist() == [12, 14, -1]


def test_one_misaligned_buffer_can_be_input_and_output(prepared):
    session = prepared(with_constant("ADD", 10))
    both = np.frombuffer(bytearray(9), F, offset=1)
    session.bind("output", session.bind("input", both))
    session.run()
    session.run()
    assert both.tolist() == [20, 20]


def test_only_an_unread_input_may_be_omitted_but_any_output(prepared):
    model = with_constant("ADD", 10)
    model.main.input("unread", (2,))
    model.main.outputs.append(model.main.inputs[0])
    session = prepared(model)
    y = session.bind("output", F([0, 0]))
    session.bind("input", F([1, 2]))
    session.omit("input", 1)
    session.run(status=INSUFFICIENT_OUTPUT_SIZE)  # output 1 was neither set nor omitted
    assert y.tolist() == [0, 0]
    session.omit("output", 1)
    session.run()
    assert y.tolist() == [11, 12]
    session.omit("input", 0)
    session.run(status=ERROR)


def test_a_resize_acts_at_prepare_or_at_the_next_run(load):
    session = load(with_constant("ADD", 10))
    session.resize((3, 1))
    assert (session.info("input")[1], session.info("output")[1]) == ((3, 1), (2,))
    session.prepare()
    assert session.compute(F([1, 2, 3])).tolist() == [[11], [12], [13]]

    session.resize((2,))
    assert session.info("output")[1] == (3, 1)
    assert session.compute(F([5, 6])).tolist() == [[15], [16], [0]]
    assert session.info("output")[1] == (2,)


def test_a_short_buffer_learns_the_shape_that_the_run_found(prepared):
    session = prepared(reshaped_by_data())
    session.bind("input", np.arange(6, dtype=F))
    session.bind("input", np.int32([3, 2]), 1)
    session.bind("output", np.zeros(5, F))
    session.run(status=INSUFFICIENT_OUTPUT_SIZE)
    assert session.compute().tolist() == [[0, 1], [2, 3], [4, 5]]


def test_a_failed_prepare_can_be_mended(load):
    session = load(one_operator("ADD", inputs="ab"))
    session.resize((3,))
    session.prepare(status=ERROR)
    session.resize((3,), 1)
    session.prepare()
    assert session.compute(F([1, 2, 3]), F([1, 1, 1])).tolist() == [2, 3, 4]


def test_layouts_are_set_before_or_after_prepare(load):
    nhwc = np.arange(2 * 3 * 4 * 5, dtype=F).reshape(2, 3, 4, 5)
    nchw = nhwc.transpose(0, 3, 1, 2).copy()
    session = load(one_operator("NEG", nhwc.shape))
    session.set_input_layout(0, CHANNELS_FIRST)
    session.prepare()
    np.testing.assert_array_equal(session.compute(nchw), -nhwc)
    session.set_output_layout(0, CHANNELS_FIRST)
    np.testing.assert_array_equal(session.compute(nchw).ravel(), -nchw.ravel())


@pytest.mark.parametrize(("dtype", "zero_point"), [(np.uint8, 128), (np.int8, -3), (np.int16, 0)])
def test_a_quantized_model_takes_and_gives_floats(load, dtype, zero_point):
    model = Model()
    x = model.main.input("x", (2,), dtype, Quantization(0.5, zero_point))
    y = model.main.output("y", (2,), dtype, Quantization(0.25, zero_point))
    model.main.operator("ADD", [x, x], [y])
    session = load(model)
    session.resize((3,))
    session.set_input_type(0, FLOAT32)
    session.set_output_type(0, FLOAT32)
    session.set_config("GRAPH_DOT_DUMP", "1")
    session.prepare()
    assert session.info("input") == session.info("output") == (FLOAT32, (3,))
    assert session.compute(F([1.1, -2.4, 0])).tolist() == [2, -5, 0]


def test_plain_integers_cannot_stand_for_floats(load):
    session = load(identity((2,), np.int32))
    session.set_input_type(0, FLOAT32, status=ERROR)
    session.set_output_type(0, FLOAT32, status=ERROR)
    session.prepare()
    assert session.info("input") == session.info("output") == (1, (2,))


@pytest.mark.parametrize("side", ["input", "output"])
def test_a_buffer_of_another_type_is_refused(prepared, capfd, side):
    session = prepared(identity((2,), np.uint8, Quantization(0.5, 128)))
    session.bind(side, F([1, 2]), status=ERROR)
    assert "must hold QUANT8_ASYMM, not FLOAT32; for floats, call" in capfd.readouterr().err
    for code in (QUANT8, UINT8):
        session.bind(side, np.uint8([1, 2]), code=code)
    prepared(identity((2,))).bind(side, np.int32([1, 2]), status=ERROR)
    halves = prepared(identity((2,), np.float16))
    halves.bind(side, F([1, 2]), status=ERROR)
    halves.bind(side, np.float16([1, 2]), code=UINT8)


def test_state_moves_once_for_a_retried_run_and_can_be_reset(prepared):
    session = prepared(running_sum())
    assert session.compute(F([1])).item() == 1
    session.bind("output", np.zeros(0, F))
    session.run(status=INSUFFICIENT_OUTPUT_SIZE)
    session.run(status=INSUFFICIENT_OUTPUT_SIZE)
    assert [session.compute(F([1])).item() for _ in range(2)] == [2, 3]
    session.reset_variables()
    assert session.compute(F([1])).item() == 1


def test_the_library_can_own_the_outputs(load):
    session = load(with_constant("ADD", 10))
    session.set_prepare_config(INTERNAL_OUTPUT_ALLOC, None)
    session.prepare()
    session.bind("input", F([1, 2]))
    session.run()
    info, values = Info(), ctypes.POINTER(ctypes.c_float)()
    session.get_output(0, ctypes.byref(info), ctypes.byref(values))
    assert values[: info.dims[0]] == [11, 12]


def test_each_signature_has_its_own_names_and_shapes(load):
    model = with_constant("ADD", 10)
    other = model.subgraph("other")
    a, b = other.input("a", (1,)), other.input("b", (1,))
    other.operator("SUB", [a, b], [other.output("c", (1,))])
    names = [schema.TensorMapT("right", b), schema.TensorMapT("left", a)]
    result = [schema.TensorMapT("difference", other.outputs[0])]
    model.table.signatureDefs = [
        schema.SignatureDefT(names, result, "subtract", other.index),
        schema.SignatureDefT([], [], "add", 0),
    ]
    session = load(model)
    session.configure_signature("subtract")
    assert [session.index("input", name) for name in ("right", "left", "b")] == [1, 0, 1]
    session.resize((3,))
    session.prepare()

    assert session.index("output", "y") == 0
    assert session.compute(F([1, 2])).tolist() == [11, 12]
    session.set_signature_run("subtract")
    assert session.index("output", "difference") == 0
    assert session.compute(F([5, 6, 7]), F([1])).tolist() == [4, 5, 6]
    session.set_signature_run("add")
    assert session.compute().tolist() == [11, 12]


def test_a_kernel_is_refused_for_a_resized_or_a_built_in_operator(load, capfd):
    kernel = ctypes.CFUNCTYPE(None)(lambda: None)
    session = load(with_scale(2))
    session.register_custom_op_info("Scale", ctypes.byref(kernel))
    session.resize((3,))
    session.prepare(status=ERROR)
    assert "is not meant for inputs of [3]" in capfd.readouterr().err
    session = load(with_constant("ADD", 10))
    session.register_custom_op_info("ADD", ctypes.byref(kernel))
    session.prepare(status=ERROR)
    assert "is built in" in capfd.readouterr().err


def test_the_first_kernel_for_a_name_holds(load):
    calls = []
    kernel_type = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
    first = kernel_type(lambda _, options, size: calls.append(ctypes.string_at(options, size)))
    second = kernel_type(lambda *_: calls.append("second"))
    session = load(with_scale(2))
    session.prepare(status=ERROR)
    session.register_custom_op_info("Scale", ctypes.byref(first))
    session.register_custom_op_info("Scale", ctypes.byref(second))
    session.prepare()
    session.compute(F([1, 2]))
    assert calls == [F(2).tobytes()]


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("set_available_backends", ["reference;cpu"]),
        ("set_op_backend", ["ADD", "reference"]),
        ("set_backends_per_operation", ["0=reference"]),
        ("set_config", ["OP_BACKEND_ALLOPS", "reference"]),
    ],
)
def test_calls_choose_the_back_end(load, capfd, call, arguments):
    session = load(with_constant("ADD", 10))
    session.set_config("ENABLE_LOG", "1")
    getattr(session, call)(*arguments)
    session.prepare()
    assert "ADD: reference" in capfd.readouterr().err


def test_indices_are_refused_for_several_models(plait, load):
    session = load(save_package(plait, with_constant("ADD", 1), with_constant("ADD", 1)))
    session.set_backends_per_operation("0=cpu", status=ERROR)


def test_a_call_beats_the_environment_which_beats_the_package(plait, load, monkeypatch):
    session = load(identity((1,)))
    assert (session.config("BACKENDS"), session.config("EXECUTOR")) == ("cpu", "Linear")
    monkeypatch.setenv("EXECUTOR", "Dataflow")
    settings = "EXECUTOR=Linear\nBACKENDS=ruy"
    session = load(save_package(plait, identity((1,)), settings=settings))
    assert (session.config("BACKENDS"), session.config("EXECUTOR")) == ("ruy", "Dataflow")
    session.set_config("EXECUTOR", "Parallel")
    assert session.config("EXECUTOR") == "Parallel"


def test_chosen_runs_are_traced_into_the_workspace(plait, load):
    (plait.folder / "space").mkdir()
    session = load(with_constant("ADD", 10), workspace="space")
    session.prepare()
    session.compute(F([1, 2]))
    session.set_execute_config(RUN_TRACE, None)
    session.run()
    session.run()
    session.reset_execute_config()
    session.run()
    session.close()
    events = json.loads((plait.folder / "space/trace.chrome.json").read_text())["traceEvents"]
    assert [event["ph"] for event in events].count("X") == 2


def test_sessions_share_a_trace_file(plait, load, monkeypatch):
    monkeypatch.setenv("TRACE_FILEPATH", "run.json")
    for runs in (1, 2, 3):
        session = load(with_constant("ADD", 10))
        session.prepare()
        for _ in range(runs):
            session.compute(F([1, 2]))
        session.close()
    events = json.loads((plait.folder / "run.json").read_text())["traceEvents"]
    assert [event["pid"] for event in events if event["ph"] == "X"] == [1, 2, 2, 3, 3, 3]


def test_profiling_by_call(plait, load):
    session = load(with_constant("ADD", 10))
    session.set_prepare_config(PREPARE_PROFILE, None)
    session.prepare()
    session.set_execute_config(RUN_PROFILE, None)
    assert "Add" in json.loads((plait.folder / "exec_time.json").read_text())["cpu"]
