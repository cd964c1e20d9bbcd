//! Windows, which answers a question for each feature.
//!
//! SVE and SME2 are not asked for, since their routines have not been run there.

use crate::cpu::{CpuInfo, Feature, Features};

#[cfg(all(target_arch = "aarch64", windows))]
pub(in crate::cpu) fn detect() -> CpuInfo {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn IsProcessorFeaturePresent(feature: u32) -> i32;
    }
    describe(&|feature| IsProcessorFeaturePresent(feature) != 0)
}

/// The numbers are `winnt.h`'s `PF_ARM_*`. A version that does not know one answers no.
fn describe(is_present: &dyn Fn(u32) -> bool) -> CpuInfo {
    let features = Features::flagged([
        (Feature::Neon, true),
        (Feature::Dotprod, is_present(43)),
        (Feature::I8mm, is_present(66)),
        (Feature::Fp16, is_present(67)),
        (Feature::Bf16, is_present(68)),
    ]);
    CpuInfo::new("aarch64", features)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_version_knows_only_of_dot_products() {
        let features = |known: u32| describe(&|feature| feature <= known).features().to_string();
        assert_eq!(features(45), "neon dotprod");
        assert_eq!(features(88), "neon dotprod fp16 bf16 i8mm");
    }
}
