//! Linux and Android: the auxiliary vector for features, and files, where they can be read, for
//! the cores and their caches.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::cpu::sysfs::{self, ReadFile};
use crate::cpu::{CoreModel, CpuInfo, Feature, Features};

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
    describe(process, &sysfs::read_file)
}

/// One of the machine's cores.
#[derive(Clone, Copy)]
struct Core {
    number: usize,
    implementer: u32,
    part: u32,
}

impl Core {
    fn model(&self) -> CoreModel {
        CoreModel::from_ids(self.implementer, self.part)
    }

    fn name(&self) -> String {
        match self.model() {
            CoreModel::Other => format!("unknown core {:#x}:{:#x}", self.implementer, self.part),
            known => known.name().into(),
        }
    }

    /// The scheduler's rating of its speed, if the firmware gives one.
    fn capacity(&self, read: ReadFile<'_>) -> Option<u32> {
        read(&format!("/sys/devices/system/cpu/cpu{}/cpu_capacity", self.number))?
            .trim()
            .parse()
            .ok()
    }
}

/// One core of each kind, fastest first.
fn kinds(mut cores: Vec<Core>, read: ReadFile<'_>) -> Vec<Core> {
    let is_hybrid = cores.windows(2).any(|pair| pair[0].name() != pair[1].name());
    if is_hybrid {
        // Without ratings, a core too new to be known is more likely to be big than little, and
        // phones number their fastest cores last.
        cores.sort_by_cached_key(|core| {
            let (model, rating) = (core.model(), core.capacity(read));
            (Reverse(rating), model.is_in_order(), model as usize, Reverse(core.number))
        });
    }
    let mut seen = HashSet::new();
    cores.retain(|core| seen.insert(core.name()));
    cores
}

fn describe(process: Process, read: ReadFile<'_>) -> CpuInfo {
    let mut cores = listed_cores(&read("/proc/cpuinfo").unwrap_or_default());
    if let ([], Some(midr)) = (&cores[..], process.midr) {
        cores.push(Core { number: 0, implementer: midr >> 24, part: midr >> 4 & 0xfff });
    }
    let kinds = kinds(cores, read);
    let names: Vec<_> = kinds.iter().map(Core::name).collect();
    let name = if names.is_empty() { "aarch64".to_owned() } else { names.join(" + ") };
    CpuInfo::new(name, features(process.hwcap))
        .with_sve_bytes(process.sve_bytes)
        .with_sme_bytes(process.sme_bytes)
        .with_cores(kinds.iter().map(Core::model).collect::<Vec<_>>())
        .with_caches(sysfs::caches(kinds.first().map_or(0, |core| core.number), read))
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

/// The cores in `/proc/cpuinfo`.
fn listed_cores(cpuinfo: &str) -> Vec<Core> {
    let hex = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16).unwrap_or(0);
    let (mut cores, mut number, mut implementer) = (Vec::new(), 0, 0);
    for (key, value) in cpuinfo.lines().filter_map(|line| line.split_once(':')) {
        match (key.trim(), value.trim()) {
            ("processor", value) => number = value.parse().unwrap_or(0),
            ("CPU implementer", value) => implementer = hex(value),
            ("CPU part", value) => cores.push(Core { number, implementer, part: hex(value) }),
            _ => {}
        }
    }
    cores
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Caches, Isa};

    const ARMV8_2: u64 = 0x0010_0602;

    fn cpuinfo(implementer: u32, parts: &[u32]) -> String {
        let core = |(number, part)| {
            format!(
                "processor\t: {number}\nCPU implementer\t: {implementer:#x}\nCPU part\t: {part:#05x}\n\n"
            )
        };
        parts.iter().enumerate().map(core).collect()
    }

    /// The name of a chip whose cores have these parts and, if there are any, these ratings.
    fn name_of(implementer: u32, parts: &[u32], ratings: &[u32]) -> String {
        let read = |path: &str| match path.strip_suffix("/cpu_capacity") {
            Some(core) => {
                Some(ratings.get(core.rsplit_once("cpu")?.1.parse::<usize>().ok()?)?.to_string())
            }
            None => (path == "/proc/cpuinfo").then(|| cpuinfo(implementer, parts)),
        };
        describe(Process::default(), &read).model().into()
    }

    /// A phone with two Cortex-A55, one unknown core, and a Cortex-X1.
    fn phone(path: &str) -> Option<String> {
        if path == "/proc/cpuinfo" {
            return Some(cpuinfo(0x41, &[0xd05, 0xd05, 0xfff, 0xd44]));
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
        assert_eq!(cpu.model(), "Cortex-X1 + unknown core 0x41:0xfff + Cortex-A55");
        assert_eq!(cpu.features().to_string(), "neon dotprod fp16");
        assert_eq!(cpu.caches(), Caches::new(64 << 10, 1 << 20, 0));
    }

    #[test]
    fn current_chips_are_named_with_their_fastest_cores_first() {
        let chips: [(u32, &[u32], &str); 7] = [
            (0x41, &[0xd8a, 0xd8b, 0xd90, 0xd8c], "C1-Ultra + C1-Premium + C1-Pro + C1-Nano"),
            (0x41, &[0xd4b, 0xd4b, 0xd4c], "Cortex-X1C + Cortex-A78C"),
            (0x51, &[0x805, 0x805, 0x804], "Kryo 4xx Gold + Kryo Silver"),
            (0x51, &[0x001, 0x001], "Oryon"),
            (0x61, &[0x022, 0x023], "Apple Firestorm + Apple Icestorm"),
            (0x6d, &[0xd49], "Cobalt 100"),
            (0xc0, &[0xac4], "AmpereOne"),
        ];
        for (implementer, parts, name) in chips {
            assert_eq!(name_of(implementer, parts, &[]), name);
        }
    }

    #[test]
    fn unknown_kinds_stay_apart_and_go_by_the_kernels_ratings() {
        let parts = [0xd87, 0xffe, 0xffe, 0xfff];
        assert_eq!(
            name_of(0x41, &parts, &[400, 1024, 1024, 700]),
            "unknown core 0x41:0xffe + unknown core 0x41:0xfff + Cortex-A725"
        );
        assert_eq!(
            name_of(0x41, &parts, &[]),
            "Cortex-A725 + unknown core 0x41:0xfff + unknown core 0x41:0xffe"
        );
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
