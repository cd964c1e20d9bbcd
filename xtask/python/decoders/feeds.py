"""The inputs of a decoder's runs, in each of the forms that decoders are exported in."""

import json
from pathlib import Path

import numpy as np
import onnxruntime

import tensor_files
from decoders.files import CONTEXT, GENAI_CONFIG
from tensor_files import Array, Tensors

PAST, PRESENT = "past_key_values.", "present."
CACHE_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


def present(past: str) -> str:
    return past.replace(PAST, PRESENT)


class Signature:
    """What the decoder in a folder takes."""

    def __init__(self, session: onnxruntime.InferenceSession, folder: Path) -> None:
        self.names = {it.name for it in session.get_inputs()}
        self.pasts = [it for it in session.get_inputs() if it.name.startswith(PAST)]
        self.context = tensor_files.load(folder / CONTEXT) if (folder / CONTEXT).exists() else {}
        _, self.heads, positions, self.head_size = self.pasts[0].shape
        self.fixed_positions = positions if isinstance(positions, int) else None
        # GroupQueryAttention and TensorScatter can take one buffer as both past and present.
        self.can_share = self.fixed_positions is not None
        if (config := folder / GENAI_CONFIG).exists():
            self.head_size = json.loads(config.read_bytes())["model"]["decoder"]["head_size"]
            self.can_share = True

    def empty_cache(self, batch: int, room: int = 0) -> Tensors:
        shape = (batch, self.heads, self.fixed_positions or room, self.head_size)
        return {it.name: np.zeros(shape, CACHE_TYPES[it.type]) for it in self.pasts}

    def inputs(self, ids: Array, mask: Array) -> Tensors:
        """All but the cache. The mask covers the earlier tokens and `ids`."""
        (batch, total), new = mask.shape, ids.shape[1]
        known = {
            "input_ids": ids,
            "attention_mask": mask,
            "position_ids": np.maximum(mask.cumsum(axis=1)[:, -new:] - 1, 0),
            "write_indices": np.full(batch, total - new),
            "nonpad_kv_seqlen": np.full(batch, total),
            "use_cache_branch": np.array([total > new]),
        }
        return {name: it for name, it in known.items() if name in self.names} | self.context


def next_cache(cache: Tensors, outputs: Tensors) -> Tensors:
    """An encoder's keys and values come from the first run. Later ones return them empty."""
    return {
        name: outputs[present(name)] if outputs[present(name)].size else past
        for name, past in cache.items()
    }
