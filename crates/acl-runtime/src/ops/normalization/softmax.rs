//! Softmax and LogSoftmax.

use acl_core::{
    DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure, validate,
};
use acl_kernels::MathFunction;
use acl_kernels::internal::{
    Block, BlockMut, Encoding, Fold, NORMALIZE, NormalizeKernel, SOFTMAX, SoftmaxForm,
    SoftmaxKernel, UNARY, UnaryKernel,
};

use super::statistics::Statistics;
use crate::numeric::{convert, cpu_for};
use crate::operator::{configured, expect_infos, named};
use crate::ops::elementwise::{Map, Operands, expect_float, expect_output, scalar};
use crate::ops::reduction::{Axes, Reducer, for_each_line_tile};
use crate::{Context, Operator};

const NAME: &str = "Softmax";

/// The work for an element.
const COST: usize = 4;

/// Which softmax a [`Softmax`] computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SoftmaxOptions {
    /// The axis, counted from the end if it is negative.
    pub axis: isize,
    /// A positive factor on the inputs.
    pub beta: f32,
    /// Whether to give logarithms.
    pub log: bool,
}

setters!(SoftmaxOptions { beta: f32, log: bool });

impl SoftmaxOptions {
    /// The plain softmax along `axis`.
    pub fn new(axis: isize) -> Self {
        Self { axis, beta: 1.0, log: false }
    }

    /// The result, and the axis.
    fn check(&self, src: &TensorInfo) -> Result<(TensorInfo, usize)> {
        expect_float("src", src)?;
        let beta = self.beta;
        ensure!(beta > 0.0 && beta.is_finite(), "beta is {beta}, but must be positive and finite");
        Ok((src.dense_like(src.shape(), src.data_type())?, validate::axis(self.axis, src.rank())?))
    }
}

/// `e^(beta x)` divided by its sum along an axis, or the logarithm of that.
///
/// A line that holds NaN or plus infinity, or only minus infinity, becomes all NaN.
///
/// ```
/// use acl_runtime::ops::{Softmax, SoftmaxOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mut scores = Tensor::from_slice(&[7.0, f32::NEG_INFINITY, 7.0], [1, 3])?;
/// let softmax = Softmax::new(&ctx, scores.info(), &SoftmaxOptions::new(-1))?;
/// softmax.run_in_place(&ctx, scores.view_mut())?;
/// assert_eq!(scores.as_slice::<f32>()?, [0.5, 0.0, 0.5]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Softmax {
    options: SoftmaxOptions,
    rows: SoftmaxKernel,
    reducer: Reducer,
    normalize: NormalizeKernel,
    unary: UnaryKernel,
}

impl Softmax {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: &SoftmaxOptions) -> Result<TensorInfo> {
        named(NAME, || Ok(options.check(src)?.0))
    }

    /// Picks the kernels.
    pub fn new(ctx: &Context, src: &TensorInfo, options: &SoftmaxOptions) -> Result<Self> {
        Self::validate(src, options)?;
        let cpu = cpu_for(ctx, src);
        let softmax = Self {
            options: *options,
            rows: SOFTMAX.select(cpu),
            reducer: Reducer::new(cpu),
            normalize: NORMALIZE.select(cpu),
            unary: UNARY.select(cpu),
        };
        configured(softmax, (src, options))
    }

    /// Writes the softmax of `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Replaces a tensor by its softmax.
    pub fn run_in_place(&self, ctx: &Context, tensor: TensorViewMut<'_>) -> Result<()> {
        self.execute_in_place(ctx, TensorPack::new(&[], &mut [tensor]))
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let operands = Operands::new(pack, in_place, [1, 1])?;
        let info = operands.src().info().clone();
        let (expected, axis) = self.options.check(&info)?;
        expect_output("dst", operands.dst.info(), &expected)?;
        let is_dense = |info: &TensorInfo| info.strides()[axis] == 1;
        if let (1, false, Some(src)) = (info.data_type().size(), self.options.log, operands.src)
            && is_dense(&info)
        {
            return self.by_table(ctx, src, operands.dst, axis);
        }
        let has_rows = |info: &TensorInfo| info.data_type() == DataType::F32 && is_dense(info);
        if !has_rows(&info) || !has_rows(operands.dst.info()) {
            return self.by_reductions(ctx, operands, Axes::from_iter([axis]));
        }
        let form = SoftmaxForm { beta: self.options.beta, log: self.options.log };
        for_each_line_tile(ctx, (operands.src, operands.dst), axis, COST, &|src, mut dst| {
            let mut src = src.as_ref().map(Block::all);
            for mut rows in BlockMut::all(&mut dst) {
                self.rows.run(form, src.as_mut().and_then(Iterator::next), &mut rows);
            }
            Ok(())
        })
    }

    /// For dense rows of quantised bytes, which lie at one of 256 distances below their maximum.
    fn by_table(
        &self,
        ctx: &Context,
        src: &TensorView<'_>,
        dst: TensorViewMut<'_>,
        axis: usize,
    ) -> Result<()> {
        let step = self.options.beta * Encoding::of(src.info()).scale_and_zero_point().0;
        let mut table: [f32; 256] = std::array::from_fn(|distance| -step * distance as f32);
        table[0] = 0.0;
        self.unary.run(MathFunction::Exp, None, &mut BlockMut::row_of(&mut table));
        // Flipping its sign bit puts a signed byte in order among unsigned ones.
        let flip = if src.info().data_type() == DataType::I8 { 0x80 } else { 0 };
        for_each_line_tile(
            ctx,
            (Some(&src.reinterpret(DataType::U8)?), dst),
            axis,
            COST,
            &|src, mut dst| {
                let mut values = [0.0f32; 256];
                for (src, mut dst) in src.iter().flat_map(Block::all).zip(BlockMut::all(&mut dst)) {
                    for row in 0..src.shape()[0] {
                        let bytes = src.row::<u8>(row);
                        let max = bytes.iter().map(|x| x ^ flip).max().unwrap_or(0);
                        let weight = |x: &u8| table[usize::from(max - (x ^ flip))];
                        let share =
                            bytes.iter().map(|x| f64::from(weight(x))).sum::<f64>().recip() as f32;
                        for (first, bytes) in
                            (0..).step_by(values.len()).zip(bytes.chunks(values.len()))
                        {
                            values.iter_mut().zip(bytes).for_each(|(y, x)| *y = weight(x) * share);
                            let place = [row..row + 1, first..first + bytes.len()];
                            convert(Block::row_of(&values[..bytes.len()]), &mut dst.part(&place));
                        }
                    }
                }
                Ok(())
            },
        )
    }

    fn by_reductions(
        &self,
        ctx: &Context,
        mut operands: Operands<'_, '_>,
        axes: Axes,
    ) -> Result<()> {
        let (lent, src, beta) = (operands.workspace.take(), operands.src(), self.options.beta);
        let statistics = Statistics::new(src.info(), axes)?;
        let mut lease = ctx.lease(lent, statistics.bytes(2))?;
        let workspace = &mut lease.workspace();
        let (maxima, offsets) = (statistics.take(workspace)?, statistics.take(workspace)?);
        self.reducer.run(ctx, Fold::Max, (&src, axes), None, maxima)?;
        self.reducer.run(ctx, Fold::SumExp { beta }, (&src, axes), Some(maxima), offsets)?;
        for function in [MathFunction::Log, MathFunction::Neg] {
            self.unary.run(function, None, &mut BlockMut::row_of(offsets));
        }

        let (maxima, offsets) = (statistics.view(maxima)?, statistics.view(offsets)?);
        let sources = [operands.src, Some(&maxima), Some(&scalar(&beta)?), Some(&offsets)];
        Map::vector(COST).run(ctx, sources, operands.dst, &|src, dst| {
            self.normalize.run(src, dst);
            if !self.options.log {
                self.unary.run(MathFunction::Exp, None, dst);
            }
        })
    }
}

impl Operator for Softmax {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.rows.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, &self.options)?])
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        named(NAME, || {
            let [src] = expect_infos(inputs)?;
            Ok(Statistics::new(src, Axes::from_iter([self.options.check(src)?.1]))?.bytes(2))
        })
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
