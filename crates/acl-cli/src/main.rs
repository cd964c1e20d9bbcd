//! The `acl` command-line tool.

#![expect(dead_code, reason = "no subcommand calls these modules")]

mod hub;
mod photo;
mod tensor_files;
mod whole_file;

use clap::Parser;

/// Runs and measures neural networks on the CPU.
#[derive(Parser)]
#[command(name = "acl", version, arg_required_else_help = true)]
struct Cli {}

fn main() {
    Cli::parse();
}
