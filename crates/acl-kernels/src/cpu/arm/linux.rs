//! Linux and Android: the auxiliary vector for features, and files, where they can be read, for
//! the cores and their caches.

use crate::cpu::{Caches, CoreModel, CpuInfo, Feature, Features};

/// What the kernel tells a process directly.
#[derive(Clone, Copy, Default)]
struct Process {
    /// `AT_HWCAP` and `AT_HWCAP2`. The kernel reports only what every core has.
    hwcap: [u64; 2],
    sve_bytes: usize,
    sme_bytes: usize,
    /// `MIDR_EL1` of the core that detection ran on, if it can be read.
    midr: Option<u32>,
}

#[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "android")))]
pub(in crate::cpu) fn detect() -> CpuInfo {
    const PR_SVE_GET_VL: i32 = 51;
    const PR_SME_GET_VL: i32 = 64;
    const HWCAP_CPUID: u64 = 1 << 11;

    // SAFETY: `getauxval` takes any key and touches none of the caller's memory.
    let hwcap = [libc::AT_HWCAP, libc::AT_HWCAP2].map(|key| unsafe { libc::getauxval(key) });
    let [sve_bytes, sme_bytes] = [PR_SVE_GET_VL, PR_SME_GET_VL].map(|request| {
        // SAFETY: these requests only return a number, negative if there is no such extension.
        let reply = unsafe { libc::prctl(request, 0usize, 0usize, 0usize, 0usize) };
        usize::try_from(reply).map_or(0, |reply| reply & 0xffff)
    });
    let midr = (hwcap[0] & HWCAP_CPUID != 0).then(|| {
        let midr: u64;
        // SAFETY: with this capability the kernel answers reads of the register.
        unsafe { std::arch::asm!("mrs {}, midr_el1", out(reg) midr, options(nomem, nostack)) };
        midr as u32
    });
    let process = Process { hwcap, sve_bytes, sme_bytes, midr };
    describe(process, &|path| std::fs::read_to_string(path).ok())
}

type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

fn describe(process: Process, read: ReadFile<'_>) -> CpuInfo {
    let mut cores = listed_cores(&read("/proc/cpuinfo").unwrap_or_default());
    if let ([], Some(midr)) = (&cores[..], process.midr) {
        cores.push((CoreModel::from_ids(midr >> 24, midr >> 4 & 0xfff), 0));
    }
    // A core too new to be known is more likely to be big than little.
    cores.sort_by_key(|&(model, _)| (model.is_in_order(), model as usize));
    cores.dedup_by_key(|(model, _)| *model);

    let (models, numbers): (Vec<_>, Vec<_>) = cores.into_iter().unzip();
    let names: Vec<_> = models.iter().map(|model| model.name()).collect();
    let name = if names.is_empty() { "aarch64".to_owned() } else { names.join(" + ") };
    CpuInfo::new(name, features(process.hwcap))
        .with_sve_bytes(process.sve_bytes)
        .with_sme_bytes(process.sme_bytes)
        .with_cores(models)
        .with_caches(caches(numbers.first().copied().unwrap_or(0), read))
}

/// The bits are those of the kernel's `asm/hwcap.h`.
fn features(hwcap: [u64; 2]) -> Features {
    let bit = |word: usize, bit: u32| hwcap[word] >> bit & 1 == 1;
    Features::flagged([
        (Feature::Neon, bit(0, 1)),
        (Feature::Fp16, bit(0, 9) && bit(0, 10)),
        (Feature::Dotprod, bit(0, 20)),
        (Feature::Sve, bit(0, 22)),
        // Some kernels report SVE2 for a core that has it only in streaming mode.
        (Feature::Sve2, bit(0, 22) && bit(1, 1)),
        (Feature::I8mm, bit(1, 13)),
        (Feature::Bf16, bit(1, 14)),
        (Feature::Sme2, bit(1, 23) && bit(1, 37)),
    ])
}

/// The model and the number of each core in `/proc/cpuinfo`.
fn listed_cores(cpuinfo: &str) -> Vec<(CoreModel, usize)> {
    let hex = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16).unwrap_or(0);
    let (mut cores, mut number, mut implementer) = (Vec::new(), 0, 0);
    for (key, value) in cpuinfo.lines().filter_map(|line| line.split_once(':')) {
        match (key.trim(), value.trim()) {
            ("processor", value) => number = value.parse().unwrap_or(0),
            ("CPU implementer", value) => implementer = hex(value),
            ("CPU part", value) => {
                cores.push((CoreModel::from_ids(implementer, hex(value)), number))
            }
            _ => {}
        }
    }
    cores
}

fn caches(core: usize, read: ReadFile<'_>) -> Caches {
    Caches::from_levels((0..8).filter_map(|index| {
        let field =
            |name| read(&format!("/sys/devices/system/cpu/cpu{core}/cache/index{index}/{name}"));
        let kibibytes: u32 = field("size")?.trim().strip_suffix('K')?.parse().ok()?;
        let level = field("level")?.trim().parse().ok()?;
        (field("type")?.trim() != "Instruction").then_some((level, kibibytes as usize * 1024))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    const ARMV8_2: u64 = 0x0010_0602;

    /// A phone with two Cortex-A55, one unknown core, and a Cortex-X1.
    fn phone(path: &str) -> Option<String> {
        if path == "/proc/cpuinfo" {
            let core = |(number, part)| {
                format!("processor\t: {number}\nCPU implementer\t: 0x41\nCPU part\t: {part}\n\n")
            };
            return Some(
                ["0xd05", "0xd05", "0xfff", "0xd44"].iter().enumerate().map(core).collect(),
            );
        }
        let text = match path.strip_prefix("/sys/devices/system/cpu/cpu3/cache/index")? {
            "0/level" | "1/level" => "1",
            "0/type" => "Data",
            "0/size" => "64K",
            "1/type" => "Instruction",
            "1/size" => "48K",
            "2/level" => "2",
            "2/type" => "Unified",
            "2/size" => "1024K",
            _ => return None,
        };
        Some(format!("{text}\n"))
    }

    #[test]
    fn big_little_lists_the_big_core_first_and_takes_its_caches() {
        let cpu = describe(Process { hwcap: [ARMV8_2, 0], ..Process::default() }, &phone);
        assert_eq!(cpu.model(), "Cortex-X1 + unknown core + Cortex-A55");
        assert_eq!(cpu.features().to_string(), "neon dotprod fp16");
        assert_eq!(cpu.caches(), Caches::new(64 << 10, 1 << 20, 0));
    }

    #[test]
    fn without_proc_or_sys_the_register_names_the_core() {
        let hwcap = [ARMV8_2 | 0x40_0000, 0x6000];
        let process = Process { hwcap, sve_bytes: 32, sme_bytes: 0, midr: Some(0x411f_d401) };
        let cpu = describe(process, &|_| None);
        assert_eq!(cpu.features().to_string(), "neon dotprod fp16 bf16 i8mm sve");
        assert_eq!((cpu.cores(), cpu.sve_bytes()), (&[CoreModel::NeoverseV1][..], Some(32)));
        assert_eq!(cpu.caches(), Caches::default());
        assert_eq!(describe(Process { midr: None, ..process }, &|_| None).model(), "aarch64");
    }

    #[test]
    fn sme_does_not_imply_sve() {
        let hwcap = [ARMV8_2, 0x20_0080_0002];
        let cpu = describe(Process { hwcap, sme_bytes: 64, ..Process::default() }, &|_| None);
        assert_eq!(cpu.features().to_string(), "neon dotprod fp16 sme2");
        assert_eq!((cpu.isa(), cpu.sve_bytes(), cpu.sme_bytes()), (Isa::Sme2, None, Some(64)));
    }
}
