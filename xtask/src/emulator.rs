//! Making cargo run what it builds under QEMU, or under Node.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::cpu::Cpu;
use crate::node;
use crate::process::Run;
use crate::provision::Packages;
use crate::toolchain::{TargetOption, Toolchain, library_of};

const QEMU_AARCH64: Packages = Packages {
    name: "qemu-aarch64",
    specs: &["qemu-execve-aarch64=10.2.2"],
    by_hand: "sudo apt-get install qemu-user (SME2 needs QEMU 10.1 or newer)",
};

const FIRST_WITH_SME2: (u32, u32) = (10, 1);

/// The options that say where to run.
#[derive(clap::Args)]
pub struct MachineOptions {
    #[command(flatten)]
    target: TargetOption,
    /// Emulate cortex-a53, neoverse-n1, neoverse-v1, neoverse-n2, sve128, sve256, sve512, max
    /// (SME2), sme128, sme512, Nehalem, Haswell, or any other model of QEMU's
    /// [default: the real CPU, or max for a foreign target]
    #[arg(long)]
    cpu: Option<String>,
}

/// A toolchain, and the CPU to emulate unless its programs run on the real one.
pub struct Machine<'a> {
    toolchain: Toolchain,
    cpu: Option<Cpu<'a>>,
}

impl<'a> Machine<'a> {
    /// The machine that the options describe.
    pub fn new(options: &'a MachineOptions) -> Result<Self> {
        let toolchain = Toolchain::new(&options.target)?;
        ensure!(!toolchain.is_wasm() || options.cpu.is_none(), "WebAssembly takes no --cpu");
        let needs_qemu = !toolchain.is_native() && !toolchain.is_wasm();
        let name = options.cpu.as_deref().or(needs_qemu.then_some("max"));
        let cpu = name.map(|name| Cpu::find(toolchain.arch(), name));
        Ok(Self { toolchain, cpu })
    }

    /// Whether programs run under QEMU or Node.
    pub fn is_emulated(&self) -> bool {
        self.cpu.is_some() || self.is_wasm()
    }

    /// Whether programs are built for the host, though they may run on an emulated CPU.
    pub fn is_native(&self) -> bool {
        self.toolchain.is_native()
    }

    /// Whether programs run under Node.
    pub fn is_wasm(&self) -> bool {
        self.toolchain.is_wasm()
    }

    /// `cargo SUBCOMMAND`, set up to run its programs on this machine.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = self.toolchain.cargo(subcommand)?;
        if self.is_wasm() {
            ensure!(subcommand == "test", "only tests run as WebAssembly, which has no files");
            node::set_up_tests(&mut cargo, &self.toolchain)?;
        }
        let Some(cpu) = &self.cpu else { return Ok(cargo) };
        let triple = &self.toolchain.triple;
        ensure!(cfg!(target_os = "linux"), "QEMU's user-mode emulation needs a Linux host");

        let qemu = qemu(self.toolchain.arch(), cpu)?;
        let mut runner = vec![qemu.display().to_string(), "-cpu".into(), cpu.model.into()];
        if let Some(gcc) = &self.toolchain.cross_gcc {
            runner.extend(system_libraries(gcc)?);
        }
        cargo.arg("--config").arg(format!("target.{triple}.runner={runner:?}"));
        if let Some(isa) = cpu.isa {
            cargo.env("ACL_EXPECT_ISA", isa);
        }
        Ok(cargo)
    }
}

/// The provisioned QEMU for aarch64. Unlike most distributions' builds, it loads plugins.
pub fn pinned_qemu() -> Result<PathBuf> {
    Ok(QEMU_AARCH64.bin()?.join("qemu-execve-aarch64"))
}

fn qemu(arch: &str, cpu: &Cpu) -> Result<PathBuf> {
    let program = format!("qemu-{arch}");
    let installed = Command::new(&program).arg("--version").answer().and_then(|v| version(&v));
    match (arch, installed) {
        ("aarch64", Some(version)) if version >= FIRST_WITH_SME2 => Ok(program.into()),
        ("aarch64", _) => match pinned_qemu() {
            Ok(pinned) => Ok(pinned),
            // An older QEMU still emulates the older cores.
            Err(_) if installed.is_some() && cpu.isa != Some("sme2") => Ok(program.into()),
            Err(error) => Err(error),
        },
        (_, Some(_)) => Ok(program.into()),
        (_, None) => bail!("{program} is not installed. Run:\n    sudo apt-get install qemu-user"),
    }
}

/// QEMU's arguments for finding the loader and libraries that `gcc` links against.
pub fn system_libraries(gcc: &Path) -> Result<[String; 4]> {
    let folder_of = |name| {
        let library = library_of(gcc, name);
        let folder = library.as_deref().and_then(Path::parent).map(Path::to_owned);
        folder.with_context(|| format!("{} has no {name}", gcc.display()))
    };
    let (libc, libgcc) = (folder_of("ld-linux-aarch64.so.1")?, folder_of("libgcc_s.so.1")?);
    Ok([
        "-L".into(),
        libc.join("..").canonicalize()?.display().to_string(),
        "-E".into(),
        format!("LD_LIBRARY_PATH={}:{}", libc.display(), libgcc.display()),
    ])
}

/// The major and minor number in QEMU's `--version` text.
fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split_once("version ")?.1.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        let debian = version("qemu-aarch64 version 7.2.19 (Debian 1:7.2+dfsg-7)").unwrap();
        assert!(debian < FIRST_WITH_SME2);
        assert_eq!(version("qemu-aarch64 version 10.2.2\nCopyright"), Some((10, 2)));
    }
}
