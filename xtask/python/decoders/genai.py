"""Decoding one sequence in onnxruntime-genai."""

import json
from pathlib import Path

import numpy as np
import onnxruntime_genai as genai

from decoders.files import PRUNED
from tensor_files import Array

genai.disable_telemetry_events()


class Decoder:
    def __init__(self, folder: Path, threads: int) -> None:
        config = genai.Config(str(folder / PRUNED))
        options = {"session_options": {"intra_op_num_threads": threads}}
        config.overlay(json.dumps({"model": {"decoder": options}}))
        self.model = genai.Model(config)
        self.generator: genai.Generator = None

    def reset(self, mask: Array, room: int) -> None:
        parameters = genai.GeneratorParams(self.model)
        parameters.set_search_options(max_length=room + 1)
        # The old cache is freed before the new one is made.
        del self.generator
        self.generator = genai.Generator(self.model, parameters)

    def feed(self, ids: Array) -> Array:
        self.generator.append_tokens(ids[0].astype(np.int32))
        return np.asarray(self.generator.get_logits())[:, -1]
