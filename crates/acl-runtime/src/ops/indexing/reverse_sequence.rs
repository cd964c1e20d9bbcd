//! ReverseSequence.

use crate::operator::prelude::*;

/// Reverses the start of each sequence in a batch, and copies the rest. It takes any type.
///
/// The first two axes of `src` are the batch and the time, in either order. `lengths` has an i64 for
/// each sequence, and one that is negative or beyond the time axis is an error.
///
/// ```
/// use acl_runtime::ops::ReverseSequence;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[1, 2, 3, 4, 5, 6u8], [2, 3])?);
/// let lengths = TensorView::new(&[2, 3i64], [2])?;
/// let mut dst = Tensor::zeros(src.info().clone())?;
/// let reverse = ReverseSequence::new(&ctx, src.info(), lengths.info(), 1)?;
/// reverse.run(&ctx, src, lengths, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [2, 1, 3, 6, 5, 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReverseSequence {
    time_axis: usize,
}

typed_methods!(ReverseSequence(src, lengths; time_axis: usize), |_| Self { time_axis });

impl Definition for ReverseSequence {
    const NAME: &str = "ReverseSequence";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([src, lengths], time_axis) = (planner.inputs()?, self.time_axis);
        ensure!(time_axis < 2, "the time axis is {time_axis}, but must be 0 or 1");
        ensure!(src.rank() >= 2, "src is {src}, but must have a batch and a time axis");
        validate::data_type("lengths", lengths, &[DataType::I64])?;
        validate::shape("lengths", lengths, &[src.shape()[1 - time_axis]])?;
        planner.stage_input(1, Staging::CONTIGUOUS);
        planner.output("dst", encoded_like(src.shape(), src)?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src, lengths], [mut dst]) = run.operands();
        let (batch_axis, steps) = (1 - self.time_axis, src.shape()[self.time_axis]);
        for (at, &length) in lengths.as_slice::<i64>()?.iter().enumerate() {
            let Some(length) = usize::try_from(length).ok().filter(|&it| it <= steps) else {
                bail!("sequence {at} has length {length}, but src has {steps} time steps");
            };
            let (src, mut dst) =
                (src.select(batch_axis, at)?, dst.view_mut().select(batch_axis, at)?);
            let reversed = src.step_along(0, length.saturating_sub(1), length, -1)?;
            copy_strided(run.ctx, &reversed, dst.view_mut().narrow(0, 0..length)?)?;
            copy_strided(run.ctx, &src.narrow(0, length..steps)?, dst.narrow(0, length..steps)?)?;
        }
        Ok(())
    }
}
