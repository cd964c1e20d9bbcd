//! The `cargo xtask` commands.

mod commands;
mod cpu;
mod emulator;
mod paths;
mod process;
mod provision;
mod python;
mod toolchain;

use std::process::ExitCode;

use clap::Parser;

/// Builds, tests and checks acl, installing the tools it needs into a per-user cache.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Build(commands::build::Build),
    Run(commands::run::RunBinary),
    Test(commands::test::Test),
    Lint(commands::lint::Lint),
    Conformance(commands::conformance::Conformance),
    Models(commands::models::Models),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Build(task) => task.run(),
        Task::Run(task) => task.run(),
        Task::Test(task) => task.run(),
        Task::Lint(task) => task.run(),
        Task::Conformance(task) => task.run(),
        Task::Models(task) => task.run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
