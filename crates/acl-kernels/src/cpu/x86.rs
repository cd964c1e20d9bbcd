//! Detection on x86-64, where CPUID tells everything on every operating system.

use std::arch::is_x86_feature_detected as detected;
use std::arch::x86_64::{__cpuid, __cpuid_count};

use pulp::x86::{V3, V4};

use super::{Caches, CpuInfo, Feature, Features};

const EXTENDED: u32 = 0x8000_0000;

pub(super) fn detect() -> CpuInfo {
    let features = Features::flagged([
        (Feature::Avx2, V3::is_available()),
        (Feature::Fma, detected!("fma")),
        (Feature::F16c, detected!("f16c")),
        (Feature::AvxVnni, detected!("avxvnni")),
        (Feature::Avx512, V4::is_available()),
        (Feature::Avx512Vnni, detected!("avx512vnni")),
        (Feature::Avx512Bf16, detected!("avx512bf16")),
    ]);
    CpuInfo::new(brand(), features).with_caches(caches())
}

fn has_leaf(leaf: u32) -> bool {
    leaf <= __cpuid(leaf & EXTENDED).eax
}

fn brand() -> String {
    if !has_leaf(EXTENDED + 4) {
        return "x86-64".to_owned();
    }
    let words = (2..=4).map(|i| __cpuid(EXTENDED + i)).flat_map(|r| [r.eax, r.ebx, r.ecx, r.edx]);
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

/// Intel lists its caches in leaf 4 and AMD in leaf 0x8000001D, in the same format.
fn caches() -> Caches {
    const END: u32 = 0;
    const INSTRUCTIONS: u32 = 2;
    let field = |word: u32, shift: u32, bits: u32| (word >> shift) & ((1 << bits) - 1);
    let entries =
        [4, EXTENDED + 0x1d].into_iter().filter(|&leaf| has_leaf(leaf)).flat_map(|leaf| {
            (0..16).map(move |i| __cpuid_count(leaf, i)).take_while(|r| field(r.eax, 0, 5) != END)
        });
    Caches::from_levels(entries.filter(|r| field(r.eax, 0, 5) != INSTRUCTIONS).map(|r| {
        // Ways, partitions, line size and sets, each stored less one.
        let factors = [field(r.ebx, 22, 10), field(r.ebx, 12, 10), field(r.ebx, 0, 12), r.ecx];
        (field(r.eax, 5, 3), factors.iter().map(|&n| n as usize + 1).product())
    }))
}
