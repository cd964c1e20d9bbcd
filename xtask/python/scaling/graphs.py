"""Writes large graphs of small tensors, in the shapes that could make a pass quadratic."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

import tensor_files

SHAPE = (1, 4, 2, 4)


def floats(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


class Graph:
    def __init__(self) -> None:
        self.proto = onnx.GraphProto(name="scaling")
        self.rng = np.random.default_rng(0)
        self.x = self.input()

    def input(self) -> str:
        name = f"x{len(self.proto.input)}"
        self.proto.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, SHAPE))
        return name

    def constant(self, array: tensor_files.Array) -> str:
        name = f"w{len(self.proto.initializer)}"
        self.proto.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    def weights(self, *shape: int) -> str:
        return self.constant(self.rng.uniform(0.1, 0.3, shape).astype(np.float32))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:  # noqa: ANN401
        name = f"v{len(self.proto.node)}"
        self.proto.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def repeat(self, nodes: int, block: Callable[[str], str]) -> list[str]:
        value = self.x
        while len(self.proto.node) < nodes:
            value = block(value)
        return [value]

    def fan(self, nodes: int) -> list[str]:
        hub = self.add("Relu", self.x)
        return [self.add("Add", hub, self.weights(4)) for _ in range(nodes)]


def chain(g: Graph, nodes: int) -> list[str]:
    return g.repeat(nodes, lambda x: g.add("Neg", g.add("Tanh", x)))


def initializers(g: Graph, nodes: int) -> list[str]:
    return g.repeat(nodes, lambda x: g.add("Add", x, g.weights(4)))


def fan_into_concat(g: Graph, nodes: int) -> list[str]:
    return [g.add("Concat", *g.fan(nodes), axis=1)]


def fan_of_outputs(g: Graph, nodes: int) -> list[str]:
    return g.fan(nodes)


def inputs(g: Graph, nodes: int) -> list[str]:
    return g.repeat(nodes, lambda x: g.add("Add", x, g.input()))


def split(g: Graph, nodes: int) -> list[str]:
    parts = [f"part{at}" for at in range(nodes)]
    whole = g.weights(nodes, 4)
    g.proto.node.append(helper.make_node("Split", [whole], parts, num_outputs=nodes))
    return g.repeat(nodes, lambda x: g.add("Add", x, parts.pop()))


def convolutions(g: Graph, nodes: int) -> list[str]:
    def block(x: str) -> str:
        y = g.add("Conv", x, g.weights(4, 4, 1, 1))
        y = g.add("BatchNormalization", y, *(g.weights(4) for _ in range(4)))
        return g.add("Relu", g.add("Add", y, x))

    return g.repeat(nodes, block)


def attention(g: Graph, nodes: int) -> list[str]:
    def block(x: str) -> str:
        q, k, v = (g.add("MatMul", x, g.weights(4, 4)) for _ in range(3))
        scores = g.add("MatMul", q, g.add("Transpose", k, perm=[0, 1, 3, 2]))
        y = g.add("MatMul", g.add("Softmax", g.add("Mul", scores, g.weights())), v)
        return g.add("Mul", y, g.add("Sigmoid", y))

    return g.repeat(nodes, block)


def branches(g: Graph, nodes: int) -> list[str]:
    condition = g.add("Less", g.add("ReduceMax", g.x), g.weights())

    def block(x: str) -> str:
        body = helper.make_graph([helper.make_node("Neg", [x], ["y"])], "body", [], [floats("y")])
        return g.add("If", condition, then_branch=body, else_branch=body)

    return g.repeat(nodes // 3, block)


KINDS = [
    chain,
    initializers,
    inputs,
    fan_into_concat,
    fan_of_outputs,
    split,
    convolutions,
    attention,
    branches,
]


def main() -> None:
    folder, nodes = Path(sys.argv[1]), int(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        graph, path = Graph(), folder / f"{kind.__name__}.onnx"
        graph.proto.output.extend(floats(name) for name in kind(graph, nodes))
        opset = helper.make_opsetid("", 18)
        onnx.save(helper.make_model(graph.proto, opset_imports=[opset]), path)
        feeds = {info.name: np.ones(SHAPE, np.float32) for info in graph.proto.input}
        tensor_files.save(path.with_suffix(".safetensors"), feeds)


if __name__ == "__main__":
    main()
