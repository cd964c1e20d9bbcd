"""A small network with the layers of the mobile and residual ones, which needs no PyTorch."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper, numpy_helper

from models.calibration import quantized_statically
from models.export import Exporter, Feeds, normal

IMAGE = (1, 3, 64, 64)


class Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.channels = {"input": IMAGE[1]}

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:  # noqa: ANN401
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        self.channels[output] = self.channels[inputs[0]]
        return output

    def weight(self, scale: float, *shape: int) -> str:
        name = f"weight{len(self.weights)}"
        values = normal(*shape, seed=len(self.weights)) * scale
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def conv(self, src: str, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> str:
        kernel = (self.channels[src] // groups, size, size)
        weights = self.weight(math.sqrt(2 / math.prod(kernel)), outputs, *kernel)
        sliding = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": groups}
        output = self.node("Conv", src, weights, self.weight(0.1, outputs), **sliding)
        self.channels[output] = outputs
        return output

    def inverted_residual(self, src: str, outputs: int, size: int, stride: int) -> str:
        wide = 6 * self.channels[src]
        x = self.node("Relu", self.conv(src, wide))
        x = self.conv(self.node("Relu", self.conv(x, wide, size, stride, groups=wide)), outputs)
        return self.node("Add", x, src) if stride == 1 else x


def small_network(path: Path) -> Feeds:
    net = Builder()
    x = net.node("Relu", net.conv("input", 16, size=3, stride=2))
    for outputs, size, stride in [(24, 3, 2), (24, 3, 1), (48, 5, 2), (48, 5, 1)]:
        x = net.inverted_residual(x, outputs, size, stride)
    x = net.node("Relu", net.node("Add", net.conv(x, 48, size=3), x))
    x = net.conv(x, 128)
    x = net.node("GlobalAveragePool", net.node("Mul", x, net.node("Sigmoid", x)))
    graph = helper.make_graph(
        net.nodes,
        "small",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, IMAGE)],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, None)],
        net.weights,
    )
    opsets = [helper.make_opsetid("", 21)]
    onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), path)
    return {"": {"input": normal(*IMAGE)}}


EXPORTERS: dict[str, Exporter] = {
    "small": small_network,
    "small-int8": partial(quantized_statically, small_network, "QDQ"),
}
