//! `cargo xtask run`.

use std::env;
use std::ffi::OsString;

use anyhow::Result;

use crate::emulator::{Machine, MachineOptions};
use crate::process::Run;

/// Run the release `acl` binary, on an emulated CPU if asked
#[derive(clap::Args)]
pub struct RunBinary {
    #[command(flatten)]
    machine: MachineOptions,
    /// Use the development profile instead of release
    #[arg(long)]
    debug: bool,
    /// Arguments for `acl`
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl RunBinary {
    pub fn run(self) -> Result<()> {
        Machine::new(&self.machine)?
            .cargo("run")?
            // Paths among the arguments are relative to the user's folder.
            .current_dir(env::current_dir()?)
            .args((!self.debug).then_some("--release"))
            .args(["--package", "acl-cli", "--"])
            .args(self.arguments)
            .run()
    }
}
