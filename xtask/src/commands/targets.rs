//! `cargo xtask targets`.

use anyhow::Result;

use super::build::LIBRARIES;
use crate::process::Run;
use crate::toolchain::{PROVISIONED_TARGETS, Toolchain, allow_unstable};

/// Check that the libraries compile for macOS, iOS, Windows, WebAssembly, Android and 32-bit Arm
#[derive(clap::Args)]
pub struct Targets;

impl Targets {
    pub fn run(self) -> Result<()> {
        let toolchains = PROVISIONED_TARGETS.iter().map(|(triple, _)| Toolchain::named(triple));
        let toolchains: Vec<_> = toolchains.collect::<Result<_>>()?;
        // The crates are a chain, so only several targets at once keep the cores busy.
        for group in toolchains.chunk_by(Toolchain::has_same_rust) {
            let mut check = group[0].cargo("check")?;
            for other in &group[1..] {
                check.args(["--target", &other.triple]);
            }
            // This shares its build of the macros with the tests under Node.
            allow_unstable(&mut check).args(LIBRARIES).run()?;
        }
        Ok(())
    }
}
