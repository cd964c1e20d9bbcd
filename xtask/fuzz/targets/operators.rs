//! Validating, configuring and running each operator, with the generator of acl-runtime's tests.
#![no_main]

#[path = "../../../crates/acl-runtime/tests/runtime/hostile"]
mod hostile {
    pub mod case;
    pub mod choices;
    pub mod operators;
}

use acl_fuzz::CONTEXT;
use hostile::case::Case;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let case = Case::new(&CONTEXT, bytes);
    let (_, call) = case.pick(&hostile::operators::rows());
    _ = call(&case, case.any());
});
