"""A client of ONNX Runtime's C API, through ctypes, which finds slots by plait's list of them."""

import ctypes
import re
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

import numpy as np
from onnx import helper

from tests.harness import ROOT

_LIST = (ROOT / "src/compat/onnxruntime/api/slot_order.h").read_text()
SLOTS = "".join(re.findall(r'"(.*)"', _LIST)).split()
INVALID_ARGUMENT, NO_SUCH_FILE, INVALID_PROTOBUF, NOT_IMPLEMENTED = 2, 3, 7, 9


class StatusError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def word(value):
    if isinstance(value, str):
        return c_char_p(value.encode())
    return c_int64(value) if isinstance(value, int) else value


def names(texts):
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


class Api:
    """`api.Name(...)` calls a slot, and raises if that returns a status."""

    def __init__(self, path, version=21):
        library = ctypes.CDLL(str(path))
        library.OrtGetApiBase.restype = POINTER(c_void_p)
        self.table_for = ctypes.CFUNCTYPE(POINTER(c_void_p), c_int)(library.OrtGetApiBase()[0])
        self.table = self.table_for(version)
        self.environment = self.make("CreateEnv", 2, "tests")
        self.allocator = self.make("GetAllocatorWithDefaultOptions")
        self.host = self.make("CreateCpuMemoryInfo", 1, 0)

    def call(self, position, *arguments):
        function = ctypes.CFUNCTYPE(c_void_p)(self.table[position])
        return function(*map(word, arguments))

    def __getattr__(self, name):
        if f"~{name}" in SLOTS:
            return lambda *arguments: self.call(SLOTS.index(f"~{name}"), *arguments)
        return lambda *arguments: self.check(self.call(SLOTS.index(name), *arguments))

    def check(self, status):
        if status:
            code = (self.GetErrorCode(c_void_p(status)) or 0) & 0xFFFFFFFF
            message = ctypes.string_at(self.GetErrorMessage(c_void_p(status))).decode()
            self.ReleaseStatus(c_void_p(status))
            raise StatusError(code, message)

    def get(self, kind, name, *arguments):
        getattr(self, name)(*arguments, byref(result := kind()))
        return result.value

    def make(self, name, *arguments):
        return c_void_p(self.get(c_void_p, name, *arguments))

    def text(self, name, *arguments):
        """One that the allocator has made. None for NULL."""
        return self.freed(self.make(name, *arguments))

    def freed(self, address):
        if not address:
            return None
        text = ctypes.string_at(address).decode()
        self.AllocatorFree(self.allocator, address)
        return text

    def session(self, content, options=None):
        options = options or self.make("CreateSessionOptions")
        return self.make("CreateSessionFromArray", self.environment, content, len(content), options)

    def tensor(self, array, memory=None):
        """Over the array, which must outlive it."""
        shape = (c_int64 * array.ndim)(*array.shape), array.ndim
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        data = c_void_p(array.ctypes.data), array.nbytes
        return self.make(
            "CreateTensorWithDataAsOrtValue", memory or self.host, *data, *shape, element
        )

    def type_and_shape(self, info):
        rank = self.get(c_size_t, "GetDimensionsCount", info)
        dims, symbols = (c_int64 * rank)(), (c_char_p * rank)()
        self.GetDimensions(info, dims, rank)
        self.GetSymbolicDimensions(info, symbols, rank)
        dtype = helper.tensor_dtype_to_np_dtype(self.get(c_int, "GetTensorElementType", info))
        return dtype, [name.decode() or length for name, length in zip(symbols, dims, strict=True)]

    def array(self, value):
        """A copy. The value is released."""
        info = self.make("GetTensorTypeAndShape", value)
        dtype, shape = self.type_and_shape(info)
        size = self.get(c_size_t, "GetTensorShapeElementCount", info) * dtype.itemsize
        content = ctypes.string_at(self.make("GetTensorMutableData", value), size)
        self.ReleaseTensorTypeAndShapeInfo(info)
        self.ReleaseValue(value)
        return np.frombuffer(content, dtype).reshape(shape)

    def run(self, session, wanted, options=None, **feed):
        inputs = (c_void_p * len(feed))(*map(self.tensor, feed.values()))
        outputs = (c_void_p * len(wanted))()
        self.Run(
            session, options, names(feed), inputs, len(feed), names(wanted), len(wanted), outputs
        )
        return [self.array(c_void_p(each)) for each in outputs]

    def bound_outputs(self, binding):
        values, count = POINTER(c_void_p)(), c_size_t()
        self.GetBoundOutputValues(binding, self.allocator, byref(values), byref(count))
        return [c_void_p(each) for each in values[: count.value]]
