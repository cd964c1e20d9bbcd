"""Compares the cost of a call with ONNX Runtime's, on a model of one node.

It fails if acl's is higher. Only a release build is a fair match.
"""

import statistics
import sys
import timeit
from functools import partial

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

import acl_ml

ROUNDS, CALLS = 21, 5_000


def relu() -> bytes:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 16]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return bytes(model.SerializeToString())


def main() -> int:
    onnxruntime.disable_telemetry_events()
    sessions = [engine.InferenceSession(relu()) for engine in (acl_ml, onnxruntime)]
    feed = {"x": np.ones((1, 16), np.float32)}
    is_slower = False
    for names in (None, ["y"]):
        calls = [partial(session.run, names, feed) for session in sessions]
        # In turns, so that a change in the machine's load falls on both.
        rounds = [[timeit.timeit(call, number=CALLS) for call in calls] for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(it) / CALLS * 1e6 for it in zip(*rounds, strict=True))
        print(f"run({names}, ...): acl {ours:.2f} us, ONNX Runtime {theirs:.2f} us")
        is_slower |= ours > theirs
    return int(is_slower)


if __name__ == "__main__":
    sys.exit(main())
