"""Both stand-ins for ONNX Runtime on a card, be it the simulated one or a real one."""

import sys
from ctypes import c_char_p, c_int64, c_void_p

import numpy as np
import pytest

import plait.onnxruntime as ort
from tests.harness import LIBRARIES
from tests.ort.client import Api, names
from tests.ort.samples import WEIGHT, X, scaler

CACHE = sys.argv[1]


def python_module():
    assert ort.get_device() == "GPU"
    options = ort.SessionOptions()
    options.add_session_config_entry("plait.cache-dir", CACHE)
    session = ort.InferenceSession(scaler(), options, ort.get_available_providers())
    assert session.get_providers() == ort.get_all_providers()
    np.testing.assert_array_equal(session.run(["y"], {"x": X})[0], X * WEIGHT)

    state = ort.OrtValue.ortvalue_from_numpy(X, "cuda", 0)
    np.testing.assert_array_equal(session.run(["y"], {"x": state})[0], X * WEIGHT)
    binding = session.io_binding()
    binding.bind_input("x", "cuda", 0, np.float32, state.shape(), state.data_ptr())
    binding.bind_ortvalue_output("y", state)
    binding.bind_output("count", "cpu")
    session.run_with_iobinding(binding)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(state.numpy(), X * WEIGHT**2)
    assert [each.device_name() for each in binding.get_outputs()] == ["cuda", "cpu"]

    binding.bind_cpu_input("x", X[:1])
    binding.bind_output("y", "cuda")
    session.run_with_iobinding(binding)
    y = ort.OrtValue.from_dlpack(binding.get_outputs()[0])
    assert (y.device_name(), y.numpy().tolist()) == ("cuda", [[1, -4, 9]])
    y.update_inplace(X[1:])
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu()[0], X[1:])

    int8 = [("TensorrtExecutionProvider", {"trt_int8_enable": True})]
    with pytest.raises(NotImplementedError, match="trt_int8_enable"):
        ort.InferenceSession(scaler(), options, int8)
    with pytest.warns(UserWarning, match="going without CUDAExecutionProvider"):
        session.set_providers(["CUDAExecutionProvider"], [{"device_id": 99}])
    assert session.get_providers() == ["CPUExecutionProvider"]


def c_library():
    api = Api(LIBRARIES / "onnxruntime/libonnxruntime.so")
    options, provider = api.make("CreateSessionOptions"), api.make("CreateCUDAProviderOptions")
    api.UpdateCUDAProviderOptions(provider, names(["device_id"]), names(["0"]), 1)
    api.SessionOptionsAppendExecutionProvider_CUDA_V2(options, provider)
    api.AddSessionConfigEntry(options, "plait.cache-dir", CACHE)
    session = api.session(scaler(), options)
    card = api.make("CreateMemoryInfo", "Cuda", 0, 0, 0)

    binding = api.make("CreateIoBinding", session)
    api.BindInput(binding, "x", api.tensor(X))
    api.BindOutputToDevice(binding, "y", card)
    for _ in range(3):
        api.RunWithBinding(session, None, binding)
        (y,) = api.bound_outputs(binding)
        assert api.get(c_char_p, "MemoryInfoGetName", api.make("GetTensorMemoryInfo", y)) == b"Cuda"
        api.BindInput(binding, "x", y)
        api.ReleaseValue(y)

    allocator = api.make("CreateAllocator", session, card)
    given = api.make("CreateTensorAsOrtValue", allocator, (c_int64 * 2)(2, 3), 2, 1)
    api.BindOutput(binding, "y", given)
    api.RunWithBinding(session, None, binding)
    home = np.zeros_like(X)
    api.CopyTensors(
        api.environment, (c_void_p * 1)(given), (c_void_p * 1)(api.tensor(home)), None, 1
    )
    np.testing.assert_array_equal(home, X * WEIGHT**4)
    api.ReleaseValue(given)
    api.ReleaseIoBinding(binding)
    api.ReleaseSession(session)


python_module()
c_library()
