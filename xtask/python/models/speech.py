"""Text to speech, in the files that are published."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper

from models.export import Exporter, Feeds, normal
from tensor_files import Tensors

PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"

# "The quick brown fox jumps over the lazy dog." and "Hello world, how are you today?"
# in phonemes.
SENTENCES = {
    "": "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ.",  # noqa: RUF001
    "short": "həlˈoʊ wˈɜːld, hˈaʊ ɑːɹ juː tədˈeɪ?",  # noqa: RUF001
}


def piper(path: Path) -> Feeds:
    repository, file = PIPER
    shutil.copyfile(hf_hub_download(repository, file), path)
    voice = json.loads(Path(hf_hub_download(repository, f"{file}.json")).read_bytes())

    def inputs(phonemes: str) -> Tensors:
        symbols = "_".join(f"^{phonemes}$")
        ids = np.array([[voice["phoneme_id_map"][symbol][0] for symbol in symbols]])
        # Both kinds of noise are drawn, and scaled to nothing, so that engines can be compared.
        scales = np.array([0, 1, 0], np.float32)
        return {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales}

    return {label: inputs(phonemes) for label, phonemes in SENTENCES.items()}


def kokoro(file: str, path: Path) -> Feeds:
    shutil.copyfile(hf_hub_download(KOKORO, f"onnx/{file}"), path)
    tokenizer = json.loads(Path(hf_hub_download(KOKORO, "tokenizer.json")).read_bytes())

    def inputs(phonemes: str) -> Tensors:
        ids = np.array([[tokenizer["model"]["vocab"][symbol] for symbol in f"${phonemes}$"]])
        # It stands in for a voice. With most such vectors, any engine's sound is far too loud.
        return {
            "input_ids": ids,
            "style": normal(1, 256, seed=2) / 10,
            "speed": np.ones(1, np.float32),
        }

    return {label: inputs(phonemes) for label, phonemes in SENTENCES.items()}


def without_phase(file: str, path: Path) -> Feeds:
    """Kokoro with zeros for the phases of its source, so that its waveform can be compared."""
    feeds, model = kokoro(file, path), onnx.load(path)
    (arctangent,) = (node for node in model.graph.node if node.op_type == "Atan")
    readers = (node for node in model.graph.node if arctangent.output[0] in node.input)
    *_, phase = (node for node in readers if node.op_type == "Where")
    phase.CopyFrom(helper.make_node("Sub", [arctangent.output[0]] * 2, phase.output))
    onnx.save(model, path)
    return feeds


EXPORTERS: dict[str, Exporter] = {
    "piper": piper,
    "kokoro": partial(kokoro, "model.onnx"),
    "kokoro-phaseless": partial(without_phase, "model.onnx"),
    "kokoro-int8": partial(kokoro, "model_quantized.onnx"),
}
