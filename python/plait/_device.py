"""Arrays that stay on an NVIDIA GPU, and come and go by DLPack."""

from typing import Any

from plait._arrays import Shape, numpy_type

_CUDA, _CUDA_MANAGED = 2, 13
_DEFAULT_STREAM = 1


class DeviceArray:
    """An output on the GPU. `torch.from_dlpack` and its like take it without a copy."""

    def __init__(self, shape: Shape, dtype: str, exporter: Any) -> None:
        self.shape = shape
        self.dtype = numpy_type(dtype)
        self._exporter = exporter

    def __repr__(self) -> str:
        return f"<plait.DeviceArray {self.dtype}{list(self.shape)}>"

    def __array__(self, *_: object, **__: object) -> None:
        raise TypeError("this array is on the GPU; use from_dlpack of PyTorch, CuPy or JAX")

    def __dlpack__(self, *, stream: object = None, **options: object) -> Any:
        """It is written by now, so no stream has to wait."""
        return self._exporter.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, number = self._exporter.__dlpack_device__()
        return kind, number


def is_on_gpu(value: Any) -> bool:
    locate = getattr(value, "__dlpack_device__", None)
    return locate is not None and locate()[0] in (_CUDA, _CUDA_MANAGED)


def capsule_of(value: Any) -> Any:
    """Its owner makes the default stream wait for its values, and a run waits for that stream."""
    return value.__dlpack__(stream=_DEFAULT_STREAM)
