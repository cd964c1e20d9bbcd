//! `cargo xtask cores`.

use std::process::Command;

use anyhow::Result;

use super::models::exported;
use crate::process::Run;
use crate::{bench, paths};

/// Model how networks scale to more cores than this machine has
#[derive(clap::Args)]
pub struct Cores {
    /// Names from `cargo xtask models`
    #[arg(default_values = ["resnet50", "vit-b16", "mobilenetv2"])]
    models: Vec<String>,
    /// The numbers of threads
    #[arg(long, value_delimiter = ',', default_value = "8,16,64", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Vec<u16>,
    /// Also list the jobs that lose the most time
    #[arg(long)]
    jobs: bool,
}

impl Cores {
    pub fn run(self) -> Result<()> {
        let folder = exported(&self.models)?;
        Command::new(bench::build(paths::workspace(), &paths::target(), "cores", "")?)
            .args(self.models.iter().map(|name| folder.join(name)))
            .args(self.threads.iter().map(|threads| format!("--threads={threads}")))
            .args(self.jobs.then_some("--jobs"))
            .run()
    }
}
