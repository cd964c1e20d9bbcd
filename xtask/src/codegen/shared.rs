//! The files of acl-kernels that hold formulas, compiled here a second time.
//!
//! Depending on the crate itself would stop xtask from building whenever its output is stale.

#![allow(dead_code, unused_imports, reason = "acl-kernels uses the rest")]

#[path = "../../../crates/acl-kernels/src/rowwise/fold.rs"]
pub mod fold;
#[path = "../../../crates/acl-kernels/src/elementwise/formulas.rs"]
pub mod formulas;
#[path = "../../../crates/acl-kernels/src/math/mod.rs"]
pub mod math;
#[path = "../../../crates/acl-kernels/src/vector/lanewise.rs"]
pub mod vector;
