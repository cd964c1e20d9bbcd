//! Convolution over few channels, as in a network's first layer.
//!
//! Three channels make a poor inner loop. So each band of the input is copied with its padding
//! and channels last, after which a row of a window is one run of `width * channels` elements.
//! In half precision, the copy has an even number of channels, and is then rounded.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut};

use super::half::round_to_pairs;
use super::indirect::Indirect;
use super::part::CheckedPart;
use super::shape::ConvShape;
use crate::chunks::chunks;
use crate::image::{CHANNELS, Image};

/// Output pixels in a band: enough that little of the input is copied twice.
const BAND_PIXELS: usize = 1024;

/// The words of a band of `rows` by `width` outputs.
fn band_len(shape: &ConvShape, rows: usize, width: usize) -> usize {
    let dims = [shape.span(0, 1), shape.span(1, rows), shape.span(2, width)];
    dims.into_iter().fold(shape.group_inputs, usize::saturating_mul)
}

fn band_rows(shape: &ConvShape, width: usize) -> usize {
    (BAND_PIXELS / width.saturating_mul(shape.strides[1])).clamp(1, 16)
}

impl Indirect {
    /// The words of scratch memory for each word of a band.
    fn copies(&self) -> usize {
        if self.gemm.micro.is_half { 3 } else { 1 }
    }

    pub(super) fn direct_scratch_len(&self, width: usize) -> usize {
        let (shape, width) = (&self.shape, width.max(1));
        band_len(shape, band_rows(shape, width), width).saturating_mul(self.copies())
    }

    /// # Safety
    /// `part` was checked for this kernel, and `src` is its source.
    pub(super) unsafe fn run_direct(
        &self,
        packed: &[f32],
        mut part: CheckedPart<'_>,
        src: &TensorView<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let shape = &self.shape;
        let [batches, depth, height, width, _] = part.dst.dims;
        let mut fitting = (1..=band_rows(shape, width)).rev();
        let rows =
            fitting.find(|&rows| band_len(shape, rows, width) <= scratch.len() / self.copies());
        ensure!(rows.is_some(), "the workspace is too small");
        for (batch, z) in (0..batches).flat_map(|batch| (0..depth).map(move |z| (batch, z))) {
            let mut image = part.narrow(shape, 0, batch..batch + 1);
            let mut plane = image.narrow(shape, 1, z..z + 1);
            for rows in chunks(0..height, rows.unwrap_or(1)) {
                let spans = [shape.span(0, 1), shape.span(1, rows.len()), shape.span(2, width)];
                let band = plane.narrow(shape, 2, rows);
                let src =
                    self.copy_band(&src.narrow(0, batch..batch + 1)?, band.origin, spans, scratch)?;
                let band = CheckedPart { src, origin: [0; 3], ..band };
                // SAFETY: the copy spans every window of the band, and has no gaps.
                unsafe { self.run(packed, band, true)? };
            }
        }
        Ok(())
    }

    /// The pixels of one image from `origin` on, with zeros for those that it lacks.
    fn copy_band<'s>(
        &self,
        src: &TensorView<'_>,
        origin: [isize; 3],
        [depth, height, width]: [usize; 3],
        scratch: &'s mut [f32],
    ) -> Result<Image<'s>> {
        let is_half = self.gemm.micro.is_half;
        let dims = [1, depth, height, width, self.shape.group_inputs << u8::from(is_half)];
        let (copy, rounded) = scratch.split_at_mut(dims.iter().product());
        copy.fill(0.0);
        let channels =
            TensorViewMut::new(copy, dims)?.narrow(CHANNELS, 0..src.shape()[CHANNELS])?;
        self.copy_overlap(src, origin, channels)?;
        if !is_half {
            return Image::new("src", &TensorView::new(copy, dims)?);
        }
        let (pairs, info) = (round_to_pairs(copy, rounded), TensorInfo::new(dims, DataType::F16)?);
        Image::of("src", &TensorView::from_bytes(bytemuck::cast_slice(pairs), info)?, DataType::F16)
    }

    /// Copies what `src` has of the region that starts at `origin` and has the size of `dst`.
    fn copy_overlap(
        &self,
        src: &TensorView<'_>,
        origin: [isize; 3],
        mut dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let mut src = src.clone();
        for (axis, start) in (1..).zip(origin) {
            let (first, end) = (
                start.max(0),
                (start + dst.shape()[axis] as isize).min(src.shape()[axis] as isize),
            );
            if first >= end {
                return Ok(());
            }
            src = src.narrow(axis, first as usize..end as usize)?;
            dst = dst.narrow(axis, (first - start) as usize..(end - start) as usize)?;
        }
        self.gemm.copy.run(&src, dst)
    }
}
