"""A peer's side of the model, which runs under emulation: one warm run between two marks."""

import importlib
import os
import sys
from pathlib import Path

import numpy as np

import tensor_files
from compare.worker import LOADERS


def main() -> None:
    engine, model, inputs_file, output = sys.argv[1:]
    inputs = {name: array.copy() for name, array in tensor_files.load(Path(inputs_file)).items()}
    run = LOADERS[engine](importlib.import_module(engine), Path(model), inputs, 1)
    np.asarray(run(), np.float32).tofile(output)
    os.getppid()
    run()
    os.getppid()


if __name__ == "__main__":
    main()
