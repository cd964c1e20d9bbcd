//! Reading pixels, and the loop over the pixels of a result.

use super::taps::Taps;
use crate::image_axes::Axes;
use crate::numeric::Real;
use crate::operator::prelude::*;

/// About the elements of the result that a thread takes at a time.
const CHUNK: usize = 4096;

/// One image, as `[depth, height, width, channels]`.
#[derive(Clone, Copy)]
pub(super) struct Image<'a, F> {
    values: &'a [F],
    pub(super) size: [usize; 3],
    channels: usize,
}

impl<'a, F: Real> Image<'a, F> {
    /// Image `index` of the batch that this is the first of.
    #[inline]
    pub(super) fn nth(self, index: usize) -> Self {
        let len = self.size.iter().product::<usize>() * self.channels;
        Self { values: &self.values[index * len..], ..self }
    }

    #[inline]
    pub(super) fn pixel(self, [z, y, x]: [usize; 3]) -> &'a [F] {
        &self.values[((z * self.size[1] + y) * self.size[2] + x) * self.channels..][..self.channels]
    }

    /// [`fold`](Self::fold) in one pass, for the four corners around a place in plane `z`. Each
    /// channel goes on from `start` of what it holds.
    #[inline(always)]
    pub(super) fn fold_corners<T: Copy>(
        self,
        [z, first]: [usize; 2],
        [[top, bottom], [left, right]]: [[(usize, F); 2]; 2],
        dst: &mut [T],
        start: impl Fn(T) -> T,
        step: impl Fn(T, F) -> T,
    ) {
        let corner = |(y, high): (usize, F), (x, wide): (usize, F)| {
            (high * wide, &self.pixel([z, y, x])[first..][..dst.len()])
        };
        let corners =
            [corner(top, left), corner(top, right), corner(bottom, left), corner(bottom, right)];
        for (channel, y) in dst.iter_mut().enumerate() {
            *y = corners
                .iter()
                .fold(start(*y), |y, (weight, pixel)| step(y, *weight * pixel[channel]));
        }
    }

    /// Folds the weighted pixels that `taps` name into `dst`, which has the channels from `first` on.
    #[inline(always)]
    pub(super) fn fold<T: Copy>(
        self,
        first: usize,
        taps: [&Taps<F>; 3],
        dst: &mut [T],
        step: impl Fn(T, F) -> T,
    ) {
        if let (&[(z, weight)], &[top, bottom], &[left, right]) =
            (taps[0].as_slice(), taps[1].as_slice(), taps[2].as_slice())
            && weight == F::ONE
        {
            return self.fold_corners([z, first], [[top, bottom], [left, right]], dst, |y| y, step);
        }
        for &(z, front) in taps[0].as_slice() {
            for &(y, top) in taps[1].as_slice() {
                for &(x, left) in taps[2].as_slice() {
                    let (weight, pixel) = (front * top * left, &self.pixel([z, y, x])[first..]);
                    dst.iter_mut().zip(pixel).for_each(|(y, &x)| *y = step(*y, weight * x));
                }
            }
        }
    }
}

/// Declares a result of these five dimensions, and has the first input and it staged for
/// [`for_each_pixel`]. The other inputs become slices, of `f64` if the result is and else of `f32`.
pub(super) fn plan_images(
    planner: &mut Planner<'_>,
    src: &TensorInfo,
    dims: [usize; 5],
    data_type: DataType,
) -> Result<()> {
    let axes = Axes::of(src)?;
    planner.output("dst", axes.channels_innermost(axes.result(src, dims, data_type)?)?)?;
    let staging =
        Staging::CONTIGUOUS.of(if data_type == DataType::F64 { data_type } else { DataType::F32 });
    planner.stage_input(0, axes.staging(staging));
    planner.stage_output(0, axes.staging(staging));
    (1..planner.all_inputs().len()).for_each(|at| planner.stage_input(at, staging));
    Ok(())
}

/// Calls `body` with the first image of the source, and for each pixel of the result with the index
/// of its image, its own within that, and its channels to fill. `cost` is the work for an element.
pub(super) fn for_each_pixel<F: Real>(
    run: &mut Run<'_>,
    cost: usize,
    body: impl Fn(Image<'_, F>, usize, usize, &mut [F]) + Sync,
) -> Result<()> {
    let ([src], [dst]) = run.operands();
    let axes = Axes::of(src.info())?;
    let [_, size @ .., channels] = axes.dims(src.info())?;
    let images = Image { values: axes.view(src)?.as_slice()?, size, channels };
    let [_, size @ .., channels] = axes.dims(dst.info())?;
    let pixels: usize = size.iter().product();
    let (dst, per_chunk) = (axes.view_mut(dst)?.into_slice()?, CHUNK.div_ceil(channels));
    let work = dst.len().saturating_mul(cost);
    run.ctx.for_each(work, Chunks::new(dst, per_chunk * channels), |(chunk, dst)| {
        let (mut image, mut pixel) = (chunk * per_chunk / pixels, chunk * per_chunk % pixels);
        for dst in dst.chunks_exact_mut(channels) {
            body(images, image, pixel, dst);
            (image, pixel) = if pixel + 1 == pixels { (image + 1, 0) } else { (image, pixel + 1) };
        }
        Ok(())
    })
}
