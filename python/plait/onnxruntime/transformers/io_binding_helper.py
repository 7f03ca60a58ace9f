"""From ONNX Runtime's names for types, such as "tensor(float)", to NumPy's and PyTorch's."""

from typing import Any

from plait.onnxruntime._values import dtype_named


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return dtype_named(ort_type).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        import torch

        return getattr(torch, dtype_named(ort_type).name)
