"""A Python engine in the comparison.

Each engine has a process of its own, so that its memory can be told apart, and all stay loaded, so
that they can take turns within a second. A worker prints `ready` and waits for a line. It then
loads the model, writes its first output as raw f32, and prints the milliseconds that loading took.
Each further line is a budget in seconds, which it answers with the median milliseconds of a run.
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import tensor_files
from tensor_files import Array, Tensors

Runner = Callable[[], Array]


def onnxruntime_session(ort: ModuleType, model: Path, threads: int) -> Any:  # noqa: ANN401
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_onnxruntime(ort: ModuleType, model: Path, inputs: Tensors, threads: int) -> Runner:
    session = onnxruntime_session(ort, model, threads)
    return lambda: session.run(None, inputs)[0]


def load_openvino(ov: ModuleType, model: Path, inputs: Tensors, threads: int) -> Runner:
    core = ov.Core()
    network = core.read_model(model)
    network.reshape({name: list(array.shape) for name, array in inputs.items()})
    config = {
        # It may otherwise compute in bf16 or f16.
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": 1,
    }
    request = core.compile_model(network, "CPU", config).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def load_ncnn(ncnn: ModuleType, model: Path, inputs: Tensors, threads: int) -> Runner:
    net = ncnn.Net()
    net.opt.num_threads = threads
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(str(model)) or net.load_model(str(model.with_suffix(".bin"))):
        sys.exit("ncnn cannot load the converted model")
    (image,) = inputs.values()
    mat = ncnn.Mat(image[0]).clone()

    def run() -> Array:
        extractor = net.create_extractor()
        extractor.input("in0", mat)
        return np.array(extractor.extract("out0")[1])

    return run


LOADERS = {"onnxruntime": load_onnxruntime, "openvino": load_openvino, "ncnn": load_ncnn}


def time_ms(run: Runner, budget: float) -> float:
    """The median of at least three runs, after two that warm the caches."""
    samples: list[float] = []
    deadline = float("inf")
    while len(samples) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        samples.append((time.perf_counter() - start) * 1e3)
        if len(samples) == 2:
            deadline = time.perf_counter() + budget
    return statistics.median(samples[2:])


def main() -> None:
    engine, model, inputs_file, output, threads = sys.argv[1:]
    module = importlib.import_module(engine)
    inputs = {name: array.copy() for name, array in tensor_files.load(Path(inputs_file)).items()}
    print("ready", flush=True)
    input()

    start = time.perf_counter()
    run = LOADERS[engine](module, Path(model), inputs, int(threads))
    load_ms = (time.perf_counter() - start) * 1e3
    np.asarray(run(), np.float32).tofile(output)
    print(load_ms, flush=True)
    for request in sys.stdin:
        print(time_ms(run, float(request)), flush=True)


if __name__ == "__main__":
    main()
