//! Reading pixels, and the loop over the pixels of a result.

use acl_core::internal::Chunks;
use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};

use super::taps::Taps;
use crate::Context;
use crate::ops::InF32;
use crate::ops::spatial::axes::Axes;
use crate::workspace::Workspace;

/// About the elements of the result that a thread takes at a time.
const CHUNK: usize = 4096;

/// One image, as `[depth, height, width, channels]`.
#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    values: &'a [f32],
    pub(super) size: [usize; 3],
    channels: usize,
}

impl<'a> Image<'a> {
    /// Image `index` of the batch that this is the first of.
    #[inline]
    pub(super) fn nth(self, index: usize) -> Self {
        let len = self.size.iter().product::<usize>() * self.channels;
        Self { values: &self.values[index * len..], ..self }
    }

    #[inline]
    pub(super) fn pixel(self, [z, y, x]: [usize; 3]) -> &'a [f32] {
        &self.values[((z * self.size[1] + y) * self.size[2] + x) * self.channels..][..self.channels]
    }

    /// Folds each of the weighted pixels that `taps` name into `dst`.
    #[inline]
    pub(super) fn fold(self, taps: [&Taps; 3], dst: &mut [f32], step: impl Fn(f32, f32) -> f32) {
        self.fold_from(0, taps, dst, step);
    }

    /// Likewise for the channels from `first` on, into totals of any type.
    #[inline]
    pub(super) fn fold_from<T: Copy>(
        self,
        first: usize,
        taps: [&Taps; 3],
        dst: &mut [T],
        step: impl Fn(T, f32) -> T,
    ) {
        for &(z, front) in taps[0].as_slice() {
            for &(y, top) in taps[1].as_slice() {
                for &(x, left) in taps[2].as_slice() {
                    let (weight, pixel) = (front * top * left, &self.pixel([z, y, x])[first..]);
                    dst.iter_mut().zip(pixel).for_each(|(y, x)| *y = step(*y, weight * x));
                }
            }
        }
    }
}

/// The workspace that [`for_each_pixel`] takes.
pub(super) fn workspace_size(src: &TensorInfo, dst: &TensorInfo) -> Result<usize> {
    let axes = Axes::of(src)?;
    Ok(InF32::ALL.total([&axes.info(src)?, &axes.info(dst)?]))
}

/// Calls `body` with the first image of `src`, and for each pixel of `dst` with the index of its
/// image, its own within that, and its channels to fill. `cost` is the work for an element.
pub(super) fn for_each_pixel<'a>(
    ctx: &Context,
    (src, dst): (&TensorView<'a>, TensorViewMut<'_>),
    mut workspace: Workspace<'a>,
    cost: usize,
    body: impl Fn(Image<'_>, usize, usize, &mut [f32]) + Sync,
) -> Result<()> {
    let axes = Axes::of(src.info())?;
    let [_, size @ .., channels] = axes.dims(src.info())?;
    let pixels: usize = axes.dims(dst.info())?[1..4].iter().product();
    let values = InF32::ALL.read(ctx, axes.view(src)?, &mut workspace)?.as_slice()?;
    let (images, per_chunk) = (Image { values, size, channels }, CHUNK.div_ceil(channels));
    InF32::ALL.write(ctx, axes.view_mut(dst)?, workspace, |dst, _| {
        let work = dst.info().element_count().saturating_mul(cost);
        ctx.for_each(work, Chunks::new(dst.into_slice()?, per_chunk * channels), |(chunk, dst)| {
            let (mut image, mut pixel) = (chunk * per_chunk / pixels, chunk * per_chunk % pixels);
            for dst in dst.chunks_exact_mut(channels) {
                body(images, image, pixel, dst);
                (image, pixel) =
                    if pixel + 1 == pixels { (image + 1, 0) } else { (image, pixel + 1) };
            }
            Ok(())
        })
    })
}
