//! Detection on x86-64, where CPUID tells everything on every operating system.

use std::arch::is_x86_feature_detected as detected;
use std::arch::x86_64::{__cpuid, __cpuid_count};

use pulp::x86::{V3, V4};

use super::sysfs::{self, ReadFile};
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
    let caches = if is_hybrid() { hybrid_caches(&sysfs::read_file) } else { caches() };
    CpuInfo::new(brand(), features).with_caches(caches)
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

/// Whether there are both performance and efficiency cores.
fn is_hybrid() -> bool {
    has_leaf(7) && __cpuid_count(7, 0).edx >> 15 & 1 == 1
}

/// The caches of a performance core. CPUID describes whichever core it happens to run on, and block
/// sizes, and with them the last bits of results, must not change from one start to the next.
fn hybrid_caches(read: ReadFile<'_>) -> Caches {
    /// Those of Alder Lake, which later performance cores exceed.
    const SMALLEST: Caches = Caches::new(48 << 10, 1280 << 10, 0);
    let first_core = read("/sys/devices/cpu_core/cpus")
        .and_then(|list| list.trim().split(['-', ',']).next()?.parse().ok());
    first_core.map_or(SMALLEST, |core| sysfs::caches(core, read))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hybrid_has_the_caches_of_its_first_performance_core() {
        let read = |path: &str| {
            let text = match path.strip_prefix("/sys/devices/")? {
                "cpu_core/cpus" => "4-7,12-15",
                "system/cpu/cpu4/cache/index2/level" => "2",
                "system/cpu/cpu4/cache/index2/type" => "Unified",
                "system/cpu/cpu4/cache/index2/size" => "3072K",
                _ => return None,
            };
            Some(format!("{text}\n"))
        };
        assert_eq!(hybrid_caches(&read).l2, 3 << 20);
        assert_eq!(hybrid_caches(&|_| None).l2, 1280 << 10);
    }
}
