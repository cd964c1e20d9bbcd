//! One module per command.

pub mod build;
pub mod conformance;
pub mod lint;
pub mod models;
pub mod run;
pub mod test;
