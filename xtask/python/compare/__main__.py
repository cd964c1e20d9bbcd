"""Times acl alternately with ONNX Runtime, OpenVINO, ncnn, rten and an earlier acl."""

import argparse
import json
import sys
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from statistics import median

from compare import report
from compare.engines import BASELINE, OURS, PEERS, Engine, UnavailableError
from compare.ratios import is_noise, turn_by_turn
from compare.report import Figures, Row

# Each engine's turn, and the pause in which the last one's threads stop spinning.
TURN_SECONDS = 0.1
PAUSE_SECONDS = 0.1

# How far the turns and the medians may disagree about a peer.
NOISE = 0.05
# The same for the baseline, and the most that acl may have slowed down since then.
MARGIN = 0.02
# The most times that a row is measured. Each time has new processes, and all the turns count.
ATTEMPTS = 4

Times = dict[str, list[float]]


def measure(
    folder: Path, threads: int, args: argparse.Namespace, times: Times, skipped: dict[str, str]
) -> dict[str, Figures]:
    """Adds the engines' turns to `times`, and those that cannot run to `skipped`."""
    workers = dict.fromkeys([OURS, *args.engines], args.worker)
    if args.baseline_worker:
        # Its turns come next to ours.
        workers = {BASELINE: args.baseline_worker, **workers}
    engines: list[Engine] = []
    with ExitStack() as stack:
        for name in [name for name in workers if name not in skipped]:
            try:
                # Otherwise the first engine pays for reading the file from disk, and for memory
                # that a virtual machine has not touched yet.
                Engine(name, folder, threads, workers[name]).close()
                engines.append(Engine(name, folder, threads, workers[name]))
                stack.callback(engines[-1].close)
            except UnavailableError as error:
                if name == OURS:
                    sys.exit(f"acl on {folder.name}: {error}")
                skipped[name] = str(error)
        for turn in range(args.rounds):
            for engine in engines[:: -1 if turn % 2 else 1]:
                time.sleep(PAUSE_SECONDS if threads > 1 else 0)
                times.setdefault(engine.name, []).append(engine.ask(str(TURN_SECONDS)))
        return {
            e.name: Figures(ms=median(times[e.name]), load_ms=e.load_ms, added_mib=e.added_mib())
            for e in engines
        }


def has_slowed(row: Row) -> bool:
    return row["baseline_ratio"] is not None and 1 / row["baseline_ratio"] > 1 + MARGIN


def compare(folder: Path, threads: int, args: argparse.Namespace) -> Row:
    times: Times = {}
    skipped: dict[str, str] = {}
    for _ in range(ATTEMPTS):
        figures = measure(folder, threads, args, times, skipped)
        ratios = {name: turn_by_turn(times[name], times[OURS]) for name in figures}
        peers = [peer for peer in PEERS if peer in figures]
        baseline = [BASELINE] if BASELINE in figures else []
        if not peers + baseline:
            sys.exit(f"no peer runs {folder.name}: {skipped}")
        fastest = min(peers or baseline, key=ratios.__getitem__)
        row = Row(
            model=folder.name,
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
        if not (row["noisy"] or has_slowed(row)):
            break
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="+")
    parser.add_argument("--worker", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--commit", required=True)
    parser.add_argument("--threads", type=int, nargs="+", required=True)
    parser.add_argument("--engines", nargs="*", required=True)
    parser.add_argument("--baseline")
    parser.add_argument("--baseline-worker", type=Path)
    parser.add_argument("--rounds", type=int, required=True)
    args = parser.parse_args()

    rows = []
    for folder in (it for pattern in args.patterns for it in sorted(args.folder.glob(pattern))):
        for threads in args.threads:
            rows.append(row := compare(folder, threads, args))
            ratio = report.marked(row)
            times = ", ".join(f"{name} {f['ms']:.2f}" for name, f in row["engines"].items())
            print(f"{folder.name}, {threads} threads: {ratio} ({times} ms)", flush=True)
            for name, reason in row["skipped"].items():
                print(f"  without {name}: {reason}", flush=True)

    tables = f"{report.latency_table(rows)}\n\n{report.footprint_table(rows)}\n"
    summary = {"commit": args.commit, "versions": {p: version(p) for p in PEERS}, "rows": rows}
    summary["baseline"] = args.baseline
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "comparison.json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
    (args.output / "comparison.md").write_text(tables, encoding="utf-8")
    (args.output / "comparison.svg").write_text(report.chart(rows), encoding="utf-8")
    print(f"\n{tables}\nThe tables, a chart and the JSON are in {args.output}")
    if slower := [f"{r['model']}, {r['threads']} threads" for r in rows if has_slowed(r)]:
        sys.exit(f"over {MARGIN:.0%} slower than {args.baseline}: {'; '.join(slower)}")


if __name__ == "__main__":
    main()
