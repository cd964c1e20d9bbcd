"""Times acl alternately with ONNX Runtime, OpenVINO, ncnn and rten."""

import argparse
import json
import sys
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from statistics import median

from compare import report
from compare.engines import OURS, PEERS, Engine, UnavailableError
from compare.report import Figures, Row

# Each engine's turn, and the pause in which the last one's threads stop spinning.
TURN_SECONDS = 0.1
PAUSE_SECONDS = 0.1


def compare(folder: Path, threads: int, args: argparse.Namespace) -> Row:
    engines: list[Engine] = []
    skipped: dict[str, str] = {}
    with ExitStack() as stack:
        for name in dict.fromkeys([OURS, *args.engines]):
            try:
                # Otherwise the first engine pays for reading the file from disk, and for memory
                # that a virtual machine has not touched yet.
                Engine(name, folder, threads, args.worker).close()
                engines.append(Engine(name, folder, threads, args.worker))
                stack.callback(engines[-1].close)
            except UnavailableError as error:
                if name == OURS:
                    sys.exit(f"acl on {folder.name}: {error}")
                skipped[name] = str(error)
        times: dict[str, list[float]] = {engine.name: [] for engine in engines}
        for turn in range(args.rounds):
            for engine in engines[:: -1 if turn % 2 else 1]:
                time.sleep(PAUSE_SECONDS if threads > 1 else 0)
                times[engine.name].append(engine.ask(str(TURN_SECONDS)))
        figures = {
            e.name: Figures(ms=median(times[e.name]), load_ms=e.load_ms, added_mib=e.added_mib())
            for e in engines
        }
    ratios = {
        peer: median(theirs / ours for theirs, ours in zip(times[peer], times[OURS], strict=True))
        for peer in PEERS
        if peer in times
    }
    if not ratios:
        sys.exit(f"no peer runs {folder.name}: {skipped}")
    fastest = min(ratios, key=lambda peer: ratios[peer])
    return Row(
        model=folder.name,
        threads=threads,
        engines=figures,
        skipped=skipped,
        fastest_peer=fastest,
        ratio=ratios[fastest],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="+")
    parser.add_argument("--worker", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--commit", required=True)
    parser.add_argument("--threads", type=int, nargs="+", required=True)
    parser.add_argument("--engines", nargs="+", required=True)
    parser.add_argument("--rounds", type=int, required=True)
    args = parser.parse_args()

    rows = []
    for folder in (it for pattern in args.patterns for it in sorted(args.folder.glob(pattern))):
        for threads in args.threads:
            rows.append(row := compare(folder, threads, args))
            times = ", ".join(f"{name} {f['ms']:.2f}" for name, f in row["engines"].items())
            print(f"{folder.name}, {threads} threads: {row['ratio']:.2f} ({times} ms)", flush=True)
            for name, reason in row["skipped"].items():
                print(f"  without {name}: {reason}", flush=True)

    tables = f"{report.latency_table(rows)}\n\n{report.footprint_table(rows)}\n"
    summary = {"commit": args.commit, "versions": {p: version(p) for p in PEERS}, "rows": rows}
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "comparison.json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
    (args.output / "comparison.md").write_text(tables, encoding="utf-8")
    (args.output / "comparison.svg").write_text(report.chart(rows), encoding="utf-8")
    print(f"\n{tables}\nThe tables, a chart and the JSON are in {args.output}")


if __name__ == "__main__":
    main()
