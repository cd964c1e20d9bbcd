"""ONNX Runtime's handle on a tensor, which here is a NumPy array."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from acl_ml._arrays import Array, dtype_from, element_type_of
from acl_ml._errors import InvalidArgument, Unsupported


def check_device(device_type: str) -> None:
    if device_type != "cpu":
        raise Unsupported(f"acl has no device {device_type!r}, only 'cpu'")


class OrtValue:
    """A tensor that shares the memory of an array."""

    def __init__(self, array: Array) -> None:
        self._array = np.asarray(array)
        self._element = element_type_of(self._array)

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """Shares the array's memory."""
        check_device(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        """Zeros, of a NumPy type or of ONNX's code for one."""
        check_device(device_type)
        return cls(np.zeros(shape, dtype_from(element_type)))

    def numpy(self) -> Array:
        """The array itself."""
        return self._array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def update_inplace(self, data: Array | OrtValue) -> None:
        """Copies in elements of the same type and shape."""
        source, target = np.asarray(data), self._array
        if (source.dtype, source.shape) != (target.dtype, target.shape):
            raise InvalidArgument(
                f"a value of {target.dtype}{self.shape()} "
                f"cannot hold {source.dtype}{list(source.shape)}"
            )
        np.copyto(target, source)

    def shape(self) -> list[int]:
        """The dimensions."""
        return list(self._array.shape)

    def data_type(self) -> str:
        """The type as a `NodeArg` has it, such as "tensor(float)"."""
        return f"tensor({self._element.onnx})"

    def element_type(self) -> int:
        """ONNX's code for the type of the elements."""
        return self._element.code

    def data_ptr(self) -> int:
        """The address of the first element."""
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        """The bytes of all elements."""
        return self._array.nbytes

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def has_value(self) -> bool:
        """Always true."""
        return True

    def is_tensor(self) -> bool:
        """Always true."""
        return True

    def is_sparse_tensor(self) -> bool:
        """Always false."""
        return False

    def is_tensor_sequence(self) -> bool:
        """Always false."""
        return False
