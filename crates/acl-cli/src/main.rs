//! The `acl` command-line tool.

mod commands;
mod feeds;
mod hub;
mod language_model;
mod network;
mod photo;
mod profile;
mod sizes;
mod tensor_files;
mod terminal;
mod whole_file;

use std::io::{self, Write};
use std::process::ExitCode;

use acl_graph::{Error, ErrorKind};
use clap::Parser;

use crate::terminal::{printable, printable_lines};

/// Runs and measures neural networks on the CPU.
#[derive(Parser)]
#[command(name = "acl", version, arg_required_else_help = true)]
enum Command {
    Info(commands::Info),
    Bench(commands::Bench),
    Classify(commands::Classify),
    Generate(commands::Generate),
    Run(commands::RunModel),
    Inspect(commands::Inspect),
}

fn main() -> ExitCode {
    let out = &mut io::stdout().lock();
    let result = match Command::parse() {
        Command::Info(command) => command.run(out),
        Command::Bench(command) => command.run(out),
        Command::Classify(command) => command.run(out),
        Command::Generate(command) => command.run(out),
        Command::Run(command) => command.run(out),
        Command::Inspect(command) => command.run(out),
    };
    match result.and_then(|()| Ok(out.flush()?)) {
        Err(error) if !is_closed_pipe(&error) => {
            // If even this fails, the status is all that is left.
            let _ = writeln!(io::stderr(), "error: {}", message(&error));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn message(error: &anyhow::Error) -> String {
    let text = terminal::with_causes(error);
    // What a model lacks is listed line by line, with the names already escaped.
    match error.downcast_ref().map(Error::kind) {
        Some(ErrorKind::Unsupported) => printable_lines(&text),
        _ => printable(text),
    }
}

/// Whether the only trouble is that a reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let bare = error.chain().count() == 1;
    bare && error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe)
}
