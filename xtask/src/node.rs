//! Node, which runs WebAssembly, and making cargo run tests under it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::paths;
use crate::process::Run;
use crate::provision::{DOWNLOAD_LIMIT, Packages, cached};
use crate::toolchain::{Toolchain, allow_unstable, path_with, unstable_target};

const NODE: Packages = Packages {
    name: "node",
    specs: &["nodejs=26.10.0"],
    by_hand: "install Node.js 20 or newer, with npm",
};

const OLDEST_NODE: u32 = 20;

/// The path of a file in `xtask/wasm`.
pub fn script(name: &str) -> PathBuf {
    paths::workspace().join("xtask/wasm").join(name)
}

/// `node` or `npm`: the installed one, or else a provisioned one.
pub fn program(name: &str) -> Result<Command> {
    let version = Command::new("node").arg("--version").answer();
    let major = version.and_then(|text| text.strip_prefix('v')?.split('.').next()?.parse().ok());
    if major.is_some_and(|major: u32| major >= OLDEST_NODE) {
        return Ok(Command::new(name));
    }
    let bin = NODE.bin()?;
    let mut command = Command::new(bin.join(name));
    command.env("PATH", path_with(&bin)?);
    Ok(command)
}

/// The cache's folder in which this version of a package from npm is installed.
pub fn package(name: &str, version: &str) -> Result<PathBuf> {
    let spec = format!("{name}@{version}");
    cached(name, &spec, |folder| {
        program("npm")?
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
            .arg(folder)
            .arg(&spec)
            .run_within(DOWNLOAD_LIMIT)
    })
}

/// Makes `cargo test` build its tests with the harness in `xtask/wasm`, and run them under Node.
pub fn set_up_tests(cargo: &mut Command, toolchain: &Toolchain) -> Result<()> {
    let flags = [
        "-Zcrate-attr=feature(custom_test_frameworks)".to_owned(),
        "-Zcrate-attr=test_runner(::harness::run)".to_owned(),
        format!("--extern=harness={}", build_harness(toolchain)?.display()),
    ];
    let node = program("node")?;
    let runner = [Path::new(node.get_program()), &script("test.mjs")].map(Path::to_owned);
    let triple = &toolchain.triple;
    allow_unstable(cargo);
    cargo.arg("--config").arg(format!("target.{triple}.rustflags={flags:?}"));
    cargo.arg("--config").arg(format!("target.{triple}.runner={runner:?}"));
    Ok(())
}

fn build_harness(toolchain: &Toolchain) -> Result<PathBuf> {
    let source = script("harness.rs");
    // Cargo does not watch the library, but does build again when its name changes.
    let mut hash = DefaultHasher::new();
    std::fs::read(&source)?.hash(&mut hash);
    toolchain.rustc().arg("--version").answer().context("cannot run rustc")?.hash(&mut hash);
    let folder = unstable_target();
    let library = folder.join(format!("libharness-{:x}.rlib", hash.finish()));
    if !library.exists() {
        std::fs::create_dir_all(folder)?;
        let mut rustc = toolchain.rustc();
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["--edition=2024", "--crate-type=rlib"]);
        rustc.args(["--target", &toolchain.triple]).arg(source).arg("-o").arg(&library).run()?;
    }
    Ok(library)
}
