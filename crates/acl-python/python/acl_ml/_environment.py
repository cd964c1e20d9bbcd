"""What concerns the whole process: providers, the seed and logging."""

import operator
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from acl_ml import _native
from acl_ml._errors import InvalidArgument

CPU_PROVIDER = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]

_seed: int | None = None


def get_available_providers() -> list[str]:
    """The CPU's provider, which is the only one."""
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    """The same as `get_available_providers`."""
    return get_available_providers()


def get_device() -> str:
    """Always "CPU"."""
    return "CPU"


def get_build_info() -> str:
    """acl's version, and what it was built for."""
    return _native.build_information()


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    """Warns the caller's caller of each provider for which the CPU stands in."""
    # Some applications pass one name where a list belongs, which ONNX Runtime survives.
    listed = [providers] if isinstance(providers, str) else list(providers or [])
    if listed and options and len(options) != len(listed):
        raise InvalidArgument(f"there are {len(options)} options for {len(listed)} providers")
    for provider in listed:
        name = provider[0] if isinstance(provider, tuple | list) and provider else provider
        if not isinstance(name, str):
            raise InvalidArgument(f"a provider is a name, or a name and options, not {provider!r}")
        if name != CPU_PROVIDER:
            warnings.warn(f"acl has no {name}, so the model runs on the CPU", stacklevel=3)


def set_seed(seed: int) -> None:
    """Seeds the random operators that have no seed of their own, in models loaded from now on."""
    global _seed
    _seed = operator.index(seed) % 2**64


def current_seed() -> int | None:
    return _seed


def set_default_logger_severity(severity: int) -> None:
    """Has no effect: acl logs nothing."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Has no effect: acl logs nothing."""


def disable_telemetry_events() -> None:
    """Has no effect: acl has no telemetry."""


def enable_telemetry_events() -> None:
    """Has no effect: acl has no telemetry."""


def preload_dlls(*args: object, **kwargs: object) -> None:
    """Has no effect: acl needs no GPU libraries."""
