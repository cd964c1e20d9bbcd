//! `cargo xtask fuzz`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::provision::{DOWNLOAD_LIMIT, cached};
use crate::python::Python;
use crate::toolchain::Toolchain;
use crate::{paths, sanitizer};

const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";

const TARGETS: [&str; 3] = ["models", "operators", "tensors"];

/// libFuzzer exits with the code of its last child, which is this if an input took too long.
const TIMED_OUT: i32 = 70;

/// Fuzz the ONNX importer, the operators and the tensor readers, until one of them crashes
#[derive(clap::Args)]
pub struct Fuzz {
    /// The one target to run [default: each in turn]
    #[arg(value_parser = TARGETS)]
    target: Option<String>,
    /// How long each target runs
    #[arg(long, default_value_t = 180)]
    seconds: u32,
    /// Build with AddressSanitizer
    #[arg(long)]
    sanitize: bool,
    /// Run the target on this file alone
    #[arg(long, value_name = "FILE", requires = "target")]
    replay: Option<PathBuf>,
}

impl Fuzz {
    pub fn run(self) -> Result<()> {
        if let (Some(target), Some(file)) = (&self.target, &self.replay) {
            return self.fuzzer(target)?.arg(file).run();
        }

        let corpus = paths::target().join("fuzz/corpus");
        if !corpus.exists() {
            let cases = paths::target().join("conformance/cases");
            Python::light()?.module("fuzz_seeds").arg(cases).arg(&corpus).run()?;
        }
        for target in self.target.as_deref().map_or(TARGETS.into(), |target| vec![target]) {
            fs::create_dir_all(corpus.join(target))?;
            // A valid model may loop for ever. In a child process, that does not end the search.
            self.fuzzer(target)?
                .arg(corpus.join(target))
                .args(["-fork=1", "-timeout=3", "-ignore_ooms=0", "-max_len=4096"])
                // Sifting the corpus, and weighing it by rarity, would take most of the time.
                .args(["-keep_seed=1", "-entropic=0"])
                .arg(format!("-max_total_time={}", self.seconds))
                .run_allowing(TIMED_OUT)?;
        }
        Ok(())
    }

    /// Builds the target, and returns the command that runs it. `cargo fuzz run` would hide its
    /// exit code.
    fn fuzzer(&self, target: &str) -> Result<Command> {
        let (package, triple) = (package()?, Toolchain::host()?.triple);
        let folder =
            paths::target().join(if self.sanitize { "fuzz/sanitized" } else { "fuzz/build" });
        let artifacts = package.join("artifacts").join(target);
        fs::create_dir_all(&artifacts)?;

        let mut build = Command::new(cargo_fuzz()?);
        // cargo-fuzz's own sanitizers need nightly Rust.
        build.args(["build", target, "--dev", "--sanitizer=none", "--target", &triple]);
        build.arg("--fuzz-dir").arg(package).arg("--target-dir").arg(&folder);
        let mut fuzzer = Command::new(folder.join(triple).join("debug").join(target));
        fuzzer.arg(format!("-artifact_prefix={}/", artifacts.display()));
        if self.sanitize {
            sanitizer::enable(&mut build);
            sanitizer::enable(&mut fuzzer);
        }
        build.run()?;
        Ok(fuzzer)
    }
}

/// Checks the targets' package, which is outside the workspace.
pub fn lint() -> Result<()> {
    let (host, manifest) = (Toolchain::host()?, package()?.join("Cargo.toml"));
    host.cargo("fmt")?.arg("--manifest-path").arg(&manifest).arg("--check").run()?;
    let mut clippy = host.cargo("clippy")?;
    clippy.arg("--manifest-path").arg(manifest).env("CARGO_TARGET_DIR", paths::target());
    // Only linking needs libFuzzer itself, which is slow to build.
    clippy.args(["--no-default-features", "--", "--deny", "warnings"]).run()
}

/// The targets' package, which is given the workspace's versions of its dependencies.
fn package() -> Result<PathBuf> {
    let folder = paths::workspace().join("xtask/fuzz");
    fs::copy(paths::workspace().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(folder)
}

fn cargo_fuzz() -> Result<PathBuf> {
    if Command::new("cargo-fuzz").arg("--version").answer().is_some() {
        return Ok("cargo-fuzz".into());
    }
    let folder = cached("cargo-fuzz", CARGO_FUZZ, |folder| {
        let mut install = Toolchain::host()?.cargo("install")?;
        install.args([CARGO_FUZZ, "--locked", "--root"]).arg(folder).run_within(DOWNLOAD_LIMIT)
    })?;
    Ok(folder.join("bin/cargo-fuzz"))
}
