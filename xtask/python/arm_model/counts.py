"""The files of the block counter, whose source describes them."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Block(NamedTuple):
    code: bytes
    function: str


# How often each block ran between two marks.
Counts = Counter[Block]


def parse(text: str) -> list[Counts]:
    r"""The counts of each interval. A block that was translated twice is one.

    >>> [list(it.values()) for it in parse("2\t1f20\tf\n3\t1f20\tf\n\n\n1\t1f20\tg\n\n")]
    [[5], [], [1]]
    """
    intervals: list[Counts] = [Counter()]
    for line in text.splitlines():
        if line:
            count, code, function = line.split("\t")
            intervals[-1][Block(bytes.fromhex(code), function)] += int(count)
        else:
            intervals.append(Counter())
    return intervals[:-1]


def read(path: Path) -> list[Counts]:
    return parse(path.read_text(encoding="utf-8"))
