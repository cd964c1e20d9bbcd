"""What basic blocks cost in llvm-mca's model of a core."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from arm_model.cores import Core
from arm_model.counts import INSTRUCTION_BYTES, Block, Counts
from arm_model.tools import Tools, run

# llvm-mca charges a call 100 cycles, and has no model of system instructions, or of atomics on N1.
AS_NOP = re.compile(r"(blr?|svc|mrs|msr|(cas|swp|(ld|st)(add|clr|eor|set))\w*)\s")

# Enough trips of a loop for filling the pipeline not to count.
TRIPS = 200


class Costs:
    """The cycles of some blocks. A block takes as long as its busiest pipe, or its dispatch."""

    def __init__(self, tools: Tools, core: Core, blocks: Iterable[Block]) -> None:
        self.tools, self.core = tools, core
        self.listings = disassemble(tools, list({block.code for block in blocks}))
        summaries = self._summaries(self.listings.values(), trips=1)
        self.throughput: dict[bytes, float] = {
            code: summary["BlockRThroughput"]
            for code, summary in zip(self.listings, summaries, strict=True)
        }

    def by_block(self, counts: Counts) -> Counter[Block]:
        return Counter({it: round(n * self.throughput[it.code]) for it, n in counts.items()})

    def total(self, counts: Counts) -> int:
        return self.by_block(counts).total()

    def is_loop(self, block: Block) -> bool:
        """Whether its last instruction branches to its first."""
        distance = len(block.code) - INSTRUCTION_BYTES
        last = self.listings[block.code][-1].split()
        return last[0].startswith(("b.", "cb", "tb")) and last[-1] == f"#{-distance}"

    def simulate(self, loop: Block) -> float:
        """The cycles of a trip, with latencies and the core's queues."""
        (summary,) = self._summaries([self.listings[loop.code]], TRIPS)
        return float(summary["TotalCycles"]) / TRIPS

    def _summaries(self, listings: Iterable[list[str]], trips: int) -> list[dict[str, Any]]:
        regions = (["# LLVM-MCA-BEGIN", *lines, "# LLVM-MCA-END"] for lines in listings)
        report = run(
            self.tools.llvm_mca,
            *("-mtriple=aarch64", f"-mcpu={self.core.name}", f"-iterations={trips}"),
            *("-json", "-all-views=false", "-summary-view"),
            text="".join(f"{line}\n" for region in regions for line in region),
        )
        return [region["SummaryView"] for region in json.loads(report)["CodeRegions"]]


def disassemble(tools: Tools, codes: list[bytes]) -> dict[bytes, list[str]]:
    text = "\n".join(" ".join(f"{byte:#x}" for byte in code) for code in codes)
    listing = run(tools.llvm_mc, "--disassemble", "-triple=aarch64", "-mattr=+all", text=text)
    lines = (line.split("//")[0].strip() for line in listing.splitlines())
    instructions = (
        "nop" if AS_NOP.match(line) else line for line in lines if line and not line.startswith(".")
    )
    return {
        code: [next(instructions) for _ in range(len(code) // INSTRUCTION_BYTES)] for code in codes
    }
