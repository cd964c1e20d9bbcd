//! Convolution as a product whose rows are windows, read in place through pointers.

use std::ops::Range;

use acl_core::Result;

use super::part::RawPart;
use super::{ConvKernel, ConvShape};
use crate::gemm::{
    AdjacentRows, MAX_DEPTH_BLOCK, Matrix, PanelLayout, Panels, Rhs, RowSource, Table, blocks,
};
use crate::image::{CHANNELS, Image};

/// What a tap in the padding points to.
static ZEROS: [f32; MAX_DEPTH_BLOCK] = [0.0; MAX_DEPTH_BLOCK];

/// The windows of a part, in row-major order of its pixels.
struct Windows<'a> {
    shape: &'a ConvShape,
    /// The channels of one group.
    src: Image,
    outputs: [usize; 5],
    origin: [isize; 3],
    /// The neighbouring taps in a segment: one, or a whole row of the kernel if the source has
    /// its padding in it and no gaps between pixels.
    run: usize,
}

// SAFETY: each pointer is to a pixel that exists or to `ZEROS`. Where `run` is above one, the
// caller of `run_indirect` has promised that the following pixels are there too.
unsafe impl RowSource for Windows<'_> {
    fn segments(&self) -> usize {
        self.shape.taps() / self.run
    }

    fn depth(&self) -> usize {
        self.shape.group_inputs * self.run
    }

    fn locate(&self, rows: Range<usize>, segments: Range<usize>, k: usize, table: &mut Table) {
        let ConvShape { strides, dilations, .. } = self.shape;
        let [_, depth, height, width, _] = self.outputs;
        let step = self.src.strides[3].wrapping_mul(strides[2] as isize);
        for (segment, mut table) in segments.zip(table.chunks_exact_mut(rows.len())) {
            let tap = self.shape.tap(segment * self.run);
            let (line, mut x) = (rows.start / width, rows.start % width);
            let (mut batch, mut z, mut y) =
                (line / height / depth, line / height % depth, line % height);
            // One line of the output at a time, along which only the column changes.
            while !table.is_empty() {
                let at: [isize; 3] = std::array::from_fn(|axis| {
                    self.origin[axis]
                        + ([z, y, x][axis] * strides[axis] + tap[axis] * dilations[axis]) as isize
                });
                let inside = self.src.contains(0, at[0]) && self.src.contains(1, at[1]);
                let (mut pixel, mut column) =
                    (self.src.pixel(batch, at).wrapping_add(k).cast_const(), at[2]);
                let (pointers, rest) = table.split_at_mut(table.len().min(width - x));
                for pointer in pointers {
                    pointer.write(if inside && self.src.contains(2, column) {
                        pixel
                    } else {
                        ZEROS.as_ptr()
                    });
                    (pixel, column) = (pixel.wrapping_offset(step), column + strides[2] as isize);
                }
                (table, x, y) = (rest, 0, y + 1);
                if y == height {
                    (y, z) = (0, z + 1);
                }
                if z == depth {
                    (z, batch) = (0, batch + 1);
                }
            }
        }
    }
}

impl ConvKernel {
    /// The packed weights of one group: a row for each tap and input channel, in that order.
    pub(super) fn group_layout(&self) -> PanelLayout {
        self.gemm.layout(self.shape.taps() * self.shape.group_inputs, self.shape.group_outputs)
    }

    /// # Safety
    /// `weights` has this convolution's shape and may be read.
    pub(super) unsafe fn pack_groups(&self, weights: &Image, packed: &mut [f32]) -> Result<()> {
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
    /// `part` is still borrowed. With `whole_rows`, every window lies inside `part.src`, whose
    /// pixels have no gaps between them along the width.
    pub(super) unsafe fn run_indirect(
        &self,
        packed: &[f32],
        part: &RawPart,
        whole_rows: bool,
    ) -> Result<()> {
        let shape = &self.shape;
        let channels = part.dst.dims[CHANNELS];
        if shape.groups > 1 && channels > shape.group_outputs {
            return blocks(0..channels, shape.group_outputs).try_for_each(|group| {
                // SAFETY: the caller's promise holds for a part of the part.
                unsafe {
                    self.run_indirect(packed, &part.narrow(shape, CHANNELS, group), whole_rows)
                }
            });
        }
        // SAFETY: the product is used only within this call.
        let Some((dst, epilogue)) = (unsafe { part.as_product() }) else {
            let outermost = (0..CHANNELS)
                .find(|&axis| part.dst.dims[axis] > 1)
                .expect("one pixel is evenly spaced");
            return (0..part.dst.dims[outermost]).try_for_each(|index| {
                let part = part.narrow(shape, outermost, index..index + 1);
                // SAFETY: as above.
                unsafe { self.run_indirect(packed, &part, whole_rows) }
            });
        };

        let (group, first_col) =
            (part.first_channel / shape.group_outputs, part.first_channel % shape.group_outputs);
        let src =
            part.src.narrow(CHANNELS, group * shape.group_inputs..(group + 1) * shape.group_inputs);
        let rhs = Rhs::Packed(Panels::nth(packed, self.group_layout(), group));
        // SAFETY: the source is part of `part`.
        let pixels = pointwise_source(shape, src, part).and_then(|src| unsafe { src.matrix() });
        let run = if whole_rows { shape.kernel[2] } else { 1 };
        let windows = Windows { shape, src, outputs: part.dst.dims, origin: part.origin, run };
        let rows = pixels.and_then(AdjacentRows::new);
        let lhs = rows.as_ref().map_or(&windows as &dyn RowSource, |rows| rows);
        self.gemm.multiply_rows(lhs, rhs, first_col, &epilogue, dst, &mut [])
    }
}

/// The pixels that the part reads, if they correspond one to one with those that it writes.
fn pointwise_source(shape: &ConvShape, src: Image, part: &RawPart) -> Option<Image> {
    if shape.taps() > 1 || shape.strides != [1; 3] {
        return None;
    }
    (1..CHANNELS).try_fold(src, |src, axis| {
        let start = usize::try_from(part.origin[axis - 1]).ok()?;
        let end = start + part.dst.dims[axis];
        (end <= src.dims[axis]).then(|| src.narrow(axis, start..end))
    })
}
