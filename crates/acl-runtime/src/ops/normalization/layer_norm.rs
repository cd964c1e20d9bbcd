//! LayerNorm and RMSNorm.

use acl_core::internal::{PerAxis, ResultExt};
use acl_core::{
    DataType, Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut, bail, validate,
};
use acl_kernels::internal::{
    Block, BlockMut, LAYER_NORM, LayerNormKernel, NORMALIZE, NormalizeKernel, RowNorm,
};

use super::DEFAULT_EPSILON;
use super::channels::is_plain;
use super::statistics::{Statistics, inverse_std};
use crate::numeric::cpu_for;
use crate::operator::{configured, named};
use crate::ops::convert_values;
use crate::ops::elementwise::{Map, Operands, expect_float, expect_output, scalar};
use crate::ops::reduction::{Reducer, for_each_line_tile};
use crate::{Context, Operator};

const NAME: &str = "LayerNorm";

/// The work for an element.
const COST: usize = 2;

/// What a [`LayerNorm`] computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LayerNormOptions {
    /// The first of the normalised axes, counted from the end if it is negative.
    pub axis: isize,
    /// Whether the mean is subtracted.
    pub centered: bool,
    /// Added to the variance.
    pub epsilon: f32,
    /// Whether the mean and the inverse standard deviation are outputs too.
    pub statistics: bool,
}

setters!(LayerNormOptions { epsilon: f32, statistics: bool });

impl LayerNormOptions {
    /// Layer normalisation over `axis` and those after it, with an epsilon of 1e-5.
    pub fn new(axis: isize) -> Self {
        Self { axis, centered: true, epsilon: DEFAULT_EPSILON, statistics: false }
    }

    /// RMS normalisation, otherwise as [`new`](Self::new).
    pub fn rms(axis: isize) -> Self {
        Self { centered: false, ..Self::new(axis) }
    }

    /// The first normalised axis, and the layout of the statistics.
    fn check(
        &self,
        src: &TensorInfo,
        scale: &TensorInfo,
        bias: Option<&TensorInfo>,
    ) -> Result<(usize, Statistics)> {
        expect_float("src", src)?;
        for (name, parameter) in [("scale", scale)].into_iter().chain(bias.map(|b| ("bias", b))) {
            expect_float(name, parameter)?;
            parameter.broadcast_to(src.shape()).within(name)?;
        }
        let axis = validate::axis(self.axis, src.rank())?;
        Ok((axis, Statistics::new(src, (axis..src.rank()).collect())?))
    }

    fn check_list(&self, inputs: &[TensorInfo]) -> Result<(usize, Statistics)> {
        match inputs {
            [src, scale] => self.check(src, scale, None),
            [src, scale, bias] => self.check(src, scale, Some(bias)),
            _ => bail!("expected 2 or 3 inputs, but got {}", inputs.len()),
        }
    }
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias` over the trailing axes, or without the
/// mean, which is RMS normalisation.
///
/// The inputs are `src`, `scale` and optionally `bias`; the last two broadcast to the first. With
/// [`statistics`](LayerNormOptions::statistics), the mean and the inverse standard deviation are
/// two more outputs, in f32, of [`Operator::execute`].
///
/// ```
/// use acl_runtime::ops::{LayerNorm, LayerNormOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 5.0], [1, 2])?;
/// let scale = Tensor::from_slice(&[1.0f32, 3.0], [2])?;
/// let options = LayerNormOptions::new(-1).epsilon(0.0);
/// let norm = LayerNorm::new(&ctx, src.info(), scale.info(), None, &options)?;
/// let mut dst = Tensor::zeros(src.info().clone())?;
/// norm.run(&ctx, src.view(), scale.view(), None, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [-1.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LayerNorm {
    options: LayerNormOptions,
    rows: LayerNormKernel,
    reducer: Reducer,
    normalize: NormalizeKernel,
}

impl LayerNorm {
    /// Describes the result.
    pub fn validate(
        src: &TensorInfo,
        scale: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &LayerNormOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || options.check(src, scale, bias))?;
        src.dense_like(src.shape(), src.data_type())
    }

    /// Picks the kernels.
    pub fn new(
        ctx: &Context,
        src: &TensorInfo,
        scale: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &LayerNormOptions,
    ) -> Result<Self> {
        Self::validate(src, scale, bias, options)?;
        let cpu = cpu_for(ctx, src);
        let norm = Self {
            options: *options,
            rows: LAYER_NORM.select(cpu),
            reducer: Reducer::new(cpu),
            normalize: NORMALIZE.select(cpu),
        };
        configured(norm, (src, scale, bias, options))
    }

    /// Writes the normalised `src` to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        scale: TensorView<'_>,
        bias: Option<TensorView<'_>>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        match bias {
            Some(bias) => self.execute(ctx, TensorPack::new(&[src, scale, bias], &mut [dst])),
            None => self.execute(ctx, TensorPack::new(&[src, scale], &mut [dst])),
        }
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let inputs = (pack.inputs.len() + usize::from(in_place)).clamp(2, 3);
        let outputs = if self.options.statistics { 3 } else { 1 };
        let operands = Operands::new(pack, in_place, [inputs, outputs])?;
        let (scale, bias) = (&operands.rest[0], operands.rest.get(1));
        let info = operands.src().info().clone();
        let (axis, statistics) =
            self.options.check(&info, scale.info(), bias.map(TensorView::info))?;
        expect_output("dst", operands.dst.info(), &info)?;

        let Some((shape, norm)) = self.as_rows(&operands, axis) else {
            return self.by_reductions(ctx, operands, &statistics);
        };
        let src = operands.src.map(|src| src.reshape(shape)).transpose()?;
        let tensors = (src.as_ref(), operands.dst.reshape(shape)?);
        for_each_line_tile(ctx, tensors, axis, COST, &|src, mut dst| {
            let mut src = src.as_ref().map(Block::all);
            for mut rows in BlockMut::all(&mut dst) {
                self.rows.run(norm, src.as_mut().and_then(Iterator::next), &mut rows);
            }
            Ok(())
        })
    }

    /// The shape with the normalised axes merged, if the row kernel can do the job.
    fn as_rows<'a>(
        &self,
        operands: &Operands<'_, 'a>,
        axis: usize,
    ) -> Option<(Shape, RowNorm<'a>)> {
        let dims = operands.dst.shape();
        let len = dims[axis..].iter().product();
        let merged: PerAxis<_> = dims[..axis].iter().copied().chain([len]).collect();
        let shape = Shape::new(merged).ok()?;
        let has_rows = |info: &TensorInfo| {
            info.data_type() == DataType::F32
                && info.try_reshape(shape).is_some_and(|info| info.strides()[axis] == 1)
        };
        let row = |parameter: &TensorView<'a>| {
            let info = parameter.info();
            let inner: usize = info.shape().iter().rev().take(dims.rank() - axis).product();
            let fits = inner == len && info.element_count() == len;
            (fits && is_plain(info)).then(|| parameter.as_slice().ok())?
        };
        let LayerNormOptions { centered, epsilon, statistics, .. } = self.options;
        let bias = match operands.rest.get(1) {
            Some(bias) => Some(row(bias)?),
            None => None,
        };
        let norm = RowNorm { centered, epsilon, scale: row(&operands.rest[0])?, bias };
        (!statistics && has_rows(operands.src().info()) && has_rows(operands.dst.info()))
            .then_some((shape, norm))
    }

    fn by_reductions(
        &self,
        ctx: &Context,
        mut operands: Operands<'_, '_>,
        statistics: &Statistics,
    ) -> Result<()> {
        let LayerNormOptions { centered, epsilon, .. } = self.options;
        let mut lease = ctx.lease(operands.workspace.take(), statistics.bytes(2))?;
        let (means, scales) = statistics.moments(
            ctx,
            self.reducer,
            &operands.src(),
            centered,
            &mut lease.workspace(),
        )?;
        scales.iter_mut().for_each(|variance| *variance = inverse_std(*variance, epsilon));
        let (means, scales) = (statistics.view(means)?, statistics.view(scales)?);
        for ((name, values), output) in
            [("mean", &means), ("inv_std", &scales)].into_iter().zip(operands.extra)
        {
            expect_output(name, output.info(), values.info())?;
            convert_values(ctx, values, output.view_mut())?;
        }

        let zero = scalar(&0.0)?;
        let (scale, bias) = (&operands.rest[0], operands.rest.get(1).unwrap_or(&zero));
        let sources =
            [operands.src, Some(&means), Some(&scales), Some(&zero), Some(scale), Some(bias)];
        Map::vector(COST).run(
            ctx,
            sources,
            operands.dst,
            &|[x, mean, unit, zero, scale, bias], dst| {
                self.normalize.run([x, mean, unit, zero], dst);
                self.normalize.run([None, zero, scale, bias], dst);
            },
        )
    }
}

impl Operator for LayerNorm {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.rows.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let (_, statistics) = named(NAME, || self.options.check_list(inputs))?;
        let mut outputs = vec![inputs[0].dense_like(inputs[0].shape(), inputs[0].data_type())?];
        if self.options.statistics {
            outputs.resize(3, statistics.info().clone());
        }
        Ok(outputs)
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        Ok(named(NAME, || self.options.check_list(inputs))?.1.bytes(2))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack, false))
    }

    fn can_run_in_place(&self) -> bool {
        true
    }

    fn execute_in_place(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack, true))
    }
}
