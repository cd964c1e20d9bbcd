"""Runs optimum's exporter or onnxruntime-genai's, in the environment that has them."""

import runpy
import sys

# Conda's PyTorch fails to load after the libraries that the exporters import first.
import torch  # noqa: F401

if __name__ == "__main__":
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
