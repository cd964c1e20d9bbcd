//! `cargo xtask test`.

use anyhow::Result;

use crate::emulator::{Machine, MachineOptions};
use crate::process::Run;

/// What is worth emulating, at a five-hundredth of the speed: packages, and a filter on test names.
const EMULATED_SUITES: &[(&str, &str)] = &[("acl-kernels", ""), ("acl-graph", "emulated")];

/// Run the tests: all of them natively, or the kernels' and one network's under QEMU
#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    machine: MachineOptions,
    /// Test this package instead
    #[arg(long, short)]
    package: Option<String>,
    /// Run only the tests whose name contains this
    filter: Option<String>,
}

impl Test {
    pub fn run(self) -> Result<()> {
        let machine = Machine::new(&self.machine)?;
        let test = |scope: &[&str], default_filter: &str| {
            let mut cargo = machine.cargo("test")?;
            if machine.is_emulated() {
                cargo.args(["--release", "--tests"]);
            }
            let filter = self.filter.as_deref().unwrap_or(default_filter);
            cargo.args(scope).args((!filter.is_empty()).then_some(filter)).run()
        };
        match &self.package {
            Some(package) => test(&["--package", package], ""),
            None if machine.is_emulated() => EMULATED_SUITES
                .iter()
                .try_for_each(|(package, filter)| test(&["--package", package], filter)),
            None => test(&["--workspace"], ""),
        }
    }
}
