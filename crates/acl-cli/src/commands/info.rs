//! `acl info`.

use std::io::Write;

use acl_kernels::{Caches, families};
use acl_runtime::{Context, VERSION, build_information};
use anyhow::Result;
use serde_json::{Map, json};

/// Show the CPU, and the kernel that each family would use on it
#[derive(clap::Args)]
pub struct Info {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let ctx = Context::builder().build()?;
        let (cpu, scheduler) = (ctx.cpu(), ctx.scheduler().name());
        let Caches { l1d, l2, l3, .. } = cpu.caches();
        let kernels = families().iter().map(|family| (family.name(), family.choice(cpu).name));
        if self.json {
            let report = json!({
                "version": VERSION,
                "cpu": cpu.model(),
                "isa": cpu.isa().name(),
                "features": cpu.features().iter().map(|feature| feature.name()).collect::<Vec<_>>(),
                "sve_bytes": cpu.sve_bytes(),
                "sme_bytes": cpu.sme_bytes(),
                "caches": { "l1d": l1d, "l2": l2, "l3": l3 },
                "threads": ctx.threads(),
                "scheduler": scheduler,
                "kernels": kernels.map(|(family, name)| (family.into(), name.into())).collect::<Map<_, _>>(),
            });
            return Ok(writeln!(out, "{report:#}")?);
        }
        writeln!(out, "{}\n", build_information())?;
        writeln!(out, "cpu       {}", cpu.model())?;
        writeln!(out, "isa       {}", cpu.isa())?;
        writeln!(out, "features  {}", cpu.features())?;
        for (name, bytes) in [("sve", cpu.sve_bytes()), ("sme", cpu.sme_bytes())] {
            if let Some(bytes) = bytes {
                writeln!(out, "{name}       {}-bit vectors", 8 * bytes)?;
            }
        }
        writeln!(out, "caches    L1d {} KiB, L2 {} KiB, L3 {} KiB", l1d >> 10, l2 >> 10, l3 >> 10)?;
        writeln!(out, "threads   {} ({scheduler})\n", ctx.threads())?;
        let width = families().iter().map(|family| family.name().len()).max().unwrap_or(0);
        for (family, kernel) in kernels {
            writeln!(out, "{family:width$}  {kernel}")?;
        }
        Ok(())
    }
}
