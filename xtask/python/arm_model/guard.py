"""Holds two small networks to their recorded cycles."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from arm_model import runs
from arm_model.cores import CORES
from arm_model.cycles import Costs
from arm_model.tools import parse
from models import small
from models.export import export

RECORD = Path(__file__).with_name("recorded.json")

# A gain fails too, so that it is recorded and cannot hide a later loss.
MARGIN = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    args, tools = parse(parser)

    cycles = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, exporter in small.EXPORTERS.items():
            export(exporter, model := Path(scratch, name))
            for core in CORES.values():
                counts = runs.ours(tools, core, model).whole
                cycles[f"{name} on {core.name}"] = Costs(tools, core, counts).total(counts)
    if args.record:
        RECORD.write_text(json.dumps(cycles, indent=2) + "\n", encoding="utf-8")

    recorded = json.loads(RECORD.read_text(encoding="utf-8"))
    changes = {case: count / recorded[case] - 1 for case, count in cycles.items()}
    for case, change in changes.items():
        print(f"{case:28}{cycles[case]:10} cycles{change:+8.1%}")
    if any(abs(change) > MARGIN for change in changes.values()):
        sys.exit(f"a change is over {MARGIN:.0%}. If it is meant, run `cargo xtask model --record`")


if __name__ == "__main__":
    main()
