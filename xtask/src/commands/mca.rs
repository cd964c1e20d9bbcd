//! `cargo xtask mca`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::inner_loops::InnerLoop;
use crate::process::Run;
use crate::toolchain::Toolchain;
use crate::{llvm, paths};

/// Enough trips for filling the pipeline not to count.
const TRIPS: usize = 300;

/// A core that LLVM has a model of.
struct Core {
    name: &'static str,
    /// Its most f32 multiply-adds in a cycle, with NEON or SVE, if the model can be held to it.
    peak: Option<f64>,
    /// The routines that it can choose, by the start of their names, and their vectors' 32-bit lanes.
    routines: &'static [(&'static str, usize)],
    has_i8mm: bool,
}

const NEON: (&str, usize) = ("neon", 4);

const CORES: [Core; 4] = [
    // LLVM's model gives a multiply-add by lane only one of this core's two 64-bit pipes, so it
    // can pass the real peak of 4. Its figure serves only to compare two versions of a loop.
    Core { name: "cortex-a55", peak: None, routines: &[("in_order", 4)], has_i8mm: false },
    Core { name: "neoverse-n1", peak: Some(8.0), routines: &[NEON], has_i8mm: false },
    Core { name: "neoverse-v1", peak: Some(16.0), routines: &[NEON, ("sve", 8)], has_i8mm: true },
    Core { name: "neoverse-v2", peak: Some(16.0), routines: &[NEON, ("sve", 4)], has_i8mm: true },
];

/// An instruction that microkernels are made of. All issue at the rate of the first.
struct Instruction {
    name: &'static str,
    mnemonic: &'static str,
    /// The letter for the size of its operands' lanes.
    lane: char,
    /// Its multiply-adds for each 32 bits of a vector.
    width: usize,
    /// The share of its core's peak that a loop must reach.
    target: f64,
}

const INSTRUCTIONS: [Instruction; 4] = [
    Instruction { name: "f32", mnemonic: "fmla", lane: 's', width: 1, target: 0.93 },
    Instruction { name: "fp16", mnemonic: "fmla", lane: 'h', width: 2, target: 0.9 },
    Instruction { name: "dot", mnemonic: "sdot", lane: 'b', width: 4, target: 0.9 },
    Instruction { name: "i8mm", mnemonic: "smmla", lane: 'b', width: 8, target: 0.9 },
];

impl Core {
    /// The lanes of that routine's vectors, if the core runs it with this instruction.
    fn lanes(&self, routine: &str, instruction: &Instruction) -> Option<usize> {
        let &(_, lanes) = self.routines.iter().find(|(name, _)| *name == routine)?;
        (instruction.name != "i8mm" || self.has_i8mm).then_some(lanes)
    }
}

/// Model the GEMM loops of the aarch64 release build with llvm-mca
#[derive(clap::Args)]
pub struct Mca {
    /// An aarch64 binary to take the loops from [default: a fresh release build of `acl`]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

impl Mca {
    pub fn run(self) -> Result<()> {
        let binary = self.binary.map_or_else(release_build, Ok)?;
        let listing = Command::new(llvm::tool("llvm-objdump")?)
            .args(["--disassemble", "--demangle", "--no-show-raw-insn", "--mattr=+all"])
            .arg(&binary)
            .answer()
            .with_context(|| format!("cannot disassemble {}", binary.display()))?;
        let folder = paths::target().join("mca");
        fs::create_dir_all(&folder)?;

        println!("kernel         core         multiply-adds/cycle  of peak  spills");
        let mut failures = Vec::new();
        let kernels = INSTRUCTIONS
            .iter()
            .flat_map(|it| ["in_order", "neon", "sve"].map(|routine| (it, routine)));
        for (instruction, routine) in kernels {
            if CORES.iter().all(|core| core.lanes(routine, instruction).is_none()) {
                continue;
            }
            let kernel = format!("{routine}-{}", instruction.name);
            let count = |it: &InnerLoop| it.count(instruction.mnemonic, instruction.lane);
            let mut loops = InnerLoop::find(&listing, &format!("::routines::{routine}_"));
            loops.retain(|it| count(it) > 0);
            let spills: usize = loops.iter().map(InnerLoop::spills).sum();
            // The full tile does nearly all the work of a large instruction.
            let main = loops.iter().max_by_key(|it| count(it));
            let main =
                main.with_context(|| format!("{} has no {kernel} loop", binary.display()))?;
            let source = folder.join(format!("{kernel}.s"));
            fs::write(&source, main.source())?;
            if spills > 0 {
                failures.push(format!("{kernel} spills"));
            }
            for core in &CORES {
                let Some(lanes) = core.lanes(routine, instruction) else { continue };
                let words = (count(main) * lanes) as f64 / cycles_per_trip(&source, core)?;
                let (rate, share) =
                    (words * instruction.width as f64, core.peak.map(|peak| words / peak));
                let percent = share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share));
                let core = core.name;
                println!("{kernel:<15}{core:<13}{rate:>19.2}{percent:>9}{spills:>8}");
                if share.is_some_and(|share| share < instruction.target) {
                    failures.push(format!("{kernel} reaches only {percent} of peak on {core}"));
                }
            }
        }
        println!("Modelled with every operand in L1. The loops are in {}.", folder.display());
        ensure!(failures.is_empty(), "{}", failures.join("; "));
        Ok(())
    }
}

fn release_build() -> Result<PathBuf> {
    let toolchain = Toolchain::named("aarch64")?;
    toolchain.cargo("build")?.arg("--release").run()?;
    Ok(toolchain.output("release").join("acl"))
}

fn cycles_per_trip(source: &Path, core: &Core) -> Result<f64> {
    let report = Command::new(llvm::tool("llvm-mca")?)
        .args([
            "--mtriple=aarch64",
            &format!("--mcpu={}", core.name),
            &format!("--iterations={TRIPS}"),
        ])
        .arg(source)
        .answer()
        .with_context(|| format!("llvm-mca cannot model {} on {}", source.display(), core.name))?;
    let cycles = report.lines().find_map(|line| line.strip_prefix("Total Cycles:"));
    Ok(cycles.context("llvm-mca reported no cycles")?.trim().parse::<f64>()? / TRIPS as f64)
}
