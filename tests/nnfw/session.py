"""The nnfw library, through ctypes."""

import ctypes

import numpy as np

from tests.harness import LIBRARIES

ERROR, UNEXPECTED_NULL, INVALID_STATE = 1, 2, 3
INSUFFICIENT_OUTPUT_SIZE, UNSUPPORTED_DATA_TYPE = 5, 7
FLOAT32, INT32, QUANT8, UINT8, QUANT16 = 0, 1, 2, 4, 7
F = np.float32


class Info(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int32), ("dims", ctypes.c_int32 * 6))


class Session:
    """`session.prepare()` calls nnfw_prepare, and expects it to give `status`."""

    def __init__(self):
        self.library = ctypes.CDLL(LIBRARIES / "libnnfw-dev.so")
        self.handle = ctypes.c_void_p()
        self.buffers = []
        assert self.library.nnfw_create_session(ctypes.byref(self.handle)) == 0

    def __getattr__(self, name):
        def call(*arguments, status=0):
            words = [each.encode() if isinstance(each, str) else each for each in arguments]
            assert getattr(self.library, f"nnfw_{name}")(self.handle, *words) == status

        return call

    def close(self):
        self.close_session()
        self.handle = None

    def info(self, side, index=0):
        info = Info()
        getattr(self, f"{side}_tensorinfo")(index, ctypes.byref(info))
        return info.dtype, tuple(info.dims[: info.rank])

    def index(self, side, name):
        index = ctypes.c_uint32()
        getattr(self, f"{side}_tensorindex")(name, ctypes.byref(index))
        return index.value

    def config(self, key):
        value = ctypes.create_string_buffer(32)
        self.get_config(key, value, ctypes.c_size_t(len(value)))
        return value.value.decode()

    def last_error(self):
        message = ctypes.create_string_buffer(1024)
        self.get_last_error_message(message, ctypes.c_size_t(len(message)))
        return message.value.decode()

    def resize(self, shape, index=0):
        self.set_input_tensorinfo(index, ctypes.byref(Info(FLOAT32, len(shape), shape)))

    def bind(self, side, array, index=0, code=None, status=0):
        self.buffers.append(array)
        if code is None:
            code = INT32 if array.dtype == np.int32 else FLOAT32
        data, length = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
        getattr(self, f"set_{side}")(index, code, data, length, status=status)
        return array

    def omit(self, side, index):
        getattr(self, f"set_{side}")(index, FLOAT32, None, ctypes.c_size_t(0))

    def compute(self, *inputs):
        """Run, and return the first output in the shape that was announced for it."""
        for index, array in enumerate(inputs):
            self.bind("input", array, index)
        result = self.bind("output", np.zeros(self.info("output")[1], F))
        self.run()
        return result
