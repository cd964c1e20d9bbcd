//! `cargo xtask build`, and the release binary for the commands that drive it.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::toolchain::{TargetOption, Toolchain};

/// The library crates, as the one that depends on all the others. They need no linker.
pub const LIBRARIES: [&str; 2] = ["--package", "acl-onnx"];

/// Build the libraries, and the `acl` binary where the target can run it
#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    target: TargetOption,
    /// Use the development profile instead of release
    #[arg(long)]
    debug: bool,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let toolchain = Toolchain::new(&self.target)?;
        let missing_linker = toolchain.missing_linker();
        let mut cargo = toolchain.cargo("build")?;
        if toolchain.is_wasm() || missing_linker.is_some() {
            cargo.args(LIBRARIES);
        }
        cargo.args((!self.debug).then_some("--release")).run()?;
        let profile = if self.debug { "debug" } else { "release" };
        eprintln!("Built into {}", toolchain.output(profile).display());
        if let Some(by_hand) = missing_linker {
            eprintln!("Those are the Rust libraries alone. To link the rest:\n    {by_hand}");
        }
        Ok(())
    }
}

/// The `--acl` option.
#[derive(clap::Args)]
pub struct BinaryOption {
    /// The `acl` binary to check [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    acl: Option<PathBuf>,
}

impl BinaryOption {
    /// The absolute path of the binary, which is built first unless the user named one.
    pub fn path(&self) -> Result<PathBuf> {
        if let Some(path) = &self.acl {
            return path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
        }
        let host = Toolchain::host()?;
        host.cargo("build")?.args(["--release", "--package", "acl-cli"]).run()?;
        Ok(host.output("release").join(format!("acl{EXE_SUFFIX}")))
    }
}
