//! Packing right-hand sides of `f32`.

use acl_core::Result;
use acl_core::internal::{Buffer, ensure};

use super::kernel::GemmKernel;
use super::panels::{PanelLayout, Panels};
use crate::block::BlockMut;
use crate::matrix::Matrix;

/// The right-hand side of a GEMM, rearranged once for the [`GemmKernel`] that packed it.
#[derive(Debug)]
pub struct PackedMatrix {
    data: Buffer<f32>,
    layout: PanelLayout,
}

impl PackedMatrix {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.depth
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.layout.cols
    }

    pub(super) fn panels(&self) -> Panels<'_> {
        Panels::nth(&self.data, self.layout, 0)
    }
}

impl GemmKernel {
    /// Packs `scale * b`, for a right-hand side that many GEMMs will use.
    pub fn pack(&self, b: Matrix<'_>, scale: f32) -> Result<PackedMatrix> {
        let layout = self.layout(b.rows, b.cols);
        let mut data = Buffer::zeroed(layout.storage_len())?;
        self.pack_rows(b, scale, layout, 0, &mut data)?;
        Ok(PackedMatrix { data, layout })
    }

    /// Packs `scale * b` as the rows from `first_row` on of the matrix in `packed`.
    #[doc(hidden)]
    pub fn pack_rows(
        &self,
        b: Matrix<'_>,
        scale: f32,
        layout: PanelLayout,
        first_row: usize,
        packed: &mut [f32],
    ) -> Result<()> {
        ensure!(
            b.cols == layout.cols
                && first_row + b.rows <= layout.depth
                && packed.len() >= layout.storage_len(),
            "{} rows of {} do not fit {layout:?}",
            b.rows,
            b.cols
        );
        for cols in layout.panels() {
            let (start, stride) = layout.locate(first_row, cols.start);
            let rows = &mut packed[start..][..b.rows * stride];
            self.gather(b.block(0..b.rows, cols), rows, stride);
            rescale(rows, scale);
        }
        Ok(())
    }

    /// Writes `block` to `to` in rows of `stride` elements, padded with zeros.
    pub(super) fn gather(&self, block: Matrix<'_>, to: &mut [f32], stride: usize) {
        let Matrix { rows, cols, row_stride, col_stride, .. } = block;
        if row_stride != 1 || col_stride == 1 {
            return block.copy_to(to, stride);
        }
        if cols < stride {
            to[..rows * stride].fill(0.0);
        }
        if !self.copy.transposes(block.into(), &mut BlockMut::strided(to, [rows, cols], stride)) {
            block.copy_to(to, stride);
        }
    }
}

/// Multiplies what was just packed, while it is in cache. Most factors are one, and cost no pass.
pub(super) fn rescale(values: &mut [f32], factor: f32) {
    match factor {
        1.0 => {}
        _ => values.iter_mut().for_each(|value| *value *= factor),
    }
}
