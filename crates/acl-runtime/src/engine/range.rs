//! The least and the greatest element of a tensor, in one pass over its memory.

use std::sync::{Mutex, PoisonError};

use acl_core::{Result, TensorView};
use acl_kernels::internal::{Block, Direction, Fold};

use super::Reducer;
use crate::Context;
use crate::staging::Staging;

/// The elements that a thread takes at a time.
const PART: usize = 32 << 10;
/// Those that are searched a second time while they are in L1.
const PIECE: usize = 2 << 10;

const FOLDS: [Fold; 2] = [Fold::Min, Fold::Max];

impl Reducer {
    /// Both are NaN if any element is.
    pub(crate) fn range(self, ctx: &Context, src: &TensorView<'_>) -> Result<[f32; 2]> {
        let mut range = FOLDS.map(|fold| [fold.identity()]);
        let in_order = src.permute(&src.info().memory_order())?;
        if !Staging::F32_CONTIGUOUS.suits(in_order.info()) {
            for (fold, total) in FOLDS.into_iter().zip(&mut range) {
                self.run(ctx, fold, src, (0..src.info().rank()).collect(), None, total)?;
            }
            return Ok(range.map(|[total]| total));
        }
        let include = |fold, values: &[f32], total: &mut [f32; 1]| {
            self.0.run(fold, Direction::AlongRows, Block::row_of(values), None, total);
        };
        let (values, shared) = (in_order.as_slice::<f32>()?, Mutex::new(range));
        ctx.for_each(values.len(), 0..values.len().div_ceil(PART), |part| {
            let mut own = range;
            for piece in values[part * PART..values.len().min((part + 1) * PART)].chunks(PIECE) {
                (0..2).for_each(|at| include(FOLDS[at], piece, &mut own[at]));
            }
            let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
            (0..2).for_each(|at| include(FOLDS[at], &own[at], &mut shared[at]));
            Ok(())
        })?;
        Ok(shared.into_inner().unwrap_or_else(PoisonError::into_inner).map(|[total]| total))
    }
}
