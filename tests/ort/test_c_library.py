"""libonnxruntime.so. A test that takes `api` also runs on ONNX Runtime's own library, which so
vouches for the order of the slots and for what is expected of them."""

import ctypes
import functools
import queue
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from tests.harness import LIBRARIES
from tests.ort import client
from tests.ort.client import Api, StatusError, names
from tests.ort.samples import WEIGHT, X, endless, identity, scaler

OURS = LIBRARIES / "onnxruntime/libonnxruntime.so"
(THEIRS,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
opened = functools.cache(Api)


@pytest.fixture(params=[THEIRS, OURS], ids=["theirs", "ours"])
def api(request):
    return opened(request.param)


@pytest.fixture
def ours():
    return opened(OURS)


@pytest.fixture
def session(api):
    made = api.session(scaler())
    yield made
    api.ReleaseSession(made)


def code_of(work, *arguments, **named):
    with pytest.raises(StatusError) as caught:
        work(*arguments, **named)
    return caught.value.code


def ports(api, session, side):
    found = {}
    for index in range(api.get(c_size_t, f"SessionGet{side}Count", session)):
        info = api.make(f"SessionGet{side}TypeInfo", session, index)
        assert api.get(c_int, "GetOnnxTypeFromTypeInfo", info) == 1
        name = api.text(f"SessionGet{side}Name", session, index, api.allocator)
        found[name] = api.type_and_shape(api.make("CastTypeInfoToTensorInfo", info))
        api.ReleaseTypeInfo(info)
    return found


def test_a_session_describes_its_ports(api, session):
    assert ports(api, session, "Input") == {"x": (np.float32, ["batch", 3])}
    assert ports(api, session, "Output") == {
        "y": (np.float32, ["batch", 3]),
        "count": (np.int64, [1]),
    }
    assert ports(api, session, "OverridableInitializer") == {"weight": (np.float32, [3])}
    assert ports(api, api.session(identity(np.uint8)), "Input") == {"x": (np.uint8, [-1])}
    assert code_of(api.make, "SessionGetInputName", session, 1, api.allocator)


def test_a_port_can_be_described_as_the_cpp_header_does(api, session):
    create = ctypes.cast(api.GetModelEditorApi(), POINTER(c_void_p))[5]
    declared, made = api.make("SessionGetInputTypeInfo", session, 0), c_void_p()
    api.check(ctypes.CFUNCTYPE(c_void_p)(create)(b"x", declared, byref(made)))
    assert api.get(c_char_p, "GetValueInfoName", made) == b"x"
    info = api.make("CastTypeInfoToTensorInfo", api.make("GetValueInfoTypeInfo", made))
    assert api.type_and_shape(info) == (np.float32, ["batch", 3])
    api.ReleaseValueInfo(made)
    api.SessionGetMemoryInfoForInputs(session, byref(memory := c_void_p()), 1)
    assert api.get(c_char_p, "MemoryInfoGetName", memory) == b"Cpu"
    assert api.text("SessionEndProfiling", session, api.allocator) == ""


def test_pairs_keep_what_is_added(api):
    pairs = api.make("CreateKeyValuePairs")
    for key in "abc":
        api.AddKeyValuePair(pairs, key, key.upper())
    api.RemoveKeyValuePair(pairs, "b")
    keys, values, count = POINTER(c_char_p)(), POINTER(c_char_p)(), c_size_t()
    api.GetKeyValuePairs(pairs, byref(keys), byref(values), byref(count))
    assert (keys[: count.value], values[: count.value]) == ([b"a", b"c"], [b"A", b"C"])
    assert (ctypes.string_at(api.GetKeyValue(pairs, "c")), api.GetKeyValue(pairs, "b")) == (
        b"C",
        None,
    )
    api.ReleaseKeyValuePairs(pairs)


def test_metadata(api, session):
    about = api.make("SessionGetModelMetadata", session)
    fields = ("ProducerName", "GraphName", "Domain", "Description", "GraphDescription")
    assert [api.text(f"ModelMetadataGet{each}", about, api.allocator) for each in fields] == [
        *("tests", "graph", "org.example", "of the model", "of the graph")
    ]
    assert api.get(c_int64, "ModelMetadataGetVersion", about) == 7
    look_up = functools.partial(
        api.text, "ModelMetadataLookupCustomMetadataMap", about, api.allocator
    )
    assert (look_up("alphabet"), look_up("absent")) == ("a\n\u00df\n\u4e2d", None)
    keys, count = POINTER(c_void_p)(), c_int64()
    api.ModelMetadataGetCustomMetadataMapKeys(about, api.allocator, byref(keys), byref(count))
    assert {api.freed(c_void_p(key)) for key in keys[: count.value]} == {"alphabet", "empty"}
    api.ReleaseModelMetadata(about)


@pytest.mark.parametrize("rows", [0, 2, 100_000])
def test_outputs_last_beyond_later_runs(api, session, rows):
    x = np.resize(X, (rows, 3))
    first = (c_void_p * 2)()
    inputs = (c_void_p * 1)(api.tensor(x))
    api.Run(session, None, names(["x"]), inputs, 1, names(["count", "y"]), 2, first)
    (doubled,) = api.run(session, ["y"], x=x, weight=2 * WEIGHT)
    api.run(session, ["y"], x=-x)
    assert api.array(c_void_p(first[0])).tolist() == [rows]
    np.testing.assert_array_equal(api.array(c_void_p(first[1])), x * WEIGHT)
    np.testing.assert_array_equal(doubled, 2 * x * WEIGHT)


def test_one_element_suits_a_scalar_and_keeps_its_shape_where_the_rank_is_open(api):
    one = np.float32([[5]])
    assert api.run(api.session(identity(np.float32, [])), ["y"], x=one)[0] == 5
    assert api.run(api.session(identity(np.float32, None)), ["y"], x=one)[0].shape == (1, 1)


def test_a_run_fills_the_clients_tensor_if_it_fits(api, session):
    def run_into(y):
        inputs, outputs = ((c_void_p * 1)(api.tensor(each)) for each in (X, y))
        api.Run(session, None, names(["x"]), inputs, 1, names(["y"]), 1, outputs)
        return y

    np.testing.assert_array_equal(run_into(np.zeros_like(X)), X * WEIGHT)
    assert code_of(run_into, np.zeros((3, 3), np.float32))


def test_wrong_calls_give_the_same_codes(api, session, tmp_path):
    api.run(session, ["y"], x=X)
    for wanted, feed in [
        (["y"], {"x": X.astype(np.int32)}),
        (["y"], {"x": X[0]}),
        (["y"], {"x": X, "other": X}),
        (["product"], {"x": X}),
    ]:
        assert code_of(api.run, session, wanted, **feed) == client.INVALID_ARGUMENT
    assert code_of(api.run, session, ["y"])  # though the run before had the input
    options = api.make("CreateSessionOptions")
    absent = str(tmp_path / "absent.onnx")
    assert (
        code_of(api.make, "CreateSession", api.environment, absent, options) == client.NO_SUCH_FILE
    )
    assert code_of(api.session, scaler()[:40]) == client.INVALID_PROTOBUF
    short = api.host, c_void_p(X.ctypes.data), 8, (c_int64 * 1)(3), 1, 1
    assert code_of(api.make, "CreateTensorWithDataAsOrtValue", *short) == client.INVALID_ARGUMENT


def test_an_allocated_tensor_can_be_written(api):
    value = api.make("CreateTensorAsOrtValue", api.allocator, (c_int64 * 2)(2, 3), 2, 6)
    start = api.get(c_void_p, "GetTensorMutableData", value)
    assert api.get(c_void_p, "TensorAt", value, (c_int64 * 2)(1, 1), 2) == start + 16
    assert code_of(api.make, "TensorAt", value, (c_int64 * 2)(2, 0), 2) == client.INVALID_ARGUMENT
    assert (
        api.get(c_int, "IsTensor", value),
        api.get(c_size_t, "GetTensorSizeInBytes", value),
    ) == (1, 24)
    assert api.get(c_char_p, "MemoryInfoGetName", api.make("GetTensorMemoryInfo", value)) == b"Cpu"
    ctypes.memset(start, 0, 24)
    assert api.array(value).tolist() == [[0] * 3] * 2


def test_options_override_initializers_and_dimensions(api):
    options, bias = api.make("CreateSessionOptions"), np.ones(3, np.float32)
    api.SetIntraOpNumThreads(options, 1)
    api.SetSessionGraphOptimizationLevel(options, 0)
    api.DisableCpuMemArena(options)
    api.AddInitializer(options, "bias", api.tensor(bias))
    api.AddFreeDimensionOverrideByName(options, "batch", 2)
    api.AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0")
    clone = api.make("CloneSessionOptions", options)
    api.ReleaseSessionOptions(options)
    text, size = ctypes.create_string_buffer(8), c_size_t(8)
    api.GetSessionConfigEntry(clone, "session.intra_op.allow_spinning", text, byref(size))
    assert (text.value, size.value) == (b"0", 2)
    session = api.session(scaler(), clone)
    assert ports(api, session, "Input") == {"x": (np.float32, [2, 3])}
    np.testing.assert_array_equal(api.run(session, ["y"], x=X)[0], X * WEIGHT + 1)


def test_a_binding_updates_a_state_in_place(api, session):
    state = X.copy()
    binding = api.make("CreateIoBinding", session)
    api.BindInput(binding, "x", api.tensor(state))
    api.BindOutputToDevice(binding, "count", api.host)
    api.BindOutput(binding, "y", api.tensor(state))
    for _ in range(2):
        api.RunWithBinding(session, api.make("CreateRunOptions"), binding)
    api.SynchronizeBoundOutputs(binding)
    np.testing.assert_array_equal(state, X * WEIGHT**2)
    assert [api.array(each).tolist() for each in api.bound_outputs(binding)] == [
        [2],
        state.tolist(),
    ]
    text, lengths, count = c_void_p(), POINTER(c_size_t)(), c_size_t()
    api.GetBoundOutputNames(binding, api.allocator, byref(text), byref(lengths), byref(count))
    assert (ctypes.string_at(text, 6), lengths[: count.value]) == (b"county", [5, 1])
    api.ClearBoundOutputs(binding)
    assert api.bound_outputs(binding) == []
    api.ReleaseIoBinding(binding)


def test_terminate_ends_a_run_and_refuses_later_ones(api):
    options, run_options = api.make("CreateSessionOptions"), api.make("CreateRunOptions")
    api.AddSessionConfigEntry(options, "plait.loop-limit", str(2**62))
    session = api.session(endless(), options)
    threading.Timer(0.1, api.RunOptionsSetTerminate, [run_options]).start()
    assert [code_of(api.run, session, ["y"], run_options, x=WEIGHT) for _ in range(2)] == [1, 1]
    api.RunOptionsUnsetTerminate(run_options)
    assert api.run(api.session(scaler()), ["count"], run_options, x=X)[0] == [2]


def test_threads_share_a_session(api, session):
    options = api.make("CreateRunOptions")
    api.AddRunConfigEntry(options, "memory.enable_memory_arena_shrinkage", "cpu:0")

    def rows(count):
        return api.run(session, ["count"], options, x=np.ones((count, 3), np.float32))[0].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rows, range(200))) == list(range(200))


def test_run_async_calls_back(api):
    options, answers = api.make("CreateSessionOptions"), queue.Queue()
    api.SetIntraOpNumThreads(options, 2)
    session = api.session(scaler(), options)
    callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_size_t, c_void_p)(
        lambda *a: answers.put(a)
    )
    inputs, outputs = (c_void_p * 1)(api.tensor(X)), (c_void_p * 1)()
    given, wanted = names(["x"]), names(["count"])
    api.RunAsync(session, None, given, inputs, 1, wanted, 1, outputs, callback, 42)
    assert answers.get(timeout=30) == (42, ctypes.addressof(outputs), 1, None)
    assert api.array(c_void_p(outputs[0])).tolist() == [2]


def test_the_cpu_is_the_last_provider(api):
    found, count = POINTER(c_char_p)(), c_int()
    api.GetAvailableProviders(byref(found), byref(count))
    assert found[count.value - 1] == b"CPUExecutionProvider"
    api.ReleaseAvailableProviders(found, count)
    options = api.make("CreateSessionOptions")
    assert code_of(api.SessionOptionsAppendExecutionProvider, options, "QNN", None, None, 0)


def test_a_slot_that_plait_lacks_names_itself(ours):
    for name in ("CreateOpaqueValue", "SetGlobalDenormalAsZero", "RunOptionsEnableProfiling"):
        with pytest.raises(StatusError, match=f"does not implement {name}$") as caught:
            getattr(ours, name)()
        assert caught.value.code == client.NOT_IMPLEMENTED
    with pytest.raises(StatusError, match="function 500"):
        ours.check(ours.call(500))
    assert ours.GetTrainingApi(21) is None
    assert not ours.table_for(0) and not ours.table_for(1000)
    with pytest.raises(StatusError, match="string"):
        ours.make("CreateTensorAsOrtValue", ours.allocator, None, 0, 8)
    assert code_of(ours.make, "GetTypeInfo", None) == client.INVALID_ARGUMENT


def test_settings_are_refused_or_warned_of(ours, capfd):
    options = ours.make("CreateSessionOptions")
    ours.AddSessionConfigEntry(options, "session.novel", "1")
    ours.session(scaler(), options)
    assert "'session.novel'" in capfd.readouterr().err
    ours.AddSessionConfigEntry(options, "session.set_denormal_as_zero", "1")
    assert code_of(ours.session, scaler(), options) == client.NOT_IMPLEMENTED


def test_a_program_linked_with_onnx_runtime_starts_on_it(tmp_path):
    source = """
        #include <stdio.h>
        struct base { void** (*api)(int); }; const struct base* OrtGetApiBase(void);
        int main(void) { puts(((const char* (*)(void))OrtGetApiBase()->api(21)[254])()); }
    """
    command = ["cc", "-x", "c", "-", "-x", "none", THEIRS, "-o", tmp_path / "client"]
    subprocess.run(command, input=source, text=True, check=True)
    environment = {"LD_LIBRARY_PATH": OURS.parent}
    done = subprocess.run(tmp_path / "client", env=environment, capture_output=True, text=True)
    assert (done.stdout.split()[0], done.stderr) == ("plait", "")


def test_it_exports_only_what_onnx_runtime_does():
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", OURS], text=True)
    exported = {line.split()[2] for line in table.splitlines() if line.split()[1] != "A"}
    appenders = {
        f"OrtSessionOptionsAppendExecutionProvider_{each}" for each in ("CPU", "CUDA", "Tensorrt")
    }
    assert exported == {"OrtGetApiBase", *appenders}
