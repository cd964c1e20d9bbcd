//! Another object's memory, by the buffer protocol. That needs no particular version of NumPy.
//!
//! PyO3's own wrapper refuses arrays of no dimensions.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::slice;

use acl_onnx::{DataType, Error, MAX_RANK, Result, TensorView};
use pyo3::ffi;
use pyo3::prelude::*;

/// While it lives, the exporter may neither free nor move the elements.
pub(crate) struct Buffer<'py> {
    /// Boxed, because an exporter may point one field at another.
    raw: Box<ffi::Py_buffer>,
    _attached: Python<'py>,
}

impl<'py> Buffer<'py> {
    pub(crate) fn of(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let mut raw = Box::new(ffi::Py_buffer::new());
        // SAFETY: the thread is attached, and both pointers are valid.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *raw, ffi::PyBUF_RECORDS_RO) }
        {
            0 => Ok(Self { raw, _attached: object.py() }),
            _ => Err(PyErr::fetch(object.py())),
        }
    }

    /// Fails for elements that are not numbers in the machine's byte order and alignment.
    pub(crate) fn view(&self) -> Result<TensorView<'_>> {
        let data_type = self.data_type()?;
        let (size, rank) = (self.raw.itemsize, self.raw.ndim as usize);
        if rank > MAX_RANK {
            return Err(Error::unsupported(format_args!(
                "it has {rank} dimensions, but acl allows {MAX_RANK}"
            )));
        }
        let (mut shape, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        let dims =
            self.per_axis(&self.raw.shape).ok_or_else(|| Error::invalid("it has no shape"))?;
        shape.iter_mut().zip(dims).for_each(|(to, &dim)| *to = dim as usize);
        // ctypes leaves out the strides of its arrays, which are in row-major order.
        let byte_strides = self.per_axis(&self.raw.strides);
        for (stride, bytes) in strides.iter_mut().zip(byte_strides.unwrap_or_default()) {
            if bytes % size != 0 {
                return Err(Error::invalid("its strides are not whole elements"));
            }
            *stride = bytes / size;
        }
        let (first, strides) = (self.raw.buf.cast(), byte_strides.map(|_| &strides[..rank]));
        // SAFETY: the exporter vouches for these elements until `self` is dropped. Python cannot
        // keep other threads from writing them, so the manual makes that the caller's duty.
        unsafe { TensorView::from_raw_parts(first, data_type, &shape[..rank], strides) }
    }

    /// `field` is this buffer's shape or strides.
    fn per_axis<'a>(&self, field: &'a *mut isize) -> Option<&'a [isize]> {
        match self.raw.ndim as usize {
            0 => Some(&[]),
            // SAFETY: such a field is null, or has a number for each axis until the release.
            rank => (!field.is_null()).then(|| unsafe { slice::from_raw_parts(*field, rank) }),
        }
    }

    /// From the format, in the notation of Python's `struct` module.
    fn data_type(&self) -> Result<DataType> {
        const NATIVE_ORDER: u8 = if cfg!(target_endian = "little") { b'<' } else { b'>' };
        let format = match self.raw.format.is_null() {
            true => c"B",
            // SAFETY: it is a C string that lasts until the release.
            false => unsafe { CStr::from_ptr(self.raw.format) },
        };
        let unknown = || Error::invalid(format_args!("its elements have the format {format:?}"));
        let ([code] | [b'@' | b'=' | NATIVE_ORDER, code]) = format.to_bytes() else {
            return Err(unknown());
        };
        let family: &[DataType] = match code {
            b'?' => &[DataType::Bool],
            b'b' | b'h' | b'i' | b'l' | b'q' | b'n' => {
                &[DataType::I8, DataType::I16, DataType::I32, DataType::I64]
            }
            b'B' | b'H' | b'I' | b'L' | b'Q' | b'N' => {
                &[DataType::U8, DataType::U16, DataType::U32, DataType::U64]
            }
            b'e' | b'f' | b'd' => &[DataType::F16, DataType::F32, DataType::F64],
            _ => &[],
        };
        family
            .iter()
            .copied()
            .find(|it| it.size() as isize == self.raw.itemsize)
            .ok_or_else(unknown)
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: the buffer was acquired once, and the token shows that the thread is attached.
        unsafe { ffi::PyBuffer_Release(&mut *self.raw) }
    }
}
