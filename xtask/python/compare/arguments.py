"""The command line that `cargo xtask compare` gives its scripts."""

import argparse
from pathlib import Path


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--worker", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--commit", required=True)
    parser.add_argument("--threads", type=int, nargs="+", required=True)
    parser.add_argument("--engines", nargs="*", required=True)
    parser.add_argument("--baseline")
    parser.add_argument("--baseline-worker", type=Path)
    parser.add_argument("--rounds", type=int, required=True)
    return parser
