"""Models of one node, and the operands to make them of."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from models.export import Feeds, normal
from tensor_files import Array


class Fed:
    """An operand that is an input of the model. The others are constants."""

    def __init__(self, array: Array) -> None:
        self.array = array


Operand = Fed | Array | None
Attributes = dict[str, object]
Case = tuple[list[Operand], Attributes]


def fed(*shape: int, seed: int = 0) -> Fed:
    return Fed(normal(*shape, seed=seed))


def fed_as(dtype: type[np.generic], *shape: int, seed: int = 0) -> Fed:
    """Whole numbers within a few dozen of zero."""
    return Fed(np.round(normal(*shape, seed=seed) * 10).astype(np.int64).astype(dtype))


def smooth(*shape: int) -> Fed:
    """For long axes, along which ONNX Runtime's f32 coordinates are off by a part of a step."""
    return Fed(normal(*shape).cumsum(-1).cumsum(-2))


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def weights(*shape: int) -> Array:
    return normal(*shape, seed=7) / np.float32(np.sqrt(np.prod(shape[1:])))


def positive(*shape: int, seed: int = 0) -> Array:
    return np.abs(normal(*shape, seed=seed)) + np.float32(0.5)


def picks(limit: int, *shape: int) -> Fed:
    return Fed(np.random.default_rng(0).integers(0, limit, shape))


def shuffled(*shape: int) -> Fed:
    """Each row holds each of its indices once."""
    return Fed(np.argsort(normal(*shape)).astype(np.int64))


def boxes(count: int) -> Array:
    corners = np.abs(normal(count, 2, 2)) * 12
    return np.concatenate([corners[:, 0], corners.sum(1)], -1)


def write(name: str, case: Case, path: Path) -> Feeds:
    """The node of `Operator-shape`. Its result is cast to f32, as the comparison expects."""
    operator, (operands, attributes) = name.partition("-")[0], case
    named = {f"x{at}": operand for at, operand in enumerate(operands) if operand is not None}
    inputs = {name: it.array for name, it in named.items() if isinstance(it, Fed)}
    names = [f"x{at}" if f"x{at}" in named else "" for at in range(len(operands))]
    has_indices = operator == "TopK" or "storage_order" in attributes
    node = helper.make_node(operator, names, ["y", "indices"] if has_indices else ["y"])
    node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
    graph = helper.make_graph(
        [node, helper.make_node("Cast", ["y"], ["output"], to=onnx.TensorProto.FLOAT)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
            for name, it in inputs.items()
        ],
        [
            helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, None),
            *map(helper.make_empty_tensor_value_info, node.output[1:]),
        ],
        [
            numpy_helper.from_array(it, name)
            for name, it in named.items()
            if not isinstance(it, Fed)
        ],
    )
    # From version 19 on, ONNX Runtime's AveragePool leaves its fast kernels.
    opsets = [helper.make_opsetid("", 18 if operator == "AveragePool" else 21)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return {"": inputs}
