//! Scatter.

use acl_core::{bf16, f16};
use acl_kernels::internal::MAX_CHAIN;

use super::Indexing;
use super::positions::{Locator, Selection};
use crate::engine::convert_values;
use crate::numeric::{Number, for_integer_type};
use crate::operator::prelude::*;
use crate::parallel::threads_for;

/// How an update meets the value that is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScatterReduction {
    /// The last update replaces it.
    #[default]
    Replace,
    /// Their sum.
    Add,
    /// The value minus the update.
    Sub,
    /// Their product.
    Mul,
    /// The larger.
    Max,
    /// The smaller.
    Min,
    /// The mean of the value and all its updates. Integers round down, and their sum wraps.
    Mean,
}

options! {
    /// Options of [`Scatter`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct ScatterOptions {
        /// What an index selects.
        pub indexing: Indexing,
        /// How an update meets the value that is there.
        pub reduction: ScatterReduction = ScatterReduction::Replace,
    }

    /// Updates replace the values.
    pub fn new(indexing: Indexing);
    impl From<Indexing>;
}

/// Copies a tensor of any type, and then applies updates, in order, where indices select. Run
/// [in place](Operator::execute_in_place), it touches only what they select.
///
/// ```
/// use acl_runtime::ops::{Indexing, Scatter, ScatterOptions, ScatterReduction};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, indexing) = (Context::default(), Indexing::Coordinates { batch_axes: 0 });
/// let src = TensorView::new(&[1, 2, 3i32], [3])?;
/// let (at, updates) = (TensorView::new(&[2, 2i64], [2, 1])?, TensorView::new(&[10, 20i32], [2])?);
/// let sum = ScatterOptions::new(indexing).reduction(ScatterReduction::Add);
/// let mut dst = Tensor::zeros(Scatter::validate(src.info(), at.info(), updates.info(), sum)?)?;
/// let add = Scatter::new(&ctx, src.info(), at.info(), updates.info(), sum)?;
/// add.run(&ctx, src, at, updates, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [1, 2, 33]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scatter {
    options: ScatterOptions,
}

fn mean<T: Convert>(sum: T, count: u64) -> T {
    match T::DATA_TYPE {
        DataType::U64 => (sum.cast::<u64>() / count).cast(),
        float if float.is_float() => (sum.cast::<f64>() / count as f64).cast(),
        _ => sum.cast::<i64>().div_euclid(count as i64).cast(),
    }
}

/// Contiguous updates, and where they go.
struct Updates<'a> {
    values: &'a TensorView<'a>,
    selection: Selection,
    positions: &'a [usize],
}

typed_methods! {
    /// The updates have the shape that [`Gather`](super::Gather) would give.
    Scatter(src, indices, updates; options: impl Into<ScatterOptions>),
    |_| Self { options: options.into() }
}

impl Scatter {
    /// Whether so many updates may meet in one element that its own type would round too often.
    fn sums_in_f64(&self, selection: &Selection, dst: &TensorInfo) -> bool {
        use ScatterReduction::{Add, Mean, Sub};
        let most = match dst.data_type() {
            DataType::F32 => MAX_CHAIN,
            DataType::F16 | DataType::Bf16 => 1,
            _ => usize::MAX,
        };
        matches!(self.options.reduction, Add | Sub | Mean) && selection.count > most
    }

    /// Reduces updates of `U` into elements of `T` in the type `N`, given how many values meet in
    /// each slice.
    fn reduce<T: Convert, U: Convert, N: Number>(
        &self,
        ctx: &Context,
        updates: &Updates<'_>,
        counts: &[u64],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let dst = dst.into_slice::<T>()?;
        let combine: fn(N, N) -> N = match self.options.reduction {
            ScatterReduction::Sub => N::sub,
            ScatterReduction::Mul => N::mul,
            ScatterReduction::Max => N::larger,
            ScatterReduction::Min => N::smaller,
            _ => N::add,
        };
        updates.apply(ctx, dst, |to: &mut [T], from: &[U]| {
            to.iter_mut()
                .zip(from)
                .for_each(|(to, from)| *to = combine(to.cast(), from.cast()).cast());
        })?;
        let slices = dst.chunks_mut(updates.selection.slice_len).zip(counts.iter().cycle());
        for (slice, count) in slices {
            slice.iter_mut().for_each(|sum| *sum = mean(*sum, *count));
        }
        Ok(())
    }
}

impl Updates<'_> {
    /// Each thread owns some slices of `dst` and looks through all the updates, so their order
    /// is kept.
    fn apply<T: Element, U: Element>(
        &self,
        ctx: &Context,
        dst: &mut [T],
        update: impl Fn(&mut [T], &[U]) + Sync,
    ) -> Result<()> {
        let values = self.values.as_slice::<U>()?;
        let Selection { slices, slice_len: len, count, .. } = self.selection;
        let owned = (dst.len() / len).div_ceil(threads_for(values.len(), ctx.threads()));
        ctx.for_each(values.len(), Chunks::new(dst, owned * len), |(part, dst)| {
            let own = dst.len() / len;
            for (outer, values) in values.chunks(count.max(1) * len).enumerate() {
                let first = (outer * slices).wrapping_sub(part * owned);
                for (from, position) in values.chunks_exact(len).zip(self.positions) {
                    match first.wrapping_add(*position) {
                        slice if slice >= own => {}
                        slice if len == 1 => update(&mut dst[slice..=slice], &from[..1]),
                        slice => update(&mut dst[slice * len..][..len], from),
                    }
                }
            }
            Ok(())
        })
    }
}

pub(crate) struct ScatterPlan {
    selection: Selection,
    positions: Reservation<usize>,
    /// For a mean, how many values meet in each slice.
    counts: Reservation<u64>,
    /// For all of `dst`, if it [sums in `f64`](Scatter::sums_in_f64).
    sums: Option<Reservation<f64>>,
}

impl Definition for Scatter {
    const NAME: &str = "Scatter";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = ScatterPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<ScatterPlan> {
        let [src, indices, updates] = planner.inputs()?;
        let selection = self.options.indexing.select(src, indices)?;
        validate::matches("updates", updates, &TensorInfo::new(selection.shape, src.data_type())?)?;
        planner.output("dst", TensorInfo::new(src.shape(), src.data_type())?)?;
        (1..3).for_each(|index| planner.stage_input(index, Staging::CONTIGUOUS));
        planner.run_when_empty();
        let sums =
            self.sums_in_f64(&selection, src).then(|| planner.budget.reserve(src.element_count()));
        if sums.is_none() {
            planner.stage_output(0, Staging::CONTIGUOUS);
        }
        let is_mean = self.options.reduction == ScatterReduction::Mean && !src.is_empty();
        let counts = planner.budget.reserve(if is_mean { selection.slices } else { 0 });
        let positions = planner.budget.reserve(selection.count);
        Ok(ScatterPlan { selection, positions, counts, sums })
    }

    fn compute(&self, plan: &ScatterPlan, run: &mut Run<'_>) -> Result<()> {
        let (ctx, mut tensors) = (run.ctx, run.in_out(Alias::FIRST));
        let (indexing, dims, data_type) =
            (self.options.indexing, tensors.dst.shape(), tensors.dst.info().data_type());
        let (positions, counts) = (run.claim(&plan.positions)?, run.claim(&plan.counts)?);
        Locator { indexing, dims, indices: run.input(1), lenient: false }
            .locate_all(ctx, positions)?;
        if tensors.dst.info().is_empty() {
            return Ok(());
        }
        if !counts.is_empty() {
            counts.fill(1);
            positions.iter().for_each(|&position| counts[position] += 1);
        }
        let updates = Updates { values: run.input(2), selection: plan.selection, positions };

        if let Some(sums) = &plan.sums {
            let mut sums = TensorViewMut::new(run.claim(sums)?, dims)?;
            let reduce = match data_type {
                DataType::F16 => Self::reduce::<f64, f16, f64>,
                DataType::Bf16 => Self::reduce::<f64, bf16, f64>,
                _ => Self::reduce::<f64, f32, f64>,
            };
            convert_values(ctx, &tensors.src(), sums.view_mut())?;
            reduce(self, ctx, &updates, counts, sums.view_mut())?;
            return convert_values(ctx, &sums.view(), tensors.dst);
        }
        if let Some(src) = tensors.src {
            copy_strided(ctx, src, tensors.dst.view_mut())?;
        }
        if self.options.reduction == ScatterReduction::Replace {
            return for_element_type!(data_type, T => {
                updates.apply::<T, T>(ctx, tensors.dst.into_slice()?, <[T]>::copy_from_slice)
            });
        }
        let reduce = for_integer_type!(data_type, T => Self::reduce::<T, T, T>,
            DataType::Bool => Self::reduce::<Bool, Bool, u8>,
            DataType::F16 => Self::reduce::<f16, f16, f32>,
            DataType::Bf16 => Self::reduce::<bf16, bf16, f32>,
            DataType::F32 => Self::reduce::<f32, f32, f32>,
            DataType::F64 => Self::reduce::<f64, f64, f64>);
        reduce(self, ctx, &updates, counts, tensors.dst)
    }
}
