//! Runs a case on every variant of a family that this machine has, in hostile memory.
//!
//! Each tensor lies against an inaccessible page before it, then against one after it, and then
//! at an odd alignment. Outputs start as NaN, as do the gaps of strided tensors.
#![allow(unsafe_code)]

mod guarded;
#[cfg_attr(not(unix), path = "unguarded.rs")]
mod pages;
mod trial;

use std::panic::{AssertUnwindSafe, catch_unwind};

use acl_kernels::{Caches, CoreModel, CpuInfo, Features, Isa, KernelFamily, Result};

use self::guarded::Arena;
pub use self::guarded::{Guarded, Placement};
pub use self::trial::{Strides, Trial, compare, relative};

/// The most tensors that are alive at once.
const SLOTS: usize = 16;

/// A multiple of every page size in use.
const SLOT_BYTES: usize = 2 << 20;

/// Checks the variant that the trial's CPU selects, and panics if it is wrong.
pub type Case = fn(&mut Trial) -> Result<()>;

/// Panics with every failure of `case` on the variants of `family`. `ACL_SEEDS=100` repeats it with
/// a hundred seeds.
pub fn check_family(family: &dyn KernelFamily, case: Case) {
    let seeds = std::env::var("ACL_SEEDS").map_or(1, |count| count.parse().unwrap());
    let mut report = String::new();
    for variant in family.variants() {
        let usual = cpu_with(variant.requires);
        let cpus = [usual.clone(), usual.with_cores([CoreModel::CortexA53])];
        let cpu = cpus.into_iter().find(|cpu| family.choice(cpu) == variant);
        let cpu = cpu.unwrap_or_else(|| panic!("no CPU would select {variant:?}"));
        if CpuInfo::host().features().includes(variant.requires) {
            for (placement, cause) in (0..seeds).flat_map(|seed| failures(&cpu, case, seed)) {
                report += &format!("\n{}, placed {placement:?}: {cause}", variant.name);
            }
        }
    }
    assert!(report.is_empty(), "{} failed:{report}", family.name());
}

/// Claiming long vectors gets SVE and SME2 chosen whatever their real length, and small caches
/// make small products cross every kind of block.
pub fn cpu_with(features: Features) -> CpuInfo {
    let cpu = CpuInfo::new("made up", features).with_sve_bytes(64).with_sme_bytes(64);
    cpu.with_caches(Caches::new(8 << 10, 32 << 10, 0))
}

/// The placements in which `case` fails, and why.
pub fn failures(cpu: &CpuInfo, case: Case, seed: u64) -> Vec<(Placement, String)> {
    let readable_guards = cpu.features().includes(Isa::Avx2.required()) && masked_loads_fault();
    let failure = |(placement, seed)| {
        let arena = Arena::new(placement, readable_guards);
        let mut trial = Trial { cpu: cpu.clone(), rng: fastrand::Rng::with_seed(seed), arena };
        let cause = match catch_unwind(AssertUnwindSafe(|| case(&mut trial))) {
            Ok(result) => result.err()?.to_string(),
            Err(payload) => payload.downcast().map_or_else(|_| "a panic".into(), |text| *text),
        };
        Some((placement, cause))
    };
    let placements = [Placement::Start, Placement::End, Placement::Askew];
    placements.into_iter().zip(3 * seed + 1..).filter_map(failure).collect()
}

/// QEMU 7.2's x86 emulator reads the masked-off lanes of an AVX load, which no real CPU does.
fn masked_loads_fault() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::x86_64::__cpuid(0x4000_0000).ebx.to_le_bytes() == *b"TCGT";
    #[cfg(not(target_arch = "x86_64"))]
    false
}
