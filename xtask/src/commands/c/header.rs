//! Writing `acl.h`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::source;
use crate::process::Run;
use crate::provision::{DOWNLOAD_LIMIT, cached};

const CBINDGEN_VERSION: &str = "0.29.4";

pub(super) fn generate(check: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (fresh, header) = (folder.path().join("acl.h"), source("include/acl.h"));
    // Given a file rather than a crate, it does not ask cargo for every dependency's sources.
    let mut cbindgen = cbindgen()?;
    cbindgen.arg("--quiet").arg("--config").arg(source("cbindgen.toml"));
    cbindgen.arg("--output").arg(&fresh).arg(source("src/lib.rs")).run()?;
    let fresh = fs::read_to_string(fresh)?;
    if !check {
        return Ok(fs::write(header, fresh)?);
    }
    let is_fresh = fs::read_to_string(header)?.lines().eq(fresh.lines());
    ensure!(is_fresh, "acl.h is out of date. Run:\n    cargo xtask c header");
    Ok(())
}

/// conda-forge lacks it, and as a dependency it would slow the first use of every other task.
fn cbindgen() -> Result<Command> {
    let folder = cached("cbindgen", CBINDGEN_VERSION, |folder| {
        let mut cargo = Command::new("cargo");
        cargo.args(["install", "cbindgen", "--locked", "--debug", "--quiet"]);
        cargo.args(["--version", CBINDGEN_VERSION, "--root"]).arg(folder);
        cargo.run_within(DOWNLOAD_LIMIT)
    })?;
    Ok(Command::new(folder.join("bin/cbindgen")))
}
