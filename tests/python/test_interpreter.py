"""A test that takes `module` runs on LiteRT too, which vouches for what it expects."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from numpy.testing import assert_array_equal, assert_equal

from plait import tflite
from tests.harness import one_operator, reshaped_by_data, small_network
from tests.python.models import (
    X,
    add_running_sum,
    add_signature,
    counting_loop,
    custom,
    running_sum,
    two_running_sums,
    two_signatures,
)
from tflite_writer import Model, Quantization, schema

ONE = np.ones((1, 1), np.float32)


@pytest.fixture(params=[litert, tflite], ids=["LiteRT", "plait"])
def module(request):
    return request.param


def allocated(module, model, **options):
    content = model.to_bytes() if isinstance(model, Model) else model
    interpreter = module.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


def flattened_magnitudes():
    """Tensor 1 is an intermediate, and 2 a constant."""
    model = Model()
    graph = model.main
    x, magnitudes = graph.input("x", (1, 2)), graph.tensor("magnitudes", (1, 2))
    graph.operator("ABS", [x], [magnitudes])
    graph.operator("RESHAPE", [magnitudes, graph.constant([1, -1])], [graph.output("y", (1, 2))])
    return model


def output_of(interpreter):
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def step(interpreter, x):
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return output_of(interpreter)


def test_details_equal_litert_s():
    model = small_network()
    model.main.tensor("open", (-1, 2), np.int8, Quantization(0.5, -1))
    model.main.tensor("channels", (3, 2), np.int8, Quantization([0.5, 0.25], axis=1))
    model.main.tensor("scalar", (), bool)
    for content in (model.to_bytes(), two_signatures()):
        ours, theirs = (each.Interpreter(model_content=content) for each in (tflite, litert))
        for name in ("input_details", "output_details", "tensor_details", "signature_list"):
            assert repr(getattr(ours, f"get_{name}")()) == repr(getattr(theirs, f"get_{name}")())


def test_set_and_get_copy(module, tmp_path):
    interpreter = module.Interpreter(str(one_operator("NEG").save(tmp_path / "m")), num_threads=2)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x := X.copy())
    x[:] = 0
    interpreter.allocate_tensors()
    interpreter.invoke()
    first = interpreter.get_tensor(np.int32(1))
    assert_array_equal(step(interpreter, 2 * X), -2 * X)
    assert_array_equal(first, -X)


def test_views_are_live_and_may_not_be_held(module):
    interpreter = allocated(module, one_operator("NEG"))
    x, y = interpreter.tensor(0), interpreter.tensor(1)
    for factor in (1, 2):
        x()[:] = factor * X
        interpreter.invoke()
        assert_array_equal(y(), -factor * X)
    held = y()[1:]
    with pytest.raises(RuntimeError):
        interpreter.invoke()
    del held
    interpreter.invoke()


def test_output_shapes_follow_a_resize_before_any_run(module):
    interpreter = allocated(module, flattened_magnitudes())
    interpreter.resize_tensor_input(0, [6, 3])
    with pytest.raises(RuntimeError):
        interpreter.invoke()
    interpreter.allocate_tensors()
    assert interpreter.get_output_details()[0]["shape"].tolist() == [1, 18]
    assert step(interpreter, np.ones((6, 3), np.float32)).shape == (1, 18)


def test_a_shape_that_depends_on_data_comes_with_the_run(module):
    interpreter = allocated(module, reshaped_by_data())
    interpreter.set_tensor(1, np.int32([3, 2]))
    step(interpreter, np.ones(6, np.float32))
    assert interpreter.get_output_details()[0]["shape"].tolist() == [3, 2]


def test_a_loop_keeps_its_shape_and_gives_a_scalar(module):
    interpreter = allocated(module, counting_loop())
    assert output_of(interpreter).shape == ()
    assert repr(step(interpreter, np.int32(2**31 - 3))) == repr(np.int32(2**31 - 1))


def test_a_strict_resize_changes_only_open_dimensions(module):
    interpreter = allocated(module, one_operator("NEG", (-1, 2)))
    interpreter.resize_tensor_input(0, [5, 2], strict=True)
    for shape in ([5, 3], [2]):
        with pytest.raises(RuntimeError):
            interpreter.resize_tensor_input(0, shape, strict=True)


def test_signature_runners_resize_and_share_the_tensors(module):
    interpreter = module.Interpreter(model_content=two_signatures())
    assert_equal(interpreter.get_signature_runner("negate")(x=X), {"minus": -X})
    assert interpreter.get_signature_runner("negate").get_output_details()["minus"]["index"] == 1
    assert_array_equal(interpreter.get_tensor(1, subgraph_index=1), -X)
    for key in (None, "nothing"):
        with pytest.raises(ValueError, match="ignature"):
            interpreter.get_signature_runner(key)
    for inputs in ({}, {"y": X}, {"x": X.astype(float)}):
        with pytest.raises(ValueError, match=r"nput|float|FLOAT"):
            interpreter.get_signature_runner("negate")(**inputs)
    assert interpreter.get_signature_runner("negate")(x=ONE)["minus"].shape == (1, 1)


def test_state_lasts_until_it_is_reset(module):
    interpreter = allocated(module, running_sum())
    assert [step(interpreter, ONE).item() for _ in range(2)] == [1, 2]
    interpreter.reset_all_variables()
    assert step(interpreter, ONE).item() == 1


def test_each_signature_has_its_own_recurrent_state(module):
    interpreter = allocated(module, two_running_sums())

    def sums(keys):
        return [interpreter.get_signature_runner(key)(x=ONE)["y"].item() for key in keys]

    assert sums("aabab") == [1, 2, 1, 3, 2]
    interpreter.reset_all_variables()
    assert sums("ab") == [1, 1]


def both_kinds_of_state():
    """`recur` has a recurrent layer, and `count` adds `steps[i]` to a resource variable."""
    model = Model()
    main, count, start = model.main, model.subgraph("count"), model.subgraph("start")
    add_running_sum(main)
    extra = main.input("extra", (1,))
    main.operator("NEG", [extra], [main.output("minus", (1,))])
    add_signature(
        model, "recur", main, {"x": main.inputs[0], "extra": extra}, {"y": main.outputs[0]}
    )

    def handle(graph):
        tensor = graph.tensor("handle", (), np.int32)
        graph.table.tensors[tensor].type = schema.TensorType.RESOURCE
        graph.operator("VAR_HANDLE", [], [tensor], container="", shared_name="total")
        return tensor

    start.operator("ASSIGN_VARIABLE", [handle(start), start.constant([0.0])], [])
    count.operator("CALL_ONCE", [], [], init_subgraph_index=start.index)
    i, new = count.input("i", (1,), np.int32), count.output("new", (1,))
    total, old, amount = handle(count), count.tensor("old", (1,)), count.tensor("amount", (1,))
    count.operator("READ_VARIABLE", [total], [old])
    count.operator("GATHER", [count.constant([1.0, 2.0]), i], [amount])
    count.operator("ADD", [old, amount], [new])
    count.operator("ASSIGN_VARIABLE", [total, new], [])
    add_signature(model, "count", count, {"i": i}, {"total": new})
    return model


def runners_of(interpreter):
    recur, count = map(interpreter.get_signature_runner, ("recur", "count"))
    return (
        lambda length: recur(x=ONE, extra=np.zeros(length, np.float32))["y"].item(),
        lambda i: count(i=np.int32([i]))["total"].item(),
    )


def test_a_resize_or_a_reset_leaves_resource_variables_alone(module):
    interpreter = allocated(module, both_kinds_of_state())
    recur, count = runners_of(interpreter)
    assert [count(0), recur(1), recur(1), count(0)] == [1, 1, 2, 2]
    assert [recur(5), count(0)] == [1, 3]
    interpreter.reset_all_variables()
    assert [recur(5), count(0)] == [1, 4]


def test_a_reset_after_a_failed_run_clears_all_state():
    interpreter = allocated(tflite, both_kinds_of_state())
    recur, count = runners_of(interpreter)
    assert [count(1), recur(1)] == [2, 1]
    with pytest.raises(RuntimeError, match="GATHER"):
        count(9)
    interpreter.reset_all_variables()
    assert [count(0), recur(1)] == [1, 1]


def test_another_thread_can_cancel():
    interpreter = allocated(tflite, counting_loop(), loop_limit=2**40)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(step, interpreter, np.int32(0))
        while wait([run], 0.01).not_done:
            interpreter.cancel()
    assert "cancelled" in str(run.exception())


def test_an_input_keeps_its_values_when_another_is_resized(module):
    interpreter = allocated(module, two_signatures())
    interpreter.set_tensor(0, np.float32([5]))
    interpreter.resize_tensor_input(1, [2])
    interpreter.allocate_tensors()
    interpreter.set_tensor(1, X)
    interpreter.invoke()
    assert output_of(interpreter).tolist() == [4, 7]


def test_an_output_may_be_resized_along_with_the_input(module):
    interpreter = allocated(module, one_operator("NEG", (1, 2)))
    for index in (0, 1):
        interpreter.resize_tensor_input(index, [3, 2])
    interpreter.allocate_tensors()
    assert step(interpreter, np.ones((3, 2), np.float32)).shape == (3, 2)


def test_a_constant_can_be_read(module):
    assert_array_equal(allocated(module, flattened_magnitudes()).get_tensor(2), [1, -1])


@pytest.mark.parametrize(
    ("exception", "misuse"),
    [
        (ValueError, lambda it: it.set_tensor(0, X.astype(float))),
        (ValueError, lambda it: it.set_tensor(0, X[:1])),
        (ValueError, lambda it: it.set_tensor(9, X)),
        (TypeError, lambda it: it.set_tensor("x", X)),
        (ValueError, lambda it: it.get_tensor(-1)),
        (ValueError, lambda it: it.get_tensor_details(1)),
        (ValueError, lambda it: it.resize_tensor_input(0, [[1, 2]])),
        (RuntimeError, lambda it: it.resize_tensor_input(9, [2])),
        (ValueError, lambda it: (it.resize_tensor_input(0, [3]), it.get_tensor(0))),
        (RuntimeError, lambda it: (it.resize_tensor_input(0, [3]), it.allocate_tensors())),
    ],
)
def test_misuse_raises_litert_s_exception(module, exception, misuse):
    interpreter = allocated(module, one_operator("ADD", inputs="xz"))
    with pytest.raises(exception):
        misuse(interpreter)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"model_path": "missing.tflite"},
        {"model_content": b"not a model at all"},
        {"model_path": "a", "model_content": b"b"},
        {"model_content": custom(), "num_threads": 0},
        {"model_content": custom(), "experimental_op_resolver_type": 1},
    ],
)
def test_a_wrong_constructor_call_is_a_value_error(module, arguments):
    with pytest.raises(ValueError):
        module.Interpreter(**arguments)


def test_a_custom_operator_is_missed_when_allocating(module):
    interpreter = module.Interpreter(model_content=custom())
    with pytest.raises(RuntimeError, match="Mine"):
        interpreter.allocate_tensors()


def test_plait_s_options_and_operators_are_offered():
    interpreter = allocated(tflite, custom(), custom_ops={"Mine": np.square}, executor="dataflow")
    assert_array_equal(step(interpreter, X), X * X + abs(X))
    with pytest.raises(RuntimeError, match="no back end 'tpu'"):
        allocated(tflite, running_sum(), backends="tpu")


def test_what_plait_cannot_offer_is_refused():
    interpreter = allocated(tflite, flattened_magnitudes())
    interpreter.invoke()
    with pytest.raises(ValueError, match="intermediate"):
        interpreter.get_tensor(1)
    with pytest.raises(ValueError, match="only inputs"):
        interpreter.set_tensor(2, np.int32([1, 3]))
    with pytest.raises(ValueError, match="read-only"):
        interpreter.tensor(2)()[0] = 3
    with pytest.raises(ValueError, match="no delegates"):
        tflite.load_delegate("libedgetpu.so.1")
    with pytest.raises(ValueError, match="no delegates"):
        allocated(tflite, small_network(), experimental_delegates=[object()])
    with pytest.raises(ValueError, match="intermediate"):
        allocated(tflite, small_network(), experimental_preserve_all_tensors=True)


def test_a_failed_run_leaves_no_old_output():
    interpreter = allocated(tflite, counting_loop(), loop_limit=5)
    step(interpreter, np.int32(2**31 - 2))
    with pytest.raises(RuntimeError, match="limit"):
        step(interpreter, np.int32(0))
    with pytest.raises(ValueError, match="successful invoke"):
        output_of(interpreter)
