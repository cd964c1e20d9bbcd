"""Runs ONNX models on the CPU, with ONNX Runtime's interface: `import acl_ml as onnxruntime`."""

# Imports in this package are absolute, because it may also be loaded under the name `onnxruntime`.
from acl_ml import _native, capi
from acl_ml._binding import IOBinding
from acl_ml._environment import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_build_info,
    get_device,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_seed,
)
from acl_ml._errors import (
    Error,
    Fail,
    InvalidArgument,
    InvalidGraph,
    NoSuchFile,
    RuntimeException,
    Unsupported,
)
from acl_ml._inference import InferenceSession
from acl_ml._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from acl_ml._profiles import Profile, Step
from acl_ml._signature import ModelMetadata, NodeArg
from acl_ml._stateful import StatefulSession
from acl_ml._value import OrtValue

__all__ = [
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "Fail",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidGraph",
    "ModelMetadata",
    "NoSuchFile",
    "NodeArg",
    "OrtValue",
    "Profile",
    "RunOptions",
    "RuntimeException",
    "SessionOptions",
    "StatefulSession",
    "Step",
    "Unsupported",
    "acl_version",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]

# Applications compare this with ONNX Runtime's releases, so it names the one that is followed.
__version__ = "1.32.0"
acl_version: str = _native.VERSION


def get_version_string() -> str:
    """The release of ONNX Runtime whose interface this follows. acl's own is `acl_version`."""
    return __version__
