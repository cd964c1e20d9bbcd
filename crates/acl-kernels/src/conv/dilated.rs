//! Widely dilated convolutions, many of whose taps fall in the padding.
//!
//! The output is cut into zones within which the same taps reach the image, and the others are
//! left out. Which those are depends on the pixel alone, so the bits do not depend on the parts.

use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{Result, TensorViewMut};

use super::indirect::Indirect;
use super::part::CheckedPart;
use super::shape::ConvShape;
use crate::chunks::{chunks, even_chunk};
use crate::gemm::MAX_MC;
use crate::image::{CHANNELS, ImageMut};
use crate::taps::taps_within;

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
    shape.outputs().saturating_mul(MAX_MC)
}

/// The runs of outputs along a spatial axis, each with the taps that reach the image.
fn zones<'s>(
    shape: &'s ConvShape,
    part: &CheckedPart<'_>,
    axis: usize,
) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<'s> {
    let (origin, size) = (part.origin[axis], part.src.dims[1 + axis] as isize);
    let present = move |output: usize| {
        let first = origin + (output * shape.strides[axis]) as isize;
        taps_within(first, shape.dilations[axis], shape.kernel[axis], 0..size)
    };
    let (mut next, len) = (0, part.dst.dims[1 + axis]);
    std::iter::from_fn(move || {
        let (start, taps) = (next, (next < len).then(|| present(next))?);
        next = (start..len).find(|&output| present(output) != taps).unwrap_or(len);
        Some((start..next, taps))
    })
}

/// A bit for each tap outside the box `present`. A GEMM needs a pass, so an empty box has none.
fn absent_taps(shape: &ConvShape, present: [&Range<usize>; 3]) -> u64 {
    if present.iter().any(|taps| taps.is_empty()) {
        return 0;
    }
    let is_absent =
        |&tap: &usize| shape.tap(tap).iter().zip(present).any(|(at, taps)| !taps.contains(at));
    (0..shape.taps()).filter(is_absent).map(|tap| 1 << tap).sum()
}

impl Indirect {
    /// # Safety
    /// `part` was checked for this kernel, and has no addend.
    pub(super) unsafe fn run_dilated(
        &self,
        packed: &[f32],
        mut part: CheckedPart<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let shape = &self.shape;
        ensure!(scratch.len() >= scratch_len(shape), "the workspace is too small");
        for (planes, z) in zones(shape, &part, 0) {
            let mut planes = part.narrow(shape, 1, planes);
            for (lines, y) in zones(shape, &planes, 1) {
                let mut lines = planes.narrow(shape, 2, lines);
                for (columns, x) in zones(shape, &lines, 2) {
                    let mut zone = lines.narrow(shape, 3, columns);
                    zone.absent_taps = absent_taps(shape, [&z, &y, &x]);
                    // SAFETY: the caller's promise holds for a part of the part.
                    unsafe { self.run_zone(packed, zone, scratch) }?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`run_dilated`](Self::run_dilated).
    unsafe fn run_zone(
        &self,
        packed: &[f32],
        mut zone: CheckedPart<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (dims, pixels) = (zone.dst.dims, zone.dst.pixels());
        if zone.dst.pixel_stride().is_some() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.run(packed, zone, false) };
        }
        if pixels > MAX_MC {
            let axis = (0..CHANNELS).find(|&axis| dims[axis] > 1).expect("it has many pixels");
            let step = even_chunk(dims[axis], (MAX_MC * dims[axis] / pixels).max(1));
            return chunks(0..dims[axis], step).try_for_each(|block| {
                // SAFETY: it holds for a part of the zone.
                unsafe { self.run_zone(packed, zone.narrow(&self.shape, axis, block), scratch) }
            });
        }
        let scratch = &mut scratch[..pixels * dims[CHANNELS]];
        let dst = ImageMut::new("the zone", TensorViewMut::new(scratch, dims)?)?;
        // SAFETY: the output has the zone's dimensions.
        unsafe { self.run(packed, CheckedPart { dst, ..zone }, false) }?;

        let [_, depth, height, width, channels] = dims;
        for (pixel, values) in scratch.chunks_exact(channels).enumerate() {
            let (line, plane) = (pixel / width, pixel / width / height);
            let at = [plane % depth, line % height, pixel % width].map(|index| index as isize);
            // SAFETY: the pixel is one of the zone's, and its channels are adjacent.
            unsafe { zone.dst.pixel(plane / depth, at).copy_from(values.as_ptr(), channels) };
        }
        Ok(())
    }
}
