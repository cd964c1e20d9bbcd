"""What an exporter is, and how its work is stored.

A model's folder holds `model.onnx`, and for each set of inputs `inputs[-LABEL].safetensors` with
`expected[-LABEL].safetensors`. The unlabelled set is the one to benchmark.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

import tensor_files
from tensor_files import Array, Tensors

# Sets of inputs, by label.
Feeds = dict[str, Tensors]
# Writes a model to the given path and returns inputs for it.
Exporter = Callable[[Path], Feeds]


def normal(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def reference_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Without VNNI, its usual 8-bit kernels saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    # It would round the activations of blocked QDQ layers to 8 bits, which no file asks for.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def outputs_of(session: onnxruntime.InferenceSession, inputs: Tensors) -> Tensors:
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def reference(model: Path | bytes, inputs: Tensors) -> Tensors:
    """ONNX Runtime's outputs."""
    return outputs_of(reference_session(model), inputs)


def export(exporter: Exporter, folder: Path) -> None:
    """Creates `folder`, complete or not at all."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    model = partial / "model.onnx"
    for label, inputs in exporter(model).items():
        expected = reference(model, inputs)
        for name, output in expected.items():
            if not np.isfinite(output).all() or (output.size and np.ptp(output) == 0):
                raise ValueError(f"output {name} is constant or not finite, so it tests nothing")
        suffix = f"-{label}" if label else ""
        tensor_files.save(partial / f"inputs{suffix}.safetensors", inputs)
        tensor_files.save(partial / f"expected{suffix}.safetensors", expected)
    partial.rename(folder)
