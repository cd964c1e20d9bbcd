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
use crate::git::{self, git};
use crate::paths;
use crate::process::Run;
use crate::toolchain::Toolchain;

/// Where results go by default.
pub fn folder() -> PathBuf {
    paths::target().join("bench")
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

/// Builds a binary of the benchmarks as they were at `revision`, in a clone of its own.
pub fn build_revision(revision: &str, binary: &str) -> Result<PathBuf> {
    let commit =
        git::commit(revision).with_context(|| format!("git knows no commit {revision}"))?;
    let checkout = folder().join("baseline");
    if !checkout.join(".git/HEAD").exists() {
        // A cache of `target` may have kept the folder without the repository. Git would then act
        // on the checkout around it.
        if checkout.exists() {
            std::fs::remove_dir_all(&checkout)?;
        }
        git().args(["clone", "--quiet", "--shared", "--no-checkout", "."]).arg(&checkout).run()?;
    }
    let mut switch = git();
    switch.current_dir(&checkout).arg("--git-dir=.git");
    switch.args(["checkout", "--quiet", "--force", "--detach", &commit]).run()?;
    build(&checkout, &checkout.join("target"), binary, "")
        .with_context(|| format!("cannot build the benchmarks of {revision}"))
}

/// The `suite` binary of some revision.
pub struct Suite(PathBuf);

impl Suite {
    pub fn of_checkout() -> Result<Self> {
        build(paths::workspace(), &paths::target(), "suite", "").map(Self)
    }

    pub fn of_revision(revision: &str) -> Result<Self> {
        build_revision(revision, "suite").map(Self)
    }

    /// Its report on the cases whose names contain `filter`.
    pub fn run(&self, filter: &str, threads: u16, rounds: u16) -> Result<Value> {
        let mut suite = Command::new(&self.0);
        suite.args([&format!("--threads={threads}"), &format!("--rounds={rounds}"), "--", filter]);
        let output = suite.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{} failed ({})", self.0.display(), output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// The same, unless there are no such cases.
    pub fn run_some(&self, filter: &str, threads: u16, rounds: u16) -> Result<Value> {
        let report = self.run(filter, threads, rounds)?;
        ensure!(results(&report).next().is_some(), "no benchmark has `{filter}` in its name");
        Ok(report)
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
