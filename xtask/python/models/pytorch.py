"""Networks exported from PyTorch, by its TorchScript exporter and by its dynamo one."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download

from models.export import Exporter, Feeds, normal
from tensor_files import Tensors

Builder = Callable[[], torch.nn.Module]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class OneOutput(torch.nn.Module):
    """A transformers model, taking positional inputs and giving a single tensor."""

    def __init__(self, model: torch.nn.Module, inputs: list[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *values: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.inputs, values, strict=True)))[self.output]


def write(
    model: torch.nn.Module, inputs: Tensors, path: Path, *, dynamo: bool, dynamic: bool = False
) -> None:
    """Exports `model`; with `dynamic`, its inputs' batch and length stay symbolic."""
    axes = tuple({0: "batch", 1: "length"} for _ in inputs)
    torch.onnx.export(
        model.eval(),
        tuple(torch.from_numpy(array) for array in inputs.values()),
        str(path),
        input_names=list(inputs),
        output_names=["output"],
        dynamo=dynamo,
        verbose=False,
        dynamic_shapes=(axes,) if dynamic else None,
    )


@torch.no_grad()
def scale_like_trained(model: torch.nn.Module) -> torch.nn.Module:
    """Gives every layer of a fresh model a say in the output.

    Initialisation leaves biases at zero, switches residual branches off, and lets the signal die
    away, all of which would hide an engine's mistakes.
    """
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.normal_(0.1, 0.1)
        elif parameter.squeeze().ndim == 1:
            switched_off = parameter.abs().max() < 1e-3
            parameter.uniform_(0.5, 1.0).mul_(0.3 if switched_off else 1.0)

    # One pass in training mode fits each batch norm to what it is really given.
    model.eval()
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        model(torch.randn(2, 3, 224, 224))
    return model


def pretrained(name: str) -> Builder:
    return lambda: timm.create_model(name, pretrained=True)


def from_timm(name: str) -> Builder:
    return lambda: scale_like_trained(timm.create_model(name))


def from_torchvision(name: str, **options: bool) -> Builder:
    return lambda: scale_like_trained(torchvision.models.get_model(name, **options))


def vit() -> torch.nn.Module:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return OneOutput(model, ["pixel_values"], "logits")


def vision(build: Builder, path: Path, *, dynamo: bool) -> Feeds:
    torch.manual_seed(0)
    inputs = {"input": normal(1, 3, 224, 224)}
    write(build(), inputs, path, dynamo=dynamo)
    return {"": inputs}


def sentences(batch: int, length: int) -> Tensors:
    """BERT's inputs, with each row padded more than the one before."""
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    lengths = length - np.arange(batch) * length // (batch + 1)
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {"input_ids": ids * mask, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def minilm_feeds() -> Feeds:
    shapes = [(1, 1), (1, 7), (2, 37), (8, 16), (3, 200)]
    return {"": sentences(1, 128)} | {f"{b}x{n}": sentences(b, n) for b, n in shapes}


def minilm_as_published(path: Path) -> Feeds:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    return minilm_feeds()


def minilm_dynamo(path: Path) -> Feeds:
    example = sentences(2, 37)
    bert = transformers.AutoModel.from_pretrained(MINILM)
    model = OneOutput(bert, list(example), "last_hidden_state")
    write(model, example, path, dynamo=True, dynamic=True)
    return minilm_feeds()


def gpt2(path: Path) -> Feeds:
    def prompts(batch: int, length: int) -> Tensors:
        return {name: sentences(batch, length)[name] for name in ("input_ids", "attention_mask")}

    example = prompts(2, 19)
    gpt = transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2", use_cache=False)
    write(OneOutput(gpt, list(example), "logits"), example, path, dynamo=True, dynamic=True)
    return {"": prompts(1, 64), "2x19": example}


def whisper_encoder(path: Path, *, dynamo: bool) -> Feeds:
    inputs = {"input_features": normal(1, 80, 3000) / 2}
    encoder = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    write(OneOutput(encoder, list(inputs), "last_hidden_state"), inputs, path, dynamo=dynamo)
    return {"": inputs}


VISION: dict[str, Builder] = {
    "resnet18": pretrained("resnet18.a1_in1k"),
    "resnet50": pretrained("resnet50.a1_in1k"),
    "mobilenetv2": from_timm("mobilenetv2_100"),
    "efficientnet-b0": from_timm("efficientnet_b0"),
    "vit-b16": vit,
    "resnext50": from_timm("resnext50_32x4d"),
    "regnety-800mf": from_timm("regnety_008"),
    "mobilenetv3": from_torchvision("mobilenet_v3_large"),
    "densenet121": from_torchvision("densenet121"),
    "convnext-t": from_timm("convnext_tiny"),
    "swin-t": from_timm("swin_tiny_patch4_window7_224"),
    "shufflenetv2": from_torchvision("shufflenet_v2_x1_0"),
    "squeezenet": from_torchvision("squeezenet1_1"),
    "googlenet": from_torchvision("googlenet", aux_logits=False, init_weights=False),
}

EXPORTERS: dict[str, Exporter] = {
    "minilm": minilm_as_published,
    **{name: partial(vision, build, dynamo=False) for name, build in VISION.items()},
    "whisper-encoder": partial(whisper_encoder, dynamo=False),
    "gpt2-dynamo": gpt2,
    "minilm-dynamo": minilm_dynamo,
    "whisper-encoder-dynamo": partial(whisper_encoder, dynamo=True),
    **{f"{name}-dynamo": partial(vision, build, dynamo=True) for name, build in VISION.items()},
}
