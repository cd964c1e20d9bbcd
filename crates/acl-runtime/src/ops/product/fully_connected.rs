//! FullyConnected.

use std::sync::Arc;

use acl_core::internal::{PerAxis, ensure};
use acl_core::{Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::{Activation, GemmKernel};

use super::BlockWeights;
use super::engine::{self, Multiplication};
use super::multiplier::Multiplier;
use crate::operator::{configured, expect_infos, named};
use crate::ops::narrow::{check_factors, check_result, check_term};
use crate::ops::weights::SharesWeights;
use crate::ops::{Bias, Weights, sort_inputs, staging};
use crate::{Context, Operator};

const NAME: &str = "FullyConnected";

/// Options of [`FullyConnected`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FullyConnectedOptions {
    /// Whether all axes of `src` but the first are the features, rather than the last one only.
    pub flatten: bool,
    /// A factor on the weights, but not on the bias. The default is one.
    pub scale: f32,
    /// Whether a tensor that broadcasts to the result is added before the activation.
    pub residual: bool,
    /// The last step.
    pub activation: Activation,
}

impl Default for FullyConnectedOptions {
    fn default() -> Self {
        Self { flatten: false, scale: 1.0, residual: false, activation: Activation::Identity }
    }
}

setters!(FullyConnectedOptions {
    flatten: bool,
    scale: f32,
    residual: bool,
    activation: Activation
});

/// A linear layer: `[.., inputs]` times weights of `[outputs, inputs]`, plus a bias. It takes
/// [the types of a product](crate::ops#the-types-of-a-product).
///
/// For weights that are stored as `[inputs, outputs]`, permute their view. The inputs of
/// [`execute`](Operator::execute) are `src`, the weights and the bias if they are not constant,
/// and the residual if there is one.
///
/// ```
/// use acl_runtime::ops::{FullyConnected, FullyConnectedOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), FullyConnectedOptions::default());
/// let src = TensorView::new(&[1.0f32, 2.0], [1, 2])?;
/// let weights = TensorView::new(&[1.0f32, 1.0, 10.0, -1.0], [2, 2])?;
/// let bias = TensorView::new(&[0.5f32, 0.0], [2])?;
/// let info = FullyConnected::validate(src.info(), weights.info(), Some(bias.info()), &options)?;
/// let mut dst = Tensor::zeros(info)?;
/// let layer = FullyConnected::new(&ctx, src.info(), weights, Some(bias.into()), &options)?;
/// layer.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [3.5, 8.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FullyConnected {
    multiplier: Arc<Multiplier>,
    weights: TensorInfo,
    bias: Bias,
    options: FullyConnectedOptions,
}

impl FullyConnected {
    /// Checks the operands and describes the result.
    pub fn validate(
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &FullyConnectedOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || {
            validate::rank("weights", weights, 2)?;
            ensure!(src.rank() > 0, "src cannot be a scalar");
            let (dims, outputs, inputs) = (src.shape(), weights.shape()[0], weights.shape()[1]);
            let (rows, features) = dims.split_at(if options.flatten { 1 } else { src.rank() - 1 });
            let features: usize = features.iter().product();
            ensure!(
                features == inputs,
                "weights have {inputs} inputs, but src is {src}, with {features}"
            );
            bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[outputs]))?;
            let data_type = check_factors([("src", src), ("weights", weights)], bias, [0, inputs])?;
            TensorInfo::new(
                rows.iter().copied().chain([outputs]).collect::<PerAxis<_>>(),
                data_type,
            )
        })
    }

    /// Picks the kernel, and packs the weights if they are constant.
    pub fn new<'w>(
        ctx: &Context,
        src: &TensorInfo,
        weights: impl Into<Weights<'w>>,
        bias: Option<Weights<'_>>,
        options: &FullyConnectedOptions,
    ) -> Result<Self> {
        let weights = weights.into();
        Self::configure(ctx, src, weights.info(), bias, options, || {
            let rhs = weights.constant().map(|view| view.permute(&[1, 0])).transpose()?;
            Multiplier::new(
                ctx,
                [src.data_type(), weights.info().data_type()],
                rhs.as_ref(),
                options.scale,
            )
            .map(Arc::new)
        })
    }

    /// A layer on floats whose weights stay in 4 or 8 bits. For one row it runs at the speed of
    /// memory. To validate it, pass the weights' [`info`](BlockWeights::info).
    ///
    /// ```
    /// use acl_runtime::ops::{BlockWeights, FullyConnected};
    /// use acl_runtime::{Context, TensorView, TensorViewMut};
    ///
    /// // One block of eight codes: 9 and 6, which stand for 1 and -2 steps, and then zeros.
    /// let codes = TensorView::new(&[0x69u8, 0x88, 0x88, 0x88], [1, 1, 4])?;
    /// let weights = BlockWeights::new(2, 4, codes, TensorView::new(&[0.5f32], [1, 1])?);
    /// let (ctx, src, mut dst) = (Context::default(), TensorView::new(&[10.0f32, 1.0], [2])?, [0.0f32]);
    /// let layer = FullyConnected::from_blocks(&ctx, src.info(), &weights, None, &Default::default())?;
    /// layer.run(&ctx, src, TensorViewMut::new(&mut dst, [1])?)?;
    /// assert_eq!(dst, [4.0]);
    /// # Ok::<(), acl_runtime::Error>(())
    /// ```
    pub fn from_blocks(
        ctx: &Context,
        src: &TensorInfo,
        weights: &BlockWeights<'_>,
        bias: Option<Weights<'_>>,
        options: &FullyConnectedOptions,
    ) -> Result<Self> {
        Self::configure(ctx, src, &named(NAME, || weights.info())?, bias, options, || {
            let kernel = GemmKernel::select(ctx.cpu());
            let blocks = weights.pack(ctx, &kernel, options.scale)?;
            Ok(Arc::new(Multiplier::of_blocks(kernel, src.data_type(), blocks)))
        })
    }

    fn configure(
        ctx: &Context,
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<Weights<'_>>,
        options: &FullyConnectedOptions,
        multiplier: impl FnOnce() -> Result<Arc<Multiplier>>,
    ) -> Result<Self> {
        Self::validate(src, weights, bias.as_ref().map(Weights::info), options)?;
        let (multiplier, bias) = named(NAME, || Ok((multiplier()?, Bias::new(ctx, bias)?)))?;
        let layer = Self { multiplier, weights: weights.clone(), bias, options: *options };
        configured(layer, (src, weights, options))
    }

    /// Runs with constant weights and no residual.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Runs with constant weights and a residual.
    pub fn run_with_residual(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        residual: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, residual], &mut [dst]))
    }

    fn sort<'i, T>(&self, inputs: &'i [T]) -> Result<(&'i [T; 1], [Option<&'i T>; 3])> {
        let present =
            [!self.multiplier.is_packed(), self.bias.is_run_time(), self.options.residual];
        named(NAME, || sort_inputs(inputs, present))
    }

    fn check(
        &self,
        src: &TensorInfo,
        [weights, bias, residual]: [Option<&TensorInfo>; 3],
    ) -> Result<TensorInfo> {
        if let Some(weights) = weights {
            named(NAME, || validate::shape("weights", weights, &self.weights.shape()))?;
        }
        let dst = Self::validate(src, weights.unwrap_or(&self.weights), bias, &self.options)?;
        if let Some(residual) = residual {
            named(NAME, || check_term("residual", residual))?;
            named(NAME, || named("residual", || residual.broadcast_to(dst.shape())))?;
        }
        Ok(dst)
    }

    /// The shape in which `src` is multiplied: rank two or more, with the features last.
    fn lhs_shape(&self, src: &TensorInfo) -> Result<Shape> {
        let inputs = self.weights.shape()[1];
        match (self.options.flatten, src.rank()) {
            (true, _) => Shape::new([src.shape()[0], inputs]),
            (false, 1) => Shape::new([1, inputs]),
            _ => Ok(src.shape()),
        }
    }

    fn workspace(
        &self,
        src: &TensorInfo,
        [weights, bias, residual]: [Option<&TensorInfo>; 3],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let shape = self.lhs_shape(src)?;
        let (lhs, copy) = match src.try_reshape(shape) {
            Some(lhs) => (lhs, 0),
            None => (TensorInfo::new(shape, src.data_type())?, staging::copy_bytes(src)),
        };
        Ok(copy
            + self.multiplier.workspace_size((&lhs, weights), [bias, residual], dst, threads)?)
    }
}

impl SharesWeights for FullyConnected {
    type Options = FullyConnectedOptions;

    fn sibling(
        &self,
        ctx: &Context,
        src: &TensorInfo,
        bias: Option<Weights<'_>>,
        options: &FullyConnectedOptions,
    ) -> Result<Option<Self>> {
        if options.scale != self.options.scale || !self.multiplier.accepts(src) {
            return Ok(None);
        }
        let multiplier = || Ok(self.multiplier.clone());
        Self::configure(ctx, src, &self.weights, bias, options, multiplier).map(Some)
    }
}

impl Operator for FullyConnected {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.multiplier.describe()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let ([src], others) = self.sort(inputs)?;
        Ok(vec![self.check(src, others)?])
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        let ([src], others) = self.sort(inputs)?;
        self.check(src, others)?;
        named(NAME, || self.workspace(src, others, &expect_infos::<1>(outputs)?[0], threads))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let dst = self.sort(inputs).and_then(|([src], others)| self.check(src, others));
        engine::flops(dst, self.weights.shape()[1])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], others @ [weights, bias, residual]) = self.sort(pack.inputs)?;
        let infos = others.map(|view| view.map(TensorView::info));
        let expected = self.check(src.info(), infos)?;
        named(NAME, || {
            let ([dst], threads) = (pack.take_outputs()?, ctx.threads());
            let FullyConnectedOptions { scale, activation, .. } = self.options;
            let is_bare = scale == 1.0 && residual.is_none() && !self.bias.is_float(bias);
            check_result(dst.info(), &expected, activation, is_bare)?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(src.info(), infos, dst.info(), threads)?)?;
            let mut workspace = lease.workspace();
            let shape = self.lhs_shape(src.info())?;
            let lhs = match src.info().try_reshape(shape) {
                Some(_) => src.reshape(shape)?,
                None => staging::copy(ctx, src, &mut workspace)?.into_view().reshape(shape)?,
            };
            let rhs = weights.map(|view| view.permute(&[1, 0])).transpose()?;
            let (bias, addend) = (self.bias.view(bias), residual.cloned());
            let dst = if expected.rank() == 1 { dst.insert_axis(0)? } else { dst };
            let product = Multiplication { lhs, rhs, bias, addend, activation };
            self.multiplier.run(ctx, product, dst, workspace, threads)
        })
    }
}
