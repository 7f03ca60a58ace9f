import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plait
from tests.harness import ROOT, Plait
from tests.python.models import X, custom, script


class Recorder(plait.CustomOp):
    def __init__(self):
        self.calls = []

    def infer(self, call):
        self.calls.append(call)
        return [call.inputs[0].shape]

    def run(self, call):
        self.calls.append(call)
        return 2 * call.arrays[0]


def load(op, shape=(2,), **options):
    return plait.load(custom(shape), custom_ops={"Mine": op}, **options)


def test_a_function_is_an_operator():
    assert_array_equal(load(np.square).run(X), [X * X + abs(X)])


def test_a_class_infers_shapes_and_may_keep_what_it_is_given():
    recorder = Recorder()
    grid = np.ones((3, 2), np.float32)
    assert_array_equal(load(recorder).run(grid), [3 * grid])
    *_, inferred, ran = recorder.calls
    assert inferred.arrays == (None,)
    assert (ran.options, ran.outputs[0].shape) == (b"abc", (3, 2))
    assert_array_equal(ran.arrays, [grid])


def test_a_library_of_operators_loads(tmp_path):
    example = ROOT / "examples/custom_op"
    library = Plait(tmp_path).library((example / "window_max.c").read_text(), "ops.so")
    model = plait.load(example / "model.tflite", custom_libraries=library)
    assert_array_equal(model.run([[1, 5, 2, 9, 3, 4]]), [[[5, 9]], [[1, 0]]])


@pytest.mark.parametrize("exception", [ZeroDivisionError("boom"), KeyboardInterrupt()])
@pytest.mark.parametrize("executor", ["linear", "parallel"])
def test_its_own_exception_surfaces(exception, executor):
    def fussy(x):
        if x[0] > 0:
            raise exception
        return x

    model = load(fussy, executor=executor, place="ABS=reference")
    with pytest.raises(type(exception)) as caught:
        model.run(X)
    assert caught.value is exception
    assert "Mine" in exception.__notes__[-1]
    assert caught.traceback[-1].name == "fussy"
    assert_array_equal(model.run(-X), [abs(X) - X])


def test_a_refusal_to_infer_surfaces_unless_the_shape_was_a_guess():
    class Pairs(Recorder):
        def infer(self, call):
            if call.inputs[0].shape != (2,):
                raise LookupError("expected a pair")
            return super().infer(call)

    assert_array_equal(load(Pairs(), shape=(-1,)).run(X), [2 * X + abs(X)])
    with pytest.raises(LookupError, match="a pair"):
        load(Pairs(), shape=(3,))


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (lambda x: x[:1], r"has the shape \(1,\); expected \(2,\)"),
        (lambda x: (x, x), "gave 2 arrays for 1 outputs"),
        (lambda x: x.astype(float) / 3, "is float32, but got float64"),
        (lambda x: None, "is float32, but got object"),
        (Recorder, "expected a function or an instance"),
    ],
)
def test_a_wrong_operator_is_refused(op, message):
    with pytest.raises(plait.Error, match=message):
        load(op).run(X)


def test_a_missing_operator_is_named():
    with pytest.raises(plait.UnsupportedError, match="Mine"):
        plait.load(custom())


def test_an_operator_that_runs_its_own_model_fails_and_the_cycle_is_collected():
    class Owner:
        def __init__(self):
            self.model = load(self.recurse)

        def recurse(self, x):
            return self.model.run(x)

    owner = Owner()
    with pytest.raises(plait.RunError, match="cannot use the model that it is part of"):
        owner.model.run(X)
    gone = weakref.ref(owner)
    del owner
    gc.collect()
    assert gone() is None


def test_no_executor_or_tuning_deadlocks():
    script("""
        from concurrent.futures import ThreadPoolExecutor
        callers = set()

        def negate(x):
            callers.add(threading.current_thread().name)
            return -x

        for options in (
            {"executor": "parallel", "place": "ABS=reference"},
            {"executor": "parallel", "place": "Mine=reference"},
            {"executor": "parallel", "scheduler": "heft"},
            {"backends": "auto"},
        ):
            model = plait.load(custom(), custom_ops={"Mine": negate}, cache_dir="", **options)
            with ThreadPoolExecutor(3) as pool:
                for (y,) in pool.map(model.run, [X] * 30):
                    assert (y == abs(X) - X).all()
        assert any(name.startswith("Dummy") for name in callers), "no lane of its own was used"
    """)


def test_an_operator_that_refuses_zeros_survives_tuning():
    def reciprocal(x):
        with np.errstate(divide="raise"):
            return 1 / x

    model = load(reciprocal, backends="auto", cache_dir="")
    assert_array_equal(model.run(X), [1 / X + abs(X)])


def test_without_infer_other_shapes_than_the_files_are_refused():
    class Fill(plait.CustomOp):
        def run(self, call):
            return np.full(call.outputs[0].shape, call.arrays[0].sum())

    model = load(Fill(), shape=(1,))
    with pytest.raises(plait.InvalidArgumentError, match=r"sets no shape for output 0.*\[3\]"):
        model.run([1, 2, 3])
    assert_array_equal(model.run([2]), [[4]])


def test_a_kernel_for_a_built_in_operator_of_the_model_is_refused():
    with pytest.raises(plait.UnsupportedError, match="'ABS' would never be called"):
        plait.load(custom(), custom_ops={"Mine": np.square, "ABS": np.sign})
    model = plait.load(custom(), custom_ops={"Mine": np.square, "Absent": np.sign})
    assert_array_equal(model.run(X), [X * X + abs(X)])
