"""Runs the cases, writes a report, and fails on any wrong answer or crash."""

import argparse
import os
import re
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tensor_files
from conformance import cases, expressions, extensions
from conformance.cases import Case
from runner import Acl, Outcome, Verdict, judge

REQUIRED_PASSES = 1930
REFUSALS_SHOWN = 25
# These can fail by their type, shape or range, but nothing can pass them.
RANDOM_CASES = "test_bernoulli"
UNREPEATABLE = "it runs, but the expected values are NumPy's random numbers"


def run_case(acl: Acl, case: Case, folder: Path) -> Outcome:
    outputs = acl.run(folder / "model.onnx", folder / "inputs.safetensors")
    if isinstance(outputs, Outcome):
        return outputs
    if not case.expressible:
        return Outcome(Verdict.WRONG, "accepted a model whose values no file can carry")
    expected = tensor_files.load(folder / "expected.safetensors")
    if case.name.startswith(RANDOM_CASES):
        form = judge(outputs, expected, lambda _: 1.0)
        return form if form.verdict == Verdict.WRONG else Outcome(Verdict.REFUSED, UNREPEATABLE)
    return judge(outputs, expected, case.tolerance)


def group_refusals(outcomes: dict[str, Outcome]) -> list[str]:
    """One line for each message, numbers aside, the commonest first."""
    groups = defaultdict(list)
    for name, outcome in outcomes.items():
        if outcome.verdict == Verdict.REFUSED:
            groups[re.sub(r"\b\d+\b", "N", outcome.detail)].append(name)
    return [
        f"{len(names):5}  {message} ({names[0]})"
        for message, names in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acl", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--no-optimize", action="store_true")
    args = parser.parse_args()

    acl = Acl(args.acl, optimize=not args.no_optimize, timeout_seconds=60)
    files = args.folder / "cases"
    chosen = [case for case in cases.load(files) if args.filter in case.name]
    calls = [named for family in extensions.FAMILIES for named in family()]
    own = [
        expressions.write(*it, files) for it in calls if args.filter in expressions.PREFIX + it[0]
    ]
    chosen += own
    if not chosen:
        sys.exit(f"no case's name contains {args.filter!r}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = dict(pool.map(lambda c: (c.name, run_case(acl, c, files / c.name)), chosen))

    rows = [f"{o.verdict}\t{name}\t{o.detail}\n" for name, o in outcomes.items()]
    refusals = group_refusals(outcomes)
    (args.folder / "report.tsv").write_text("".join(rows))
    (args.folder / "refusals.txt").write_text("".join(f"{line}\n" for line in refusals))

    if refusals:
        print("Commonest refusals:", *refusals[:REFUSALS_SHOWN], sep="\n")
    disagreements = {
        c.name: o for c in own if (o := outcomes.pop(c.name)).verdict != Verdict.PASSED
    }
    for name, outcome in disagreements.items():
        print(f"{outcome.verdict.upper()} {name}: {outcome.detail}")
    counts = dict.fromkeys(Verdict, 0)
    for name, outcome in outcomes.items():
        counts[outcome.verdict] += 1
        if outcome.verdict in (Verdict.WRONG, Verdict.CRASHED):
            print(f"{outcome.verdict.upper()} {name}: {outcome.detail}")
    print(f"The cases, report.tsv and refusals.txt are in {args.folder}")

    passed, failed = counts[Verdict.PASSED], counts[Verdict.WRONG] + counts[Verdict.CRASHED]
    too_few = not args.filter and passed < REQUIRED_PASSES
    if too_few:
        print(f"At least {REQUIRED_PASSES} cases must pass")
    print(f"against ONNX Runtime: {len(own) - len(disagreements)} of {len(own)} cases agree")
    print(f"conformance: {passed} passed, {failed} failed, {counts[Verdict.REFUSED]} skipped")
    return 1 if failed or disagreements or too_few else 0


if __name__ == "__main__":
    sys.exit(main())
