//! Errors and panics, as a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use acl_onnx::{ErrorKind, Result};

use crate::pointers::c_string;

/// How a call ended. Later releases may add failures.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum acl_status {
    /// It succeeded.
    ACL_OK = 0,
    /// An argument, a tensor or a model breaks a rule.
    ACL_INVALID_ARGUMENT = 1,
    /// The request is well formed, but acl does not implement it.
    ACL_UNSUPPORTED = 2,
    /// Memory could not be allocated.
    ACL_OUT_OF_MEMORY = 3,
    /// The operating system refused a file or a thread.
    ACL_SYSTEM_ERROR = 4,
    /// `acl_session_cancel` stopped the run.
    ACL_CANCELLED = 5,
    /// acl has a bug. A session in which that happened can only be freed.
    ACL_INTERNAL_ERROR = 6,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed. It is never null, and lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn acl_last_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function, so that no panic leaves it.
pub(crate) fn guarded(body: impl FnOnce() -> Result<()>) -> acl_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return acl_status::ACL_OK,
        Ok(Err(error)) => (status_of(error.kind()), error.to_string()),
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let text = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            (acl_status::ACL_INTERNAL_ERROR, format!("acl panicked, which is a bug: {text}"))
        }
    };
    // A thread that is exiting may have lost its storage already. It still gets the status.
    let _ = MESSAGE.try_with(|last| last.replace(c_string(&message)));
    status
}

fn status_of(kind: ErrorKind) -> acl_status {
    match kind {
        ErrorKind::InvalidArgument => acl_status::ACL_INVALID_ARGUMENT,
        ErrorKind::Unsupported => acl_status::ACL_UNSUPPORTED,
        ErrorKind::OutOfMemory => acl_status::ACL_OUT_OF_MEMORY,
        ErrorKind::System => acl_status::ACL_SYSTEM_ERROR,
        ErrorKind::Cancelled => acl_status::ACL_CANCELLED,
        _ => acl_status::ACL_INTERNAL_ERROR,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        assert_eq!(guarded(|| panic!("cut\0short")), acl_status::ACL_INTERNAL_ERROR);
        let message = MESSAGE.with_borrow(|message| message.to_string_lossy().into_owned());
        assert_eq!(message, "acl panicked, which is a bug: cut\u{fffd}short");
    }
}
