"""Running a model through `acl run`, and judging what comes back."""

import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

import tensor_files
from tensor_files import Array, Tensors

# Given an expected output, the error that each of its elements may have.
Tolerance = Callable[[Array], Array | float]


class Verdict(StrEnum):
    PASSED = "passed"
    REFUSED = "refused"
    WRONG = "wrong"
    CRASHED = "crashed"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""


@dataclass(frozen=True)
class Acl:
    """The binary under test, and how to call it."""

    binary: Path
    optimize: bool
    timeout_seconds: float

    def run(self, model: Path, inputs: Path) -> Tensors | Outcome:
        """The model's outputs, or the reason that there are none."""
        with tempfile.TemporaryDirectory() as scratch:
            outputs = Path(scratch, "outputs.safetensors")
            command = [self.binary, "run", model, "--inputs", inputs, "--outputs", outputs]
            try:
                process = subprocess.run(
                    [*map(str, command), *([] if self.optimize else ["--no-optimize"])],
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=self.timeout_seconds,
                )
            except subprocess.TimeoutExpired:
                return Outcome(Verdict.CRASHED, f"no answer in {self.timeout_seconds} seconds")

            message = " ".join(process.stderr.replace(str(model), model.name).split())
            if process.returncode == 1 and message and "panicked at" not in message:
                return Outcome(Verdict.REFUSED, message)
            if process.returncode != 0:
                return Outcome(Verdict.CRASHED, f"exit status {process.returncode}: {message}")
            try:
                return tensor_files.load(outputs)
            except (OSError, KeyError, SafetensorError) as error:
                return Outcome(Verdict.WRONG, f"unreadable outputs: {error}")


def judge(actual: Tensors, expected: Tensors, tolerance: Tolerance) -> Outcome:
    if actual.keys() != expected.keys():
        return Outcome(Verdict.WRONG, f"outputs {sorted(actual)}, expected {sorted(expected)}")
    for name, want in expected.items():
        if difference := _difference(actual[name], want, tolerance):
            return Outcome(Verdict.WRONG, f"{name}: {difference}")
    return Outcome(Verdict.PASSED)


def largest(array: Array) -> float:
    """The greatest finite magnitude."""
    values = np.abs(array.astype(np.float64))
    return float(np.max(values, where=np.isfinite(values), initial=0.0))


def _difference(got: Array, want: Array, tolerance: Tolerance) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
    if want.dtype.kind in "biu":
        agrees = got == want
    else:
        with np.errstate(invalid="ignore"):
            a, b = got.astype(np.float64), want.astype(np.float64)
            close = np.isfinite(b) & (np.abs(a - b) <= tolerance(want))
        agrees = close | (a == b) | (np.isnan(a) & np.isnan(b))
    wrong = np.flatnonzero(~agrees)
    if wrong.size == 0:
        return None
    first = wrong[0]
    return (
        f"{wrong.size} of {want.size} elements differ; "
        f"element {first} is {got.flat[first]}, expected {want.flat[first]}"
    )
