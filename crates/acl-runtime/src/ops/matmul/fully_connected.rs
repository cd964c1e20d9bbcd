//! FullyConnected.

use super::BlockWeights;
use crate::gemm::{Bias, Factors, GemmPlan, Layer, PackedGemm, flops};
use crate::operator::prelude::*;
use crate::weights::{SharesWeights, Weights};

options! {
    /// Options of [`FullyConnected`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct FullyConnectedOptions {
        /// Whether all axes of `src` but the first are the features, rather than the last one only.
        pub flatten: bool = false,
        /// A factor on the weights, but not on the bias. The default is one.
        pub scale: f32 = 1.0,
        /// Whether a tensor that broadcasts to the result is added before the activation.
        pub residual: bool = false,
        /// The last step.
        pub activation: Activation = Activation::Identity,
    }
}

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
    gemm: PackedGemm,
    layer: Layer,
    flatten: bool,
}

fn describe(
    src: &TensorInfo,
    weights: &TensorInfo,
    bias: Option<&TensorInfo>,
    flatten: bool,
) -> Result<TensorInfo> {
    validate::rank("weights", weights, 2)?;
    ensure!(src.rank() > 0, "src cannot be a scalar");
    let (dims, outputs, depth) = (src.shape(), weights.shape()[0], weights.shape()[1]);
    let (rows, features) = dims.split_at(if flatten { 1 } else { src.rank() - 1 });
    let features: usize = features.iter().product();
    ensure!(features == depth, "weights have {depth} inputs, but src is {src}, with {features}");
    bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[outputs]))?;
    let factors = Factors { names: ["src", "weights"], src, weights, output_axis: 0, depth };
    let dims: PerAxis<_> = rows.iter().copied().chain([outputs]).collect();
    TensorInfo::new(dims, factors.check(bias)?)
}

impl FullyConnected {
    /// Checks the operands and describes the result.
    pub fn validate(
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &FullyConnectedOptions,
    ) -> Result<TensorInfo> {
        describe(src, weights, bias, options.flatten).within(Self::NAME)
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
        Self::with_gemm(ctx, src, Layer::new(src, &weights), bias, options, &|layer| {
            let constant = weights.constant().map(|view| view.permute(&[1, 0])).transpose()?;
            PackedGemm::matmul(ctx, layer, constant.as_ref())
        })
    }

    /// A layer on floats whose weights stay in 4 or 8 bits. For one row it runs at the speed of
    /// memory, and for many it is fastest with [`int8_activations`](BlockWeights::int8_activations()).
    /// To validate it, pass the weights' [`info`](BlockWeights::info).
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
        let info = weights.info().within(Self::NAME)?;
        let layer = Layer { has_constant_weights: true, ..Layer::new(src, &(&info).into()) };
        Self::with_gemm(ctx, src, layer, bias, options, &|layer| weights.pack(ctx, layer))
    }

    fn with_gemm(
        ctx: &Context,
        src: &TensorInfo,
        layer: Layer,
        bias: Option<Weights<'_>>,
        options: &FullyConnectedOptions,
        gemm: &dyn Fn(&Layer) -> Result<PackedGemm>,
    ) -> Result<Self> {
        let FullyConnectedOptions { flatten, scale, residual: has_residual, activation } = *options;
        Self::validate(src, &layer.weights, bias.as_ref().map(Weights::info), options)?;
        let layer =
            Layer { scale, bias: Bias::keep(ctx, bias)?, has_residual, activation, ..layer };
        let (gemm, weights) = (gemm(&layer).within(Self::NAME)?, layer.weights.clone());
        configured(Self { gemm, layer, flatten }, (src, weights, options))
    }

    run_methods! {
        /// Runs with constant weights and no residual.
        run(src) -> (dst);
        /// Runs with constant weights and a residual.
        run_with_residual(src, residual) -> (dst);
    }

    /// The shape in which `src` is multiplied: rank two or more, with the features last.
    fn lhs_shape(&self, src: &TensorInfo) -> Result<Shape> {
        let inputs = self.layer.weights.shape()[1];
        match (self.flatten, src.rank()) {
            (true, _) => Shape::new([src.shape()[0], inputs]),
            (false, 1) => Shape::new([1, inputs]),
            _ => Ok(src.shape()),
        }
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
        if options.scale != self.layer.scale || self.layer.check_src(src).is_err() {
            return Ok(None);
        }
        let gemm = |_: &Layer| Ok(self.gemm.clone());
        Self::with_gemm(ctx, src, self.layer.clone(), bias, options, &gemm).map(Some)
    }
}

impl Definition for FullyConnected {
    const NAME: &str = "FullyConnected";
    type Plan = GemmPlan;

    fn variant(&self) -> String {
        self.gemm.describe()
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<GemmPlan> {
        let mut operands = self.layer.infos(planner)?;
        let weights = self.layer.weights_or(operands.weights.as_ref())?;
        let usual = describe(&operands.src, weights, operands.bias.as_ref(), self.flatten)?;
        planner.count_flops(flops(&usual, weights.shape()[1]));
        let dst = self.layer.output(planner, &operands, usual)?;

        let shape = self.lhs_shape(&operands.src)?;
        if operands.src.try_reshape(shape).is_none() {
            planner.stage_input(0, Staging::CONTIGUOUS);
            operands.src = Staging::CONTIGUOUS.applied_to(&operands.src)?;
        }
        operands.src = operands.src.reshape(shape)?;
        operands.weights = operands.weights.map(|it| it.permute(&[1, 0])).transpose()?;
        let dst = if dst.rank() == 1 { dst.insert_axis(0)? } else { dst };
        self.gemm.plan(&operands, &dst, &mut planner.budget)
    }

    fn compute(&self, plan: &GemmPlan, run: &mut Run<'_>) -> Result<()> {
        let (mut operands, dst) = (self.layer.views(run), run.output(0));
        operands.src = operands.src.reshape(self.lhs_shape(operands.src.info())?)?;
        operands.weights = operands.weights.map(|it| it.permute(&[1, 0])).transpose()?;
        let dst = if dst.info().rank() == 1 { dst.insert_axis(0)? } else { dst };
        self.gemm.compute(run.ctx, plan, operands, dst, run.workspace.reborrow())
    }
}
