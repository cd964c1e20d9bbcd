//! Block-quantised weights times rows that are rounded to bytes, on one thread.

use std::fmt;

use acl_core::Result;
use acl_core::internal::ensure;

use super::layout::{QuantizedLayout, QuantizedMatrix};
use super::quantize::{BLOCK_QUANTIZE, QuantizeFn, interleave, quantized_len};
use super::tile::{BlockJob, BlockMicrokernel};
use super::variants::BLOCK_GEMM;
use crate::block::{Block, RowStarts};
use crate::chunks::{chunks, even_chunk};
use crate::cpu::CpuInfo;
use crate::gemm::blocking::MAX_MC;
use crate::gemm::compressed::MAX_DIRECT_DEPTH;
use crate::gemm::epilogue::Epilogue;
use crate::gemm::kernel::GemmKernel;
use crate::gemm::microkernel::Word;
use crate::matrix::{Matrix, MatrixMut};
use crate::registry::Kernel;

/// A whole GEMM, of which threads compute parts.
#[derive(Clone, Copy, Debug)]
pub struct IntegerBlockArgs<'a> {
    /// The left-hand side, whose columns are adjacent.
    pub lhs: Matrix<'a>,
    /// The right-hand side, in the GEMM's [layout](IntegerBlockGemm::layout).
    pub rhs: &'a [Word],
    /// What follows. It does not accumulate.
    pub epilogue: Epilogue<'a>,
}

/// Multiplies by one block-quantised matrix with integer dot products.
///
/// An element of the result is the sum, in the order of the blocks, of each one's exact dot product
/// times its two scales. So it depends neither on the other rows nor on how parts are cut.
#[derive(Clone, Copy, Debug)]
pub struct IntegerBlockGemm {
    layout: QuantizedLayout,
    micro: Kernel<BlockMicrokernel>,
    quantize: Kernel<QuantizeFn>,
    /// For the epilogue.
    floats: GemmKernel,
}

impl IntegerBlockGemm {
    /// The greatest depth. Up to it, no dot product overflows `i32`.
    pub const MAX_DEPTH: usize = MAX_DIRECT_DEPTH;

    /// The best variant for `cpu`.
    pub fn new(cpu: &CpuInfo, matrix: &QuantizedMatrix<'_>) -> Result<Self> {
        const { assert!(Self::MAX_DEPTH * 255 * 127 <= i32::MAX as usize) };
        let depth = matrix.shape[0];
        ensure!(depth <= Self::MAX_DEPTH, "a sum of {depth} products could overflow i32");
        let micro = BLOCK_GEMM.select(cpu);
        let layout = QuantizedLayout::new(matrix, (micro.function().width)())?;
        let (quantize, floats) = (BLOCK_QUANTIZE.select(cpu), GemmKernel::select(cpu));
        Ok(Self { layout, micro, quantize, floats })
    }

    /// How it wants the matrix packed.
    pub fn layout(&self) -> &QuantizedLayout {
        &self.layout
    }

    /// The words of scratch memory that [`run_part`](Self::run_part) needs for up to so many rows.
    pub fn scratch_len(&self, rows: usize) -> usize {
        let spare_rows = usize::from(self.micro.function().pairs_rows);
        (rows.min(self.most_rows()) + spare_rows) * self.row_len()
    }

    /// The words of a quantised row.
    fn row_len(&self) -> usize {
        self.layout.blocks * quantized_len(self.layout.format.block_size)
    }

    /// The words that each side of a cache block, and its result, may take in L2.
    fn budget(&self) -> usize {
        self.floats.micro.l2_words / 4
    }

    /// The rows that are quantised at once, in whole tiles.
    fn most_rows(&self) -> usize {
        let mr = self.micro.function().mr;
        let fitting = (self.budget() / self.row_len().max(1)).min(MAX_MC);
        (fitting / mr).max(1) * mr
    }

    /// Computes the part `dst` of a result, whose first element is at `[row, col]` of the whole.
    /// `col` is a multiple of the panel width.
    pub fn run_part(
        &self,
        args: &IntegerBlockArgs<'_>,
        [row, col]: [usize; 2],
        mut dst: MatrixMut<'_>,
        scratch: &mut [Word],
    ) -> Result<()> {
        let (IntegerBlockArgs { lhs, rhs, epilogue }, layout) = (args, &self.layout);
        let fits_lhs =
            lhs.cols == layout.depth && lhs.col_stride == 1 && row + dst.rows <= lhs.rows;
        let has_panels = col.is_multiple_of(layout.width()) && col + dst.cols <= layout.cols;
        ensure!(
            fits_lhs && has_panels && rhs.len() >= layout.storage_len() && !epilogue.accumulate,
            "the operands do not suit a matrix of {layout:?}"
        );
        ensure!(scratch.len() >= self.scratch_len(dst.rows), "the workspace is too small");

        let micro = self.micro.function();
        let mc = even_chunk(dst.rows, self.most_rows()).next_multiple_of(micro.mr);
        let panel_words = layout.panel_len().max(mc.min(dst.rows).max(1) * layout.width());
        let nc = (self.budget() / panel_words).max(1) * layout.width();
        for rows in chunks(0..dst.rows, mc) {
            let of_whole = row + rows.start..row + rows.end;
            self.quantize_rows(lhs.block(of_whole.clone(), 0..lhs.cols).into(), scratch);
            for cols in chunks(0..dst.cols, nc) {
                let terms = epilogue.part(of_whole.clone(), col + cols.start..col + cols.end)?;
                let sums = dst.block(rows.clone(), cols.clone());
                let job = BlockJob {
                    rows: sums.rows,
                    cols: sums.cols,
                    blocks: layout.blocks,
                    format: layout.format,
                    inputs: RowStarts::new(scratch.as_ptr(), self.row_len() as isize),
                    panels: rhs[layout.panel_start(col + cols.start)..].as_ptr(),
                    sums: RowStarts::new(sums.first, sums.row_stride),
                };
                // SAFETY: a `Kernel` has its features, and the layout has its width. The rows were
                // just quantised, and the panels and the sums exist.
                unsafe { micro.run[usize::from(layout.format.bits == 8)](&job) };
                terms.apply(&self.floats, sums)?;
            }
        }
        Ok(())
    }

    fn quantize_rows(&self, rows: Block<'_>, scratch: &mut [Word]) {
        let (count, len) = (rows.shape()[0], self.row_len());
        if len == 0 {
            return;
        }
        let (quantized, spare) = scratch.split_at_mut(count * len);
        for (row, to) in quantized.chunks_exact_mut(len).enumerate() {
            // SAFETY: a `Kernel` has its features.
            unsafe { self.quantize.function()(rows.row(row), self.layout.format, to) };
        }
        if self.micro.function().pairs_rows {
            quantized
                .chunks_exact_mut(2 * len)
                .for_each(|pair| interleave(pair, &mut spare[..len]));
        }
    }
}

/// The variant, such as `blocks i8 avx512-vnni`.
impl fmt::Display for IntegerBlockGemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blocks i8 {}", self.micro.name())
    }
}
