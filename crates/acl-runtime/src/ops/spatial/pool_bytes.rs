//! Max pooling of bytes as they are stored, which has the order of what they stand for.

use acl_kernels::internal::{Block, BlockMut, PoolAxis};

use crate::operator::prelude::*;

/// Views are `[batch, depth, height, width, channels]`, with adjacent channels.
pub(super) fn max(
    ctx: &Context,
    windows: &[PoolAxis; 3],
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
    cost: usize,
) -> Result<()> {
    ctx.for_each_tile(dst, &[3, 4], cost.div_ceil(4), &|cell, mut tile| {
        let lines = cell[0].range().flat_map(|batch| {
            cell[1].range().flat_map(move |z| cell[2].range().map(move |y| [batch, z, y]))
        });
        for (at, dst) in lines.zip(BlockMut::all(&mut tile)) {
            match src.info().data_type() {
                DataType::U8 => line(windows, src, at, dst, u8::MIN),
                _ => line(windows, src, at, dst, i8::MIN),
            }
        }
        Ok(())
    })
}

/// One row of output pixels. A window that is all padding gives `least`.
fn line<T: Element + Ord>(
    windows: &[PoolAxis; 3],
    src: &TensorView<'_>,
    [batch, z, y]: [usize; 3],
    mut dst: BlockMut<'_>,
    least: T,
) {
    let (size, [width, _]) = (src.shape(), dst.as_block().shape());
    let taps = |axis: usize, output: usize| {
        let (first, count) = windows[axis].within(output, 0..size[1 + axis] as isize);
        (0..count).map(move |tap| first as usize + tap * windows[axis].dilation)
    };
    (0..width).for_each(|x| dst.row(x).fill(least));
    for [z, y] in taps(0, z).flat_map(|z| taps(1, y).map(move |y| [z, y])) {
        let pixels = Block::at(src, &[batch, z, y]);
        for x in 0..width {
            let best = dst.row::<T>(x);
            for column in taps(2, x) {
                best.iter_mut().zip(pixels.row(column)).for_each(|(y, &x)| *y = (*y).max(x));
            }
        }
    }
}
