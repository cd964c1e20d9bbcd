"""ONNX's node tests, run through `acl run`."""
