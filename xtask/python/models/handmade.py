"""Models made with the onnx package alone: its `light` networks, and one Attention node."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from models.export import Exporter, Feeds, normal, reference
from tensor_files import Array, Tensors

LIGHT_FOLDER = Path(onnx.__file__).parent / "backend/test/data/light"


def attention(path: Path) -> Feeds:
    """Causal attention over 4,096 tokens, with 12 heads of 64."""
    shape = (1, 12, 4096, 64)
    *inputs, output = (
        helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shape) for n in "QKVY"
    )
    node = helper.make_node("Attention", list("QKV"), ["Y"], is_causal=1)
    graph = helper.make_graph([node], "attention", inputs, [output])
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 23)]), path
    )
    return {"": {name: normal(*shape, seed=seed) for seed, name in enumerate("QKV")}}


def light(source: Path, path: Path) -> Feeds:
    """A `light` network, with seeded weights where it fills each tensor with one number."""
    model = onnx.load(source)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    fills = [node for node in graph.node if node.op_type == "ConstantOfShape"]
    shapes = {node.output[0]: numpy_helper.to_array(stored[node.input[0]]) for node in fills}
    for node in fills:
        graph.node.remove(node)

    for seed, (weight, (operator, slot)) in enumerate(_roles(graph, set(shapes)).items()):
        values = _seeded(operator, slot, shapes[weight].tolist(), seed)
        graph.initializer.append(numpy_helper.from_array(values, weight))
    # From this version on, an initializer need not be listed as an input.
    model.ir_version = max(model.ir_version, 4)

    [image] = (info for info in graph.input if info.name not in stored)
    inputs = {image.name: normal(*(dim.dim_value for dim in image.type.tensor_type.shape.dim))}
    if graph.node[-1].op_type == "Softmax":
        _spread_logits(model, inputs)
    onnx.save(model, path)
    return {"": inputs}


def _roles(graph: onnx.GraphProto, weights: set[str]) -> dict[str, tuple[str, int]]:
    """The operator and input slot that each weight feeds, in order of use."""
    origin = {weight: weight for weight in weights}
    roles = {}
    for node in graph.node:
        if node.op_type in ("Reshape", "Unsqueeze") and node.input[0] in origin:
            origin[node.output[0]] = origin[node.input[0]]
            continue
        for slot, value in enumerate(node.input):
            if value in origin:
                roles[origin[value]] = (node.op_type, slot)
    return roles


def _seeded(operator: str, slot: int, shape: list[int], seed: int) -> Array:
    values = normal(*shape, seed=seed)
    match operator, slot:
        case "Conv" | "Gemm", 1:
            return values * math.sqrt(2 / math.prod(shape[1:]))
        case ("BatchNormalization", 1 | 4) | ("Mul", _):  # Scales and variances.
            return np.asarray(np.exp(values / 10))
        case _:
            return values / 20


def _spread_logits(model: onnx.ModelProto, inputs: Tensors) -> None:
    """Rescales the last layer, since a softmax that is flat or one-hot would hide mistakes."""
    graph = model.graph
    logits = graph.node[-1].input[0]
    graph.output.append(helper.make_empty_tensor_value_info(logits))
    spread = reference(model.SerializeToString(), inputs)[logits].std()
    graph.output.pop()

    last = next(tensor for tensor in reversed(graph.initializer) if len(tensor.dims) > 1)
    last.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(last) * (1.5 / spread), last.name))


EXPORTERS: dict[str, Exporter] = {
    "attention": attention,
    **{
        file.stem.replace("_", "-"): partial(light, file)
        for file in sorted(LIGHT_FOLDER.glob("*.onnx"))
    },
}
