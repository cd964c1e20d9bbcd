//! Results in memory that the library owns.

use acl_onnx::Tensor;

use crate::pointers::{free, invalid, place, reference};
use crate::status::{acl_status, guarded};
use crate::view::acl_view;

/// A list of row-major tensors that never change. Any number of threads may share one.
pub struct acl_tensors(pub(crate) Vec<Tensor>);

/// Tells how many tensors there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_tensors_count(
    tensors: *const acl_tensors,
    count: *mut usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        place(count, "count")?.write(reference(tensors, "tensors")?.0.len());
        Ok(())
    })
}

/// Gives a view of one tensor, which lasts until the list is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_tensors_get(
    tensors: *const acl_tensors,
    index: usize,
    view: *mut acl_view,
) -> acl_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let (tensors, view) = unsafe { (&reference(tensors, "tensors")?.0, place(view, "view")?) };
        let Some(tensor) = tensors.get(index) else {
            return invalid(format_args!("there is no tensor {index} among {}", tensors.len()));
        };
        view.write(acl_view::row_major(tensor.view().as_ptr(), tensor.info()));
        Ok(())
    })
}

/// Frees the tensors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_tensors_free(tensors: *mut acl_tensors) -> acl_status {
    // SAFETY: the header's rules.
    unsafe { free(tensors) }
}
