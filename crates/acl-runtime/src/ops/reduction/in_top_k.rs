//! InTopK.

use acl_core::internal::Chunks;
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{ensure, for_element_type, validate};

use crate::numeric::Convert;
use crate::operator::configured;
use crate::ops::{Adjacent, FixedArity, Run, cast, fixed_arity_operator};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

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

impl InTopK {
    /// Checks the operands and describes the result, a bool for each target.
    pub fn validate(scores: &TensorInfo, targets: &TensorInfo, k: usize) -> Result<TensorInfo> {
        Self { k }.check([scores, targets]).map(|[dst]| dst)
    }

    /// Keeps `k`.
    pub fn new(_: &Context, scores: &TensorInfo, targets: &TensorInfo, k: usize) -> Result<Self> {
        Self::validate(scores, targets, k)?;
        configured(Self { k }, (scores, targets, k))
    }

    /// Writes the answers to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        scores: TensorView<'_>,
        targets: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[scores, targets], &mut [dst]))
    }

    fn is_in<T: Convert>(&self, scores: &[T], target: i64) -> bool {
        let own = usize::try_from(target).ok().and_then(|target| scores.get(target));
        own.is_some_and(|own| {
            let better = scores.iter().filter(|score| score.widen() > own.widen());
            own.cast::<f64>().is_finite() && better.count() < self.k
        })
    }
}

impl FixedArity<2, 1> for InTopK {
    const NAME: &str = "InTopK";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, [scores, targets]: [&TensorInfo; 2]) -> Result<[TensorInfo; 1]> {
        ensure!(scores.rank() > 0, "scores cannot be a scalar");
        validate::data_type("targets", targets, &[DataType::I64, DataType::I32, DataType::U32])?;
        validate::shape("targets", targets, &scores.shape()[..scores.rank() - 1])?;
        Ok([TensorInfo::new(targets.shape(), DataType::Bool)?])
    }

    fn workspace(&self, inputs: [&TensorInfo; 2], _: [&TensorInfo; 1], _: usize) -> Result<usize> {
        Ok(Adjacent::All.bytes(inputs[0]) + bytes_for::<i64>(inputs[1].element_count()))
    }

    fn compute<'a>(
        &self,
        mut run: Run<'a>,
        [scores, targets]: &[TensorView<'a>; 2],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        let (shape, classes) = (targets.shape(), scores.shape()[targets.info().rank()]);
        // Each target is replaced by its answer.
        let answers = run.workspace.take::<i64>(shape.element_count())?;
        cast(run.ctx, targets, TensorViewMut::new(answers, shape)?)?;
        for_element_type!(scores.info().data_type(), T => {
            let scores = run.elements::<T>(scores)?;
            run.ctx.for_each(scores.len(), Chunks::new(answers, 1), |(row, target)| {
                target[0] = self.is_in(&scores[row * classes..][..classes], target[0]).into();
                Ok(())
            })
        })?;
        cast(run.ctx, &TensorView::new(answers, shape)?, dst)
    }
}

fixed_arity_operator!(InTopK);
