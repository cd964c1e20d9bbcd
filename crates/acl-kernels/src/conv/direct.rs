//! Convolution over few channels, as in a network's first layer.
//!
//! Three channels make a poor inner loop. So each band of the input is copied with its padding
//! and channels last, after which a row of a window is one run of `width * channels` elements.
//! In half precision, the copy has an even number of channels.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut};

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

pub(super) fn scratch_len(shape: &ConvShape, width: usize) -> usize {
    let width = width.max(1);
    band_len(shape, band_rows(shape, width), width)
}

impl Indirect {
    /// # Safety
    /// `part` was checked for this kernel. `src` is read instead of its source, and has its batch.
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
        let rows = fitting.find(|&rows| band_len(shape, rows, width) <= scratch.len());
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
        let (element, channels) = (src.info().data_type(), src.shape()[CHANNELS]);
        let padded = self.shape.group_inputs * size_of::<f32>() / element.size();
        let info = TensorInfo::new([1, depth, height, width, padded], element)?;
        let words = &mut scratch[..info.storage_bytes() / size_of::<f32>()];
        words.fill(0.0);
        let mut copy = TensorViewMut::from_bytes(bytemuck::cast_slice_mut(words), info)?;
        // Only whole pixels of `f32` have a fast transposition. So few others are too short a loop.
        let at_once = if element == DataType::F16 && channels < 4 { 1 } else { channels };
        for range in chunks(0..channels, at_once) {
            let to = copy.view_mut().narrow(CHANNELS, range.clone())?;
            self.copy_overlap(&src.narrow(CHANNELS, range)?, origin, to)?;
        }
        Image::of("src", &copy.into_view(), element)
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
