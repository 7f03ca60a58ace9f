"""Stands in for a framework with arrays on the simulated card, whose memory the host can reach."""

import ctypes
import sys

import numpy as np
import pytest

import plait

CPU, CUDA = 1, 2
driver = ctypes.CDLL("libcuda.so.1")
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Relabelled:
    """An array that DLPack shows as being on another kind of device."""

    def __init__(self, array, kind):
        self.array, self.kind, self.streams = array, kind, []

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, stream=None, **_):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        ctypes.c_int.from_address(pointer_in(capsule, b"dltensor") + 8).value = self.kind
        return capsule


def on_card(values, dtype=np.float32):
    address = ctypes.c_void_p()
    driver.cuCtxPushCurrent_v2(None)
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(1024)) == 0
    array = np.frombuffer((ctypes.c_char * 1024).from_address(address.value), dtype, len(values))
    array[:] = values
    return Relabelled(array, CUDA)


def values_of(output):
    assert output.__dlpack_device__() == (CUDA, 0)
    return np.from_dlpack(Relabelled(output, CPU)).tolist()


model = plait.load(sys.argv[1], backends="cuda", cache_dir=sys.argv[2])
x = on_card([1, 2, 3])
(first,) = model.run(x)
(second,) = model.run(first)
(third,) = model.run(on_card([7, 8]))
assert x.streams == [1]
assert (first.shape, first.dtype) == ((3,), np.float32)
assert [values_of(y) for y in (first, second, third)] == [[-1, -2, -3], [1, 2, 3], [-7, -8]]
(empty,) = model.run(on_card([]))
assert isinstance(empty, plait.DeviceArray) and empty.shape == (0,)
assert model.run(np.float32([4]))[0].tolist() == [-4]

with pytest.raises(TypeError, match="on the GPU"):
    np.asarray(first)
with pytest.raises(plait.InvalidArgumentError, match="contiguous and float32"):
    model.run(on_card([1, 2], np.int32))
with pytest.raises(plait.InvalidArgumentError, match="contiguous and float32"):
    model.run(Relabelled(x.array[::2], CUDA))
with pytest.raises(plait.InvalidArgumentError, match="list cuda among its back ends"):
    plait.load(sys.argv[1]).run(x)
