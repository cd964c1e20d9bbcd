"""Whole networks as ONNX files, with inputs and the outputs that ONNX Runtime gives."""
