"""Decoders with a cache of keys and values, in the three forms that they are exported in."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

import tensor_files
from decoders import text
from decoders.feeds import Signature, next_cache
from decoders.files import CONTEXT, PRUNED
from decoders.worker import left_padded
from models import scatter
from models.checkpoints import SMOLLM2, checkpoint
from models.export import Exporter, Feeds, export, normal, outputs_of, reference, reference_session

PREFILL = 8


class Pythons(NamedTuple):
    """The interpreters that have the upstream exporters, which need different transformers."""

    optimum: Path
    genai: Path


# Writes a model to the given path, with its tokenizer beside it.
Writer = Callable[[Pythons, Path], None]


def upstream(python: Path, *arguments: object) -> None:
    command = [python, "-m", "models.upstream", *arguments]
    process = subprocess.run([str(it) for it in command], capture_output=True, text=True)
    if process.returncode != 0:
        raise RuntimeError(f"{arguments[0]} failed: {process.stderr[-2000:]}")


def copy_configuration(source: Path, folder: Path) -> None:
    for file in source.glob("*.json"):
        shutil.copyfile(file, folder / file.name)


def genai(pythons: Pythons, path: Path, *options: str, precision: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        upstream(
            pythons.genai,
            "onnxruntime_genai.models.builder",
            *("-i", checkpoint(SMOLLM2), "-o", path.parent, "-c", scratch),
            *("-p", precision, "-e", "cpu", "--extra_options", "hf_token=false", *options),
        )


def genai_int4(pythons: Pythons, path: Path) -> None:
    """With a copy for onnxruntime-genai to race on, which has only the last position's logits."""
    genai(pythons, path, precision="int4")
    genai(pythons, path.parent / PRUNED / path.name, "prune_lm_head=true", precision="int4")


def optimum(
    pythons: Pythons, path: Path, *, name: str, task: str = "text-generation", dtype: str = "fp32"
) -> None:
    upstream(
        pythons.optimum,
        *("optimum.commands.optimum_cli", "export", "onnx", "--model", checkpoint(name)),
        *("--task", f"{task}-with-past", "--dtype", dtype, path.parent),
    )


def whisper(pythons: Pythons, path: Path) -> None:
    optimum(pythons, path, name="openai/whisper-tiny", task="automatic-speech-recognition")
    features = {"input_features": normal(1, 80, 3000) / 2}
    (states,) = reference(path.with_name("encoder_model.onnx"), features).values()
    tensor_files.save(path.with_name(CONTEXT), {"encoder_hidden_states": states})
    path.with_name("decoder_model_merged.onnx").rename(path)
    for part in path.parent.glob("*_model.onnx"):
        part.unlink()


def original(pythons: Pythons, path: Path, name: str = "smollm2-f32") -> Path:
    """The f32 model that the one at `path` is a variant of, and has the configuration of."""
    source = path.parent.with_name(name)
    if not source.exists():
        export(exporters(pythons)[source.name], source)
    copy_configuration(source, path.parent)
    return source / path.name


def int8(pythons: Pythons, path: Path) -> None:
    model = onnx.load(original(pythons, path))
    quantization.quantize_dynamic(model, path, weight_type=quantization.QuantType.QInt8)


def whisper_int8(pythons: Pythons, path: Path) -> None:
    """With the layers in both branches quantised, and the products of attention too."""
    source = original(pythons, path, "whisper-decoder")
    shutil.copyfile(source.with_name(CONTEXT), path.with_name(CONTEXT))
    options = {"EnableSubgraph": True, "MatMulConstBOnly": False}
    quantization.quantize_dynamic(source, path, extra_options=options)


def q4(pythons: Pythons, path: Path) -> None:
    model = onnx.load(original(pythons, path))
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def with_scatter(_pythons: Pythons, path: Path) -> None:
    source = checkpoint(SMOLLM2)
    copy_configuration(source, path.parent)
    scatter.write(source, path)


def with_feeds(write: Writer, pythons: Pythons, path: Path) -> Feeds:
    """Writes a decoder, and returns the inputs of a short prefill and of the token after it."""
    write(pythons, path)
    session = reference_session(path)
    signature = Signature(session, path.parent)
    ids, mask = left_padded([text.prompt(path.parent, PREFILL + 1)])
    cache = signature.empty_cache(batch=1)
    prefill = signature.inputs(ids[:, :-1], mask[:, :-1]) | cache
    cache = next_cache(cache, outputs_of(session, prefill))
    token = {"token": signature.inputs(ids[:, -1:], mask) | cache}
    # In a dynamically quantised prefill, the first token's outliers set the step for all. One tie
    # that falls the other way then moves the logits by a fifth, so perplexity is checked instead.
    return token if write is int8 else {"": prefill} | token


WRITERS: dict[str, Writer] = {
    "smollm2-genai-int4": genai_int4,
    "smollm2-genai-f32": partial(genai, precision="fp32"),
    "smollm2-f32": partial(optimum, name=SMOLLM2),
    "smollm2-f16": partial(optimum, name=SMOLLM2, dtype="fp16"),
    "smollm2-int8": int8,
    "smollm2-q4": q4,
    "smollm2-scatter": with_scatter,
    "gpt2-f32": partial(optimum, name="openai-community/gpt2"),
    "whisper-decoder": whisper,
    "whisper-decoder-int8": whisper_int8,
}


def exporters(pythons: Pythons) -> dict[str, Exporter]:
    return {name: partial(with_feeds, write, pythons) for name, write in WRITERS.items()}
