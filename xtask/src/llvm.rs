//! LLVM's disassemblers, and its models of Arm cores.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::provision::Packages;

/// Figures change with LLVM's models, so an installed LLVM is used only if it is this one.
const LLVM_MAJOR: &str = "22";

const LLVM: Packages = Packages {
    name: "llvm",
    specs: &["llvm-tools=22.1.2"],
    by_hand: "sudo apt-get install llvm-22",
};

/// One of LLVM's programs.
pub fn tool(name: &str) -> Result<PathBuf> {
    let is_right = |program: &String| {
        let version = Command::new(program).arg("--version").answer();
        version.is_some_and(|text| text.contains(&format!("version {LLVM_MAJOR}.")))
    };
    match [format!("{name}-{LLVM_MAJOR}"), name.to_owned()].into_iter().find(is_right) {
        Some(installed) => Ok(installed.into()),
        None => Ok(LLVM.bin()?.join(name)),
    }
}
