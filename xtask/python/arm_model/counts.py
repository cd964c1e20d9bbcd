"""The files of the block counter, whose source describes them."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

INSTRUCTION_BYTES = 4
PAGE_BYTES = 4096


class Block(NamedTuple):
    address: int
    code: bytes
    function: str

    @property
    def end(self) -> int:
        return self.address + len(self.code)

    def is_cut(self) -> bool:
        """Whether it ends with its page, and not with a branch."""
        last = int.from_bytes(self.code[-INSTRUCTION_BYTES:], "little")
        # These are A64's branches and system instructions, less the latter.
        is_branch = last >> 26 & 0b111 == 0b101 and last >> 22 != 0b1101010100
        return self.end % PAGE_BYTES == 0 and not is_branch


# How often each block ran between two marks.
Counts = Counter[Block]


def parse(text: str) -> list[Counts]:
    r"""The counts of each interval. A block that was translated twice is one.

    >>> text = "2\t0\t1f2003d5\tf\n3\t0\t1f2003d5\tf\n\n\n1\t8\t1f2003d5\tg\n\n"
    >>> [list(it.values()) for it in parse(text)]
    [[5], [], [1]]
    """
    intervals: list[Counts] = [Counter()]
    for line in text.splitlines():
        if line:
            count, address, code, function = line.split("\t")
            intervals[-1][Block(int(address), bytes.fromhex(code), function)] += int(count)
        else:
            intervals.append(Counter())
    return intervals[:-1]


def joined(counts: Counts) -> Counts:
    """Joins the blocks that QEMU cut at the end of a page to their rest.

    Two parts cost more than the whole, so cycles would depend on where the linker put a loop.

    >>> nop, ret = bytes.fromhex("1f2003d5"), bytes.fromhex("c0035fd6")
    >>> cut, rest, whole = Block(4092, nop, "f"), Block(4096, ret, "f"), Block(4092, nop + ret, "f")
    >>> joined(Counter({cut: 3, rest: 5})) == Counter({whole: 3, rest: 2})
    True
    >>> returns = Counter({Block(4092, ret, "f"): 3, rest: 5})
    >>> joined(returns) == returns
    True
    """
    at, result = {block.address: block for block in counts}, counts.copy()
    for block in filter(Block.is_cut, counts):
        if rest := at.get(block.end):
            count = min(result[block], result[rest])
            result.subtract({block: count, rest: count})
            result[block._replace(code=block.code + rest.code)] += count
    return +result


def read(path: Path) -> list[Counts]:
    return [joined(counts) for counts in parse(path.read_text(encoding="utf-8"))]
