//! One module per command.

pub mod bench;
pub mod blas;
pub mod build;
pub mod c;
pub mod codegen;
pub mod compare;
pub mod conformance;
pub mod cores;
pub mod fuzz;
pub mod lint;
pub mod mca;
pub mod model;
pub mod models;
pub mod package;
pub mod python;
pub mod released;
pub mod run;
pub mod scaling;
pub mod targets;
pub mod test;
pub mod web;
