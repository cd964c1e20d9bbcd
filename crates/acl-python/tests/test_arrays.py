"""What goes into a run, and what comes out."""

import array
import ctypes
import gc
import sys
import tracemalloc
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import acl_ml
import models

CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def through(value: Any, dtype: Any = np.float32) -> Any:
    return acl_ml.InferenceSession(models.identity(dtype)).run(None, {"x": value})[0]


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqQefd", ml_dtypes.bfloat16])
def test_every_element_type_comes_back(dtype: Any) -> None:
    given = CUBE.astype(dtype).T
    assert_array_equal(through(given, dtype), given, strict=True)


def field_of_records() -> Any:
    records = np.zeros(5, [("tag", "u1"), ("x", "f4")])
    records["x"] = range(5)
    return records["x"]


LAYOUTS: dict[str, Callable[[], Any]] = {
    "transposed": lambda: CUBE.transpose(2, 0, 1),
    "backwards": lambda: CUBE[::-1, :, ::-2],
    "broadcast and read-only": lambda: np.broadcast_to(CUBE[0, 1], (3, 4)),
    "overlapping": lambda: np.lib.stride_tricks.sliding_window_view(CUBE.ravel(), 3),
    "empty": lambda: CUBE[:, :0],
    "no dimensions": lambda: np.array(3, np.float32),
    "NumPy's scalar": lambda: np.float32(3),
    "other byte order": lambda: CUBE.astype(CUBE.dtype.newbyteorder()),
    "misaligned": lambda: np.frombuffer(b"\0" + CUBE.tobytes(), np.float32, offset=1),
    "field of records": field_of_records,
    "array module": lambda: array.array("f", [1, 2]),
    "ctypes": lambda: (ctypes.c_float * 2)(1, 2),
    "list": lambda: [[1, 2.5], [3, 4]],
    "number": lambda: 2.5,
    "OrtValue": lambda: acl_ml.OrtValue.ortvalue_from_numpy(CUBE),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read(layout: str) -> None:
    given = LAYOUTS[layout]()
    assert_array_equal(through(given), np.asarray(given, np.float32), strict=True)


def test_numpy_copies_neither_inputs_nor_outputs() -> None:
    session = acl_ml.InferenceSession(models.identity())
    given = np.ones((1000, 1000), np.float32)[::-1].T
    tracemalloc.start()
    try:
        [result] = session.run(None, {"x": given})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < given.nbytes / 10
    assert not result.flags.owndata


def test_outputs_are_the_callers_to_keep_and_to_write() -> None:
    session = acl_ml.InferenceSession(models.identity())
    given = CUBE.copy()
    first, second = (session.run(None, {"x": given})[0] for _ in range(2))
    first += 1
    row = second[1]
    session.run(None, {"x": -given})
    del session, second
    gc.collect()
    assert_array_equal(given, CUBE)
    assert_array_equal(first, CUBE + 1)
    assert_array_equal(row, CUBE[1])


def test_a_run_keeps_no_reference_to_its_inputs() -> None:
    session = acl_ml.InferenceSession(models.identity())
    given = CUBE.copy()
    before = sys.getrefcount(given)
    session.run(None, {"x": given})
    with pytest.raises(acl_ml.InvalidArgument):
        session.run(None, {"x": given, "z": "text"})
    gc.collect()
    assert sys.getrefcount(given) == before


@pytest.mark.parametrize(
    ("given", "dtype", "complaint"),
    [
        (np.zeros(2), np.float32, r"is f64\[2\], but the model wants x: f32"),
        (np.zeros(2, np.complex64), np.float32, "no tensors of complex64"),
        (np.zeros(2, "datetime64[s]"), np.int64, "no tensors of datetime64"),
        (["text"], np.float32, "no tensors of"),
        (None, np.float32, "NoneType"),
        ([[1], [2, 3]], np.float32, "list"),
        ([1.5], np.int64, "it has floats, but the model wants i64"),
        ([300], np.uint8, "300"),
        (np.zeros((1,) * 12, np.float32), np.float32, "12 dimensions"),
    ],
)
def test_a_bad_value_is_refused_by_name(given: Any, dtype: Any, complaint: str) -> None:
    with pytest.raises(acl_ml.Error, match=f'input "x".*{complaint}'):
        through(given, dtype)
