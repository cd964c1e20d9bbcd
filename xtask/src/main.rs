//! The `cargo xtask` commands.

mod android;
mod bench;
mod codegen;
mod commands;
mod cpu;
mod emulator;
mod git;
mod inner_loops;
mod llvm;
mod node;
mod provision;
mod python;
mod sanitizer;
mod toolchain;

use std::process::ExitCode;

use clap::Parser;
use xtask::{paths, process};

// Where the files that are shared with acl-kernels look for each other.
use crate::codegen::shared::{math, vector};

/// Builds, tests and checks acl, installing the tools it needs into a per-user cache.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Build(commands::build::Build),
    Run(commands::run::RunBinary),
    Test(commands::test::Test),
    Lint(commands::lint::Lint),
    Targets(commands::targets::Targets),
    Codegen(commands::codegen::Codegen),
    Mca(commands::mca::Mca),
    Model(commands::model::Model),
    Conformance(commands::conformance::Conformance),
    Models(commands::models::Models),
    Compare(commands::compare::Compare),
    Web(commands::web::Web),
    Bench(commands::bench::Bench),
    Blas(commands::blas::Blas),
    Cores(commands::cores::Cores),
    Package(commands::package::Package),
    Python(commands::python::PythonTests),
    C(commands::c::CLibrary),
    Released(commands::released::Released),
    Fuzz(commands::fuzz::Fuzz),
    Scaling(commands::scaling::Scaling),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Build(task) => task.run(),
        Task::Run(task) => task.run(),
        Task::Test(task) => task.run(),
        Task::Lint(task) => task.run(),
        Task::Targets(task) => task.run(),
        Task::Codegen(task) => task.run(),
        Task::Mca(task) => task.run(),
        Task::Model(task) => task.run(),
        Task::Conformance(task) => task.run(),
        Task::Models(task) => task.run(),
        Task::Compare(task) => task.run(),
        Task::Web(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::Blas(task) => task.run(),
        Task::Cores(task) => task.run(),
        Task::Package(task) => task.run(),
        Task::Python(task) => task.run(),
        Task::C(task) => task.run(),
        Task::Released(task) => task.run(),
        Task::Fuzz(task) => task.run(),
        Task::Scaling(task) => task.run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
