//! `acl_ml._native`: models, sessions and arrays for the Python package in `python/acl_ml`, which
//! gives them ONNX Runtime's interface.
#![cfg(feature = "extension")]

#[cfg(panic = "abort")]
compile_error!("a panic must become a Python exception, so build with `panic = \"unwind\"`");

mod buffer;
mod errors;
mod idle;
mod inputs;
mod interruption;
mod model;
mod outputs;
mod run;
mod session;
mod signature;

// The GIL is what keeps `fork` away from the lock on a model's idle sessions.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[cfg(debug_assertions)]
    #[pymodule_export]
    use crate::errors::provoke_panic;
    #[pymodule_export]
    use crate::{interruption::Terminator, model::Model, session::Session};

    #[pymodule_export]
    const VERSION: &str = acl_onnx::VERSION;

    #[pyfunction]
    fn build_information() -> String {
        acl_onnx::build_information().to_string()
    }
}
