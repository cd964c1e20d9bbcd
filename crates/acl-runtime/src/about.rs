//! What this build is.

use std::env::consts::{ARCH, OS};

use acl_kernels::families;

/// The version of the acl crates.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One line with the version, the target, the profile and the kernel variants built in.
///
/// ```
/// assert!(acl_runtime::build_information().starts_with("acl 0."));
/// ```
pub fn build_information() -> String {
    let variants = families().iter().flat_map(|family| family.variants());
    let mut names: Vec<_> = variants.map(|variant| variant.name).collect();
    names.sort_unstable();
    names.dedup();
    let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
    format!("acl {VERSION} ({ARCH}-{OS}, {profile}; kernels: {})", names.join(", "))
}
