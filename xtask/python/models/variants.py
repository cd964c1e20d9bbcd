"""MiniLM as optimum's presets and ONNX Runtime's converters leave it."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnx import version_converter
from onnxruntime.quantization import QuantFormat
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer

from models import pytorch
from models.export import Exporter, Feeds
from models.language import upstream

Conversion = Callable[[onnx.ModelProto], onnx.ModelProto]


def preset(python: Path, arguments: list[str], path: Path) -> Feeds:
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as result:
        feeds = pytorch.minilm_as_published(Path(source, path.name))
        shutil.copyfile(hf_hub_download(pytorch.MINILM, "config.json"), Path(source, "config.json"))
        command = ["optimum.commands.optimum_cli", "onnxruntime", *arguments]
        upstream(python, *command, "--onnx_model", source, "--output", result)
        (file,) = Path(result).glob("*.onnx")
        shutil.move(file, path)
    if "quantize" in arguments:
        # On these heavily padded batches, changing one weight by an ulp moves ONNX Runtime's own
        # result by up to a third of its largest element, so they can tell nothing.
        del feeds["8x16"], feeds["3x200"]
    return feeds


def converted(conversion: Conversion, path: Path) -> Feeds:
    feeds = pytorch.minilm_as_published(path)
    onnx.save(conversion(onnx.load(path)), path)
    return feeds


def f16(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = float16.convert_float_to_float16(model, keep_io_types=True)
    return result


def fused(model: onnx.ModelProto) -> onnx.ModelProto:
    """With the embeddings fused too, which optimum leaves alone."""
    result: onnx.ModelProto = optimizer.optimize_by_fusion(model, "bert", 12, 384).model
    return result


def in_blocks(model: onnx.ModelProto, **options: object) -> onnx.ModelProto:
    # The quantiser claims the opset that has int4, but does not convert the nodes.
    model = version_converter.convert_version(model, 21)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, **options)
    quantizer.process()
    result: onnx.ModelProto = quantizer.model.model
    return result


def bnb4(model: onnx.ModelProto) -> onnx.ModelProto:
    quantizer = MatMulBnb4Quantizer(model, MatMulBnb4Quantizer.NF4, block_size=64)
    quantizer.process()
    result: onnx.ModelProto = quantizer.model.model
    return result


PRESETS = {
    **{f"o{level}": ["optimize", f"-O{level}"] for level in (1, 2, 3)},
    "o4-f16": ["optimize", "-O4"],
    "arm64-int8": ["quantize", "--arm64", "--per_channel"],
    "avx2-int8": ["quantize", "--avx2"],
    "vnni-int8": ["quantize", "--avx512_vnni"],
}

CONVERSIONS: dict[str, Conversion] = {
    "f16": f16,
    "fused": fused,
    "q4-table": partial(in_blocks, is_symmetric=True, op_types_to_quantize=("MatMul", "Gather")),
    "q4-qdq": partial(in_blocks, quant_format=QuantFormat.QDQ),
    "bnb4": bnb4,
}


def exporters(optimum_python: Path) -> dict[str, Exporter]:
    variants: dict[str, Exporter] = {
        **{name: partial(preset, optimum_python, it) for name, it in PRESETS.items()},
        **{name: partial(converted, it) for name, it in CONVERSIONS.items()},
    }
    return {f"minilm-{name}": exporter for name, exporter in variants.items()}
