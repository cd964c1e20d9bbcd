//! Range.

use crate::numeric::Wide;
use crate::operator::prelude::*;

/// Writes `start, start + step, ...` up to but not including `limit`, in any numeric type.
///
/// ```
/// use acl_runtime::ops::Range;
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mut dst = Tensor::zeros(Range::validate(10, 3, -3i32)?)?;
/// Range::new(&ctx, 10, 3, -3i32)?.run(&ctx, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [10, 7, 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Range {
    progression: Progression,
    dst: TensorInfo,
}

/// The start and the step, exactly.
#[derive(Clone, Copy, Debug)]
enum Progression {
    Integer(i128, i128),
    Float(f64, f64),
}

impl Range {
    /// Checks the numbers and describes the result.
    pub fn validate<T: Element>(start: T, limit: T, step: T) -> Result<TensorInfo> {
        Ok(Self::count(&TensorView::new(&[start, limit, step], [3])?)?.dst)
    }

    /// Keeps the numbers.
    pub fn new<T: Element>(_ctx: &Context, start: T, limit: T, step: T) -> Result<Self> {
        let numbers = [start, limit, step];
        configured(Self::count(&TensorView::new(&numbers, [3])?)?, numbers)
    }

    run_methods! {
        /// Writes the numbers to `dst`.
        run() -> (dst);
    }

    fn fill(&self, ctx: &Context, dst: TensorViewMut<'_>) -> Result<()> {
        ctx.for_each_tile(dst, &[], 1, &|cell, mut tile| {
            for_element_type!(tile.info().data_type(), T => for mut row in tile.rows_mut::<T>()? {
                cell[0].range().zip(row.iter_mut()).for_each(|(at, to)| *to = self.nth(at));
            });
            Ok(())
        })
    }

    fn nth<T: Convert>(&self, at: usize) -> T {
        match self.progression {
            Progression::Integer(start, step) => ((start + at as i128 * step) as i64).cast(),
            Progression::Float(start, step) => (start + at as f64 * step).cast(),
        }
    }

    fn count(numbers: &TensorView<'_>) -> Result<Self> {
        let data_type = numbers.info().data_type();
        named(Self::NAME, || {
            let exact = for_element_type!(data_type, T => {
                let numbers = numbers.as_slice::<T>()?;
                [0, 1, 2].map(|at| numbers[at].widen())
            });
            let floats = exact.map(f64::narrow);
            let [start, limit, step] = floats;
            ensure!(
                data_type != DataType::Bool && step != 0.0 && floats.iter().all(|x| x.is_finite()),
                "{data_type} cannot count from {start} to {limit} in steps of {step}"
            );
            let (progression, len) = if data_type.is_float() {
                // The count is rounded as the type would round it: 0 to 0.3 by 0.1 has three.
                let count = (limit - start) / step;
                let count =
                    if data_type == DataType::F64 { count } else { f64::from(count as f32) };
                (Progression::Float(start, step), count.ceil() as usize)
            } else {
                let [start, limit, step] = exact.map(|number| match number {
                    Wide::Unsigned(x) => i128::from(x),
                    _ => i64::narrow(number).into(),
                });
                let distance = ((limit - start) * step.signum()).max(0).unsigned_abs();
                let count = distance.div_ceil(step.unsigned_abs());
                (Progression::Integer(start, step), usize::try_from(count).unwrap_or(usize::MAX))
            };
            Ok(Self { progression, dst: TensorInfo::new([len], data_type)? })
        })
    }
}

impl Definition for Range {
    const NAME: &str = "Range";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [] = planner.inputs()?;
        planner.output("dst", self.dst.clone()).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        self.fill(run.ctx, run.output(0))
    }
}

/// A [`Range`] that serves any bounds: its one input lists the start, the limit and the step. Only
/// those tell the length of the output, so whoever plans a run must give it.
#[derive(Clone, Copy, Debug)]
pub struct AnyRange;

impl Definition for AnyRange {
    const NAME: &str = Range::NAME;
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [numbers] = planner.inputs()?;
        validate::shape("the start, the limit and the step", numbers, &[3])?;
        let usual = TensorInfo::new([0], numbers.data_type())?;
        planner.output_checked_by(usual, &|_, _| Ok(())).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (range, dst) = (Range::count(run.input(0))?, run.output(0));
        validate::matches("dst", dst.info(), &range.dst)?;
        range.fill(run.ctx, dst)
    }
}
