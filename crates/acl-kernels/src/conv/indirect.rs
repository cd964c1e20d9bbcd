//! Convolution as a product whose rows are windows, read in place through pointers.

use std::mem::MaybeUninit;

use acl_core::Result;

use super::part::CheckedPart;
use super::windows::{Located, MAX_SHIFT, Windows};
use super::{ConvKernel, ConvParams};
use crate::gemm::{
    AdjacentRows, Epilogue, Matrix, MatrixMut, PanelLayout, Panels, Rhs, RowSource, blocks,
    even_block,
};
use crate::image::{CHANNELS, Image};

/// The pointers to windows that groups share.
const TABLE: usize = 1024;

impl ConvKernel {
    /// The packed weights of one group: a row for each tap and input channel, in that order.
    pub(super) fn group_layout(&self) -> PanelLayout {
        self.gemm.layout(self.shape.taps() * self.shape.group_inputs, self.shape.group_outputs)
    }

    /// # Safety
    /// `weights` has this convolution's shape.
    pub(super) unsafe fn pack_groups(&self, weights: &Image<'_>, packed: &mut [f32]) -> Result<()> {
        let (shape, layout) = (&self.shape, self.group_layout());
        for (group, packed) in packed.chunks_exact_mut(layout.storage_len().max(1)).enumerate() {
            for tap in 0..shape.taps() {
                let first =
                    weights.pixel(group * shape.group_outputs, shape.tap(tap).map(|i| i as isize));
                let size = [shape.group_inputs, shape.group_outputs];
                // SAFETY: the matrix is one tap of one group's weights.
                let matrix = unsafe {
                    Matrix::from_raw(first, size, [weights.strides[CHANNELS], weights.strides[0]])
                };
                self.gemm.pack_rows(matrix, 1.0, layout, tap * shape.group_inputs, packed)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// `part` was checked for this kernel. With `whole_rows`, every window lies inside
    /// `part.src`, whose pixels have no gaps between them along the width.
    pub(super) unsafe fn run_indirect(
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
            return blocks(0..channels, shape.group_outputs).try_for_each(|group| {
                // SAFETY: the caller's promise holds for a part of the part.
                unsafe {
                    self.run_indirect(packed, part.narrow(shape, CHANNELS, group), whole_rows)
                }
            });
        }
        let CheckedPart { src, origin, first_channel, absent_taps, .. } = part;
        let outputs = part.dst.dims;
        let Some((dst, epilogue)) = part.as_product() else {
            let outermost =
                (0..CHANNELS).find(|&axis| outputs[axis] > 1).expect("one pixel is evenly spaced");
            return (0..outputs[outermost]).try_for_each(|index| {
                let part = part.narrow(shape, outermost, index..index + 1);
                // SAFETY: as above.
                unsafe { self.run_indirect(packed, part, whole_rows) }
            });
        };

        let (group, first_col) =
            (first_channel / shape.group_outputs, first_channel % shape.group_outputs);
        let src =
            src.narrow(CHANNELS, group * shape.group_inputs..(group + 1) * shape.group_inputs);
        let rhs = Rhs::Packed(Panels::nth(packed, self.group_layout(), group));
        let run = if whole_rows { shape.kernel[2] } else { 1 };
        let windows = Windows { shape: *shape, src, outputs, origin, run, absent_taps };
        if has_groups {
            return self.multiply_groups(&windows, (packed, group), &epilogue, dst);
        }
        let rows =
            pointwise_source(&windows).and_then(|src| src.matrix()).and_then(AdjacentRows::new);
        let lhs = rows.as_ref().map_or(&windows as &dyn RowSource, |rows| rows);
        self.gemm.multiply_rows(lhs, rhs, first_col, &epilogue, dst, &mut [])
    }

    /// Computes several groups from `first` on. Finding the windows would take much of a narrow
    /// group's time, so that is done once for all, a block of rows at a time.
    fn multiply_groups(
        &self,
        windows: &Windows<'_>,
        (packed, first): (&[f32], usize),
        epilogue: &Epilogue<'_>,
        mut dst: MatrixMut<'_>,
    ) -> Result<()> {
        let (ConvParams { group_inputs, group_outputs, .. }, taps) =
            (*self.shape, self.shape.taps());
        let (mut table, layout) = ([MaybeUninit::uninit(); TABLE], self.group_layout());
        for rows in blocks(0..dst.rows, even_block(dst.rows, TABLE / taps)) {
            let table = &mut table[..taps * rows.len()];
            windows.locate(rows.clone(), 0..taps, 0, table);
            for (group, cols) in blocks(0..dst.cols, group_outputs).enumerate() {
                let lhs = Located {
                    table,
                    rows: rows.len(),
                    depth: group_inputs,
                    shift: group * group_inputs,
                };
                let (rhs, epilogue) = (
                    Panels::nth(packed, layout, first + group),
                    epilogue.block(rows.clone(), cols.clone())?,
                );
                self.gemm.multiply_rows(
                    &lhs,
                    Rhs::Packed(rhs),
                    0,
                    &epilogue,
                    dst.block(rows.clone(), cols),
                    &mut [],
                )?;
            }
        }
        Ok(())
    }
}

/// The pixels in the windows, if they correspond one to one with those of the output.
fn pointwise_source<'a>(windows: &Windows<'a>) -> Option<Image<'a>> {
    let Windows { shape, src, outputs, origin, .. } = *windows;
    if shape.taps() > 1 || shape.strides != [1; 3] {
        return None;
    }
    (1..CHANNELS).try_fold(src, |src, axis| {
        let start = usize::try_from(origin[axis - 1]).ok()?;
        let end = start + outputs[axis];
        (end <= src.dims[axis]).then(|| src.narrow(axis, start..end))
    })
}
