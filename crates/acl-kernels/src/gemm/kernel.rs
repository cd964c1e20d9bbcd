//! The kernels that a GEMM of `f32` is made of.

use super::blocking::Tuned;
use super::gemv::{GEMV, GemvJob};
use super::microkernel::Tile;
use super::panels::PanelLayout;
use super::variants::GEMM;
use crate::block::RowStarts;
use crate::copy::CopyKernel;
use crate::cpu::CpuInfo;
use crate::elementwise::{ACTIVATION, Activation, ActivationKernel, HalfActivation};
use crate::registry::{Kernel, Runnable};

/// Multiplies `f32` and `f64` matrices on the calling thread. For threads, see `acl-runtime`.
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
    pub(super) gemv: Kernel<unsafe fn(GemvJob)>,
    pub(crate) copy: CopyKernel,
    pub(super) activation: ActivationKernel,
    half_activation: Option<HalfActivation>,
    pub(super) features: Runnable,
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
            half_activation: None,
            features: Runnable::of(cpu),
        }
    }

    /// The best variant for half precision. It takes each pair of f16 for an `f32`, and only
    /// multiplies rows by weights that are packed.
    pub(crate) fn select_half(cpu: &CpuInfo) -> Self {
        let half_activation = Some(HalfActivation::select(cpu));
        Self { micro: Tuned::select_half(cpu), half_activation, ..Self::select(cpu) }
    }

    /// Applies `activation` to rows of this shape, unless it is a clamp, which kernels apply
    /// themselves.
    ///
    /// # Safety
    /// The elements may be read and written.
    #[inline]
    pub(crate) unsafe fn activate(
        &self,
        activation: Activation,
        rows: RowStarts,
        shape: [usize; 2],
    ) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match &self.half_activation {
                _ if activation.as_clamp().is_some() => {}
                Some(half) => half.run_in_place(&activation, rows, shape),
                None => self.activation.run_in_place(
                    &activation,
                    rows.first,
                    shape,
                    rows.stride as usize,
                ),
            }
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
    #[inline]
    pub fn layout(&self, depth: usize, cols: usize) -> PanelLayout {
        self.micro.layout(depth, cols)
    }
}

/// The best variant for the host.
impl Default for GemmKernel {
    fn default() -> Self {
        Self::select(CpuInfo::host())
    }
}
