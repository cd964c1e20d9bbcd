//! Scatter.

use acl_core::internal::Chunks;
use acl_core::{
    Bool, DataType, Element, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, bf16, f16,
    for_element_type, validate,
};
use acl_kernels::internal::MAX_CHAIN;

use super::Indexing;
use super::positions::Selection;
use crate::numeric::{Convert, Number, for_integer_type};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{Adjacent, convert_values, copy_strided};
use crate::parallel::threads_for;
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Scatter";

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

/// Options of [`Scatter`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScatterOptions {
    /// What an index selects.
    pub indexing: Indexing,
    /// How an update meets the value that is there.
    pub reduction: ScatterReduction,
}

setters!(ScatterOptions { reduction: ScatterReduction });

impl ScatterOptions {
    /// Updates replace the values.
    pub fn new(indexing: Indexing) -> Self {
        Self { indexing, reduction: ScatterReduction::default() }
    }
}

impl From<Indexing> for ScatterOptions {
    fn from(indexing: Indexing) -> Self {
        Self::new(indexing)
    }
}

/// Copies a tensor of any type, and then applies updates, in order, where indices select.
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

fn check([src, indices, updates]: [&TensorInfo; 3], indexing: Indexing) -> Result<Selection> {
    let selection = indexing.select(src, indices)?;
    validate::matches("updates", updates, &TensorInfo::new(selection.shape, src.data_type())?)?;
    Ok(selection)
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
    values: TensorView<'a>,
    selection: Selection,
    positions: &'a [usize],
}

impl Scatter {
    /// Checks the operands and describes the result. The updates have the shape that
    /// [`Gather`](super::Gather) would give.
    pub fn validate(
        src: &TensorInfo,
        indices: &TensorInfo,
        updates: &TensorInfo,
        options: impl Into<ScatterOptions>,
    ) -> Result<TensorInfo> {
        named(NAME, || check([src, indices, updates], options.into().indexing))?;
        TensorInfo::new(src.shape(), src.data_type())
    }

    /// Keeps the options.
    pub fn new(
        _ctx: &Context,
        src: &TensorInfo,
        indices: &TensorInfo,
        updates: &TensorInfo,
        options: impl Into<ScatterOptions>,
    ) -> Result<Self> {
        let options = options.into();
        Self::validate(src, indices, updates, options)?;
        configured(Self { options }, (src, indices, options))
    }

    /// Writes the updated tensor to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        indices: TensorView<'_>,
        updates: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, indices, updates], &mut [dst]))
    }

    fn workspace(
        &self,
        operands @ [_, indices, updates]: [&TensorInfo; 3],
        dst: &TensorInfo,
    ) -> Result<usize> {
        let selection = check(operands, self.options.indexing)?;
        let counts =
            if self.options.reduction == ScatterReduction::Mean { selection.slices } else { 0 };
        Ok(Indexing::workspace_size(&selection, indices)
            + Adjacent::All.total([updates, dst])
            + bytes_for::<u64>(counts)
            + if self.sums_in_f64(&selection, dst) {
                bytes_for::<f64>(dst.element_count())
            } else {
                0
            })
    }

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
        for (slice, count) in dst.chunks_mut(updates.selection.slice_len).zip(counts.iter().cycle())
        {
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
        let (values, Selection { slices, slice_len: len, count, .. }) =
            (self.values.as_slice::<U>()?, self.selection);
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

impl Operator for Scatter {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src, indices, updates] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, indices, updates, self.options)?])
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        _: usize,
    ) -> Result<usize> {
        named(NAME, || {
            self.workspace(expect_infos(inputs)?.each_ref(), &expect_infos::<1>(outputs)?[0])
        })
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let (inputs @ [src, indices, values], [dst]) =
                (pack.expect_inputs()?, pack.take_outputs()?);
            let infos = inputs.each_ref().map(TensorView::info);
            let selection = check(infos, self.options.indexing)?;
            validate::matches("dst", dst.info(), src.info())?;
            let mut lease = ctx.lease(pack.workspace, self.workspace(infos, dst.info())?)?;
            let mut workspace = lease.workspace();
            let positions = self.options.indexing.positions(
                ctx,
                src.info(),
                (indices, false),
                &mut workspace,
            )?;
            if dst.info().is_empty() {
                return Ok(());
            }
            let mut counts: &mut [u64] = &mut [];
            if self.options.reduction == ScatterReduction::Mean {
                counts = workspace.take(selection.slices)?;
                counts.fill(1);
                positions.iter().for_each(|&position| counts[position] += 1);
            }
            let updates = Updates {
                values: Adjacent::All.read(ctx, values.clone(), &mut workspace)?,
                selection,
                positions,
            };
            if self.sums_in_f64(&selection, dst.info()) {
                let sums = workspace.take::<f64>(dst.info().element_count())?;
                let mut sums = TensorViewMut::new(sums, dst.shape())?;
                let reduce = match dst.info().data_type() {
                    DataType::F16 => Self::reduce::<f64, f16, f64>,
                    DataType::Bf16 => Self::reduce::<f64, bf16, f64>,
                    _ => Self::reduce::<f64, f32, f64>,
                };
                convert_values(ctx, src, sums.view_mut())?;
                reduce(self, ctx, &updates, counts, sums.view_mut())?;
                return convert_values(ctx, &sums.view(), dst);
            }
            Adjacent::All.write(ctx, dst, workspace, |mut dst, _| {
                copy_strided(ctx, src, dst.view_mut())?;
                let data_type = dst.info().data_type();
                if self.options.reduction == ScatterReduction::Replace {
                    return for_element_type!(data_type, T => {
                        updates.apply::<T, T>(ctx, dst.into_slice()?, <[T]>::copy_from_slice)
                    });
                }
                let reduce = for_integer_type!(data_type, T => Self::reduce::<T, T, T>,
                    DataType::Bool => Self::reduce::<Bool, Bool, u8>,
                    DataType::F16 => Self::reduce::<f16, f16, f32>,
                    DataType::Bf16 => Self::reduce::<bf16, bf16, f32>,
                    DataType::F32 => Self::reduce::<f32, f32, f32>,
                    DataType::F64 => Self::reduce::<f64, f64, f64>);
                reduce(self, ctx, &updates, counts, dst)
            })
        })
    }
}
