//! What the benchmark commands share: building and running the suite, and their files.

pub mod baseline;
pub mod dashboard;
mod history;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub use self::history::History;
use crate::paths;
use crate::process::Run;
use crate::toolchain::Toolchain;

/// Where results go by default.
pub fn folder() -> PathBuf {
    paths::target().join("bench")
}

fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(paths::workspace());
    git
}

/// The checkout's commit, with `-dirty` if it has changes.
pub fn current_commit() -> Result<String> {
    let describe = ["describe", "--always", "--dirty", "--abbrev=10", "--exclude=*"];
    git().args(describe).answer().context("results are kept by commit, and git names none here")
}

/// Builds a binary of the benchmarks in `checkout`, and returns its path.
pub fn build(checkout: &Path, target: &Path, binary: &str, features: &str) -> Result<PathBuf> {
    let mut cargo = Toolchain::host()?.cargo("build")?;
    cargo.current_dir(checkout).arg("--target-dir").arg(target);
    cargo
        .args(["--release", "--package", "acl-benches", "--bin", binary, "--features", features])
        .run()?;
    Ok(target.join("release").join(format!("{binary}{EXE_SUFFIX}")))
}

/// The `suite` binary of some revision.
pub struct Suite(PathBuf);

impl Suite {
    pub fn build(checkout: &Path, target: &Path) -> Result<Self> {
        build(checkout, target, "suite", "").map(Self)
    }

    /// Its report on the cases whose names contain `filter`.
    pub fn run(&self, filter: &str, threads: u16, rounds: u16) -> Result<Value> {
        let mut suite = Command::new(&self.0);
        suite.args([&format!("--threads={threads}"), &format!("--rounds={rounds}"), "--", filter]);
        let output = suite.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{} failed ({})", self.0.display(), output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// The results in a suite's report, by name.
pub fn results(suite: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let results = suite["results"].as_array().into_iter().flatten();
    results.filter_map(|result| Some((result["name"].as_str()?, result)))
}

/// Replaces a file in one step, so that an interruption cannot leave half of it.
pub fn write_whole(path: &Path, text: &str) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(&partial, text)?;
        std::fs::rename(&partial, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
