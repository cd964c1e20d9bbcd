//! A compiler and a linker for a target: the installed ones, or else ones from conda-forge.

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::Run;
use crate::provision::Packages;
use crate::{android, paths};

const AARCH64_LINUX: &str = "aarch64-unknown-linux-gnu";
const ANDROID: &str = "aarch64-linux-android";
const IOS: &str = "aarch64-apple-ios";
const WASM: &str = "wasm32-unknown-unknown";

/// Where a provisioned Rust gets a target's standard library.
#[derive(Clone, Copy, PartialEq)]
pub enum Std {
    Prebuilt,
    /// conda-forge has none, so cargo compiles it.
    FromSource,
}

/// The targets that [`CROSS_RUST`] serves.
pub const PROVISIONED_TARGETS: &[(&str, Std)] = &[
    ("aarch64-apple-darwin", Std::Prebuilt),
    (IOS, Std::Prebuilt),
    ("x86_64-pc-windows-msvc", Std::Prebuilt),
    (WASM, Std::Prebuilt),
    (ANDROID, Std::FromSource),
    ("armv7-unknown-linux-gnueabihf", Std::FromSource),
];

/// The workspace's oldest supported Rust, so a cross-build checks that promise too.
const RUST: Packages = Packages {
    name: "rust-aarch64",
    specs: &[
        "--no-deps",
        "rust=1.94.0",
        "rust-std-aarch64-unknown-linux-gnu=1.94.0",
        "rust-std-x86_64-unknown-linux-gnu=1.94.0",
    ],
    by_hand: "rustup target add aarch64-unknown-linux-gnu",
};

const CROSS_RUST: Packages = Packages {
    name: "rust-cross",
    specs: &[
        "--no-deps",
        "rust=1.94.0",
        "rust-src=1.94.0",
        "rust-std-x86_64-unknown-linux-gnu=1.94.0",
        "rust-std-aarch64-apple-darwin=1.94.0",
        "rust-std-aarch64-apple-ios=1.94.0",
        "rust-std-x86_64-pc-windows-msvc=1.94.0",
        "rust-std-wasm32-unknown-unknown=1.94.0",
    ],
    by_hand: "add the target with rustup",
};

/// Linking against glibc 2.28 gives a binary that runs on Debian 10 and anything newer.
const GCC: Packages = Packages {
    name: "gcc-aarch64",
    specs: &["gcc_impl_linux-aarch64=14.3.0", "sysroot_linux-aarch64=2.28"],
    by_hand: "sudo apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
};

/// The `--target` option.
#[derive(clap::Args)]
pub struct TargetOption {
    /// `aarch64`, `x86_64`, `android`, `ios`, `wasm` or a full triple [default: this machine]
    #[arg(long)]
    target: Option<String>,
}

/// Everything that cargo needs to build for one target.
pub struct Toolchain {
    /// The target triple.
    pub triple: String,
    /// Whether cargo is given `--target`, which also moves its output to `target/TRIPLE`.
    explicit: bool,
    /// The `bin` folder of a provisioned Rust, when the installed one lacks the target.
    rust: Option<PathBuf>,
    std: Std,
    /// The C compiler that links for the target, when the machine's own does not.
    pub cross_gcc: Option<PathBuf>,
}

impl Toolchain {
    /// The toolchain for this machine.
    pub fn host() -> Result<Self> {
        let triple = rustc_print(&["host-tuple"]).context("cannot run rustc")?;
        Ok(Self { triple, explicit: false, rust: None, std: Std::Prebuilt, cross_gcc: None })
    }

    /// The toolchain that the option asks for, provisioned if need be.
    pub fn new(option: &TargetOption) -> Result<Self> {
        option.target.as_deref().map_or_else(Self::host, Self::named)
    }

    /// The toolchain for an architecture or a triple, provisioned if need be.
    pub fn named(name: &str) -> Result<Self> {
        let host = Self::host()?;
        let triple = expand(name, &host.triple);
        let Some(libraries) = rustc_print(&["target-libdir", "--target", &triple]) else {
            bail!(
                "unknown target `{name}`: use aarch64, x86_64, android, ios, wasm or a full triple"
            );
        };
        let has_std = Path::new(&libraries).is_dir();

        if triple != AARCH64_LINUX || triple == host.triple {
            if has_std {
                return Ok(Self { triple, explicit: true, ..host });
            }
            let (rust, std) = cross_rust(&triple, &host.triple)?;
            return Ok(Self { triple, explicit: true, rust: Some(rust), std, ..host });
        }

        // Both are tried before either is reported, so that one message lists every missing step.
        match ((!has_std).then(|| RUST.bin()).transpose(), aarch64_gcc()) {
            (Ok(rust), Ok(gcc)) => {
                Ok(Self { triple, explicit: true, rust, cross_gcc: Some(gcc), ..host })
            }
            (Err(rust), Err(gcc)) => bail!("{rust}\n{gcc}\n{}", gcc.root_cause()),
            (Err(error), _) | (_, Err(error)) => Err(error),
        }
    }

    /// The architecture, as the triple's first word.
    pub fn arch(&self) -> &str {
        arch_of(&self.triple)
    }

    /// Whether this machine runs the target's instructions.
    pub fn is_native(&self) -> bool {
        self.arch() == consts::ARCH
    }

    /// Whether the target is WebAssembly with no operating system, as browsers take it.
    pub fn is_wasm(&self) -> bool {
        self.triple == WASM
    }

    /// Whether one call of cargo can build for both targets.
    pub fn has_same_rust(&self, other: &Self) -> bool {
        (&self.rust, self.std) == (&other.rust, other.std)
    }

    /// How to get the target's linker, if it is one that xtask can neither find nor provision.
    pub fn missing_linker(&self) -> Option<&'static str> {
        if self.triple.contains("-android") {
            android::tools(&self.triple).is_none().then_some(android::BY_HAND)
        } else if self.triple.contains("-apple-ios") {
            let sdk = Command::new("xcrun").args(["--sdk", "iphoneos", "--show-sdk-path"]).answer();
            let by_hand = "on a Mac with Xcode, sudo xcode-select --switch /Applications/Xcode.app";
            sdk.is_none().then_some(by_hand)
        } else {
            None
        }
    }

    /// The compiler that [`cargo`](Self::cargo) calls.
    pub fn rustc(&self) -> Command {
        let mut rustc = Command::new(self.rust.clone().unwrap_or_default().join("rustc"));
        rustc.current_dir(paths::workspace());
        rustc
    }

    /// `cargo SUBCOMMAND`, set up for the target.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = match &self.rust {
            Some(bin) => {
                let mut cargo = Command::new(bin.join("cargo"));
                cargo.env("PATH", path_with(bin)?).env("CARGO", bin.join("cargo"));
                cargo
            }
            None => Command::new("cargo"),
        };
        forget_own_package(&mut cargo);
        cargo.current_dir(paths::workspace()).arg(subcommand);
        if self.explicit {
            cargo.args(["--target", &self.triple]);
        }
        if self.std == Std::FromSource {
            cargo.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std");
        }
        if let Some([compiler, archiver]) = self.c_tools() {
            let key = self.triple.replace('-', "_");
            cargo.env(format!("CARGO_TARGET_{}_LINKER", key.to_uppercase()), &compiler);
            // The TLS library of the `acl` binary has C sources.
            cargo.env(format!("CC_{key}"), compiler).env(format!("AR_{key}"), archiver);
        }
        Ok(cargo)
    }

    /// The target's C compiler and archiver, unless cargo finds them by itself.
    fn c_tools(&self) -> Option<[PathBuf; 2]> {
        let Some(gcc) = &self.cross_gcc else { return android::tools(&self.triple) };
        let archiver = gcc.to_string_lossy().trim_end_matches("gcc").to_owned() + "ar";
        Some([gcc.clone(), archiver.into()])
    }

    /// The folder that receives a profile's output.
    pub fn output(&self, profile: &str) -> PathBuf {
        paths::target().join(if self.explicit { &self.triple } else { "" }).join(profile)
    }
}

/// `cargo run` describes xtask's package in the environment. Build scripts that watch those
/// variables would run again whenever cargo was started the other way.
pub fn forget_own_package(command: &mut Command) {
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
}

/// Lets a stable Rust take unstable options. Some build scripts notice, so the output goes to a
/// folder of its own, where it makes nothing else stale.
pub fn allow_unstable(cargo: &mut Command) -> &mut Command {
    cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", unstable_target())
}

/// The output folder of [`allow_unstable`].
pub fn unstable_target() -> PathBuf {
    paths::target().join("unstable")
}

/// The `bin` folder of a Rust for a target that the installed one lacks.
fn cross_rust(triple: &str, host: &str) -> Result<(PathBuf, Std)> {
    let advice =
        || format!("Rust has no library for {triple}. Run:\n    rustup target add {triple}");
    let known = PROVISIONED_TARGETS.iter().find(|(known, _)| *known == triple);
    let &(_, std) = known.filter(|_| host == "x86_64-unknown-linux-gnu").with_context(advice)?;
    match CROSS_RUST.bin() {
        Ok(bin) => Ok((bin, std)),
        Err(error) => bail!("{}\nxtask cannot provide it: {}", advice(), error.root_cause()),
    }
}

/// Where `gcc` finds one of the target's libraries, if it has it.
pub fn library_of(gcc: &Path, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(Command::new(gcc).arg(format!("-print-file-name={name}")).answer()?);
    path.is_absolute().then_some(path)
}

fn aarch64_gcc() -> Result<PathBuf> {
    let installed = Path::new("aarch64-linux-gnu-gcc");
    // Debian's compiler can be installed without the C library that it links against.
    if library_of(installed, "crt1.o").is_some() {
        return Ok(installed.into());
    }
    Ok(GCC.bin()?.join("aarch64-conda-linux-gnu-gcc"))
}

fn rustc_print(what: &[&str]) -> Option<String> {
    Command::new("rustc").arg("--print").args(what).answer()
}

fn arch_of(triple: &str) -> &str {
    triple.split_once('-').map_or(triple, |(arch, _)| arch)
}

/// An architecture's name means this machine if it is of that kind, and Linux otherwise.
fn expand(name: &str, host: &str) -> String {
    match name {
        _ if name == arch_of(host) => host.to_owned(),
        "aarch64" | "x86_64" => format!("{name}-unknown-linux-gnu"),
        "android" => ANDROID.to_owned(),
        "ios" => IOS.to_owned(),
        "wasm" => WASM.to_owned(),
        triple => triple.to_owned(),
    }
}

/// `PATH` with one more folder at its front.
pub fn path_with(first: &Path) -> Result<OsString> {
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(std::iter::once(first.to_owned()).chain(env::split_paths(&rest)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_architecture_names_the_host_or_else_linux() {
        assert_eq!(expand("aarch64", "x86_64-unknown-linux-gnu"), AARCH64_LINUX);
        assert_eq!(expand("aarch64", "aarch64-apple-darwin"), "aarch64-apple-darwin");
        assert_eq!(expand("aarch64-linux-android", AARCH64_LINUX), "aarch64-linux-android");
    }

    #[test]
    fn a_platform_names_a_target_that_can_be_provisioned() {
        for name in ["android", "ios", "wasm"] {
            let triple = expand(name, AARCH64_LINUX);
            assert!(triple.contains(name), "{triple}");
            assert!(PROVISIONED_TARGETS.iter().any(|(known, _)| *known == triple), "{triple}");
        }
    }

    #[test]
    fn a_target_that_cannot_be_provisioned_says_what_to_install() {
        let error = cross_rust(WASM, "aarch64-apple-darwin").err().unwrap().to_string();
        assert!(error.ends_with("rustup target add wasm32-unknown-unknown"), "{error}");
    }
}
