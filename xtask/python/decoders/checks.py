"""Checking the text that acl generates, and its perplexity."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import onnx

from compare.engines import OURS
from compare.process import UnavailableError
from decoders import engines, text
from runner import Outcome, Verdict

TOKENS = 128
THREADS = 2

# The length of each prompt of a batch, and where it starts on the page.
ALONE = [(16, 0)]
PADDED = [(5, 100), (23, 200), (12, 300)]
BATCHES = {
    "smollm2-f32": [ALONE, PADDED],
    "gpt2-f32": [ALONE, PADDED],
    "smollm2-genai-f32": [ALONE],
    "smollm2-scatter": [ALONE],
    "whisper-decoder": [ALONE],
}

# The most that rounding in another way may change the perplexity.
PERPLEXITY_MARGIN = 0.02


def same_tokens(ours: list[list[int]], theirs: list[list[int]]) -> Outcome:
    if [len(row) for row in ours] != [len(row) for row in theirs]:
        return Outcome(Verdict.WRONG, f"rows of {[len(row) for row in ours]} tokens")
    for row, pair in enumerate(zip(ours, theirs, strict=True)):
        for at, (got, want) in enumerate(zip(*pair, strict=True)):
            if got != want:
                return Outcome(Verdict.WRONG, f"token {at} of row {row} is {got}, expected {want}")
    return Outcome(Verdict.PASSED, f"{len(ours)} x {TOKENS} tokens are ONNX Runtime's")


def greedy_tokens(worker: Path, folder: Path) -> Iterator[tuple[str, Outcome]]:
    with (
        closing(engines.ours(OURS, folder, THREADS, worker)) as acl,
        closing(engines.peer("onnxruntime", folder, THREADS)) as peer,
    ):
        for batch in BATCHES[folder.name]:
            prompts = [text.prompt(folder, length, start) for length, start in batch]
            ours, theirs = (it.generate(prompts, TOKENS)["tokens"] for it in (acl, peer))
            label = "alone" if batch is ALONE else "in a padded batch"
            yield f"{folder.name} greedy, {label}", same_tokens(ours, theirs)


def copy_without_accuracy_level(source: Path, folder: Path) -> None:
    model = onnx.load(source / "model.onnx")
    for node in model.graph.node:
        for attribute in [it for it in node.attribute if it.name == "accuracy_level"]:
            node.attribute.remove(attribute)
    onnx.save(model, folder / "model.onnx")


def perplexity(worker: Path, folder: Path, page: list[int]) -> float:
    with closing(engines.ours(OURS, folder, THREADS, worker)) as acl:
        return math.exp(acl.loss(page))


def cost_of_8_bit_activations(worker: Path, folder: Path) -> Outcome:
    page = text.page(folder)
    with tempfile.TemporaryDirectory() as scratch:
        copy_without_accuracy_level(folder, Path(scratch))
        exact, rounded = (perplexity(worker, it, page) for it in (Path(scratch), folder))
    rise = rounded / exact - 1
    return Outcome(
        Verdict.PASSED if rise < PERPLEXITY_MARGIN else Verdict.WRONG,
        f"{rounded:.3f} with 8-bit activations, {exact:.3f} without: {rise:+.2%}",
    )


def same_perplexity(worker: Path, folder: Path) -> Outcome:
    page = text.page(folder)
    with closing(engines.peer("onnxruntime", folder, THREADS)) as peer:
        ours, theirs = perplexity(worker, folder, page), math.exp(peer.loss(page))
    return Outcome(
        Verdict.PASSED if abs(ours / theirs - 1) < PERPLEXITY_MARGIN else Verdict.WRONG,
        f"{ours:.3f}, and {theirs:.3f} in ONNX Runtime",
    )


def check(worker: Path, folder: Path) -> Iterator[tuple[str, Outcome]]:
    """The checks that there are for this model, if any."""
    try:
        if folder.name in BATCHES:
            yield from greedy_tokens(worker, folder)
        if folder.name == "smollm2-genai-int4":
            yield f"{folder.name} perplexity", cost_of_8_bit_activations(worker, folder)
        if folder.name in ("smollm2-f16", "smollm2-int8", "smollm2-q4"):
            yield f"{folder.name} perplexity", same_perplexity(worker, folder)
    except UnavailableError as error:
        yield f"{folder.name} generation", Outcome(Verdict.CRASHED, str(error))
