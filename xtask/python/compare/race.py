"""Letting engines take turns, and judging their times."""

import sys
import time
from collections.abc import Iterator, Sequence
from statistics import median
from typing import TypeVar

from compare.engines import BASELINE, OURS, RUST_ENGINE
from compare.process import Process
from compare.ratios import is_noise, turn_by_turn
from compare.report import Figures, Row

# The pause in which the last engine's threads stop spinning.
PAUSE_SECONDS = 0.1

# How far the turns and the medians may disagree about a peer.
NOISE = 0.05
# The same for the baseline, and the most that acl may have slowed down since then.
MARGIN = 0.02
# The most times that a row is measured. All the turns count.
ATTEMPTS = 4

# The milliseconds of each engine's turns.
Times = dict[str, list[float]]

AnyProcess = TypeVar("AnyProcess", bound=Process)


def turns(engines: Sequence[AnyProcess], rounds: int, threads: int) -> Iterator[AnyProcess]:
    for turn in range(rounds):
        for engine in engines[:: -1 if turn % 2 else 1]:
            time.sleep(PAUSE_SECONDS if threads > 1 else 0)
            yield engine


def judge(
    model: str, threads: int, engines: Sequence[Process], times: Times, skipped: dict[str, str]
) -> Row:
    """The row of engines that are still running."""
    figures = {
        e.name: Figures(ms=median(times[e.name]), load_ms=e.load_ms, added_mib=e.added_mib())
        for e in engines
    }
    ratios = {name: turn_by_turn(times[name], times[OURS]) for name in figures}
    peers = [name for name in figures if name not in (OURS, RUST_ENGINE, BASELINE)]
    baseline = [BASELINE] if BASELINE in figures else []
    if not peers + baseline:
        sys.exit(f"no peer runs {model}: {skipped}")
    fastest = min(peers or baseline, key=ratios.__getitem__)
    return Row(
        model=model,
        threads=threads,
        engines=figures,
        skipped=skipped,
        fastest_peer=fastest,
        ratio=ratios[fastest],
        baseline_ratio=ratios.get(BASELINE),
        noisy=any(
            is_noise([times[name] for name in rivals], times[OURS], tolerance)
            for rivals, tolerance in [(peers, NOISE), (baseline, MARGIN)]
            if rivals
        ),
    )


def has_slowed(row: Row) -> bool:
    return row["baseline_ratio"] is not None and 1 / row["baseline_ratio"] > 1 + MARGIN


def is_settled(row: Row) -> bool:
    return not (row["noisy"] or has_slowed(row))


def fail_if_slowed(rows: list[Row], baseline: str | None) -> None:
    if slower := [f"{r['model']}, {r['threads']} threads" for r in rows if has_slowed(r)]:
        sys.exit(f"over {MARGIN:.0%} slower than {baseline}: {'; '.join(slower)}")
