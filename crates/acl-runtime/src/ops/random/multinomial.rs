//! Multinomial.

use super::generator::Generator;
use crate::operator::prelude::*;

/// The work for a class or a sample.
const COST: usize = 16;

/// Draws classes, with replacement, by the softmax of each row of `[batch, classes]` logits. The
/// result is `i64` of `[batch, samples]`, and new in each run.
///
/// A class whose logit is minus infinity is never drawn. A row that has no other, or that holds NaN
/// or plus infinity, is an error.
///
/// ```
/// use acl_runtime::ops::{Generator, Multinomial};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, generator) = (Context::default(), Generator::default());
/// let logits = TensorView::new(&[f32::NEG_INFINITY, 0.3], [1, 2])?;
/// let mut dst = Tensor::zeros(Multinomial::validate(logits.info(), 3, &generator)?)?;
/// Multinomial::new(&ctx, logits.info(), 3, &generator)?.run(&ctx, logits, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i64>()?, [1, 1, 1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Multinomial {
    samples: usize,
    generator: Generator,
}

typed_methods! {
    Multinomial(logits; samples: usize, generator: &Generator),
    |_| Self { samples, generator: generator.clone() }
}

impl Definition for Multinomial {
    const NAME: &str = "Multinomial";
    /// The running sums of one row's weights.
    type Plan = SlotReservation<f64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let [logits] = planner.inputs()?;
        expect_real("logits", logits)?;
        validate::rank("logits", logits, 2)?;
        let (batch, classes) = (logits.shape()[0], logits.shape()[1]);
        ensure!(classes > 0, "logits is {logits}, but must have a class");
        let dst = planner.output("dst", TensorInfo::new([batch, self.samples], DataType::I64)?)?;
        planner.stage_input(0, Staging::CONTIGUOUS.of(DataType::F64));
        planner.stage_output(0, Staging::CONTIGUOUS);
        let work = (logits.element_count() + dst.element_count()).saturating_mul(COST);
        Ok(planner.budget.reserve_for_work(classes, work))
    }

    fn compute(&self, sums: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let (([logits], [dst]), slots) = (run.operands(), run.claim(sums)?);
        let (classes, logits) = (logits.shape()[1], logits.as_slice::<f64>()?);
        let (stream, rows) = (self.generator.next_stream(), dst.into_slice::<i64>()?);
        run.ctx.for_each_with(slots, Chunks::new(rows, self.samples), |(row, drawn), sums| {
            let logits = &logits[row * classes..][..classes];
            let (largest, mut total) = (logits.iter().copied().fold(f64::MIN, f64::max), 0.0);
            for (sum, logit) in sums.iter_mut().zip(logits) {
                total += (logit - largest).exp();
                *sum = total;
            }
            ensure!(total > 0.0, "row {row} of logits has NaN, plus infinity or no finite number");
            for (position, class) in (row * self.samples..).zip(drawn) {
                let target = stream.fraction(position) * total;
                *class = sums[..classes - 1].partition_point(|&sum| sum <= target) as i64;
            }
            Ok(())
        })
    }
}
