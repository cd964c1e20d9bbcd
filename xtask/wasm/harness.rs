//! Runs `#[test]` functions on `wasm32-unknown-unknown`, where the usual harness has no arguments,
//! prints nothing, and ends at the first panic.
//!
//! xtask makes [`run`] the test runner of every crate. `test.mjs` is the other half.
#![feature(test)]

extern crate test;

use test::{ShouldPanic, TestDescAndFn, TestFn};

#[link(wasm_import_module = "harness")]
unsafe extern "C" {
    /// Tells the host of a test, and asks whether to run it.
    safe fn offer(name: *const u8, len: usize, is_ignored: bool, should_panic: bool) -> bool;
    /// Tells the host why the test has failed.
    safe fn fail(message: *const u8, len: usize);
}

/// Offers each test to the host, and runs those that it takes.
pub fn run(tests: &[&TestDescAndFn]) {
    let report = |message: String| fail(message.as_ptr(), message.len());
    std::panic::set_hook(Box::new(move |panic| report(panic.to_string())));
    for TestDescAndFn { desc, testfn } in tests {
        let TestFn::StaticTestFn(test) = testfn else { continue };
        let (name, should_panic) = (desc.name.as_slice(), desc.should_panic != ShouldPanic::No);
        if offer(name.as_ptr(), name.len(), desc.ignore, should_panic) {
            test().unwrap_or_else(report);
        }
    }
}
