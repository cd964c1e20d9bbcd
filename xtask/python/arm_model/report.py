"""The tables that `cargo xtask model` prints."""

from collections import Counter
from typing import TypedDict

from arm_model.cycles import Costs
from arm_model.runs import OurRun
from compare.engines import OURS, PEERS

# Functions and loops with a smaller share of the cycles are not listed.
LEAST_SHARE = 0.003


class Row(TypedDict):
    """A row of `arm-model.json`."""

    model: str
    core: str
    cycles: dict[str, int]
    fastest_peer: str | None
    ratio: float | None
    kept_bytes: int


def details(run: OurRun, costs: Costs) -> str:
    """Millions of cycles by layer and by kernel, and the hot loops."""
    by_block = costs.by_block(run.whole)
    least = LEAST_SHARE * by_block.total()
    by_function: Counter[str] = Counter()
    for block, cycles in by_block.items():
        by_function[block.function] += cycles

    lines = ["  Mcycles  layer"]
    lines += [f"{costs.total(counts) / 1e6:9.2f}  {step}" for step, counts in run.steps]
    lines += ["", "  Mcycles  kernel"]
    lines += [f"{n / 1e6:9.2f}  {name}" for name, n in by_function.most_common() if n >= least]
    lines += ["", "  Mcycles  a trip  simulated  loop of"]
    for block, cycles in by_block.most_common():
        if cycles >= least and costs.is_loop(block):
            trip = f"{costs.throughput[block.code]:8.1f}{costs.simulate(block):11.1f}"
            lines.append(f"{cycles / 1e6:9.2f}{trip}  {block.function}")
    return "\n".join(lines)


def table(rows: list[Row]) -> str:
    """Millions of cycles, in Markdown."""
    engines = [OURS, *PEERS]
    lines = [["Model", "Core", *engines, "Best peer over acl", "Weights, MiB"]]
    lines.append(["---"] * 2 + ["--:"] * (len(engines) + 2))
    for row in rows:
        cycles = [f"{row['cycles'][it] / 1e6:.1f}" if it in row["cycles"] else "" for it in engines]
        ratio = f"{row['ratio']:.2f}" if row["ratio"] else ""
        lines.append(
            [row["model"], row["core"], *cycles, ratio, f"{row['kept_bytes'] / 2**20:.1f}"]
        )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
