"""Starting and questioning the processes that generate text. `worker.py` has the protocol."""

import json
import subprocess
import sys
from pathlib import Path

from compare.engines import GENAI, LLAMA, LLAMA_FLASH
from compare.process import Process, UnavailableError
from decoders.files import CONTEXT, GGUF
from decoders.worker import Generation

DECODERS = {
    "onnxruntime": "decoders.onnx_runtime:Decoder",
    GENAI: "decoders.genai:Decoder",
    LLAMA: "decoders.llama:Decoder",
    LLAMA_FLASH: "decoders.llama:FlashDecoder",
}


class Engine(Process):
    def generate(self, prompts: list[list[int]], tokens: int) -> Generation:
        answer: Generation = json.loads(
            self.ask(json.dumps({"prompts": prompts, "tokens": tokens}))
        )
        return answer

    def loss(self, ids: list[int]) -> float:
        return float(json.loads(self.ask(json.dumps({"score": ids})))["loss"])


def ours(name: str, folder: Path, threads: int, worker: Path) -> Engine:
    context = ["--context", folder / CONTEXT] if (folder / CONTEXT).exists() else []
    return Engine(name, [worker, folder / "model.onnx", threads, *context], quiet=False)


def peer(name: str, folder: Path, threads: int, python: Path = Path(sys.executable)) -> Engine:
    if name in (LLAMA, LLAMA_FLASH) and not (folder / GGUF).exists():
        conversion = subprocess.run([python, "-m", "models.q4_0", folder / GGUF])
        if conversion.returncode != 0:
            raise UnavailableError("it was not converted")
    return Engine(name, [python, "-m", "decoders.worker", DECODERS[name], folder, threads])
