//! `cargo xtask lint`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::paths;
use crate::process::Run;
use crate::provision::Packages;
use crate::python::Python;
use crate::toolchain::{TargetOption, Toolchain};

const ACTIONLINT: Packages = Packages {
    name: "actionlint",
    specs: &["actionlint=1.7.12"],
    by_hand: "go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12",
};

/// Run rustfmt, clippy, rustdoc, ruff, mypy and actionlint; for a foreign target, only clippy
#[derive(clap::Args)]
pub struct Lint {
    #[command(flatten)]
    target: TargetOption,
}

impl Lint {
    pub fn run(self) -> Result<()> {
        let toolchain = Toolchain::new(&self.target)?;
        let mut clippy = toolchain.cargo("clippy")?;
        if toolchain.is_native() {
            lint_sources()?;
            clippy.args(["--workspace", "--all-features"]);
        }
        clippy.args(["--all-targets", "--", "--deny", "warnings"]).run()
    }
}

/// The checks whose outcome does not depend on the target.
fn lint_sources() -> Result<()> {
    Toolchain::host()?.cargo("fmt")?.args(["--all", "--check"]).run()?;
    super::fuzz::lint()?;

    // The libraries are the default members.
    let mut doc = Toolchain::host()?.cargo("doc")?;
    doc.args(["--no-deps", "--all-features"]).env("RUSTDOCFLAGS", "--deny warnings").run()?;

    let python = Python::light()?;
    python.module("ruff").arg("check").run()?;
    python.module("ruff").args(["format", "--check"]).run()?;
    python.module("mypy").arg(".").run()?;
    let with_examples = ["compare/ratios.py", "arm_model/counts.py", "decoders/worker.py"];
    python.module("doctest").args(with_examples).run()?;
    super::python::lint()?;

    Command::new(actionlint()?).current_dir(paths::workspace()).run()
}

fn actionlint() -> Result<PathBuf> {
    match Command::new("actionlint").arg("--version").answer() {
        Some(_) => Ok("actionlint".into()),
        None => Ok(ACTIONLINT.bin()?.join("actionlint")),
    }
}
