"""Prints the CPU time and the peak memory of `acl run` on each graph, at two sizes."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

SIZES = (10_000, 100_000)


def measure(acl: Path, model: Path) -> tuple[float, float]:
    """Seconds and mebibytes."""
    inputs, outputs = model.with_suffix(".safetensors"), model.with_name("outputs.safetensors")
    flags = ["--threads=1", f"--inputs={inputs}", f"--outputs={outputs}"]
    command = [str(acl), "run", str(model), *flags]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"{model} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acl", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    folders = [args.folder / str(size) for size in SIZES]
    for folder in folders:
        # In another process, because a child's peak of memory starts from its parent's.
        subprocess.run([sys.executable, "-m", "scaling.graphs", folder, folder.name], check=True)

    print("| Graph |", *(f"{size:,} nodes |" for size in SIZES), "Growth in time |")
    print("|---|---|---|---|")
    for model in sorted(folders[0].glob("*.onnx")):
        small, large = (measure(args.acl, folder / model.name) for folder in folders)
        cells = (f"{seconds:.2f} s, {memory:.0f} MiB |" for seconds, memory in (small, large))
        print(f"| `{model.stem}` |", *cells, f"{large[0] / small[0]:.0f}x |", flush=True)


if __name__ == "__main__":
    main()
