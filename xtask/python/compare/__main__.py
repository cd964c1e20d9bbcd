"""Times acl alternately with ONNX Runtime, OpenVINO, ncnn, rten and an earlier acl."""

import argparse
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from compare import arguments, race, report
from compare.engines import BASELINE, OURS, PEERS, RUST_ENGINE, Engine
from compare.process import UnavailableError
from compare.race import Times
from compare.report import Row

TURN_SECONDS = 0.1


def measure(
    folder: Path, threads: int, args: argparse.Namespace, times: Times, skipped: dict[str, str]
) -> Row:
    """Adds the turns of new processes to `times`, and the engines that cannot run to `skipped`."""
    others = [name for name in args.engines if name in (*PEERS, RUST_ENGINE)]
    workers = dict.fromkeys([OURS, *others], args.worker)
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
        for engine in race.turns(engines, args.rounds, threads):
            times.setdefault(engine.name, []).append(float(engine.ask(str(TURN_SECONDS))))
        return race.judge(folder.name, threads, engines, times, skipped)


def compare(folder: Path, threads: int, args: argparse.Namespace) -> Row:
    times: Times = {}
    skipped: dict[str, str] = {}
    for _ in range(race.ATTEMPTS):
        if race.is_settled(row := measure(folder, threads, args, times, skipped)):
            break
    return row


def main() -> None:
    args = arguments.parser(__doc__).parse_args()
    rows = []
    for folder in args.models:
        for threads in args.threads:
            rows.append(row := compare(folder, threads, args))
            print(report.progress(row), flush=True)

    tables = f"{report.latency_table(rows)}\n\n{report.footprint_table(rows)}\n"
    summary = {"commit": args.commit, "versions": {p: version(p) for p in PEERS}, "rows": rows}
    report.write(args.output / "comparison", summary | {"baseline": args.baseline}, tables)
    (args.output / "comparison.svg").write_text(report.chart(rows), encoding="utf-8")
    print(f"\n{tables}\nThe tables, a chart and the JSON are in {args.output}")
    race.fail_if_slowed(rows, args.baseline)


if __name__ == "__main__":
    main()
