"""The programs that `cargo xtask model` provides."""

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tools:
    qemu: Path
    # The block counter.
    plugin: Path
    llvm_mc: Path
    llvm_mca: Path
    # `benches/src/bin/modelled.rs`, and the options with which QEMU finds its libraries.
    program: Path
    program_options: list[str]


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Tools]:
    """The command line: a script's own arguments, the `folder` of the models, and the tools."""
    for option in ("folder", "qemu", "plugin", "llvm-mc", "llvm-mca", "program"):
        parser.add_argument(f"--{option}", type=Path, required=True)
    parser.add_argument("--program-option", action="append", default=[])
    args = parser.parse_args()
    llvm = (args.llvm_mc, args.llvm_mca)
    return args, Tools(args.qemu, args.plugin, *llvm, args.program, args.program_option)


class ToolError(Exception):
    """A program has failed."""


def run(*command: object, text: str = "") -> str:
    """What a program prints, given `text`."""
    words = [str(word) for word in command]
    process = subprocess.run(words, input=text, capture_output=True, text=True, errors="replace")
    if process.returncode != 0:
        raise ToolError(f"{' '.join(words)} failed: {process.stderr[-2000:]}")
    return process.stdout
