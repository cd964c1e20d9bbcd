"""A loaded model."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from acl_ml import _native
from acl_ml._arrays import Array
from acl_ml._binding import IOBinding
from acl_ml._environment import (
    CPU_PROVIDER,
    ProviderOptions,
    Providers,
    check_providers,
    get_available_providers,
)
from acl_ml._errors import InvalidArgument
from acl_ml._options import RunOptions, SessionOptions
from acl_ml._profiles import Profile, Trace, profile_of
from acl_ml._signature import ModelMetadata, NodeArg, node_arg
from acl_ml._stateful import StatefulSession
from acl_ml._value import OrtValue


class InferenceSession:
    """An ONNX model that is ready to run, from any number of threads at once.

    It is loaded from a path, or from the bytes of a file. Other keyword arguments have no effect.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: object,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model is a path or bytes, not {type(path_or_bytes).__name__}")
        options = SessionOptions() if sess_options is None else sess_options
        if not isinstance(options, SessionOptions):
            raise TypeError(f"sess_options must be acl_ml's SessionOptions, not {type(options)}")
        check_providers(providers, provider_options)
        source = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)
        # Applications read this attribute of ONNX Runtime's, private though it is.
        self._model_path = source if isinstance(source, str) else None
        self._options = options
        self._model = _native.Model(source, options._settings())
        self._trace = Trace(options.profile_file_prefix) if options.enable_profiling else None
        self._profiling_start_ns = self._trace.start_ns if self._trace else 0

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Computes the named outputs, or all if there are no names.

        Arrays must have the model's types, and must not be written during the call. Lists and
        Python's numbers are converted.
        """
        trace = self._trace
        if trace is None:
            return self._model.run(output_names, input_feed, run_options, False)[0]
        began = time.perf_counter()
        profile = self.profile(output_names, input_feed, run_options)
        trace.add_run(began, profile.steps)
        return profile.outputs

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which then calls `callback(outputs, user_data, error_or_empty)`."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs = self.run(output_names, feed, run_options)
            except Exception as error:
                callback([], user_data, str(error) or repr(error))
            else:
                callback(outputs, user_data, "")

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """Like `run`, on `OrtValue`s."""
        feed = {name: value.numpy() for name, value in input_dict_ort_values.items()}
        return [OrtValue(output) for output in self.run(output_names, feed, run_options)]

    def io_binding(self) -> IOBinding:
        """A binding with no inputs or outputs yet."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Computes the bound outputs from the bound inputs."""
        if not iobinding._targets:
            raise InvalidArgument("no output is bound")
        iobinding._deliver(self.run(list(iobinding._targets), iobinding._inputs, run_options))

    def stateful(
        self,
        states: Mapping[str, str] | None = None,
        *,
        kv_cache: bool = False,
        dims: Mapping[str, int] | None = None,
    ) -> StatefulSession:
        """A session that shares these weights, and keeps some outputs as the next run's inputs.

        `states` maps inputs to their outputs, and `kv_cache` finds a decoder's pairs by itself.
        `dims` sizes symbolic dimensions of the first states, which are zeros.
        """
        session = self._model.session(kv_cache, list((states or {}).items()), dict(dims or {}))
        return StatefulSession(self._model, session)

    def profile(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> Profile:
        """Like `run`, and times each step."""
        return profile_of(self._model.run(output_names, input_feed, run_options, True))

    def end_profiling(self) -> str:
        """Writes the trace that `enable_profiling` began, and returns its path, or else ""."""
        path = self._trace.write() if self._trace else ""
        self._trace = None
        return path

    def get_profiling_start_time_ns(self) -> int:
        """When the trace began, as `time.time_ns` counts."""
        return self._profiling_start_ns

    @property
    def threads(self) -> int:
        """How many threads share the work of a run."""
        return self._model.threads

    def get_inputs(self) -> list[NodeArg]:
        """What each run must be given."""
        return [node_arg(port) for port in self._model.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        """What a run can give."""
        return [node_arg(port) for port in self._model.outputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: an initializer is a constant, even if it is also listed as an input."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says about itself."""
        return ModelMetadata(**self._model.metadata())

    def get_session_options(self) -> SessionOptions:
        """The options that it was given."""
        return self._options

    def get_providers(self) -> list[str]:
        """The CPU's provider, whichever were asked for."""
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The CPU's provider has none."""
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Has no effect, but warns of any provider other than the CPU's."""
        check_providers(providers, provider_options)

    def disable_fallback(self) -> None:
        """Has no effect: there is one provider."""

    def enable_fallback(self) -> None:
        """Has no effect: there is one provider."""
