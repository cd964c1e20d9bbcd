//! `cargo xtask python`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::paths;
use crate::process::Run;
use crate::python::Python;
use crate::toolchain::forget_own_package;

/// Build the Python package's wheel, install it and run its tests
#[derive(clap::Args)]
pub struct PythonTests {
    /// Instead, compare applications such as piper-tts on it and on ONNX Runtime; downloads models
    #[arg(long, conflicts_with = "filter")]
    clients: bool,
    /// Instead, compare the cost of a call with ONNX Runtime's; implies --release
    #[arg(long, conflicts_with_all = ["clients", "filter"])]
    call_cost: bool,
    /// Build the release profile instead of the development one
    #[arg(long)]
    release: bool,
    /// Run only the tests whose name contains this
    filter: Option<String>,
}

impl PythonTests {
    pub fn run(self) -> Result<()> {
        let tools = Python::bindings()?;
        let folder = tempfile::tempdir()?;
        let wheel = build_wheel(&tools, self.release || self.call_cost, folder.path())?;
        let installed = folder.path().join("installed");
        tools.install_into(&installed, &wheel)?;

        let python = if self.clients { Python::clients()? } else { tools };
        let mut command = Command::new(python.interpreter());
        command.current_dir(package()).env("PYTHONPATH", installed);
        if self.clients {
            command.arg("scripts/clients.py")
        } else if self.call_cost {
            command.arg("scripts/call_cost.py")
        } else {
            command.args(["-m", "pytest", "--quiet"]).args(self.filter.map(|it| format!("-k={it}")))
        }
        .run()
    }
}

/// Runs ruff and mypy on the package, its tests and its scripts.
pub fn lint() -> Result<()> {
    let python = Python::bindings()?;
    python.module("ruff").current_dir(package()).arg("check").run()?;
    python.module("ruff").current_dir(package()).args(["format", "--check"]).run()?;
    python.module("mypy").current_dir(package()).args(["python", "tests", "scripts"]).run()
}

fn package() -> PathBuf {
    paths::workspace().join("crates/acl-python")
}

/// `folder` must be empty.
fn build_wheel(tools: &Python, release: bool, folder: &Path) -> Result<PathBuf> {
    let profile: &[&str] = match release {
        true => &["--release"],
        false => &["--profile=dev", "--features=extension,workspace-build"],
    };
    let mut maturin = tools.module("maturin");
    forget_own_package(&mut maturin);
    maturin.current_dir(package()).arg("build").args(profile);
    // This wheel stays on this machine, so it need be neither portable nor small.
    maturin.args(["--auditwheel=skip", "--compression-method=stored"]);
    maturin.arg("--target-dir").arg(paths::target()).arg("--out").arg(folder).run()?;
    Ok(fs::read_dir(folder)?.next().context("maturin made no wheel")??.path())
}
