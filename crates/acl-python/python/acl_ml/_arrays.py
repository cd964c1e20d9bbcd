"""Element types, and the values that the native module cannot read as they are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from acl_ml._errors import InvalidArgument, Unsupported

Array = NDArray[Any]


class ElementType(NamedTuple):
    numpy: str
    onnx: str
    code: int


# By acl's names.
ELEMENT_TYPES = {
    "f32": ElementType("float32", "float", 1),
    "u8": ElementType("uint8", "uint8", 2),
    "i8": ElementType("int8", "int8", 3),
    "u16": ElementType("uint16", "uint16", 4),
    "i16": ElementType("int16", "int16", 5),
    "i32": ElementType("int32", "int32", 6),
    "i64": ElementType("int64", "int64", 7),
    "bool": ElementType("bool", "bool", 9),
    "f16": ElementType("float16", "float16", 10),
    "f64": ElementType("float64", "double", 11),
    "u32": ElementType("uint32", "uint32", 12),
    "u64": ElementType("uint64", "uint64", 13),
    "bf16": ElementType("bfloat16", "bfloat16", 16),
}
_BY_NUMPY_NAME = {element.numpy: element for element in ELEMENT_TYPES.values()}


def dtype(name: str) -> np.dtype[Any]:
    """NumPy's type for one of acl's."""
    if name != "bf16":
        return np.dtype(ELEMENT_TYPES[name].numpy)
    try:
        import ml_dtypes
    except ImportError as error:
        raise Unsupported("NumPy has no bfloat16 without the package ml_dtypes") from error
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def dtype_from(element_type: DTypeLike | int) -> np.dtype[Any]:
    """NumPy's type for ONNX's code of one, or for whatever NumPy takes as one."""
    if not isinstance(element_type, int):
        given: np.dtype[Any] = np.dtype(element_type)
        return given
    for name, element in ELEMENT_TYPES.items():
        if element.code == element_type:
            return dtype(name)
    raise Unsupported(f"acl has no tensors of ONNX's element type {element_type}")


def element_type_of(array: Array) -> ElementType:
    if array.dtype.name not in _BY_NUMPY_NAME:
        raise InvalidArgument(f"acl has no tensors of {array.dtype}")
    return _BY_NUMPY_NAME[array.dtype.name]


def readable(name: str, value: ArrayLike, wanted: str | None) -> tuple[Array, bool]:
    """An input as an aligned array in the machine's byte order, and whether that has bf16's bits.

    Only values that have no element type of their own become the one that is `wanted`.
    """
    try:
        array = np.asarray(value)
        element_type_of(array)
        if wanted and not hasattr(value, "__array__"):
            target = dtype(wanted)
            if array.size and array.dtype.kind == "f" and target.kind in "biu":
                raise ValueError(f"it has floats, but the model wants {wanted}")
            array = np.asarray(value, target)
    except (OverflowError, TypeError, ValueError) as error:
        raise InvalidArgument(f'input "{name}" ({type(value).__name__}): {error}') from error
    if array.dtype.name == "bfloat16":
        return _borrowable(array.view(np.uint16)), True
    return _borrowable(array), False


def _borrowable(array: Array) -> Array:
    has_whole_strides = all(stride % array.itemsize == 0 for stride in array.strides)
    if array.dtype.isnative and array.flags.aligned and has_whole_strides:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")
