//! InTopK.

use crate::engine::cast;
use crate::operator::prelude::*;

/// Tells whether each target class is among the `k` with the highest scores.
///
/// The scores are `[.., classes]` of any type, and the targets `[..]` of `i64`, `i32` or `u32`.
/// Classes that tie with the `k`th are in. A target that is out of range, or whose score is not
/// finite, is out.
///
/// ```
/// use acl_runtime::ops::InTopK;
/// use acl_runtime::{Bool, Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let scores = TensorView::new(&[0.1f32, 0.6, 0.3, 0.1, 0.6, 0.3], [2, 3])?;
/// let targets = TensorView::new(&[2, 0u32], [2])?;
/// let mut dst = Tensor::zeros(InTopK::validate(scores.info(), targets.info(), 2)?)?;
/// InTopK::new(&ctx, scores.info(), targets.info(), 2)?.run(&ctx, scores, targets, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<Bool>()?, [true, false].map(Bool::from));
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct InTopK {
    k: usize,
}

typed_methods! {
    /// It has a bool for each target.
    InTopK(scores, targets; k: usize), |_| Self { k }
}

impl InTopK {
    fn is_in<T: Convert>(&self, scores: &[T], target: i64) -> bool {
        let own = usize::try_from(target).ok().and_then(|target| scores.get(target));
        own.is_some_and(|own| {
            let better = scores.iter().filter(|score| score.widen() > own.widen());
            own.cast::<f64>().is_finite() && better.count() < self.k
        })
    }
}

impl Definition for InTopK {
    const NAME: &str = "InTopK";
    type Plan = Reservation<i64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Reservation<i64>> {
        let [scores, targets] = planner.inputs()?;
        ensure!(scores.rank() > 0, "scores cannot be a scalar");
        validate::data_type("targets", targets, &[DataType::I64, DataType::I32, DataType::U32])?;
        validate::shape("targets", targets, &scores.shape()[..scores.rank() - 1])?;
        planner.output("dst", TensorInfo::new(targets.shape(), DataType::Bool)?)?;
        planner.stage_input(0, Staging::CONTIGUOUS);
        Ok(planner.budget.reserve(targets.element_count()))
    }

    fn compute(&self, answers: &Reservation<i64>, run: &mut Run<'_>) -> Result<()> {
        let ([scores, targets], [dst]) = run.operands();
        let (shape, classes) = (targets.shape(), scores.shape()[targets.info().rank()]);
        // Each target is replaced by its answer.
        let answers = run.claim(answers)?;
        cast(run.ctx, targets, TensorViewMut::new(answers, shape)?)?;
        for_element_type!(scores.info().data_type(), T => {
            let scores = scores.as_slice::<T>()?;
            run.ctx.for_each(scores.len(), Chunks::new(answers, 1), |(row, target)| {
                target[0] = self.is_in(&scores[row * classes..][..classes], target[0]).into();
                Ok(())
            })
        })?;
        cast(run.ctx, &TensorView::new(answers, shape)?, dst)
    }
}
