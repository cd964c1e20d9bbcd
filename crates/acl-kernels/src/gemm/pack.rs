//! Right-hand sides cut into panels, each of which a kernel reads from end to end.

use std::ops::Range;

use acl_core::Result;
use acl_core::internal::{Buffer, ensure};

use super::{GemmKernel, Matrix, PanelShape};
use crate::copy::Transposition;

/// Where the elements of a packed `depth` by `cols` matrix lie: panel after panel, each of them
/// row-major, and padded with zeros to whole vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PanelLayout {
    pub(crate) depth: usize,
    pub(crate) cols: usize,
    /// The columns in each panel but the last.
    pub(crate) width: usize,
    pub(crate) lanes: usize,
}

impl PanelLayout {
    /// As few panels as can be, of nearly equal width: six vectors are two threes.
    pub(super) fn new(shape: PanelShape, depth: usize, cols: usize) -> Self {
        let vectors = cols.div_ceil(shape.lanes).max(1);
        let width = vectors.div_ceil(vectors.div_ceil(shape.vectors)) * shape.lanes;
        Self { depth, cols, width, lanes: shape.lanes }
    }

    /// The columns in a panel. A part of a product starts at a multiple of this.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The elements of storage.
    pub fn storage_len(&self) -> usize {
        self.depth.saturating_mul(self.cols.next_multiple_of(self.lanes))
    }

    /// The columns of each panel that holds anything. With no depth, storage does not bound them.
    pub(super) fn panels(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        blocks(0..if self.depth == 0 { 0 } else { self.cols }, self.width)
    }

    /// The position of row `k` of the panel that starts at `col`, and the panel's row stride.
    #[inline]
    pub(crate) fn locate(&self, k: usize, col: usize) -> (usize, usize) {
        let stride = self.width.min((self.cols - col).next_multiple_of(self.lanes));
        (col * self.depth + k * stride, stride)
    }
}

/// Borrowed panels.
#[derive(Clone, Copy, Debug)]
pub struct Panels<'a> {
    pub(crate) data: &'a [f32],
    pub(crate) layout: PanelLayout,
}

impl<'a> Panels<'a> {
    /// Matrix `index` of those that lie one after another in `data`.
    pub fn nth(data: &'a [f32], layout: PanelLayout, index: usize) -> Self {
        Self { data: &data[index * layout.storage_len()..][..layout.storage_len()], layout }
    }

    /// Rows `ks` of the panel that starts at `col`, and their stride.
    #[inline]
    pub(super) fn rows(&self, ks: Range<usize>, col: usize) -> (*const f32, isize) {
        let (start, stride) = self.layout.locate(ks.start, col);
        (self.data[start..][..ks.len() * stride].as_ptr(), stride as isize)
    }
}

/// The right-hand side of a product, rearranged once for the [`GemmKernel`] that packed it.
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

    #[doc(hidden)]
    pub fn panels(&self) -> Panels<'_> {
        Panels::nth(&self.data, self.layout, 0)
    }
}

impl GemmKernel {
    /// Packs `scale * b`, for a right-hand side that many products will use.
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
            self.gather(b.block(0..b.rows, cols), scale, &mut packed[start..], stride);
        }
        Ok(())
    }

    /// Writes `scale * block` to `to` in rows of `stride` elements, padded with zeros.
    pub(crate) fn gather(&self, block: Matrix<'_>, scale: f32, to: &mut [f32], stride: usize) {
        let Matrix { first, rows, cols, row_stride, col_stride, .. } = block;
        let to = &mut to[..rows * stride];
        assert!(cols <= stride);
        if to.is_empty() {
            return;
        }
        if cols < stride {
            to.fill(0.0);
        }
        if col_stride == 1 {
            for (row, to) in to.chunks_exact_mut(stride).enumerate() {
                // SAFETY: the row's elements are adjacent, and the matrix borrows them.
                let from = unsafe { std::slice::from_raw_parts(block.at(row, 0), cols) };
                to[..cols].copy_from_slice(from);
            }
        } else if row_stride == 1 {
            let job = Transposition {
                src: first,
                src_stride: col_stride,
                dst: to.as_mut_ptr(),
                dst_stride: stride as isize,
                rows: cols,
                cols: rows,
                planes: 1,
                plane_strides: [0; 2],
            };
            // SAFETY: the job reads the block, and writes `cols` elements in each row of `to`.
            unsafe { self.copy.0.function()(job) };
        } else {
            for (row, to) in to.chunks_exact_mut(stride).enumerate() {
                for (col, to) in to[..cols].iter_mut().enumerate() {
                    // SAFETY: the element is within the block.
                    *to = unsafe { *block.at(row, col) };
                }
            }
        }
        if scale != 1.0 {
            to.iter_mut().for_each(|element| *element *= scale);
        }
    }
}

/// `range` in pieces of `size`, of which the last may be shorter.
#[inline]
pub(crate) fn blocks(
    range: Range<usize>,
    size: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// The size that cuts `len` into as few pieces of at most `limit` as can be, evenly.
#[inline]
pub(crate) fn even_block(len: usize, limit: usize) -> usize {
    len.div_ceil(len.div_ceil(limit.max(1)).max(1)).max(1)
}
