"""Quantising an image network with ONNX Runtime's quantiser."""

from collections.abc import Iterator
from pathlib import Path

from onnxruntime import quantization

from models.export import Exporter, Feeds, normal
from tensor_files import Tensors


class Samples:
    """Calibration data, as the quantiser reads it."""

    def __init__(self, samples: Iterator[Tensors]) -> None:
        self.samples = samples

    def get_next(self) -> Tensors | None:
        return next(self.samples, None)


def quantized_statically(exporter: Exporter, form: str, path: Path) -> Feeds:
    """Unsigned activations, and signed weights with a scale for each channel."""
    original = path.with_name("f32.onnx")
    feeds = exporter(original)
    shape = feeds[""]["input"].shape
    quantization.quantize_static(
        original,
        path,
        Samples({"input": normal(*shape, seed=seed)} for seed in range(3)),
        quant_format=quantization.QuantFormat[form],
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
    original.unlink()
    return feeds
