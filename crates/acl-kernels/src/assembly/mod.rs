//! The Arm code that the compiler cannot write, which `cargo xtask codegen` puts in `generated`.
//!
//! Stable Rust has no type for the vectors of SVE and SME2, whose length is known only at run time.
//! The NEON GEMM is here too: it needs all 32 registers, and not one instruction to spare.

#[macro_use]
mod routine;
#[rustfmt::skip]
mod generated;
mod sve;

pub(crate) use generated::{
    BF16, BLOCK_ROWS, BLOCK_VECTORS, F16, F32, HALF, I8, LANE_ROWS, LANE_VECTORS, LONG_ROWS,
    SME2_VECTORS,
};
pub(crate) use routine::Recorded;
#[cfg(test)]
pub(crate) use routine::has_landing_pad;
pub(crate) use sve::Sve;

use crate::CpuInfo;

/// The f32 in one of `cpu`'s SVE vectors.
pub(crate) fn sve_lanes(cpu: &CpuInfo) -> usize {
    cpu.sve_bytes().map_or(1, |bytes| bytes / size_of::<f32>())
}

/// The f32 in one of `cpu`'s vectors in streaming mode.
pub(crate) fn sme_lanes(cpu: &CpuInfo) -> usize {
    cpu.sme_bytes().map_or(1, |bytes| bytes / size_of::<f32>())
}

/// One over the lanes, as for the other vector types, and a little more. At 128 bits SVE has the
/// same pipes as NEON and pays for predicates and destructive operands, so NEON wins there.
pub(crate) fn sve_cost(cpu: &CpuInfo, sve2: bool) -> f32 {
    (if sve2 { 1.04 } else { 1.05 }) / sve_lanes(cpu) as f32
}

/// The row of a generic body for `Sve` or `Sve2`.
macro_rules! sve_variant {
    ($isa:ident, ($($call:tt)*)) => {
        $crate::registry::Variant {
            cost: |cpu| $crate::assembly::sve_cost(cpu, $crate::Isa::$isa == $crate::Isa::Sve2),
            ..$crate::registry::variant!($isa, 0.0, $($call)*)
        }
    };
}

pub(crate) use sve_variant;
