"""Networks in 8 bits, and layers with weights in blocks."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

from models import pytorch
from models.calibration import quantized_statically
from models.export import Exporter, Feeds, normal
from tensor_files import Tensors


def minilm_as_published(path: Path) -> Feeds:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), path)
    return pytorch.minilm_feeds()


def block_layers(path: Path) -> Feeds:
    """MatMulNBits with each size of code and each form of zero point."""
    rng, nodes = np.random.default_rng(0), []
    constants: Tensors = {}
    layers = [(200, 333, 4, 32, None), (333, 96, 4, 16, "packed"), (96, 70, 8, 64, "packed")]
    for at, (inputs, outputs, bits, size, zeros) in enumerate([*layers, (70, 50, 4, 32, "float")]):
        blocks = -(-inputs // size)
        own: Tensors = {
            "codes": rng.integers(0, 256, (outputs, blocks, size * bits // 8), np.uint8),
            "scales": normal(outputs * blocks, seed=at) / 2 ** (bits + 2),
        }
        if zeros == "packed":
            own["zeros"] = rng.integers(0, 256, outputs * -(-blocks * bits // 8), np.uint8)
        elif zeros == "float":
            own["zeros"] = 8 + normal(outputs * blocks, seed=9)
        constants |= {f"{name}{at}": array for name, array in own.items()}
        operands = [f"x{at}", *(f"{name}{at}" for name in own)]
        sizes = {"K": inputs, "N": outputs, "bits": bits, "block_size": size}
        node = helper.make_node("MatMulNBits", operands, [f"x{at + 1}"], domain="com.microsoft")
        node.attribute.extend(helper.make_attribute(*pair) for pair in sizes.items())
        nodes.append(node)
    graph = helper.make_graph(
        nodes,
        "blocks",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, "rows", 200])],
        [helper.make_tensor_value_info("x4", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return {"": {"x0": normal(1, 1, 200)}, "40": {"x0": normal(1, 40, 200)}}


EXPORTERS: dict[str, Exporter] = {
    **{
        f"{name}-int8": partial(quantized_statically, pytorch.EXPORTERS[name], form)
        for name, form in [("resnet50", "QDQ"), ("mobilenetv2", "QDQ"), ("squeezenet", "QOperator")]
    },
    **{
        f"{name}-qoperator-int8": partial(
            quantized_statically, pytorch.EXPORTERS[name], "QOperator"
        )
        for name in ("resnet18", "mobilenetv2")
    },
    "minilm-int8": minilm_as_published,
    "block-layers": block_layers,
}
