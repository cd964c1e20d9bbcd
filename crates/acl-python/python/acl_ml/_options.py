"""The options of a session and of a run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from acl_ml import _native
from acl_ml._environment import current_seed
from acl_ml._errors import Fail, InvalidArgument, Unsupported


class GraphOptimizationLevel(IntEnum):
    """acl's optimiser is off at the first level, and wholly on at the others."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """Has no effect: steps run one after another, each on all threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """Has no effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    """How a model is loaded. Changes do not reach the sessions that were made before them."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"

    # These have no effect.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _dims: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _external_data: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Only "acl.fast_math" has an effect: "1" lets products trade precision for speed."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """The value that was added for `key`."""
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Has operators choose their methods for this size. Runs may still have any other."""
        if size < 0:
            raise InvalidArgument(f"dimension {name!r} cannot have size {size}")
        self._dims[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect."""

    def add_external_initializers_from_files_in_memory(
        self,
        names: Sequence[str | os.PathLike[str]],
        buffers: Sequence[Any],
        lengths: Sequence[int],
    ) -> None:
        """Supplies files of external data, by the names that the model has for them."""
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            contents = bytes(buffer)
            if not 0 <= length <= len(contents):
                raise InvalidArgument(f"{name} has {len(contents)} bytes, not {length}")
            self._external_data[os.fspath(name)] = contents[:length]

    def add_initializer(self, name: str, value: object) -> None:
        """Refused, since ignoring it would change the results."""
        raise Unsupported("acl cannot replace a model's initializers")

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Any]) -> None:
        """Refused, since ignoring it would change the results."""
        raise Unsupported("acl cannot replace a model's initializers")

    def register_custom_ops_library(self, path: str) -> None:
        """Refused: such a library is written against ONNX Runtime's C interface."""
        raise Unsupported(f"acl cannot load ONNX Runtime's operator libraries, such as {path}")

    def _settings(self) -> _native.Settings:
        level = GraphOptimizationLevel(self.graph_optimization_level)
        return {
            "threads": self.intra_op_num_threads if self.intra_op_num_threads > 0 else None,
            "optimize": level != GraphOptimizationLevel.ORT_DISABLE_ALL,
            "fast_math": self._entries.get("acl.fast_math") == "1",
            "seed": current_seed(),
            "dims": self._dims,
            "external_data": self._external_data,
        }


class RunOptions(_native.Terminator):
    """Setting `terminate` stops the runs that were given these. Nothing else has an effect."""

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """The value that was added for `key`."""
        return _entry(self._entries, key)


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise Fail(f"there is no configuration entry {key!r}")
    return entries[key]
