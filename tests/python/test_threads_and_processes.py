import multiprocessing
import pickle
import shutil
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

import plait
from tests.harness import needs_opencl, one_operator
from tests.python.models import X, counting_loop, custom, running_sum, script, two_signatures

NEGATE = one_operator("NEG").to_bytes()

IN_CHILD = """
        def in_child(work):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                work()
                raise SystemExit  # a whole exit, with every destructor
            assert os.waitpid(child, 0)[1] == 0
"""


def test_threads_share_a_model_at_different_shapes():
    model = plait.load(NEGATE, threads=2)
    arrays = [np.full(1000 + i % 5, i, np.float32) for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for array, outputs in zip(arrays, pool.map(model.run, arrays), strict=True):
            assert_array_equal(outputs, [-array])


def test_runs_without_state_overlap():
    both_inside = threading.Barrier(2, timeout=60)

    def meet(x):
        both_inside.wait()
        return x

    model = plait.load(custom(), custom_ops={"Mine": meet})
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(model.run, [X, X])), [[X + abs(X)]] * 2)


def test_runs_with_state_take_turns():
    model = plait.load(running_sum())
    with ThreadPoolExecutor(4) as pool:
        sums = [y.item() for (y,) in pool.map(model.run, [[[1]]] * 200)]
    assert sorted(sums) == list(range(1, 201))


def test_the_gil_is_released_and_ctrl_c_ends_a_run():
    # The loop would take many minutes, and the timer's thread needs the GIL.
    script("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = plait.load(counting_loop(), loop_limit=2**40)
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            model.run(0)
            raise AssertionError("it ran to the end")
        except KeyboardInterrupt:
            assert model.run(2**31 - 3) == [2**31 - 1]
    """)


def test_cancel_ends_the_runs_in_progress_and_no_others():
    inside, may_go_on = threading.Barrier(4, timeout=60), threading.Event()

    def wait(x):
        if not may_go_on.is_set():
            inside.wait()
            may_go_on.wait(60)
        return x

    model = plait.load(custom(), custom_ops={"Mine": wait})
    with ThreadPoolExecutor(3) as pool:
        *own, clones = [pool.submit(each.run, X) for each in (model, model, model.clone())]
        inside.wait()
        model.cancel()
        may_go_on.set()
    assert [type(each.exception()) for each in own] == [plait.CancelledError] * 2
    assert_array_equal(clones.result(), [X + abs(X)])
    model.cancel()
    assert_array_equal(model.run(X), [X + abs(X)])


def test_idle_sessions_give_up_their_memory_before_a_run_is_refused():
    inside = threading.Barrier(4, timeout=60)

    class Meet(plait.CustomOp):
        def infer(self, call):
            return [call.inputs[0].shape]

        def run(self, call):
            if call.arrays[0][0] == 0:
                inside.wait()
            return call.arrays[0]

    model = plait.load(custom(), custom_ops={"Mine": Meet()}, memory_limit="13M")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.run, [np.zeros(1 << 18, np.float32)] * 4))
    assert model.run(np.ones(1 << 20, np.float32))[0].min() == 2


def test_the_interpreter_exits_while_daemon_threads_run():
    script("""
        def run_for_ever(model, inputs, started):
            while True:
                model.run(*inputs)
                started.set()

        options = dict(custom_ops={"Mine": np.sin}, executor="parallel", place="Mine=reference")
        for work in [plait.load(two_signatures()), (X, X)], [plait.load(custom(), **options), [X]]:
            started = threading.Event()
            threading.Thread(target=run_for_ever, args=[*work, started], daemon=True).start()
            started.wait()
    """)


def test_a_child_of_fork_keeps_workers_and_state():
    counts = script(f"""{IN_CHILD}
        wide = np.ones(1 << 20, np.float32)
        model, counter = plait.load(two_signatures(), threads=2), plait.load(running_sum())

        def step():
            assert (model.run(wide, -wide)[0] == 2).all()
            print(counter.run([[1]])[0].item(), flush=True)

        step()
        in_child(step)
        step()
    """)
    assert counts.split() == ["1.0", "2.0", "2.0"]


def test_a_fork_while_another_thread_plans_leaves_no_lock_behind():
    script(f"""{IN_CHILD}
        parent, inside, done = os.getpid(), threading.Event(), threading.Event()

        class Slow(plait.CustomOp):
            def infer(self, call):
                if call.inputs[0].shape == (3,) and os.getpid() == parent:
                    inside.set()
                    done.wait()
                return [call.inputs[0].shape]

            def run(self, call):
                return call.arrays[0]

        model = plait.load(custom(), custom_ops=dict(Mine=Slow()))
        threading.Thread(target=model.run, args=[[1, 2, 3]], daemon=True).start()
        inside.wait()
        in_child(lambda: np.testing.assert_array_equal(model.run([1, 2, 3]), [[2, 4, 6]]))
        done.set()
    """)


@needs_opencl
def test_opencl_after_a_fork_is_an_error_and_auto_does_without_it():
    script(f"""{IN_CHILD}
        import pytest
        gpu = plait.load(two_signatures(), backends="opencl")
        auto = plait.load(two_signatures(), backends="auto")
        counter = plait.load(running_sum(), backends="auto")
        gpu.run(X, X), counter.run([[1]])

        def work():
            with pytest.raises(plait.UnsupportedError, match="spawn"):
                gpu.run(X, X)
            assert (auto.run(X, -X)[0] == 2 * X).all()
            with pytest.raises(plait.RunError, match="did not survive the fork"):
                counter.run([[1]])
            counter.reset()
            assert counter.run([[1]])[0] == 1

        in_child(work)
        assert (gpu.run(X, -X)[0] == 2 * X).all()
    """)


def test_a_pickle_runs_in_a_new_process_without_the_file(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(custom())
    model = plait.load(path, custom_ops={"Mine": np.square})
    path.unlink()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_array_equal(pool.submit(model.run, X).result(), [X * X + abs(X)])
        with pytest.raises(plait.InvalidArgumentError, match="is missing"):
            pool.submit(model.run).result()


def test_a_pickle_keeps_options_and_signatures_but_not_state():
    counter = plait.load(running_sum())
    counter.run([[5]])
    assert pickle.loads(pickle.dumps(counter)).run([[1]])[0] == 1
    negate = plait.load(two_signatures()).signatures["negate"]
    assert_array_equal(pickle.loads(pickle.dumps(negate)).run(x=X), [-X])
    limited = pickle.loads(pickle.dumps(plait.load(counting_loop(), loop_limit=7)))
    with pytest.raises(plait.RunError, match="limit of 7"):
        limited.run(0)


def write_onnx_with_data(folder):
    edges = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2])] for name in "xy"]
    nodes = [
        helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(X, "c")),
        helper.make_node("Sum", ["x", "w", "c"], ["y"]),
    ]
    graph = helper.make_graph(nodes, "g", *edges, [numpy_helper.from_array(-3 * X, "w")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]),
        folder / "model.onnx",
        save_as_external_data=True,
        all_tensors_to_one_file=False,
        size_threshold=0,
        convert_attribute=True,
    )
    assert len(list(folder.iterdir())) == 3
    return folder / "model.onnx"


def write_package(folder):
    (folder / "metadata").mkdir()
    (folder / "metadata/MANIFEST").write_text('{"models": ["m.tflite"], "model-types": ["tflite"]}')
    (folder / "m.tflite").write_bytes(NEGATE)
    return folder


@pytest.mark.parametrize("write", [write_onnx_with_data, write_package])
def test_a_pickle_holds_every_file_of_a_model(write, tmp_path):
    (folder := tmp_path / "model").mkdir()
    model = plait.load(write(folder))
    shutil.rmtree(folder)
    for _ in range(2):
        model = pickle.loads(pickle.dumps(model))
        assert_array_equal(model.run(X), [-X])
