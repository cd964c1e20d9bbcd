//! The elements of a tensor as both formats store them.

use std::io::Write;

use acl_core::TensorView;
use acl_core::internal::for_element_type;
use anyhow::Result;

// Both formats are written little-endian, straight from memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// Writes the view's elements in row-major order. They are copied only if not stored that way.
pub(super) fn write_elements(mut writer: impl Write, view: &TensorView<'_>) -> Result<()> {
    Ok(for_element_type!(view.info().data_type(), T => match view.as_slice::<T>() {
        Ok(elements) => writer.write_all(bytemuck::cast_slice(elements)),
        Err(_) => writer.write_all(bytemuck::cast_slice(&view.to_vec::<T>()?)),
    })?)
}
