//! Max pooling that also finds where each maximum is.

use std::hint::select_unpredictable;

use acl_kernels::internal::{PoolAxis, PoolAxisParams};
use bytemuck::cast;

use crate::image_axes::Axes;
use crate::numeric::Number;
use crate::operator::prelude::*;

/// About the outputs that a thread takes at a time.
const CHUNK: usize = 1024;

/// The operands are contiguous planes. Indices count through those, or with `column_major` through
/// their axes in reverse. Maxima are chosen as `Bits`, which takes no branch.
pub(super) fn search<T: Number, Bits: Element>(
    axes: Axes,
    windows: &[PoolAxis; 3],
    column_major: bool,
    indices: TensorViewMut<'_>,
    run: &mut Run<'_>,
) -> Result<()> {
    let (([src], [dst]), order) = (run.operands(), axes.planar_order());
    let [_, size @ .., _] = axes.dims(src.info())?;
    let [_, depth, height, width, _] = axes.dims(dst.info())?;
    let src: &[Bits] = src.permute(&order)?.reinterpret(Bits::DATA_TYPE)?.as_slice()?;
    let maxima: &mut [Bits] = dst.permute(&order)?.reinterpret(Bits::DATA_TYPE)?.into_slice()?;
    let indices: &mut [i64] = indices.permute(&order)?.into_slice()?;
    let (plane, lines) = (size.iter().product::<usize>(), CHUNK.div_ceil(width));
    let taps = |axis: usize, output: usize| {
        let (first, count) = windows[axis].within(output, 0..size[axis] as isize);
        (0..count).map(move |tap| first as usize + tap * windows[axis].dilation)
    };
    // The taps along the width that any window has within the image.
    let PoolAxisParams { taps: count, stride, dilation, origin, .. } = *windows[2];
    let before = |limit: isize| (limit.max(0) as usize).div_ceil(dilation).min(count);
    let columns =
        before(-origin - ((width - 1) * stride) as isize)..before(size[2] as isize - origin);

    let work = windows.iter().fold(maxima.len(), |work, axis| work.saturating_mul(axis.taps));
    let parts = (Chunks::new(maxima, lines * width), Chunks::new(indices, lines * width));
    run.ctx.for_each(work, parts, |((chunk, maxima), (_, indices))| {
        let results = maxima.chunks_mut(width).zip(indices.chunks_mut(width));
        for (line, (maxima, indices)) in (chunk * lines..).zip(results) {
            let (start, z, y) =
                (line / height / depth * plane, line / height % depth, line % height);
            maxima.fill(cast(T::LOWEST));
            indices.fill(-1);
            // Each output meets its taps in row-major order, so the first of equals wins.
            for (z, y) in taps(0, z).flat_map(|z| taps(1, y).map(move |y| (z, y))) {
                let first = start + (z * size[1] + y) * size[2];
                let row = &src[first..][..size[2]];
                let (first, step) = match column_major {
                    true => (start + y * size[0] + z, size[0] * size[1]),
                    false => (first, 1),
                };
                for tap in columns.clone() {
                    let (outputs, mut x) = windows[2].having(tap, width, size[2]);
                    for (best, index) in
                        maxima[outputs.clone()].iter_mut().zip(&mut indices[outputs])
                    {
                        // A NaN is not at most anything, and nothing beats it.
                        let ([value, most], is_first) =
                            ([row[x], *best].map(cast::<Bits, T>), *index < 0);
                        let wins = is_first | !((value <= most) | most.is_nan());
                        *index = select_unpredictable(wins, (first + x * step) as i64, *index);
                        *best = select_unpredictable(wins, row[x], *best);
                        x += windows[2].stride;
                    }
                }
            }
        }
        Ok(())
    })
}
