"""Starting and questioning the engines' worker processes."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import tensor_files
from agreement import judge_network, tolerance
from compare.process import Process, UnavailableError
from runner import Verdict

OURS = "acl"
PEERS = ("onnxruntime", "openvino", "ncnn")
# The peers on a language model in 4 bits.
LLAMA, LLAMA_FLASH, GENAI = "llama.cpp", "llama.cpp-flash", "genai"
# Shown beside the peers, but no part of the ratio.
RUST_ENGINE = "rten"
# An earlier revision of acl.
BASELINE = "baseline"

# How much more error the other engines are allowed than acl.
LENIENCE = 10
# By default the peers round the activations of these to 8 bits, and race that way.
ROUNDED_BY_PEERS = ("minilm-q4-qdq",)
ROUNDED_ERROR = 0.15


def for_ncnn(folder: Path) -> Path:
    """The model converted by ncnn's own pnnx, which is tried once."""
    converted = folder / "ncnn"
    inputs = list(tensor_files.load(folder / "inputs.safetensors").values())
    if len(inputs) == 1 and not converted.exists():
        converted.mkdir()
        (converted / "model.onnx").symlink_to(folder / "model.onnx")
        package = importlib.util.find_spec("pnnx")
        if package is None or package.origin is None:
            raise UnavailableError("pnnx is not installed")
        shape = ",".join(map(str, inputs[0].shape))
        command = [Path(package.origin).with_name("pnnx"), "model.onnx", f"inputshape=[{shape}]"]
        subprocess.run([*map(str, command), "fp16=0"], cwd=converted, capture_output=True)
    if not (param := converted / "model.ncnn.param").exists():
        raise UnavailableError("it was not converted")
    return param


def check_output(file: Path, folder: Path, lenience: float, prefix: str = "") -> None:
    """Holds a file of raw f32 to the model's expected output. Any others are indices."""
    output = np.fromfile(file, np.float32)
    outputs = tensor_files.load(folder / f"{prefix}expected.safetensors").values()
    (expected,) = (it for it in outputs if it.dtype == np.float32)
    is_rounded = lenience > 1 and folder.name in ROUNDED_BY_PEERS
    allowed = min(ROUNDED_ERROR if is_rounded else tolerance(folder) * lenience, 0.5)
    outcome = judge_network(folder, {"": output}, {"": expected.ravel()}, allowed)
    if outcome.verdict != Verdict.PASSED:
        raise UnavailableError("its output disagrees with ONNX Runtime's")


class Engine(Process):
    """One engine with one model loaded and its output checked."""

    def __init__(self, name: str, folder: Path, threads: int, rust_worker: Path) -> None:
        model = for_ncnn(folder) if name == "ncnn" else folder / "model.onnx"
        program = [sys.executable, "-m", "compare.worker"] if name in PEERS else [str(rust_worker)]
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "output")
            kind = OURS if name == BASELINE else name
            arguments = [kind, model, folder / "inputs.safetensors", output, threads]
            super().__init__(name, [*program, *arguments])
            try:
                check_output(output, folder, 1 if name == OURS else LENIENCE)
            except UnavailableError:
                self.close()
                raise
