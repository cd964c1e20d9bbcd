//! Widely dilated convolutions, many of whose taps fall in the padding.
//!
//! The output is cut into zones within which the same taps reach the image, and the others are
//! left out. Which those are depends on the pixel alone, so the bits do not depend on the parts.

use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::part::RawPart;
use super::{ConvKernel, ConvShape};
use crate::gemm::{MAX_BLOCK_ROWS, blocks, even_block};
use crate::image::{CHANNELS, Image, taps_within};

/// Below this, the zones at the border are too thin to pay for reading the weights once more.
const MIN_DILATION: usize = 6;

/// Each tap is a pass of its own, which needs some depth to be efficient.
const MIN_CHANNELS: usize = 96;

pub(super) fn suits(shape: &ConvShape) -> bool {
    shape.groups == 1
        && shape.group_inputs >= MIN_CHANNELS
        && shape.taps() <= u64::BITS as usize
        && (0..3).any(|axis| shape.kernel[axis] > 1 && shape.dilations[axis] >= MIN_DILATION)
}

/// The pixels of a zone are seldom evenly spaced, so blocks of them are computed here first.
pub(super) fn scratch_len(shape: &ConvShape) -> usize {
    shape.outputs().saturating_mul(MAX_BLOCK_ROWS)
}

/// The runs of outputs along a spatial axis, each with the taps that reach the image.
fn zones(
    shape: &ConvShape,
    part: &RawPart,
    axis: usize,
) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let present = move |output: usize| {
        let first = part.origin[axis] + (output * shape.strides[axis]) as isize;
        let image = 0..part.src.dims[1 + axis] as isize;
        taps_within(first, shape.dilations[axis], shape.kernel[axis], image)
    };
    let (mut next, len) = (0, part.dst.dims[1 + axis]);
    std::iter::from_fn(move || {
        let (start, taps) = (next, (next < len).then(|| present(next))?);
        next = (start..len).find(|&output| present(output) != taps).unwrap_or(len);
        Some((start..next, taps))
    })
}

/// A bit for each tap outside the box `present`. A product needs a pass, so an empty box has none.
fn absent_taps(shape: &ConvShape, present: [&Range<usize>; 3]) -> u64 {
    if present.iter().any(|taps| taps.is_empty()) {
        return 0;
    }
    let is_absent =
        |&tap: &usize| shape.tap(tap).iter().zip(present).any(|(at, taps)| !taps.contains(at));
    (0..shape.taps()).filter(is_absent).map(|tap| 1 << tap).sum()
}

impl ConvKernel {
    /// # Safety
    /// `part` is still borrowed, and has no addend.
    pub(super) unsafe fn run_dilated(
        &self,
        packed: &[f32],
        part: &RawPart,
        scratch: &mut [f32],
    ) -> Result<()> {
        let shape = &self.shape;
        ensure!(scratch.len() >= scratch_len(shape), "the workspace is too small");
        for (planes, z) in zones(shape, part, 0) {
            for (lines, y) in zones(shape, part, 1) {
                for (columns, x) in zones(shape, part, 2) {
                    let zone = RawPart { absent_taps: absent_taps(shape, [&z, &y, &x]), ..*part }
                        .narrow(shape, 1, planes.clone())
                        .narrow(shape, 2, lines.clone())
                        .narrow(shape, 3, columns);
                    // SAFETY: the caller's promise holds for a part of the part.
                    unsafe { self.run_zone(packed, &zone, scratch) }?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`run_dilated`](Self::run_dilated), and `scratch` has [`scratch_len`] elements.
    unsafe fn run_zone(&self, packed: &[f32], zone: &RawPart, scratch: &mut [f32]) -> Result<()> {
        let (dims, pixels) = (zone.dst.dims, zone.dst.pixels());
        if zone.dst.pixel_stride().is_some() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.run_indirect(packed, zone, false) };
        }
        if pixels > MAX_BLOCK_ROWS {
            let axis = (0..CHANNELS).find(|&axis| dims[axis] > 1).expect("it has many pixels");
            let step = even_block(dims[axis], (MAX_BLOCK_ROWS * dims[axis] / pixels).max(1));
            return blocks(0..dims[axis], step).try_for_each(|block| {
                // SAFETY: it holds for a part of the zone.
                unsafe { self.run_zone(packed, &zone.narrow(&self.shape, axis, block), scratch) }
            });
        }
        let strides = std::array::from_fn(|axis| dims[axis + 1..].iter().product::<usize>() as _);
        let dst = Image { first: scratch.as_mut_ptr(), dims, strides };
        // SAFETY: `scratch` has room for this many pixels with all the channels.
        unsafe { self.run_indirect(packed, &RawPart { dst, ..*zone }, false) }?;

        let [_, depth, height, width, channels] = dims;
        for (pixel, values) in scratch.chunks_exact(channels).take(pixels).enumerate() {
            let (line, plane) = (pixel / width, pixel / width / height);
            let at = [plane % depth, line % height, pixel % width].map(|index| index as isize);
            // SAFETY: the pixel is one of the zone's, and its channels are adjacent.
            unsafe { zone.dst.pixel(plane / depth, at).copy_from(values.as_ptr(), channels) };
        }
        Ok(())
    }
}
