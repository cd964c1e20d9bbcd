//! The inputs of a run, with their names.

use std::ffi::c_char;

use acl_onnx::{Result, TensorView};

use crate::pointers::{array, invalid, texts};
use crate::view::acl_view;

/// Pairs each view with its name. If `names` is null, they are the `wanted` ones in order.
///
/// # Safety
/// The pointers follow the header's rules for `'a`.
pub(crate) unsafe fn feed<'a>(
    names: *const *const c_char,
    inputs: *const acl_view,
    count: usize,
    wanted: impl Iterator<Item = &'a str>,
) -> Result<Vec<(&'a str, TensorView<'a>)>> {
    // SAFETY: passed on from the caller.
    let (inputs, names) = unsafe {
        let names = if names.is_null() { wanted.collect() } else { texts(names, count, "names")? };
        (array(inputs, count, "inputs")?, names)
    };
    if names.len() != count {
        return invalid(format_args!("there are {count} views for the inputs {names:?}"));
    }
    let pair = |(name, input): (&'a str, &acl_view)| {
        // SAFETY: passed on from the caller.
        let view = unsafe { input.borrow() };
        Ok((name, view.map_err(|error| error.within(format_args!("input {name:?}")))?))
    };
    names.into_iter().zip(inputs).map(pair).collect()
}
