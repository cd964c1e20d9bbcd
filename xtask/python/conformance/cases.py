"""The node tests as files, generated once by the onnx package."""

import hashlib
import json
import shutil
import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case import node
from onnx.backend.test.case.test_case import TestCase

import tensor_files
from runner import largest
from tensor_files import Array, Tensors

# The cases' own tolerances suit float32. These floors allow narrower types a few roundings.
RELATIVE_FLOOR = {"float16": 2.0**-8, "bfloat16": 2.0**-5}
ABSOLUTE_FLOOR = 1e-6


@dataclass(frozen=True)
class Case:
    name: str
    rtol: float
    atol: float
    # Whether every input and output is a tensor that a file can carry.
    expressible: bool
    # A Fourier transform's error is spread over all its outputs, the small ones too.
    is_dft: bool

    def tolerance(self, expected: Array) -> Array:
        floor = RELATIVE_FLOOR.get(expected.dtype.name, 0.0)
        absolute = max(self.atol, ABSOLUTE_FLOOR, floor / 8)
        if self.is_dft:
            absolute = max(absolute, ABSOLUTE_FLOOR * largest(expected))
        return np.asarray(absolute + max(self.rtol, floor) * np.abs(expected.astype(np.float64)))


def load(folder: Path) -> list[Case]:
    """The cases in `folder`, generated first unless this onnx and this script made them."""
    script = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    index = folder / f"index-{onnx.__version__}-{script}.json"
    if not index.exists():
        print(f"Generating the node tests of ONNX {onnx.__version__}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        np.random.seed(0)
        with warnings.catch_warnings(action="ignore"):
            cases = [_write(test, folder / test.name) for test in node.collect_testcases(None)]
        index.write_text(json.dumps([asdict(case) for case in cases]))
    return [Case(**fields) for fields in json.loads(index.read_text())]


def _write(test: TestCase, folder: Path) -> Case:
    assert test.model is not None and test.data_sets is not None
    graph = test.model.graph
    [(given, wanted)] = test.data_sets
    inputs, expected = _carried(graph.input, given), _carried(graph.output, wanted)

    folder.mkdir(parents=True)
    onnx.save(test.model, folder / "model.onnx")
    tensor_files.save(folder / "inputs.safetensors", inputs)
    tensor_files.save(folder / "expected.safetensors", expected)
    return Case(
        test.name,
        test.rtol,
        test.atol,
        expressible=all(info.name in inputs for info in graph.input)
        and all(info.name in expected for info in graph.output),
        is_dft=any(operator.op_type == "DFT" for operator in graph.node),
    )


def _carried(infos: Iterable[onnx.ValueInfoProto], values: Sequence[object]) -> Tensors:
    """Those of the values that a file can carry: no sequences, strings or sub-byte types."""
    tensors = {}
    for info, value in zip(infos, values, strict=True):
        if info.type.HasField("tensor_type"):
            if isinstance(value, onnx.TensorProto):
                value = onnx.numpy_helper.to_array(value)
            array = np.asarray(value)
            if array.dtype in tensor_files.DTYPES.values():
                tensors[info.name] = array
    return tensors
