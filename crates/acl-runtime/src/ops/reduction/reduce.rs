//! Reduce.

use acl_kernels::internal::Fold;

use crate::engine::{AxisSet, Map, Reducer, zip_rows};
use crate::numeric::{Number, compute_type, for_integer_type, is_quantized, value_type};
use crate::operator::prelude::*;

/// A way to combine many elements into one of the same type. Only `Max` and `Min` take bools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReduceOp {
    /// The sum of magnitudes.
    L1,
    /// The square root of the sum of squares.
    L2,
    /// The logarithm of the sum.
    LogSum,
    /// The logarithm of the sum of exponentials, which do not overflow.
    LogSumExp,
    /// The largest, or NaN if any is. Of nothing, the lowest value of the type.
    Max,
    /// The mean. Integers round towards zero.
    Mean,
    /// The smallest, or NaN if any is. Of nothing, the highest value of the type.
    Min,
    /// The product.
    Prod,
    /// The sum.
    Sum,
    /// The sum of squares.
    SumSquare,
}

impl ReduceOp {
    fn fold(self) -> Fold {
        match self {
            Self::L1 => Fold::SumAbs,
            Self::L2 | Self::SumSquare => Fold::SumSquare,
            Self::LogSum | Self::Mean | Self::Sum => Fold::Sum,
            Self::LogSumExp => Fold::SumExp { beta: 1.0 },
            Self::Max => Fold::Max,
            Self::Min => Fold::Min,
            Self::Prod => Fold::Product,
        }
    }

    /// The type of the running totals.
    fn total_type(self, info: &TensorInfo) -> DataType {
        let given = info.data_type();
        match given {
            // The loops of f64 give the same bits on every machine.
            _ if is_quantized(info) => DataType::F64,
            _ if given.is_float() => compute_type(given),
            _ if matches!(self, Self::L2 | Self::LogSum | Self::LogSumExp) => DataType::F64,
            DataType::U64 => DataType::U64,
            DataType::U32 | DataType::I64 => DataType::I64,
            _ if matches!(self, Self::Max | Self::Min) => DataType::I32,
            _ => DataType::I64,
        }
    }
}

/// What a [`Reduce`] computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ReduceOptions {
    /// How elements are combined.
    pub op: ReduceOp,
    /// The axes to reduce, counted from the end if negative. `None` is all; an empty list is none.
    pub axes: Option<Vec<isize>>,
    /// Whether the result keeps what it reduces as axes of size one.
    pub keep_dims: bool,
}

impl ReduceOptions {
    /// `op` over all axes, which are kept.
    pub fn new(op: ReduceOp) -> Self {
        Self { op, axes: None, keep_dims: true }
    }

    /// Sets the axes to reduce.
    #[must_use]
    pub fn axes(self, axes: impl Into<Vec<isize>>) -> Self {
        Self { axes: Some(axes.into()), ..self }
    }

    /// Sets [`keep_dims`](field@Self::keep_dims).
    #[must_use]
    pub fn keep_dims(self, keep_dims: bool) -> Self {
        Self { keep_dims, ..self }
    }
}

/// Combines the elements along any axes. f16 and bf16 accumulate in f32, and integers in 64 bits.
///
/// ```
/// use acl_runtime::ops::{Reduce, ReduceOp, ReduceOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 2.0, 3.0, 5.0], [2, 2])?;
/// let options = ReduceOptions::new(ReduceOp::Mean).axes([-1]).keep_dims(false);
/// let mut dst = Tensor::zeros(Reduce::validate(src.info(), &options)?)?;
/// Reduce::new(&ctx, src.info(), &options)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [1.5, 4.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reduce {
    options: ReduceOptions,
    reducer: Reducer,
}

typed_methods! {
    Reduce(src; options: &ReduceOptions),
    |cpu| Self { options: options.clone(), reducer: Reducer::new(cpu) }
}

impl Reduce {
    fn reduce<T: Number>(&self, plan: &ReducePlan, run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst]), ctx, axes) = (run.operands(), run.ctx, plan.axes);
        let dst = axes.restore(dst, src.info().rank())?;
        let (op, info) = (self.options.op, axes.totals_info(src.info(), T::DATA_TYPE)?);
        let totals: &mut [T] = bytemuck::cast_slice_mut(run.claim(&plan.totals)?);
        let mut maxima = None;
        if let Some(reserved) = &plan.maxima {
            let values = bytemuck::cast_slice_mut(run.claim(reserved)?);
            self.reducer.run(ctx, Fold::Max, src, axes, None, values)?;
            maxima = Some(&*values);
        }
        self.reducer.run(ctx, op.fold(), src, axes, maxima, totals)?;
        let (count, given) = (axes.count(src.info()), value_type(src.info()));
        if count == 0 && matches!(op, ReduceOp::Max | ReduceOp::Min) && !given.is_float() {
            totals.fill(for_integer_type!(compute_type(given), I => {
                if op == ReduceOp::Max { I::MIN } else { I::MAX }.cast()
            }));
        }

        let in_f64 = |x: T, f: fn(f64) -> f64| f(x.cast()).cast::<T>();
        let count: T = (count as u64).cast();
        let maxima = TensorView::with_info(maxima.unwrap_or(totals), info.clone())?;
        let totals = TensorView::with_info(totals, info)?;
        let map = Map::plain([T::DATA_TYPE; 2], T::DATA_TYPE);
        map.run(ctx, [Some(&totals), Some(&maxima)], dst, &|src, dst| match op {
            ReduceOp::L2 => zip_rows(src, dst, |total, _| in_f64(total, f64::sqrt)),
            ReduceOp::LogSum => zip_rows(src, dst, |total, _| in_f64(total, f64::ln)),
            ReduceOp::LogSumExp => zip_rows(src, dst, |total, max: T| {
                if max.abs() < T::HIGHEST { max.add(in_f64(total, f64::ln)) } else { max }
            }),
            ReduceOp::Mean => zip_rows(src, dst, |total: T, _| total.div(count)),
            _ => zip_rows(src, dst, |total: T, _| total),
        })
    }
}

pub(crate) struct ReducePlan {
    axes: AxisSet,
    /// The bytes of the running totals.
    totals: Reservation<u8>,
    /// Those of the maxima that LogSumExp subtracts.
    maxima: Option<Reservation<u8>>,
}

impl Definition for Reduce {
    const NAME: &str = "Reduce";
    type Plan = ReducePlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<ReducePlan> {
        let ([src], op) = (planner.inputs()?, self.options.op);
        if src.data_type() == DataType::Bool && !matches!(op, ReduceOp::Max | ReduceOp::Min) {
            return Err(Error::unsupported(format_args!("src is bool, which has no {op:?}")));
        }
        let axes = match &self.options.axes {
            Some(axes) => AxisSet::resolve(axes, src.rank())?,
            None => (0..src.rank()).collect(),
        };
        let dst = axes.output_info(src, src.data_type(), self.options.keep_dims)?;
        let bytes = planner.output("dst", dst)?.element_count() * op.total_type(src).size();
        let maxima = (op == ReduceOp::LogSumExp).then(|| planner.budget.reserve(bytes));
        Ok(ReducePlan { axes, totals: planner.budget.reserve(bytes), maxima })
    }

    fn compute(&self, plan: &ReducePlan, run: &mut Run<'_>) -> Result<()> {
        match self.options.op.total_type(run.input(0).info()) {
            DataType::F32 => self.reduce::<f32>(plan, run),
            DataType::F64 => self.reduce::<f64>(plan, run),
            DataType::I32 => self.reduce::<i32>(plan, run),
            DataType::U64 => self.reduce::<u64>(plan, run),
            _ => self.reduce::<i64>(plan, run),
        }
    }

    fn variant(&self) -> String {
        self.reducer.kernel_name().into()
    }
}
