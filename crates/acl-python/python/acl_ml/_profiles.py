"""The times of a run's steps, as objects and as a trace file."""

from __future__ import annotations

import json
import os
import threading
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from acl_ml import _native
from acl_ml._arrays import Array


@dataclass(frozen=True)
class Step:
    """One call of an operator, or all of them if it is in a loop. Times are in seconds."""

    node: str
    operator: str
    kernel: str
    inputs: list[str]
    outputs: list[str]
    runs: int
    flops: int
    start: float
    seconds: float


@dataclass(frozen=True)
class Profile:
    """The outputs of a run, and its steps in order. It prints as a line for each step."""

    outputs: list[Array]
    steps: list[Step]

    def __str__(self) -> str:
        return "\n".join(
            f"{step.seconds * 1e3:9.3f} ms  {step.operator} [{step.kernel}]  {step.node!r}"
            for step in self.steps
        )


def profile_of(results: _native.Results) -> Profile:
    outputs, steps = results
    return Profile(outputs, [Step(**step) for step in steps])


class Trace:
    """The events of many runs, in Chrome's trace format."""

    def __init__(self, prefix: str) -> None:
        self.start_ns = time.time_ns()
        self._prefix = prefix
        self._origin = time.perf_counter()
        self._events: list[dict[str, Any]] = []

    def add_run(self, began: float, steps: list[Step]) -> None:
        """Records a run that has just ended. `began` is from `time.perf_counter`."""
        self._add("Session", "model_run", began, time.perf_counter() - began, {})
        for step in steps:
            details = {"op_name": step.operator, "kernel": step.kernel, "flops": step.flops}
            self._add("Node", f"{step.node}_kernel_time", began + step.start, step.seconds, details)

    def _add(self, category: str, name: str, at: float, seconds: float, details: object) -> None:
        times = {"ts": round((at - self._origin) * 1e6), "dur": round(seconds * 1e6)}
        place = {"pid": os.getpid(), "tid": threading.get_native_id()}
        event = {"cat": category, "name": name, "ph": "X", "args": details}
        self._events.append(event | times | place)

    def write(self) -> str:
        """Writes a new file, and returns its path."""
        stem = f"{self._prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
        attempts = count()
        while True:
            path = Path(f"{stem}_{next(attempts)}.json")
            try:
                with path.open("x", encoding="utf-8") as file:
                    json.dump(self._events, file)
            except FileExistsError:
                continue
            return str(path)
