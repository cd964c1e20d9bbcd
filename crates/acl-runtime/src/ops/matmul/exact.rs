//! Matmul of `f64` and of wide integers, which have no microkernel.

use crate::gemm::broadcast_batch;
use crate::operator::prelude::*;

/// The types that [`multiply`] takes.
pub(super) const TYPES: [DataType; 5] =
    [DataType::F64, DataType::I32, DataType::I64, DataType::U32, DataType::U64];

/// The left- and the right-hand side.
type Sides<'a> = [&'a TensorView<'a>; 2];

/// `dst = lhs * rhs` for ranks of at least two. Integers wrap.
pub(super) fn multiply(ctx: &Context, sides: Sides<'_>, dst: TensorViewMut<'_>) -> Result<()> {
    // Wrapping arithmetic gives the same bits whatever the sign.
    let in_32 = |sum: u32, a: u32, b| sum.wrapping_add(a.wrapping_mul(b));
    let in_64 = |sum: u64, a: u64, b| sum.wrapping_add(a.wrapping_mul(b));
    match dst.info().data_type() {
        DataType::F64 => multiply_as::<f64>(ctx, sides, dst, |sum, a, b| sum + a * b),
        DataType::I32 | DataType::U32 => multiply_as(ctx, sides, dst, in_32),
        _ => multiply_as(ctx, sides, dst, in_64),
    }
}

fn multiply_as<T: Element>(
    ctx: &Context,
    [lhs, rhs]: Sides<'_>,
    dst: TensorViewMut<'_>,
    multiply_add: impl Fn(T, T, T) -> T + Sync,
) -> Result<()> {
    let (shape, last) = (dst.shape(), dst.info().rank() - 1);
    let lhs = broadcast_batch(lhs, &shape)?.reinterpret(T::DATA_TYPE)?;
    let rhs = broadcast_batch(rhs, &shape)?.reinterpret(T::DATA_TYPE)?;
    let (dst, depth) = (dst.reinterpret(T::DATA_TYPE)?, lhs.shape()[last]);
    ctx.for_each_tile(dst, &[last], depth, &|cell, mut tile| {
        for (row, mut sums) in cell.slices(1).zip(tile.rows_mut::<T>()?) {
            let (mut a, mut b) = (lhs.clone(), rhs.clone());
            for dim in &row[..last - 1] {
                (a, b) = (a.select(0, dim.start())?, b.select(0, dim.start())?);
            }
            sums.iter_mut().for_each(|sum| *sum = T::default());
            let factors = a.select(0, row[last - 1].start())?.rows::<T>()?;
            for (factor, weights) in factors.flat_map(|row| row.iter()).zip(b.rows::<T>()?) {
                let terms = sums.iter_mut().zip(weights.iter());
                terms.for_each(|(sum, weight)| *sum = multiply_add(*sum, factor, weight));
            }
        }
        Ok(())
    })
}
