//! SIMD machine-learning kernels for CPUs, chosen at run time.
//!
//! A default build runs on any x86-64 or Armv8 core. Each family of kernels is a table of variants,
//! and the cheapest one that the [`CpuInfo`] allows is used.

#![allow(unsafe_code, reason = "kernels are intrinsics over raw pointers")]

mod copy;
mod cpu;
mod registry;
mod vector;

pub use cpu::{Caches, CoreModel, CpuInfo, Feature, Features, Isa, UnknownIsa};
pub use registry::{KernelFamily, VariantInfo};

/// Every family of kernels in this build.
pub fn families() -> &'static [&'static dyn KernelFamily] {
    static FAMILIES: &[&dyn KernelFamily] = &[
        // One family a line.
        &copy::TRANSPOSE,
    ];
    FAMILIES
}

/// What the workspace's other crates need. No part of the stable API.
#[doc(hidden)]
pub mod internal {
    pub use crate::copy::CopyKernel;
    pub use crate::registry::{Family, Kernel, Variant};
    pub use crate::vector::{Lanewise, MAX_LANES, Vector};
}
