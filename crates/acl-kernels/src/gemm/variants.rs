//! The table of product kernels, with each instruction set's tile.

use super::tile::{PanelJob, panel};
use crate::Isa;
use crate::cpu::CpuInfo;
use crate::registry::{Family, Variant, entry_point};

/// The columns that a kernel takes at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PanelShape {
    /// The elements in a vector.
    pub lanes: usize,
    /// The most vectors in a panel.
    pub vectors: usize,
}

/// A row of [`GEMM`].
pub struct PanelKernel {
    pub(crate) run: unsafe fn(&PanelJob),
    /// A function, because the length of a scalable vector is known only at run time.
    pub(crate) shape: fn() -> PanelShape,
    /// Multiply-adds in a cycle on a typical core, for weighing arithmetic against memory.
    pub(crate) rate: fn(&CpuInfo) -> f32,
}

/// A row for the generic tile. The cost is the inverse of the rate.
macro_rules! tiled {
    ($isa:ident, lanes: $lanes:literal, vectors: $vectors:literal, sums: $sums:literal) => {
        Variant {
            name: Isa::$isa.name(),
            requires: Isa::$isa.required(),
            function: PanelKernel {
                run: entry_point!($isa, panel::<_, $vectors, $sums>(job: &PanelJob)),
                shape: || PanelShape { lanes: $lanes, vectors: $vectors },
                rate: |_| 2.0 * $lanes as f32,
            },
            cost: |_| 0.5 / $lanes as f32,
        }
    };
}

pub(crate) static GEMM: Family<PanelKernel> = Family::new(
    "gemm_f32",
    &[
        tiled!(Scalar, lanes: 1, vectors: 4, sums: 12),
        // Six rows by two vectors leave four of the 16 registers for operands.
        #[cfg(target_arch = "x86_64")]
        tiled!(Avx2, lanes: 8, vectors: 2, sums: 12),
        // Six rows by four vectors leave eight of the 32 registers for operands.
        #[cfg(target_arch = "x86_64")]
        tiled!(Avx512, lanes: 16, vectors: 4, sums: 24),
        #[cfg(target_arch = "aarch64")]
        super::arm::NEON,
        #[cfg(target_arch = "aarch64")]
        super::arm::SVE,
        #[cfg(target_arch = "aarch64")]
        super::arm::SME2,
    ],
);
