"""Small ONNX models for the tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper

FLOAT = TensorProto.FLOAT
node = helper.make_node


def value(name: str, shape: Sequence[int | str | None] | None, code: int = FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, code, shape)


def graph(
    nodes: list[NodeProto], inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
) -> GraphProto:
    return helper.make_graph(nodes, "graph", inputs, outputs)


def model(contents: GraphProto) -> ModelProto:
    return helper.make_model(contents, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def file_of(
    nodes: list[NodeProto], inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
) -> bytes:
    return bytes(model(graph(nodes, inputs, outputs)).SerializeToString())


def identity(dtype: Any = np.float32) -> bytes:
    """`y = x`, of any shape."""
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = value("x", None, code), value("y", None, code)
    return file_of([node("Identity", ["x"], ["y"])], [x], [y])


def arithmetic() -> bytes:
    """The `sum` and the `product` of `a` and `b`."""
    nodes = [node("Add", ["a", "b"], ["sum"]), node("Mul", ["a", "b"], ["product"], name="times")]
    inputs = [value(name, ["n"]) for name in ("a", "b")]
    return file_of(nodes, inputs, [value(name, ["n"]) for name in ("sum", "product")])


def square() -> bytes:
    """`y = x @ x`, which is enough work for several threads if `x` is large."""
    x, y = value("x", ["n", "n"]), value("y", ["n", "n"])
    return file_of([node("MatMul", ["x", "x"], ["y"])], [x], [y])


def looping() -> bytes:
    """`y` is `x` negated `turns` times."""
    flag, counter = TensorProto.BOOL, TensorProto.INT64
    body = graph(
        [node("Identity", ["go"], ["again"]), node("Neg", ["old"], ["new"])],
        [value("turn", [], counter), value("go", [], flag), value("old", [1])],
        [value("again", [], flag), value("new", [1])],
    )
    loop = node("Loop", ["turns", "", "x"], ["y"], body=body)
    return file_of([loop], [value("turns", [], counter), value("x", [1])], [value("y", [1])])


def recorder() -> bytes:
    """`present` is `past` with the rows of `new` appended, and `doubled` is twice that."""
    nodes = [
        node("Concat", ["past", "new"], ["present"], axis=0),
        node("Add", ["present", "present"], ["doubled"]),
    ]
    inputs = [value("past", ["before", 1]), value("new", ["added", 1])]
    return file_of(nodes, inputs, [value(name, ["total", 1]) for name in ("present", "doubled")])
