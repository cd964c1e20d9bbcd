"""Runs unchanged applications of ONNX Runtime on acl and on the original, and compares them.

Each runs in a process of its own. The models come from Hugging Face, or with the packages.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import acl_ml

SENTENCES = ["The quick brown fox jumps over the lazy dog.", "A fox leaps.", "Prices rose in May."]


def download(repository: str, file: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, file))


def piper() -> NDArray[Any]:
    """Speech without its noise, since the two engines draw different numbers."""
    from piper import PiperVoice, SynthesisConfig

    repository = "rhasspy/piper-voices"
    file = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    voice = PiperVoice.load(download(repository, file), download(repository, f"{file}.json"))

    def speak(config: SynthesisConfig | None) -> NDArray[Any]:
        chunks = voice.synthesize(SENTENCES[0], config)
        return np.concatenate([chunk.audio_float_array for chunk in chunks])

    usual = speak(None)
    assert 1.5 < len(usual) / voice.config.sample_rate < 6 and usual.std() > 0.02
    return speak(SynthesisConfig(noise_scale=0, noise_w_scale=0))


def fastembed() -> NDArray[Any]:
    """A padded batch of embeddings."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=name), dim=384
    )
    fox, leap, prices = TextEmbedding(name, threads=2).embed(SENTENCES)
    assert fox @ leap > fox @ prices
    return np.stack([fox, leap, prices])


def voice_activity() -> NDArray[Any]:
    """faster-whisper's probabilities of speech, in a rising tone."""
    from faster_whisper.vad import get_vad_model

    tone = np.sin(np.linspace(0, 90, 512 * 40, dtype=np.float32) ** 2)
    return np.asarray(get_vad_model()(tone))


def magika() -> NDArray[Any]:
    """The certainty that a program is in Python."""
    from magika import Magika

    result = Magika().identify_path(Path(__file__))
    assert result.output.label == "python"
    return np.array(result.score)


# With the largest difference that is allowed.
CLIENTS = {
    "piper": (piper, 2e-3),
    "fastembed": (fastembed, 1e-5),
    "faster-whisper": (voice_activity, 1e-4),
    "magika": (magika, 1e-4),
}


def work(client: str, engine: str, path: str) -> None:
    if engine == "acl":
        sys.modules["onnxruntime"] = acl_ml
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    np.save(path, CLIENTS[client][0]())


def result_of(client: str, engine: str) -> NDArray[Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.npy")
        subprocess.run([sys.executable, __file__, client, engine, path], check=True)
        return np.asarray(np.load(path))


def compare() -> None:
    for client, (_, tolerance) in CLIENTS.items():
        ours, theirs = result_of(client, "acl"), result_of(client, "onnxruntime")
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=client)
        print(f"{client}: {ours.size} values, within {np.abs(ours - theirs).max():.1e}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        work(*sys.argv[1:])
    else:
        compare()
