//! macOS and iOS, where `sysctl` tells everything. No Apple core has SVE outside streaming mode.

use crate::cpu::{Caches, CpuInfo, Feature, Features};

#[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
pub(in crate::cpu) fn detect() -> CpuInfo {
    describe(&|name| {
        let name = std::ffi::CString::new(name).ok()?;
        let mut value = [0u8; 256];
        let mut len = value.len();
        // SAFETY: the name ends in NUL, `value` has room for `len` bytes, and nothing is set.
        let status = unsafe {
            let value = value.as_mut_ptr().cast();
            libc::sysctlbyname(name.as_ptr(), value, &mut len, std::ptr::null_mut(), 0)
        };
        value.get(..len).filter(|_| status == 0).map(<[u8]>::to_vec)
    })
}

fn describe(sysctl: &dyn Fn(&str) -> Option<Vec<u8>>) -> CpuInfo {
    // Numbers have four bytes or eight, little end first. An unknown name counts as zero.
    let number = |name: &str| {
        let bytes = sysctl(name).unwrap_or_default();
        bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
    };
    let has = |feature: &str| number(&format!("hw.optional.arm.FEAT_{feature}")) != 0;
    let features = Features::flagged([
        (Feature::Neon, true),
        (Feature::Dotprod, has("DotProd")),
        (Feature::Fp16, has("FP16")),
        (Feature::Bf16, has("BF16")),
        (Feature::I8mm, has("I8MM")),
        (Feature::Sme2, has("SME2")),
    ]);
    // Level 0 is the performance cores. Several of them share each L2.
    let l2 = number("hw.perflevel0.l2cachesize") / number("hw.perflevel0.cpusperl2").max(1);
    let caches = Caches::from_levels([(1, number("hw.perflevel0.l1dcachesize")), (2, l2)]);
    let brand = sysctl("machdep.cpu.brand_string").unwrap_or_else(|| b"Apple silicon".to_vec());
    CpuInfo::new(String::from_utf8_lossy(&brand).trim_end_matches('\0'), features)
        .with_sme_bytes(number("hw.optional.arm.sme_max_svl_b"))
        .with_caches(caches)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn m4(name: &str) -> Option<Vec<u8>> {
        let number: u32 = match name {
            "machdep.cpu.brand_string" => return Some(b"Apple M4\0".to_vec()),
            "hw.optional.arm.sme_max_svl_b" => 64,
            "hw.perflevel0.l1dcachesize" => 128 << 10,
            "hw.perflevel0.l2cachesize" => 16 << 20,
            "hw.perflevel0.cpusperl2" => 4,
            _ => name.starts_with("hw.optional.arm.FEAT_").into(),
        };
        Some(number.to_le_bytes().to_vec())
    }

    #[test]
    fn an_m4_has_sme_without_sve() {
        let cpu = describe(&m4);
        assert_eq!(cpu.model(), "Apple M4");
        assert_eq!(cpu.features().to_string(), "neon dotprod fp16 bf16 i8mm sme2");
        assert_eq!((cpu.sve_bytes(), cpu.sme_bytes()), (None, Some(64)));
        assert_eq!(cpu.caches(), Caches::new(128 << 10, 4 << 20, 0));
    }

    #[test]
    fn a_system_that_tells_nothing_has_neon() {
        let cpu = describe(&|_| None);
        assert_eq!((cpu.features().to_string(), cpu.caches()), ("neon".into(), Caches::default()));
    }
}
