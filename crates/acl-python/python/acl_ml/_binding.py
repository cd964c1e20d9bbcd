"""Inputs and outputs that are named once for many runs."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from acl_ml._arrays import Array, dtype_from
from acl_ml._errors import Fail, InvalidArgument
from acl_ml._value import OrtValue, check_device


class IOBinding:
    """What `InferenceSession.run_with_iobinding` reads and writes."""

    def __init__(self, session: object = None) -> None:
        self._inputs: dict[str, Array] = {}
        self._targets: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] | None = None

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        """Has each run read what the array then holds."""
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Has each run read what the value then holds."""
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Has each run read row-major elements at an address, which must stay valid."""
        check_device(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Has each run copy an output to the value."""
        self._targets[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Asks for an output. With an address, which must stay valid, each run copies it there."""
        check_device(device_type)
        if buffer_ptr is None:
            self._targets[name] = None
        elif element_type is None or shape is None:
            raise InvalidArgument(f"output {name!r} has an address, so it needs a type and a shape")
        else:
            self._targets[name] = OrtValue(_array_at(buffer_ptr, element_type, shape))

    def get_outputs(self) -> list[OrtValue]:
        """The last run's outputs, in the order in which they were bound."""
        if self._results is None:
            raise Fail("no run has given the bound outputs yet")
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        """Copies of the last run's outputs."""
        return [value.numpy().copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Forgets the inputs."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Forgets the outputs."""
        self._targets.clear()
        self._results = None

    def synchronize_inputs(self) -> None:
        """Has no effect: there is no device to wait for."""

    def synchronize_outputs(self) -> None:
        """Has no effect: there is no device to wait for."""

    def _deliver(self, outputs: list[Array]) -> None:
        results = []
        for (name, target), output in zip(self._targets.items(), outputs, strict=True):
            if target is not None:
                try:
                    target.update_inplace(output)
                except InvalidArgument as error:
                    raise InvalidArgument(f'output "{name}": {error}') from None
            results.append(target or OrtValue(output))
        self._results = results


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> Array:
    dtype = dtype_from(element_type)
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or (size and address <= 0):
        raise InvalidArgument(f"there can be no {dtype}{list(shape)} at address {address}")
    if size == 0:
        return np.empty(shape, dtype)
    return np.frombuffer(memoryview((ctypes.c_byte * size).from_address(address)), dtype).reshape(
        shape
    )
