//! Dukhan's indirect convolution: a GEMM whose rows are windows, read in place through pointers.

use std::mem::MaybeUninit;

use acl_core::Result;

use super::part::CheckedPart;
use super::shape::{ConvParams, ConvShape};
use super::windows::{Located, MAX_SHIFT, Windows};
use crate::chunks::{chunks, even_chunk};
use crate::gemm::{Epilogue, GemmKernel, PanelLayout, Panels, Rhs, RowSource};
use crate::image::{CHANNELS, Image};
use crate::matrix::{Matrix, MatrixMut};

/// The pointers to windows that groups share.
const TABLE: usize = 1024;

/// The method that takes any shape.
#[derive(Clone, Copy, Debug)]
pub(super) struct Indirect {
    pub(super) shape: ConvShape,
    pub(super) gemm: GemmKernel,
}

impl Indirect {
    /// The packed weights of one group: a row for each tap and input channel, in that order.
    pub(super) fn group_layout(&self) -> PanelLayout {
        self.gemm.layout(self.shape.taps() * self.shape.group_inputs, self.shape.group_outputs)
    }

    /// Packs each group in `layout`.
    ///
    /// # Safety
    /// `weights` has this convolution's shape.
    pub(super) unsafe fn pack(
        &self,
        weights: &Image<'_>,
        layout: PanelLayout,
        packed: &mut [f32],
    ) -> Result<()> {
        // The direct method in half precision has a row of zeros after an odd number of channels.
        let (shape, per_tap) = (&self.shape, layout.depth / self.shape.taps());
        for (group, packed) in packed.chunks_exact_mut(layout.storage_len().max(1)).enumerate() {
            for tap in 0..shape.taps() {
                let first =
                    weights.pixel(group * shape.group_outputs, shape.tap(tap).map(|i| i as isize));
                let size = [shape.group_inputs, shape.group_outputs];
                // SAFETY: the matrix is one tap of one group's weights.
                let matrix = unsafe {
                    Matrix::from_raw(first, size, [weights.strides[CHANNELS], weights.strides[0]])
                };
                self.gemm.pack_rows(matrix, 1.0, layout, tap * per_tap, packed)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// `part` was checked for this kernel. With `whole_rows`, every window lies inside
    /// `part.src`, whose pixels have no gaps between them along the width.
    pub(super) unsafe fn run(
        &self,
        packed: &[f32],
        mut part: CheckedPart<'_>,
        whole_rows: bool,
    ) -> Result<()> {
        let shape = &self.shape;
        let channels = part.dst.dims[CHANNELS];
        let has_groups = shape.groups > 1 && channels > shape.group_outputs;
        let shares_windows =
            shape.taps() > 1 && shape.taps() <= TABLE / 16 && part.src.dims[CHANNELS] <= MAX_SHIFT;
        if has_groups && !shares_windows {
            return chunks(0..channels, shape.group_outputs).try_for_each(|group| {
                // SAFETY: the caller's promise holds for a part of the part.
                unsafe { self.run(packed, part.narrow(shape, CHANNELS, group), whole_rows) }
            });
        }
        let CheckedPart { src, origin, first_channel, absent_taps, .. } = part;
        let outputs = part.dst.dims;
        let Some((dst, epilogue)) = part.as_matrix() else {
            let outermost =
                (0..CHANNELS).find(|&axis| outputs[axis] > 1).expect("one pixel is evenly spaced");
            return (0..outputs[outermost]).try_for_each(|index| {
                let part = part.narrow(shape, outermost, index..index + 1);
                // SAFETY: as above.
                unsafe { self.run(packed, part, whole_rows) }
            });
        };

        let (group, first_col) =
            (first_channel / shape.group_outputs, first_channel % shape.group_outputs);
        let src =
            src.narrow(CHANNELS, group * shape.group_inputs..(group + 1) * shape.group_inputs);
        let rhs = Rhs::Packed(Panels::nth(packed, self.group_layout(), group));
        let run = if whole_rows { shape.kernel[2] } else { 1 };
        let windows = Windows { shape: *shape, src: src.cast(), outputs, origin, run, absent_taps };
        if has_groups {
            return self.multiply_groups(&windows, packed, group, &epilogue, dst);
        }
        let rows = windows.as_matrix();
        let lhs = rows.as_ref().map_or(&windows as &dyn RowSource, |rows| rows);
        self.gemm.multiply_rows(lhs, rhs, first_col, &epilogue, dst, &mut [])
    }

    /// Computes several groups from `first` on. Finding the windows would take much of a small
    /// group's time, so that is done once for all, a block of rows at a time.
    fn multiply_groups(
        &self,
        windows: &Windows<'_>,
        packed: &[f32],
        first: usize,
        epilogue: &Epilogue<'_>,
        mut dst: MatrixMut<'_>,
    ) -> Result<()> {
        let (ConvParams { group_inputs, group_outputs, .. }, taps) =
            (*self.shape, self.shape.taps());
        let (mut table, layout) = ([MaybeUninit::uninit(); TABLE], self.group_layout());
        for rows in chunks(0..dst.rows, even_chunk(dst.rows, TABLE / taps)) {
            let table = &mut table[..taps * rows.len()];
            windows.locate(rows.clone(), 0..taps, 0, table);
            for (group, cols) in chunks(0..dst.cols, group_outputs).enumerate() {
                let lhs = Located {
                    table,
                    rows: rows.len(),
                    depth: group_inputs,
                    shift: group * group_inputs,
                };
                let rhs = Rhs::Packed(Panels::nth(packed, layout, first + group));
                let epilogue = epilogue.part(rows.clone(), cols.clone())?;
                let dst = dst.block(rows.clone(), cols);
                self.gemm.multiply_rows(&lhs, rhs, 0, &epilogue, dst, &mut [])?;
            }
        }
        Ok(())
    }
}
