//! acl's errors and panics, as Python exceptions.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use acl_onnx::{Error, ErrorKind};
use pyo3::exceptions::PyMemoryError;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(acl_ml._errors, Fail);
import_exception!(acl_ml._errors, InvalidArgument);
import_exception!(acl_ml._errors, InvalidGraph);
import_exception!(acl_ml._errors, NoSuchFile);
import_exception!(acl_ml._errors, RuntimeException);
import_exception!(acl_ml._errors, Unsupported);

pub(crate) fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match (error.kind(), error.io_error().map(io::Error::kind)) {
        (_, Some(io::ErrorKind::NotFound)) => NoSuchFile::new_err(message),
        (_, Some(kind)) => io::Error::new(kind, message).into(),
        (ErrorKind::InvalidArgument, _) => InvalidArgument::new_err(message),
        (ErrorKind::Unsupported, _) => Unsupported::new_err(message),
        (ErrorKind::OutOfMemory, _) => PyMemoryError::new_err(message),
        _ => Fail::new_err(message),
    }
}

/// Like [`exception`], where what breaks a rule is the model.
pub(crate) fn model_exception(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::InvalidArgument => InvalidGraph::new_err(error.to_string()),
        _ => exception(error),
    }
}

/// Does `work` without the GIL. PyO3 would turn a panic into an exception that `except Exception`
/// lets through, which would end a server for one bad request.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work))).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        RuntimeException::new_err(format!("acl panicked, which is a bug: {message}"))
    })
}

/// For the tests, since no input is known to cause a panic.
#[cfg(debug_assertions)]
#[pyfunction]
pub(crate) fn provoke_panic(py: Python<'_>, message: &str) -> PyResult<()> {
    detached(py, || panic!("{message}"))
}
