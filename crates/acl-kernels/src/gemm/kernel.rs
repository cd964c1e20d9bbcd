//! The kernels that a GEMM of `f32` is made of.

use super::blocking::Tuned;
use super::gemv::{DotJob, GEMV};
use super::microkernel::Tile;
use super::panels::PanelLayout;
use super::variants::GEMM;
use crate::copy::CopyKernel;
use crate::cpu::CpuInfo;
use crate::elementwise::{ACTIVATION, ActivationKernel};
use crate::registry::Kernel;

/// Multiplies `f32` matrices on the calling thread. For threads, see `acl-runtime`.
///
/// ```
/// use acl_kernels::{GemmKernel, Matrix, MatrixMut};
///
/// let (a, b, mut c) = ([1.0, 2.0, 3.0, 4.0], [5.0, 6.0], [0.0; 2]);
/// let (a, b) = (Matrix::new(&a, 2, 2)?, Matrix::new(&b, 2, 1)?);
/// GemmKernel::default().multiply(a, b, MatrixMut::new(&mut c, 2, 1)?)?;
/// assert_eq!(c, [17.0, 39.0]);
/// # Ok::<(), acl_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct GemmKernel {
    pub(crate) micro: Tuned,
    pub(super) gemv: Kernel<unsafe fn(DotJob)>,
    pub(crate) copy: CopyKernel,
    pub(crate) activation: ActivationKernel,
}

impl GemmKernel {
    /// The best variant for `cpu`, with blocks that suit its caches.
    pub fn select(cpu: &CpuInfo) -> Self {
        let micro = Tuned::select(&GEMM, cpu);
        let row = micro.kernel.function();
        assert!(row.pack_lhs.is_none() && row.pack_rhs.is_none(), "f32 is read in place");
        Self {
            micro,
            gemv: GEMV.select(cpu),
            copy: CopyKernel::select(cpu),
            activation: ACTIVATION.select(cpu),
        }
    }

    /// The variant's name.
    pub fn name(&self) -> &'static str {
        self.micro.kernel.name()
    }

    /// The microkernel's MR and NR.
    #[doc(hidden)]
    pub fn tile(&self) -> Tile {
        self.micro.tile
    }

    /// The layout of a packed matrix.
    #[doc(hidden)]
    pub fn layout(&self, depth: usize, cols: usize) -> PanelLayout {
        PanelLayout::new(self.micro.tile, depth, cols)
    }
}

/// The best variant for the host.
impl Default for GemmKernel {
    fn default() -> Self {
        Self::select(CpuInfo::host())
    }
}
