//! The two innermost axes in one pass, where most of the input is skipped.

use super::blend::Blend;
use super::sampling::Sampling;
use super::{Coordinates, ResizeOptions};
use crate::engine::take_singly;
use crate::operator::prelude::*;

/// Whether these are the rows and the columns of a tensor of this rank, and a pass over the rows
/// alone would mostly blend columns that nothing reads.
pub(super) fn suits([rows, columns]: [&Sampling; 2], rank: usize, options: &ResizeOptions) -> bool {
    let taps = columns.taps(options);
    let has_outside = options.constant_border || options.coordinates == Coordinates::CropAndResize;
    (rows.axis + 2, columns.axis + 1) == (rank, rank)
        && (rows.taps(options), taps <= 2, has_outside) == (taps, true, false)
        && columns.len * taps <= columns.size / 2
}

/// Between contiguous tensors. One tap is a copy, of any type.
pub(super) fn resample(
    ctx: &Context,
    [rows, columns]: [Blend<'_>; 2],
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
) -> Result<()> {
    if rows.taps == 1 {
        return for_element_type!(src.info().data_type(), T => {
            for_each_row::<T>(ctx, src, dst, |row, y, dst| {
                take_singly(row(rows.positions[y]), columns.positions, T::default(), dst)
            })
        });
    }
    let (positions, weights) = (columns.positions.as_chunks().0, columns.weights.as_chunks().0);
    for_each_row::<f32>(ctx, src, dst, |row, y, dst| {
        let [(top, high), (bottom, low)] =
            [2 * y, 2 * y + 1].map(|tap| (row(rows.positions[tap]), rows.weights[tap]));
        let column = |x: usize| high * top[x] + low * bottom[x];
        for (to, (&[p, q], &[u, v])) in dst.iter_mut().zip(positions.iter().zip(weights)) {
            *to = u * column(p) + v * column(q);
        }
    })
}

/// Calls `body` for each row of `dst`, with the rows of its plane of `src` and its number in that.
fn for_each_row<'s, T: Element>(
    ctx: &Context,
    src: &TensorView<'s>,
    dst: TensorViewMut<'_>,
    body: impl Fn(&dyn Fn(usize) -> &'s [T], usize, &mut [T]) + Sync,
) -> Result<()> {
    let plane = |shape: Shape| [shape[shape.rank() - 2], shape[shape.rank() - 1]];
    let ([height, width], [rows, cols]) = (plane(src.shape()), plane(dst.shape()));
    let (src, dst) = (src.as_slice::<T>()?, dst.into_slice()?);
    // Each tap is a cache line of its own.
    ctx.for_each(dst.len().saturating_mul(16), Chunks::new(dst, cols), |(at, dst)| {
        body(&|y| &src[(at / rows * height + y) * width..][..width], at % rows, dst);
        Ok(())
    })
}
