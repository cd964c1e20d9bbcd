//! `cargo xtask c`.

mod header;
mod install;
mod programs;

use std::path::PathBuf;

use anyhow::Result;

use crate::paths;
use crate::process::Run;
use crate::toolchain::{TargetOption, Toolchain};

/// Install or test the C library, or write its header
#[derive(clap::Args)]
pub struct CLibrary {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build the library, and install it with its header and the files for pkg-config and CMake
    Install {
        /// The folder that receives `include` and `lib`
        #[arg(long)]
        prefix: PathBuf,
        #[command(flatten)]
        build: BuildOptions,
    },
    /// Run the examples and tests on an installed copy; for a foreign target, the C example in QEMU
    Test(BuildOptions),
    /// Write include/acl.h with cbindgen
    Header {
        /// Only fail if it is out of date
        #[arg(long)]
        check: bool,
    },
}

#[derive(clap::Args)]
struct BuildOptions {
    #[command(flatten)]
    target: TargetOption,
    /// Use the development profile instead of release
    #[arg(long)]
    debug: bool,
}

impl CLibrary {
    pub fn run(self) -> Result<()> {
        match self.action {
            Action::Install { prefix, build } => {
                let toolchain = Toolchain::new(&build.target)?;
                let built = build.libraries(&toolchain, &["--package=acl-c"])?;
                install::install(&toolchain.triple, &built, &prefix)
            }
            Action::Test(build) => {
                let toolchain = Toolchain::new(&build.target)?;
                // What cargo is asked for decides the dependencies' features. These selections give
                // them those of `cargo test --workspace` and of `cargo xtask build`, whose work is
                // then reused. Any one test brings in the features that only tests ask for.
                let selection: &[&str] = match toolchain.is_native() && build.debug {
                    true => &["--workspace", "--lib", "--test=core"],
                    false => &["--lib"],
                };
                programs::test(&toolchain, &build.libraries(&toolchain, selection)?)
            }
            Action::Header { check } => header::generate(check),
        }
    }
}

impl BuildOptions {
    /// Builds, and returns the folder that has the libraries.
    fn libraries(&self, toolchain: &Toolchain, selection: &[&str]) -> Result<PathBuf> {
        toolchain
            .cargo("build")?
            .args(selection)
            .args((!self.debug).then_some("--release"))
            .run()?;
        Ok(toolchain.output(if self.debug { "debug" } else { "release" }))
    }
}

/// A file or a folder of the crate.
fn source(path: &str) -> PathBuf {
    paths::workspace().join("crates/acl-c").join(path)
}
