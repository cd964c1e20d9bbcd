"""An engine's process, which answers each line with a line."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path


class UnavailableError(Exception):
    """An engine cannot run a model, or gets it wrong."""


class Process:
    """A worker that has loaded its model."""

    def __init__(self, name: str, command: Sequence[object], *, quiet: bool = True) -> None:
        self.name = name
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._answer()
        self.idle_mib = self._status_mib("VmRSS")
        self.load_ms = float(self.ask("load"))

    def ask(self, request: str) -> str:
        print(request, file=self.process.stdin, flush=True)
        return self._answer()

    def added_mib(self) -> float | None:
        """The most resident memory that the model has added to the process."""
        peak = self._status_mib("VmHWM")
        return None if peak is None or self.idle_mib is None else peak - self.idle_mib

    def close(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()

    def _answer(self) -> str:
        if not (line := self.process.stdout.readline() if self.process.stdout else ""):
            self.close()
            raise UnavailableError("it cannot run the model")
        return line

    def _status_mib(self, field: str) -> float | None:
        status = Path(f"/proc/{self.process.pid}/status")
        found = re.search(rf"{field}:\s*(\d+)", status.read_text()) if status.exists() else None
        return int(found[1]) / 1024 if found else None
