//! Matmul of `f64` and of wide integers, whose sums have the type of their elements.

use acl_kernels::GemmKernel;
use acl_kernels::internal::{Block, BlockMut};

use crate::gemm::{broadcast_batch, gemm_threads};
use crate::operator::prelude::*;
use crate::parallel::parts_for;

/// The types that [`multiply`] takes.
pub(super) const TYPES: [DataType; 5] =
    [DataType::F64, DataType::I32, DataType::I64, DataType::U32, DataType::U64];

/// Scratch memory for each thread that the product deserves, given `[rows, depth, cols]` of one matrix.
pub(super) fn reserve(
    kernel: &GemmKernel,
    dst: &TensorInfo,
    size @ [_, depth, cols]: [usize; 3],
    budget: &mut Budget,
) -> SlotReservation<f64> {
    let rows = dst.element_count() / cols.max(1);
    let threads = gemm_threads(rows, depth.saturating_mul(cols), budget.threads());
    let len = match dst.data_type() {
        DataType::F64 => kernel.of_f64().scratch_len(size),
        DataType::I32 | DataType::U32 => kernel.of_i32().scratch_len(size) / 2,
        _ => 0,
    };
    budget.reserve_slots(len, threads)
}

/// `dst = lhs * rhs` for ranks of at least two, and dense rows of `dst`. Integers wrap. For
/// those of 64 bits, `rhs` has dense rows too.
pub(super) fn multiply(
    ctx: &Context,
    (kernel, slots): (&GemmKernel, Slots<'_, f64>),
    [lhs, rhs]: [&TensorView<'_>; 2],
    dst: TensorViewMut<'_>,
) -> Result<()> {
    let (shape, last) = (dst.shape(), dst.info().rank() - 1);
    let (lhs, rhs) = (broadcast_batch(lhs, &shape)?, broadcast_batch(rhs, &shape)?);
    // Parts that share columns each pack them, so those are cut no finer than they must be.
    let window = Window::from(shape).with_step(last, 32)?;
    let grid = Grid::new(window).cut_until(parts_for(slots.count()), 0..last - 1);
    let grid = grid.cut_until(slots.count(), [last - 1, last]);
    ctx.for_each_with(slots, Tiles::new(dst, grid)?, |(cell, mut part), scratch| {
        let batches = Window::new(&cell[..last - 1])?.indices();
        for (batch, mut dst) in batches.zip(BlockMut::all(&mut part)) {
            let (a, b) = (Block::at(&lhs, &batch), Block::at(&rhs, &batch));
            let a = a.part(&[cell[last - 1].range(), 0..a.shape()[1]]);
            let b = b.part(&[0..b.shape()[0], cell[last].range()]);
            // Wrapping arithmetic gives the same bits whatever the sign.
            match a.data_type() {
                DataType::F64 => {
                    kernel.of_f64().run([a.matrix(), b.matrix()], dst.matrix(), scratch)?
                }
                DataType::I32 | DataType::U32 => {
                    let sides = [a, b].map(|side| side.reinterpret(DataType::I32).matrix());
                    let scratch = bytemuck::cast_slice_mut(scratch);
                    kernel.of_i32().run(sides, dst.reinterpret(DataType::I32).matrix(), scratch)?
                }
                _ => multiply_64([a, b], &mut dst),
            }
        }
        Ok(())
    })
}

/// Few instruction sets multiply vectors of these.
fn multiply_64(sides: [Block<'_>; 2], dst: &mut BlockMut<'_>) {
    let ([a, b], mut dst) =
        (sides.map(|it| it.reinterpret(DataType::U64)), dst.reinterpret(DataType::U64));
    for row in 0..a.shape()[0] {
        let sums = dst.row::<u64>(row);
        sums.fill(0);
        for (k, factor) in a.elements::<u64>(row).enumerate() {
            let terms = sums.iter_mut().zip(b.row(k));
            terms.for_each(|(sum, weight)| *sum = sum.wrapping_add(factor.wrapping_mul(*weight)));
        }
    }
}
