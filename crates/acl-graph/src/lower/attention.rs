//! Attention that was recognised in products and a softmax, and so must broadcast as they did.

use acl_core::{Result, Shape, ensure};
use acl_runtime::ops::{Attention, AttentionOptions};

use super::Inputs;
use super::views::transpose_matrices;
use crate::plan::trace::{Slot, Trace};

pub(super) fn scaled_dot_product(
    trace: &mut Trace<'_>,
    inputs: Inputs<'_>,
    options: &AttentionOptions,
) -> Result<Slot> {
    let operands = inputs.present();
    let rank = operands.iter().map(|operand| operand.info.rank()).max().unwrap_or(0);
    ensure!(rank <= 4, "attention cannot have rank {rank}");
    let four_axes = |slot: &Slot| slot.info.shape().broadcast(&Shape::new([1; 4])?);
    let shapes = operands.iter().map(|&slot| four_axes(slot)).collect::<Result<Vec<_>>>()?;
    let common = |dims: Shape, shape: &Shape| dims.broadcast(&Shape::new(&shape[..2])?);
    let batch = shapes.iter().try_fold(Shape::default(), common)?;
    let stretched = |at: usize, [rows, columns]: [usize; 2]| {
        operands[at].broadcast_to([batch[0], batch[1], rows, columns])
    };

    let mut scores = Shape::new([shapes[0][2], shapes[1][3]])?;
    if let Some(mask) = shapes.get(3) {
        scores = scores.broadcast(&Shape::new(&mask[2..])?)?;
    }
    let q = stretched(0, [scores[0], shapes[0][3]])?;
    let k = transpose_matrices(&stretched(1, [shapes[1][2], scores[1]])?)?;
    let v = stretched(2, [shapes[2][2], shapes[2][3]])?;
    let mask = shapes.get(3).map(|_| stretched(3, [scores[0], scores[1]])).transpose()?;

    let mask_info = mask.as_ref().map(|mask| &mask.info);
    let attention = Attention::new(trace.ctx, &q.info, &k.info, &v.info, mask_info, options)?;
    let result = trace.step(attention, &Vec::from_iter([&q, &k, &v].into_iter().chain(&mask)))?;
    let info = &result[0].info;
    Ok(result[0].viewed(info.reshape(&info.shape()[4 - rank..])?))
}
