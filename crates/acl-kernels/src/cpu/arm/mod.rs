//! Detection on 64-bit Arm, where only the operating system can tell.
//!
//! Each system's module turns plain data into a [`CpuInfo`], so that it can be tested on any
//! machine, and has a few lines that fetch the real data.

#[cfg(any(test, target_vendor = "apple"))]
mod apple;
#[cfg(any(test, target_os = "linux", target_os = "android"))]
mod linux;
#[cfg(any(test, windows))]
mod windows;

#[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
pub(super) use apple::detect;
#[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "android")))]
pub(super) use linux::detect;
#[cfg(all(target_arch = "aarch64", windows))]
pub(super) use windows::detect;

/// What the standard library knows, on the BSDs.
#[cfg(all(
    target_arch = "aarch64",
    not(any(windows, target_vendor = "apple", target_os = "linux", target_os = "android"))
))]
pub(super) fn detect() -> super::CpuInfo {
    use std::arch::is_aarch64_feature_detected as detected;

    use super::{CpuInfo, Feature, Features};

    let features = Features::flagged([
        (Feature::Neon, detected!("neon")),
        (Feature::Dotprod, detected!("dotprod")),
        (Feature::Fp16, detected!("fp16")),
        (Feature::Bf16, detected!("bf16")),
        (Feature::I8mm, detected!("i8mm")),
    ]);
    CpuInfo::new("aarch64", features)
}
