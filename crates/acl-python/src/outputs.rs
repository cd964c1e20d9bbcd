//! Tensors, as NumPy arrays that own them.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicPtr, Ordering};

use acl_onnx::{DataType, Tensor};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

/// The base of an array: a tensor's bytes, which only Python accesses from now on.
#[pyclass(frozen, module = "acl_ml._native")]
struct Memory {
    /// Atomic only so that threads may share it.
    start: AtomicPtr<u8>,
    len: usize,
    _owner: Tensor,
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (start, len) = (this.get().start.load(Ordering::Relaxed), this.get().len as isize);
        // SAFETY: Python gave `view`. The call makes it hold `this`, which keeps the bytes alive.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start.cast(), len, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

/// `tensor` must be contiguous. No element is copied.
pub(crate) fn array(py: Python<'_>, mut tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    static NDARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let shape = PyTuple::new(py, tensor.shape().iter())?;
    let dtype = dtype(py, tensor.info().data_type())?;
    let bytes = tensor.as_bytes_mut();
    let memory = Memory { len: bytes.len(), start: bytes.as_mut_ptr().into(), _owner: tensor };
    NDARRAY.import(py, "numpy", "ndarray")?.call1((shape, dtype, memory))
}

fn dtype(py: Python<'_>, data_type: DataType) -> PyResult<&Py<PyAny>> {
    const COUNT: usize = DataType::ALL.len();
    static DTYPES: [PyOnceLock<Py<PyAny>>; COUNT] = [const { PyOnceLock::new() }; COUNT];
    DTYPES[data_type as usize].get_or_try_init(py, || {
        Ok(py.import("acl_ml._arrays")?.call_method1("dtype", (data_type.name(),))?.unbind())
    })
}
