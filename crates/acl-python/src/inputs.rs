//! Python's values, as the views that a run reads.

use acl_onnx::{DataType, TensorView};
use pyo3::prelude::*;

use crate::buffer::Buffer;
use crate::errors::exception;

/// One value that the caller gave.
pub(crate) struct Given<'py> {
    buffer: Buffer<'py>,
    /// The buffer protocol has no bf16, so such an array comes as its bits.
    is_bf16: bool,
}

impl<'py> Given<'py> {
    /// Borrows `value` if it can, and else converts it. Lists and Python's numbers become the type
    /// that is `wanted`.
    pub(crate) fn new(
        name: &str,
        value: &Bound<'py, PyAny>,
        wanted: impl FnOnce() -> Option<DataType>,
    ) -> PyResult<Self> {
        if let Ok(buffer) = Buffer::of(value)
            && buffer.view().is_ok()
        {
            return Ok(Self { buffer, is_bf16: false });
        }
        let arguments = (name, value, wanted().map(DataType::name));
        let arrays = value.py().import("acl_ml._arrays")?;
        let (array, is_bf16) = arrays.call_method1("readable", arguments)?.extract()?;
        Ok(Self { buffer: Buffer::of(&array)?, is_bf16 })
    }

    pub(crate) fn view(&self, name: &str) -> PyResult<TensorView<'_>> {
        let view = match self.is_bf16 {
            true => self.buffer.view().and_then(|bits| bits.reinterpret(DataType::Bf16)),
            false => self.buffer.view(),
        };
        view.map_err(|error| exception(error.within(format_args!("input {name:?}"))))
    }
}
