//! `cargo xtask test`.

use anyhow::Result;

use crate::emulator::{Machine, MachineOptions};
use crate::process::Run;
use crate::toolchain::Toolchain;
use crate::{paths, sanitizer};

/// What is worth emulating, at a five-hundredth of the speed: targets, and a filter on test names.
/// Naming acl-cli gives the dependencies the features of a whole build, which is then reused.
const EMULATED_SUITES: &[(&[&str], &str)] = &[
    (&["--package=acl-kernels", "--package=acl-cli", "--lib", "--test=kernels"], ""),
    (&["--package=acl-graph", "--package=acl-cli", "--test=graph"], "emulated"),
];

/// The same from the build of `cargo test --workspace`, for older CPUs of the host's kind.
const WORKSPACE_SUITES: &[(&[&str], &str)] =
    &[(&["--workspace", "--test=kernels"], ""), (&["--workspace", "--test=graph"], "emulated")];

/// The same under Node, and the sizes that only a 32-bit target can get wrong. The unit tests would
/// compile the kernels a second time. Naming both packages gives each suite the same build.
const WASM_SUITES: &[(&[&str], &str)] = &[
    (&["--package=acl-kernels", "--package=acl-graph", "--test=kernels"], ""),
    (&["--package=acl-kernels", "--package=acl-graph", "--test=graph"], "networks::emulated"),
    (&["--package=acl-kernels", "--package=acl-graph", "--test=graph"], "small_targets::"),
];

/// Run the tests: all of them natively, or the kernels' and one network's under QEMU or Node
#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    machine: MachineOptions,
    /// Emulate the development profile, where only the kernels are optimised, instead of release
    #[arg(long)]
    debug: bool,
    /// Run the kernels' tests natively, under AddressSanitizer
    #[arg(long, conflicts_with_all = ["target", "cpu", "debug"])]
    sanitize: bool,
    /// Test this package instead
    #[arg(long, short)]
    package: Option<String>,
    /// Run only the tests whose name contains this
    filter: Option<String>,
}

impl Test {
    pub fn run(self) -> Result<()> {
        if self.sanitize {
            return self.run_sanitized();
        }
        let machine = Machine::new(&self.machine)?;
        let test = |scope: &[&str], default_filter: &str| {
            let mut cargo = machine.cargo("test")?;
            cargo.args((machine.is_emulated() && !self.debug).then_some("--release"));
            let filter = self.filter.as_deref().unwrap_or(default_filter);
            cargo.args(scope).args((!filter.is_empty()).then_some(filter)).run()
        };
        match &self.package {
            Some(package) if machine.is_emulated() => test(&["--package", package, "--tests"], ""),
            Some(package) => test(&["--package", package], ""),
            None if machine.is_emulated() => {
                let suites = match machine.is_wasm() {
                    true => WASM_SUITES,
                    false if self.debug && machine.is_native() => WORKSPACE_SUITES,
                    false => EMULATED_SUITES,
                };
                suites.iter().try_for_each(|(targets, filter)| test(targets, filter))
            }
            None => test(&["--workspace"], ""),
        }
    }

    fn run_sanitized(self) -> Result<()> {
        // Naming the target keeps the sanitizer out of build scripts and macros.
        let mut cargo = Toolchain::named(std::env::consts::ARCH)?.cargo("test")?;
        cargo.arg("--target-dir").arg(paths::target().join("sanitized"));
        cargo.args(["--tests", "--package", self.package.as_deref().unwrap_or("acl-kernels")]);
        sanitizer::enable(&mut cargo).args(self.filter).run()
    }
}
