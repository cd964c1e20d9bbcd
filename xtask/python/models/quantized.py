"""Networks in 8 bits, and layers with weights in blocks."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from models import pytorch
from models.export import Exporter, Feeds, normal
from tensor_files import Tensors


class Samples:
    """Calibration data, as ONNX Runtime's quantiser reads it."""

    def __init__(self, samples: Iterator[Tensors]) -> None:
        self.samples = samples

    def get_next(self) -> Tensors | None:
        return next(self.samples, None)


def static(name: str, form: str, path: Path) -> Feeds:
    """Unsigned activations, and signed weights with a scale for each channel."""
    original = path.with_name("f32.onnx")
    feeds = pytorch.EXPORTERS[name](original)
    quantization.quantize_static(
        original,
        path,
        Samples({"input": normal(1, 3, 224, 224, seed=seed)} for seed in range(3)),
        quant_format=quantization.QuantFormat[form],
        op_types_to_quantize=["Conv", "MatMul"] if form == "QOperator" else None,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
    original.unlink()
    return feeds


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
    **{f"{name}-int8": partial(static, name, "QDQ") for name in ("resnet50", "mobilenetv2")},
    "squeezenet-int8": partial(static, "squeezenet", "QOperator"),
    "minilm-int8": minilm_as_published,
    "block-layers": block_layers,
}
