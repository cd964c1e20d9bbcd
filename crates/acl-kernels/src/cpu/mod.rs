//! What a CPU can do: the one input to kernel selection and cache blocking.

#[cfg(any(test, target_arch = "aarch64"))]
mod arm;
mod core_model;
mod features;
mod info;
#[cfg(any(
    test,
    target_arch = "x86_64",
    all(target_arch = "aarch64", any(target_os = "linux", target_os = "android"))
))]
mod sysfs;
#[cfg(target_arch = "x86_64")]
mod x86;

use once_cell::sync::Lazy;

#[cfg(target_arch = "aarch64")]
use arm::detect;
pub use core_model::CoreModel;
pub use features::{Feature, Features, Isa, UnknownIsa};
pub use info::{Caches, CpuInfo};
#[cfg(target_arch = "x86_64")]
use x86::detect;

static HARDWARE: Lazy<CpuInfo> = Lazy::new(detect);

static HOST: Lazy<Result<CpuInfo, UnknownIsa>> = Lazy::new(|| {
    let cap = std::env::var_os("ACL_MAX_ISA").unwrap_or_default();
    HARDWARE.clone().capped_by_name(&cap.to_string_lossy())
});

#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
fn detect() -> CpuInfo {
    // WebAssembly cannot ask, and need not: an engine without SIMD128 has refused the module.
    let has_simd128 = cfg!(target_arch = "wasm32");
    CpuInfo::new(std::env::consts::ARCH, Features::flagged([(Feature::Simd128, has_simd128)]))
}

impl CpuInfo {
    /// This machine's CPU, detected once and capped by the environment variable `ACL_MAX_ISA`.
    /// A level with `-base` after it, such as `avx2-base`, also drops its extensions, such as VNNI.
    ///
    /// A value that names no [`Isa`] caps nothing here; [`CpuInfo::try_host`] reports it.
    pub fn host() -> &'static Self {
        HOST.as_ref().unwrap_or_else(|_| Self::hardware())
    }

    /// Like [`CpuInfo::host`], but an error when `ACL_MAX_ISA` names no [`Isa`].
    pub fn try_host() -> Result<&'static Self, UnknownIsa> {
        HOST.as_ref().map_err(Clone::clone)
    }

    /// This machine's CPU with no cap.
    pub(crate) fn hardware() -> &'static Self {
        &HARDWARE
    }
}
