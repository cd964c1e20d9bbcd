//! `cargo xtask model`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::models::exported;
use crate::emulator::{pinned_qemu, system_libraries};
use crate::process::Run;
use crate::python::Python;
use crate::toolchain::Toolchain;
use crate::{bench, llvm, paths};

const MODELS: &[&str] = &[
    "mobilenetv2",
    "efficientnet-b0",
    "resnet18",
    "minilm",
    "mobilenetv2-int8",
    "resnet50-int8",
    "minilm-int8",
];

const CORES: [&str; 5] = ["cortex-a55", "cortex-a72", "neoverse-n1", "neoverse-v1", "neoverse-v2"];

/// Model the cycles of whole networks on Arm cores, beside ONNX Runtime, OpenVINO and ncnn
#[derive(clap::Args)]
pub struct Model {
    /// Names from `cargo xtask models`. Of a language model, one token is modelled
    #[arg(default_values = MODELS, hide_default_value = true)]
    models: Vec<String>,
    /// The cores to model [default: all of them]
    #[arg(long, value_delimiter = ',', value_parser = CORES, default_values = CORES, hide_default_value = true)]
    core: Vec<String>,
    /// Model only acl
    #[arg(long)]
    no_peers: bool,
    /// Leave out the cycles by kernel and by layer, which take a second run
    #[arg(long)]
    totals: bool,
    /// Let acl lower its precision. The peers keep theirs
    #[arg(long)]
    fast_math: bool,
    /// Instead, hold two small networks to their recorded cycles
    #[arg(long, exclusive = true)]
    check: bool,
    /// Instead, record the cycles of those networks anew
    #[arg(long, exclusive = true)]
    record: bool,
}

impl Model {
    pub fn run(self) -> Result<()> {
        ensure!(cfg!(target_os = "linux"), "QEMU's user-mode emulation needs a Linux host");
        let (arm, folder) = (Toolchain::named("aarch64")?, paths::cache()?.join("models"));
        let mut script = if self.check || self.record {
            let mut guard = Python::light()?.module("arm_model.guard");
            guard.args(self.record.then_some("--record"));
            guard
        } else {
            let python = Python::heavy()?;
            exported(&self.models)?;
            let mut report = python.module("arm_model");
            report.args(&self.models).arg("--cores").args(&self.core);
            report.args(self.totals.then_some("--totals"));
            report.args(self.fast_math.then_some("--fast-math"));
            if !self.no_peers {
                report.arg("--peers").arg(python.provide_arm_peers()?);
            }
            report.args(["--commit", &bench::current_commit()?, "--output"]).arg(bench::folder());
            report
        };
        script.arg("--folder").arg(folder);
        script.arg("--qemu").arg(pinned_qemu()?).arg("--plugin").arg(block_counter()?);
        script.arg("--llvm-mc").arg(llvm::tool("llvm-mc")?);
        script.arg("--llvm-mca").arg(llvm::tool("llvm-mca")?);
        if let Some(gcc) = &arm.cross_gcc {
            script.args(system_libraries(gcc)?.map(|word| format!("--program-option={word}")));
        }
        // Naming acl-cli gives the dependencies the features of a whole build, which is then reused.
        let program = ["--package=acl-benches", "--package=acl-cli", "--bin=modelled"];
        arm.cargo("build")?.arg("--release").args(program).run()?;
        script.arg("--program").arg(arm.output("release").join("modelled")).run()
    }
}

fn block_counter() -> Result<PathBuf> {
    let host = Toolchain::host()?;
    host.cargo("build")?.args(["--release", "--package=block-counter"]).run()?;
    Ok(host.output("release").join("libblock_counter.so"))
}
