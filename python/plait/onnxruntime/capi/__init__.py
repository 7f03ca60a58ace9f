"""The inner modules of onnxruntime that programs are known to import from."""

from plait.onnxruntime.capi import _pybind_state as _pybind_state
from plait.onnxruntime.capi import (
    onnxruntime_inference_collection as onnxruntime_inference_collection,
)
from plait.onnxruntime.capi import onnxruntime_pybind11_state as onnxruntime_pybind11_state
