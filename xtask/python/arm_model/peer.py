"""A peer's side of the model, which runs under emulation: one warm run between two marks."""

import importlib
import os
import sys
from pathlib import Path

import numpy as np

import tensor_files
from arm_model import decoder
from compare.worker import LOADERS


def main() -> None:
    engine, model, inputs_file, output = sys.argv[1:]
    inputs = {name: array.copy() for name, array in tensor_files.load(Path(inputs_file)).items()}
    if decoder.is_decoder(folder := Path(model).parent):
        run = decoder.before_last_token(folder, inputs["input_ids"])
    else:
        run = LOADERS[engine](importlib.import_module(engine), Path(model), inputs, 1)
        run()
    os.getppid()
    result = run()
    os.getppid()
    np.asarray(result, np.float32).tofile(output)


if __name__ == "__main__":
    main()
