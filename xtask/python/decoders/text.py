"""The text that the models are given, as their own tokens."""

from itertools import cycle, islice
from pathlib import Path

from tokenizers import Tokenizer

from decoders.files import TOKENIZER

PAGE = Path(__file__).with_name("page.txt")


def page(folder: Path) -> list[int]:
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return list(tokenizer.encode(PAGE.read_text(encoding="utf-8")).ids)


def prompt(folder: Path, length: int, start: int = 0) -> list[int]:
    """A stretch of the page, which repeats as often as it has to."""
    return list(islice(cycle(page(folder)), start, start + length))
