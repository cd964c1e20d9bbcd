from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, final, type_check_only

from numpy.typing import ArrayLike

from acl_ml._arrays import Array

VERSION: str

@type_check_only
class Settings(TypedDict):
    threads: int | None
    optimize: bool
    fast_math: bool
    seed: int | None
    dims: dict[str, int]
    external_data: dict[str, bytes]

@type_check_only
class Port(TypedDict):
    name: str
    data_type: str | None
    dims: list[int | str]

Results: TypeAlias = tuple[list[Array], list[dict[str, Any]]]

class Terminator:
    terminate: bool

@final
class Model:
    def __new__(cls, source: str | bytes, settings: Settings) -> Model: ...
    @property
    def threads(self) -> int: ...
    def inputs(self) -> list[Port]: ...
    def outputs(self) -> list[Port]: ...
    def metadata(self) -> dict[str, Any]: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Terminator | None,
        profile: bool,
    ) -> Results: ...
    def session(
        self, kv_cache: bool, states: list[tuple[str, str]], dims: dict[str, int]
    ) -> Session: ...

@final
class Session:
    def inputs(self) -> list[Port]: ...
    def output_names(self) -> list[str]: ...
    def run(
        self,
        output_names: Sequence[str],
        input_feed: Mapping[str, Any],
        run_options: Terminator | None,
        profile: bool,
    ) -> Results: ...
    def select_positions(self, name: str, start: int | None, stop: int | None) -> None: ...
    def cached_len(self) -> int: ...
    def reserve(self, length: int) -> None: ...
    def rewind(self, length: int) -> None: ...
    def reset(self) -> None: ...
    def state(self, name: str) -> Array | None: ...
    def set_state(self, name: str, value: ArrayLike) -> None: ...

def build_information() -> str: ...

# Only in development builds.
def provoke_panic(message: str) -> None: ...
