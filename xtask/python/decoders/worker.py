"""A Python engine that generates text: `worker MODULE:CLASS FOLDER THREADS`.

Like `benches/src/bin/decoder.rs`, it prints `ready`, waits for a line, loads the model, and prints
the milliseconds that loading took. It then answers each line of JSON with another:

- `{"prompts": [[ID, ...], ...], "tokens": N}` with a `Generation` of N greedy tokens for each
  prompt. The batch is padded on the left, and the end of the text stops nothing.
- `{"score": [ID, ...]}` with `{"loss": X}`, the mean negative log-likelihood of each token after
  the first.
"""

import json
import pkgutil
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Protocol, TypedDict

import numpy as np

from tensor_files import Array


class Decoder(Protocol):
    def reset(self, mask: Array, room: int) -> None:
        """Starts again, for prompts with this mask and `room` positions in all."""

    def feed(self, ids: Array) -> Array:
        """Appends tokens to each sequence, and returns the logits of its last position."""


class Generation(TypedDict):
    # The time to the first token, and the median of the others. Both include choosing it.
    prefill_ms: float
    token_ms: float
    tokens: list[list[int]]


def left_padded(prompts: list[list[int]]) -> tuple[Array, Array]:
    """The tokens of a batch, and the mask that is 0 where they are padding.

    >>> [it.tolist() for it in left_padded([[7], [8, 9]])]
    [[[0, 7], [8, 9]], [[0, 1], [1, 1]]]
    """
    lengths = np.array([len(prompt) for prompt in prompts])
    mask = np.arange(lengths.max())[::-1] < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(prompts)
    return ids, mask.astype(np.int64)


def generate(decoder: Decoder, prompts: list[list[int]], count: int) -> Generation:
    ids, mask = left_padded(prompts)
    decoder.reset(mask, ids.shape[1] + count)
    tokens, times = [], []
    for _ in range(count):
        start = time.perf_counter()
        ids = decoder.feed(ids).argmax(axis=1, keepdims=True)
        times.append((time.perf_counter() - start) * 1e3)
        tokens.append(ids)
    return Generation(
        prefill_ms=times[0], token_ms=median(times[1:] or [0.0]), tokens=np.hstack(tokens).tolist()
    )


def loss(decoder: Decoder, ids: list[int]) -> float:
    decoder.reset(np.ones((1, 1), np.int64), len(ids))
    losses = []
    for token, following in pairwise(ids):
        (logits,) = decoder.feed(np.array([[token]])).astype(np.float64)
        losses.append(np.logaddexp.reduce(logits) - logits[following])
    return fmean(losses)


def main() -> None:
    engine, folder, threads = sys.argv[1:]
    load = pkgutil.resolve_name(engine)
    print("ready", flush=True)
    input()

    start = time.perf_counter()
    decoder = load(Path(folder), int(threads))
    print((time.perf_counter() - start) * 1e3, flush=True)
    for request in map(json.loads, sys.stdin):
        if "score" in request:
            answer = json.dumps({"loss": loss(decoder, request["score"])})
        else:
            answer = json.dumps(generate(decoder, request["prompts"], request["tokens"]))
        print(answer, flush=True)


if __name__ == "__main__":
    main()
