//! Matrix products. One family of tile kernels serves GEMM, convolution and attention.

#[cfg(target_arch = "aarch64")]
mod arm;
mod block_quantized;
mod blocking;
mod carry;
mod gemv;
mod matrix;
mod pack;
mod peak;
mod product;
mod tile;
mod variants;
mod words;
#[cfg(target_arch = "x86_64")]
mod x86;

use acl_core::Result;
use acl_core::internal::{Buffer, ensure};

pub(crate) use self::block_quantized::{BLOCK_EXPAND, BLOCK_GEMV};
pub use self::block_quantized::{BlockColumn, BlockMatrix};
pub(crate) use self::blocking::{AdjacentRows, MAX_BLOCK_ROWS, MAX_DEPTH_BLOCK, RowSource, Table};
pub(crate) use self::gemv::GEMV;
pub use self::matrix::{Matrix, MatrixMut};
pub use self::pack::{PackedMatrix, PanelLayout, Panels};
pub(crate) use self::pack::{blocks, even_block};
pub use self::peak::measure_peak_gflops;
pub(crate) use self::product::bounds;
pub use self::product::{Epilogue, Product, Rhs};
pub(crate) use self::tile::PanelJob;
pub(crate) use self::variants::{GEMM, GEMM_BF16, GEMM_F16, GEMM_I8};
use self::variants::{PanelKernel, PanelShape};
pub use self::words::WordGemm;
use crate::Activation;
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
    panel: Kernel<PanelKernel>,
    gemv: Kernel<unsafe fn(gemv::DotJob)>,
    pub(crate) copy: CopyKernel,
    activation: ActivationKernel,
    shape: PanelShape,
    /// The most steps along the depth in one pass.
    depth_block: usize,
    pub(crate) l2_elements: usize,
    /// Multiply-adds in a cycle.
    pub(crate) rate: f32,
}

impl GemmKernel {
    /// The best variant for `cpu`, with blocks that suit its caches.
    pub fn select(cpu: &CpuInfo) -> Self {
        Self::with_variant(GEMM.select(cpu), cpu)
    }

    pub(crate) fn with_variant(panel: Kernel<PanelKernel>, cpu: &CpuInfo) -> Self {
        let shape = (panel.function().shape)();
        let l2_elements = cpu.caches().l2 / size_of::<f32>();
        // A piece of a panel, and the one being prefetched, take a fifth of L2 at most.
        let depth_block =
            (l2_elements / 10 / (shape.lanes * shape.vectors)).clamp(64, MAX_DEPTH_BLOCK) & !15;
        Self {
            panel,
            gemv: GEMV.select(cpu),
            copy: CopyKernel::select(cpu),
            activation: ACTIVATION.select(cpu),
            shape,
            depth_block,
            l2_elements,
            rate: (panel.function().rate)(cpu),
        }
    }

    /// The variant's name.
    pub fn name(&self) -> &'static str {
        self.panel.name()
    }

    /// `c = a * b`. It allocates a little scratch memory.
    pub fn multiply(&self, a: Matrix<'_>, b: Matrix<'_>, c: MatrixMut<'_>) -> Result<()> {
        self.multiply_whole(a, Rhs::Scaled(b, 1.0), [b.rows, b.cols], c)
    }

    /// `c = a * b`. It allocates only if the columns of `a` are not adjacent.
    ///
    /// ```
    /// use acl_kernels::{GemmKernel, Matrix, MatrixMut};
    ///
    /// let (kernel, mut c) = (GemmKernel::default(), [0.0; 2]);
    /// let b = kernel.pack(Matrix::new(&[1.0, 2.0, 3.0, 4.0], 2, 2)?, 0.5)?;
    /// kernel.multiply_packed(Matrix::new(&[2.0, 4.0], 1, 2)?, &b, MatrixMut::new(&mut c, 1, 2)?)?;
    /// assert_eq!(c, [7.0, 10.0]);
    /// # Ok::<(), acl_core::Error>(())
    /// ```
    pub fn multiply_packed(&self, a: Matrix<'_>, b: &PackedMatrix, c: MatrixMut<'_>) -> Result<()> {
        self.multiply_whole(a, Rhs::Packed(b.panels()), [b.rows(), b.cols()], c)
    }

    /// The layout of a packed matrix.
    #[doc(hidden)]
    pub fn layout(&self, depth: usize, cols: usize) -> PanelLayout {
        PanelLayout::new(self.shape, depth, cols)
    }

    /// Runs the tile kernel.
    ///
    /// # Safety
    /// The job's pointers cover what its documentation says, and it is no wider than a panel.
    #[inline]
    pub(crate) unsafe fn run_panel(&self, job: &PanelJob) {
        // SAFETY: a `Kernel` has its features, and the caller vouches for the job.
        unsafe { (self.panel.function().run)(job) }
    }

    fn multiply_whole(
        &self,
        lhs: Matrix<'_>,
        rhs: Rhs<'_>,
        [depth, cols]: [usize; 2],
        c: MatrixMut<'_>,
    ) -> Result<()> {
        ensure!(
            (lhs.cols, lhs.rows, cols) == (depth, c.rows, c.cols),
            "GemmKernel: {}x{} times {depth}x{cols} does not give {}x{}",
            lhs.rows,
            lhs.cols,
            c.rows,
            c.cols
        );
        let product = Product { lhs, rhs, epilogue: Epilogue::default() };
        match self.scratch_len(depth, lhs.col_stride == 1, matches!(rhs, Rhs::Packed(_))) {
            0 => self.run_part(&product, [0, 0], c, &mut []),
            len => self.run_part(&product, [0, 0], c, &mut Buffer::zeroed(len)?),
        }
    }

    /// Applies `activation` to a block, unless it is a clamp, which kernels apply themselves.
    ///
    /// # Safety
    /// The block's elements may be read and written.
    #[inline]
    pub(crate) unsafe fn activate(
        &self,
        activation: Activation,
        first: *mut f32,
        shape: [usize; 2],
        row_stride: isize,
    ) {
        if activation.as_clamp().is_none() {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.activation.run_in_place(&activation, first, shape, row_stride as usize) }
        }
    }
}

/// The best variant for the host.
impl Default for GemmKernel {
    fn default() -> Self {
        Self::select(CpuInfo::host())
    }
}
