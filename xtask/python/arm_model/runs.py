"""One warm run of a model under emulation, by acl or by a peer."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from arm_model import counts, decoder
from arm_model.cores import Core
from arm_model.counts import Counts
from arm_model.tools import ToolError, Tools, run
from compare.engines import LENIENCE, check_output, for_ncnn
from compare.process import UnavailableError

# The system calls that serve as marks. A peer may read the clock whenever it likes.
CLOCK_GETTIME = 113
GETPPID = 173

# How much more error fast-math is allowed than f32: 2% of the largest output.
FAST_MATH_LENIENCE = 200


@dataclass(frozen=True)
class OurRun:
    whole: Counts
    # The description and the counts of each step, if they were asked for.
    steps: list[tuple[str, Counts]]
    # The memory that the compiled model keeps, nearly all of it packed weights.
    kept_bytes: int


def emulate(tools: Tools, core: Core, mark: int, out: Path, *command: object) -> str:
    plugin = f"{tools.plugin},mark={mark},out={out}"
    return run(tools.qemu, "-cpu", core.emulated, "-plugin", plugin, *command)


def prefix(model: Path) -> str:
    """Of the files with the inputs and the expected output."""
    return decoder.PREFIX if decoder.is_decoder(model) else ""


def ours(
    tools: Tools, core: Core, model: Path, *, steps: bool = False, fast_math: bool = False
) -> OurRun:
    with tempfile.TemporaryDirectory() as scratch:
        out, output = Path(scratch, "counts"), Path(scratch, "output")
        files = [model / "model.onnx", model / f"{prefix(model)}inputs.safetensors", output]
        flags = [f"--l2={core.l2_kib << 10}"] + ["--steps"] * steps + ["--fast-math"] * fast_math
        flags += [f"--context={decoder.CONTEXT}"] * decoder.is_decoder(model)
        command = [*tools.program_options, tools.program, *files, *flags]
        report = json.loads(emulate(tools, core, CLOCK_GETTIME, out, *command))
        check_output(output, model, FAST_MATH_LENIENCE if fast_math else 1, prefix(model))
        *earlier, whole = counts.read(out)
    # The intervals are the gap before each step, the step, and a last gap.
    of_steps = zip(report["steps"], earlier[1::2], strict=True)
    return OurRun(whole, list(of_steps), report["kept_bytes"])


def theirs(tools: Tools, core: Core, model: Path, peer: str, python: Path) -> Counts:
    """The counts of a peer in the aarch64 environment `python`, which keeps them."""
    stamp = (model / "model.onnx").stat().st_mtime_ns
    kept = python / "counts" / f"{model.name}.{stamp}.{core.name}.{peer}"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        file = for_ncnn(model) if peer == "ncnn" else model / "model.onnx"
        (sysroot,) = python.glob("aarch64-*/sysroot")
        libraries = os.pathsep.join(map(str, [python / "lib", sysroot / "lib64"]))
        with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            out, output = Path(scratch, "counts"), Path(scratch, "output")
            command = [
                *("-L", sysroot, "-E", f"LD_LIBRARY_PATH={libraries},OPENBLAS_NUM_THREADS=1"),
                *(python / "bin/python3.12", "-m", "arm_model.peer"),
                *(peer, file, model / f"{prefix(model)}inputs.safetensors", output),
            ]
            try:
                emulate(tools, core, GETPPID, out, *command)
            except ToolError as error:
                raise UnavailableError(str(error)) from error
            check_output(output, model, LENIENCE, prefix(model))
            out.rename(kept)
    return counts.read(kept)[-1]
