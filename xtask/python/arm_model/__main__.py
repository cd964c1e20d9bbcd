"""Models networks on Arm cores, for acl and its peers."""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np

import tensor_files
from arm_model import decoder, report, runs
from arm_model.cores import CORES, Core
from arm_model.cycles import Costs
from arm_model.report import Row
from arm_model.tools import ToolError, Tools, parse
from compare.engines import OURS, PEERS
from compare.process import UnavailableError
from decoders import text


def peers_for(model: Path) -> tuple[str, ...]:
    """OpenVINO has no fast 8-bit kernels on Arm, and pnnx converts no quantised model."""
    is_alone = model.name.endswith("-int8") or decoder.is_decoder(model)
    return ("onnxruntime",) if is_alone else PEERS


def write_token_files(model: Path) -> None:
    ids = np.array([text.prompt(model, decoder.CONTEXT + 1)])
    logits = decoder.before_last_token(model, ids)().astype(np.float32)
    tensor_files.save(model / f"{decoder.PREFIX}inputs.safetensors", {"input_ids": ids})
    tensor_files.save(model / f"{decoder.PREFIX}expected.safetensors", {"logits": logits})


def model_on(tools: Tools, core: Core, model: Path, args: argparse.Namespace) -> tuple[Row, str]:
    """The row of the table, and what else there is to print."""
    run = runs.ours(tools, core, model, steps=not args.totals, fast_math=args.fast_math)
    costs = Costs(tools, core, [*run.whole, *(it for _, counts in run.steps for it in counts)])
    cycles, notes = {}, [] if args.totals else [report.details(run, costs), ""]
    for peer in peers_for(model) if args.peers and core.has_peers else ():
        try:
            counts = runs.theirs(tools, core, model, peer, args.peers)
            cycles[peer] = Costs(tools, core, counts).total(counts)
        except UnavailableError as error:
            notes.append(f"  without {peer}: {error}")
    fastest, own = min(cycles, key=cycles.__getitem__, default=None), costs.total(run.whole)
    row = Row(
        model=model.name,
        core=core.name,
        cycles={OURS: own, **cycles},
        fastest_peer=fastest,
        ratio=cycles[fastest] / own if fastest else None,
        kept_bytes=run.kept_bytes,
    )
    totals = ", ".join(f"{name} {count / 1e6:.1f}" for name, count in row["cycles"].items())
    return row, "\n".join([f"{model.name} on {core.name}: {totals} million cycles", *notes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--cores", nargs="+", required=True)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--totals", action="store_true")
    parser.add_argument("--fast-math", action="store_true")
    parser.add_argument("--commit", required=True)
    parser.add_argument("--output", type=Path, required=True)
    args, tools = parse(parser)

    def rows_of(name: str) -> list[Row]:
        if decoder.is_decoder(args.folder / name):
            write_token_files(args.folder / name)
        rows = []
        for core in dict.fromkeys(args.cores):
            try:
                row, lines = model_on(tools, CORES[core], args.folder / name, args)
            except (ToolError, UnavailableError) as error:
                sys.exit(f"acl on {name} and {core}: {error}")
            print(lines, flush=True)
            rows.append(row)
        return rows

    # Counts do not depend on the machine's load.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = [row for rows in pool.map(rows_of, dict.fromkeys(args.models)) for row in rows]

    versions = {peer: version(peer) for peer in PEERS if args.peers}
    summary = {"commit": args.commit, "fast_math": args.fast_math, "versions": versions}
    args.output.mkdir(parents=True, exist_ok=True)
    path = args.output / "arm-model.json"
    path.write_text(json.dumps(summary | {"rows": rows}, indent=1), encoding="utf-8")
    print(f"\n{report.table(rows)}\n\nMillions of cycles, modelled. The JSON is {path}")


if __name__ == "__main__":
    main()
