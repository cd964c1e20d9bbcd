"""Writes the fuzzers' first inputs, which are made from ONNX's node tests."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

import tensor_files
from conformance import cases
from tensor_files import Array, Tensors

MAX_BYTES = 4096
# The fuzzer of the readers needs only a few files of each format.
TENSOR_STEP = 40


def listed(name: str, array: Array) -> onnx.TensorProto:
    """A tensor whose elements are a list of numbers, which the mutator can change."""
    data_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    return onnx.helper.make_tensor(name, data_type, array.shape, array.flatten())


def models(model: onnx.ModelProto, inputs: Tensors) -> Iterator[bytes]:
    """The model as it is, and then with every input but the first as a constant."""
    for node in model.graph.node:
        for tensor in (each.t for each in node.attribute if each.t.HasField("raw_data")):
            tensor.CopyFrom(listed(tensor.name, onnx.numpy_helper.to_array(tensor)))
    yield model.SerializeToString()
    names = [info.name for info in model.graph.input[1:] if info.name in inputs]
    if names and sum(inputs[name].size for name in names) <= MAX_BYTES:
        model.graph.initializer.extend(listed(name, inputs[name]) for name in names)
        yield model.SerializeToString()


def tensors(path: Path, inputs: Tensors) -> Iterator[bytes]:
    """Files of each format, after the byte that names it."""
    yield b"\2" + path.read_bytes()
    for array in inputs.values():
        single, plain, compressed = io.BytesIO(), io.BytesIO(), io.BytesIO()
        np.save(single, array.T)
        np.savez(plain, x=array)
        np.savez_compressed(compressed, x=array, y=array.T)
        yield b"\0" + single.getvalue()
        yield from (b"\1" + archive.getvalue() for archive in (plain, compressed))


def write(folder: Path, name: str, seeds: Iterator[bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        if len(seed) <= MAX_BYTES:
            (folder / f"{name}-{number}").write_bytes(seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()

    for number, case in enumerate(each for each in cases.load(args.cases) if each.expressible):
        folder = args.cases / case.name
        path = folder / "inputs.safetensors"
        inputs = tensor_files.load(path)
        write(args.corpus / "models", case.name, models(onnx.load(folder / "model.onnx"), inputs))
        if number % TENSOR_STEP == 0:
            write(args.corpus / "tensors", case.name, tensors(path, inputs))


if __name__ == "__main__":
    main()
