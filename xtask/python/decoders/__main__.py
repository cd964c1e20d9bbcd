"""Times acl's prefills and tokens alternately with its peers' and an earlier acl's."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from compare import arguments, race, report
from compare.engines import BASELINE, GENAI, LLAMA, LLAMA_FLASH, OURS
from compare.process import UnavailableError
from compare.race import Times
from compare.report import Row
from decoders import engines, text
from decoders.engines import Engine
from decoders.files import PRUNED

SHORT_CONTEXT = 32
LONG_CONTEXT = 1000
# Whisper has 448 positions.
LONG_WHISPER_CONTEXT = 400
# The tokens of a turn, the first of which comes from the prefill.
TOKENS = 12

# How far an engine's loss on the short prompt may be from acl's, as a share of it. Each rounds the
# weights or the activations in its own way.
LOSS_TOLERANCE = 0.1

Starter = Callable[[str, Path, int], Engine]


def starters(folder: Path, args: argparse.Namespace) -> dict[str, Starter]:
    """acl comes first, and the baseline's turns come next to its own."""
    workers = {OURS: args.worker, BASELINE: args.baseline_worker}
    if (folder / PRUNED).exists():
        pythons = {
            LLAMA: args.llama_python,
            LLAMA_FLASH: args.llama_python,
            GENAI: args.genai_python,
        }
    else:
        pythons = {"onnxruntime": sys.executable} if "onnxruntime" in args.engines else {}
    return {
        **{name: partial(engines.ours, worker=it) for name, it in workers.items() if it},
        **{name: partial(engines.peer, python=it) for name, it in pythons.items() if it},
    }


def start(
    folder: Path, threads: int, args: argparse.Namespace, stack: ExitStack
) -> tuple[list[Engine], dict[str, str]]:
    """The engines that agree with acl, warmed up, and why the others are left out."""
    prompt = text.prompt(folder, SHORT_CONTEXT)
    running, skipped, losses = [], {}, {}
    for name, starter in starters(folder, args).items():
        try:
            stack.callback((engine := starter(name, folder, threads)).close)
            losses[name] = engine.loss(prompt)
            if not math.isclose(losses[name], losses[OURS], rel_tol=LOSS_TOLERANCE):
                raise UnavailableError(f"its loss is {losses[name]:.2f}, acl's {losses[OURS]:.2f}")
            engine.generate([prompt], TOKENS)
            running.append(engine)
        except UnavailableError as error:
            if name == OURS:
                sys.exit(f"acl on {folder.name}: {error}")
            skipped[name] = str(error)
    return running, skipped


def compare(folder: Path, threads: int, args: argparse.Namespace) -> Iterator[tuple[Row, Row]]:
    """The rows of the prefill and of the token at each context.

    The short one comes first, since a process has only one peak of memory.
    """
    long_context = LONG_WHISPER_CONTEXT if folder.name.startswith("whisper") else LONG_CONTEXT
    with ExitStack() as stack:
        running, skipped = start(folder, threads, args, stack)
        for context in (SHORT_CONTEXT, long_context):
            prompt, label = text.prompt(folder, context), f"{folder.name} at {context}"
            prefills: Times = {engine.name: [] for engine in running}
            tokens: Times = {engine.name: [] for engine in running}
            # Long prefills take too long to repeat for the sake of a peer's ratio.
            for _ in range(race.ATTEMPTS if args.baseline_worker else 1):
                for engine in race.turns(running, args.rounds, threads):
                    generation = engine.generate([prompt], TOKENS)
                    prefills[engine.name].append(generation["prefill_ms"])
                    tokens[engine.name].append(generation["token_ms"])
                prefill = race.judge(label, threads, running, prefills, skipped)
                token = race.judge(label, threads, running, tokens, skipped)
                if race.is_settled(prefill) and race.is_settled(token):
                    break
            yield prefill, token


def main() -> None:
    parser = arguments.parser(__doc__)
    parser.add_argument("--genai-python", type=Path)
    parser.add_argument("--llama-python", type=Path)
    args = parser.parse_args()

    models = [folder for folder in args.models if len(starters(folder, args)) > 1]
    if left_out := [folder.name for folder in args.models if folder not in models]:
        print(f"Left out, since none of their peers was asked for: {', '.join(left_out)}")
    if not models:
        return

    prefills, tokens = [], []
    for folder in models:
        for threads in args.threads:
            for prefill, token in compare(folder, threads, args):
                prefills.append(prefill)
                tokens.append(token)
                print(f"Prefill of {report.progress(prefill)}", flush=True)
                print(f"Token of {report.progress(token)}", flush=True)

    tables = (
        f"A token, in milliseconds:\n\n{report.latency_table(tokens)}\n\n"
        f"The prefill, in milliseconds:\n\n{report.latency_table(prefills)}\n\n"
        f"Peak added memory:\n\n{report.memory_table(tokens)}\n"
    )
    summary = {"commit": args.commit, "baseline": args.baseline}
    report.write(
        args.output / "decoders", summary | {"prefills": prefills, "tokens": tokens}, tables
    )
    print(f"\n{tables}\nThe tables and the JSON are in {args.output}")
    race.fail_if_slowed(prefills + tokens, args.baseline)


if __name__ == "__main__":
    main()
