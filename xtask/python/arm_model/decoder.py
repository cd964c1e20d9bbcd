"""What is modelled of a decoder: one token, after a prefill."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from decoders.files import TOKENIZER
from decoders.onnx_runtime import Decoder
from tensor_files import Array

# The tokens before it.
CONTEXT = 32
# Of the files with all those tokens, and with ONNX Runtime's logits for the last.
PREFIX = f"context-{CONTEXT}-"


def is_decoder(model: Path) -> bool:
    return (model / TOKENIZER).exists()


def before_last_token(model: Path, ids: Array) -> Callable[[], Array]:
    """Gives ONNX Runtime all but the last token, and returns the run of that one."""
    decoder = Decoder(model, threads=1)
    decoder.reset(np.ones_like(ids), room=ids.size)
    decoder.feed(ids[:, :-2])
    # A token of its own warms up the path that the last one takes.
    decoder.feed(ids[:, -2:-1])
    return lambda: decoder.feed(ids[:, -1:])
