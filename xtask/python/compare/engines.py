"""Starting and questioning the engines' worker processes."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import tensor_files
from runner import largest, tolerance

OURS = "acl"
PEERS = ("onnxruntime", "openvino", "ncnn")
# Shown beside the peers, but no part of the ratio.
RUST_ENGINE = "rten"
# An earlier revision of acl.
BASELINE = "baseline"

# How much more error the other engines are allowed than acl.
LENIENCE = 10


class UnavailableError(Exception):
    """An engine cannot run a model, or gets it wrong."""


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


def check_output(file: Path, folder: Path, lenience: float) -> None:
    """Holds a file of raw f32 to the model's expected output. Any others are indices."""
    output = np.fromfile(file, np.float32)
    outputs = tensor_files.load(folder / "expected.safetensors").values()
    (expected,) = (it for it in outputs if it.dtype == np.float32)
    allowed = min(tolerance(folder) * lenience, 0.5) * largest(expected)
    if output.size != expected.size or not np.all(abs(output - expected.ravel()) <= allowed):
        raise UnavailableError("its output disagrees with ONNX Runtime's")


class Engine:
    """One engine with one model loaded and its output checked."""

    def __init__(self, name: str, folder: Path, threads: int, rust_worker: Path) -> None:
        self.name = name
        model = for_ncnn(folder) if name == "ncnn" else folder / "model.onnx"
        python = [sys.executable, "-m", "compare.worker"]
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "output")
            kind = OURS if name == BASELINE else name
            arguments = [kind, model, folder / "inputs.safetensors", output, threads]
            self.process = subprocess.Popen(
                [*(python if name in PEERS else [str(rust_worker)]), *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
            try:
                self._answer()
                self.idle_mib = self._status_mib("VmRSS")
                self.load_ms = self.ask("load")
                check_output(output, folder, 1 if name == OURS else LENIENCE)
            except UnavailableError:
                self.close()
                raise

    def ask(self, request: str) -> float:
        print(request, file=self.process.stdin, flush=True)
        return float(self._answer())

    def added_mib(self) -> float | None:
        """The most resident memory that the model has added to the process."""
        peak = self._status_mib("VmHWM")
        return None if peak is None or self.idle_mib is None else peak - self.idle_mib

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def _answer(self) -> str:
        if not (line := self.process.stdout.readline() if self.process.stdout else ""):
            raise UnavailableError("it cannot run the model")
        return line

    def _status_mib(self, field: str) -> float | None:
        status = Path(f"/proc/{self.process.pid}/status")
        found = re.search(rf"{field}:\s*(\d+)", status.read_text()) if status.exists() else None
        return int(found[1]) / 1024 if found else None
