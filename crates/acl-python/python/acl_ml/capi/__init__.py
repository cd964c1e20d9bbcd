"""The inner modules of ONNX Runtime that applications import from."""

from acl_ml.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
