"""Failures are ordinary exceptions, and leave a session usable."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

import acl_ml
import models
from acl_ml import _native


def test_a_missing_file_is_told_from_a_broken_one(tmp_path: Path) -> None:
    path = tmp_path / "model.onnx"
    with pytest.raises(FileNotFoundError, match=r"model\.onnx"):
        acl_ml.InferenceSession(path)
    path.write_bytes(models.identity()[:-9])
    with pytest.raises(acl_ml.InvalidGraph, match="cut short"):
        acl_ml.InferenceSession(path)
    with pytest.raises(NotADirectoryError if path.anchor == "/" else OSError):
        acl_ml.InferenceSession(path / "inner.onnx")


def test_an_unknown_operator_is_named() -> None:
    strange = models.node("Levitate", ["x"], ["y"])
    file = models.file_of([strange], [models.value("x", [1])], [models.value("y", [1])])
    with pytest.raises(NotImplementedError, match="Levitate"):
        acl_ml.InferenceSession(file)


@pytest.mark.parametrize(
    ("arguments", "error", "complaint"),
    [
        ((3,), TypeError, "a path or bytes, not int"),
        ((b"", ["CPUExecutionProvider"]), TypeError, "SessionOptions"),
        ((b"", None, [3]), ValueError, "a provider is a name"),
        ((b"", None, ["CPUExecutionProvider"], [{}, {}]), ValueError, "2 options for 1"),
        ((b"",), acl_ml.InvalidGraph, "empty"),
    ],
)
def test_bad_arguments_are_refused(arguments: Any, error: type[Exception], complaint: str) -> None:
    with pytest.raises(error, match=complaint):
        acl_ml.InferenceSession(*arguments)


@pytest.mark.parametrize(
    ("names", "feed", "error", "complaint"),
    [
        (None, {"a": [1]}, ValueError, 'input "b" is missing'),
        (None, {"a": [1], "b": [1], "c": [1]}, ValueError, 'no input "c"'),
        (None, {"a": [[1]], "b": [1]}, ValueError, r"the model wants a: f32\[n\]"),
        (None, {"a": [1, 2], "b": [1, 2, 3]}, ValueError, r"\[3\]"),
        (["quotient"], {"a": [1], "b": [1]}, ValueError, 'no output "quotient"'),
        ("sum", {"a": [1], "b": [1]}, TypeError, "str"),
        (None, [1], TypeError, "Mapping"),
        (None, {0: [1]}, TypeError, "str"),
    ],
)
def test_a_bad_run_spoils_nothing(
    names: Any, feed: Any, error: type[Exception], complaint: str
) -> None:
    session = acl_ml.InferenceSession(models.arithmetic())
    with pytest.raises(error, match=complaint):
        session.run(names, feed)
    assert session.run(None, {"a": [2], "b": [3]}) == [5, 6]


def test_an_output_too_large_for_memory_is_a_memory_error() -> None:
    huge = np.broadcast_to(np.float32(1), (2**28, 2**28))
    with pytest.raises(MemoryError):
        acl_ml.InferenceSession(models.identity()).run(None, {"x": huge})


def test_a_bound_output_must_fit() -> None:
    session = acl_ml.InferenceSession(models.identity())
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.zeros(1, np.float32))
    binding.bind_ortvalue_output("y", acl_ml.OrtValue.ortvalue_from_shape_and_type([2], np.float32))
    with pytest.raises(acl_ml.InvalidArgument, match=r'output "y".*cannot hold float32\[1\]'):
        session.run_with_iobinding(binding)
    with pytest.raises(acl_ml.InvalidArgument, match="address 0"):
        binding.bind_input("x", "cpu", 0, np.float32, [1], 0)
    with pytest.raises(acl_ml.Unsupported, match="cuda"):
        binding.bind_output("y", "cuda")


@pytest.mark.skipif(not hasattr(_native, "provoke_panic"), reason="this is a release build")
def test_a_panic_is_an_ordinary_exception() -> None:
    with pytest.raises(RuntimeError, match="a bug: on purpose"):
        _native.provoke_panic("on purpose")
