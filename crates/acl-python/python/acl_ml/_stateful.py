"""Sessions that keep state, such as a KV cache, from one run for the next."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from acl_ml import _native
from acl_ml._arrays import Array
from acl_ml._errors import InvalidArgument
from acl_ml._options import RunOptions
from acl_ml._profiles import Profile, profile_of
from acl_ml._signature import NodeArg, node_arg


class StatefulSession:
    """One user of a model, made by `InferenceSession.stateful`. It serves one call at a time."""

    def __init__(self, model: _native.Model, session: _native.Session) -> None:
        self._model = model
        self._session = session
        self._output_names = session.output_names()
        self._states = {port["name"] for port in model.inputs()}
        self._states -= {port["name"] for port in session.inputs()}

    def get_inputs(self) -> list[NodeArg]:
        """What each run must be given: the model's inputs but for the states."""
        return [node_arg(port) for port in self._model.inputs() if port["name"] not in self._states]

    def get_outputs(self) -> list[NodeArg]:
        """What a run gives by default: the model's outputs but for the states."""
        ports = self._model.outputs()
        return [node_arg(port) for port in ports if port["name"] in self._output_names]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Computes the outputs, and the states' next values."""
        names = output_names or self._output_names
        return self._session.run(names, input_feed, run_options, False)[0]

    def profile(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> Profile:
        """Like `run`, and times each step."""
        names = output_names or self._output_names
        return profile_of(self._session.run(names, input_feed, run_options, True))

    def select_positions(self, name: str, start: int | None, stop: int | None = None) -> None:
        """Has runs compute only `[..., start:stop, :]` of an output, until one leaves it out."""
        self._session.select_positions(name, start, stop)

    @property
    def cached_len(self) -> int:
        """The positions in the states that grow, which for a decoder are the tokens so far."""
        return self._session.cached_len()

    def reserve(self, length: int) -> None:
        """Makes room for the states to grow to `length`. Otherwise they double when full."""
        self._session.reserve(length)

    def rewind(self, length: int) -> None:
        """Drops all but the first `length` positions."""
        self._session.rewind(length)

    def reset(self) -> None:
        """Starts the states afresh."""
        self._session.reset()

    def state(self, name: str) -> Array | None:
        """A copy of the state that is this input, once it has a value."""
        if name not in self._states:
            raise InvalidArgument(f"{name!r} is not among the states: {sorted(self._states)}")
        return self._session.state(name)

    def set_state(self, name: str, value: ArrayLike) -> None:
        """Copies `value` to the state that is this input."""
        self._session.set_state(name, value)
