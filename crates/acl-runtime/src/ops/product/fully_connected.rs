//! FullyConnected.

use acl_core::internal::{PerAxis, ensure};
use acl_core::{
    DataType, Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut, validate,
};
use acl_kernels::{Activation, GemmKernel, Matrix, PackedMatrix};

use super::engine::{self, Multiplication, Right};
use crate::operator::{configured, expect_infos, named};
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

/// A linear layer in `f32`: `[.., inputs]` times weights of `[outputs, inputs]`, plus a bias.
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
#[derive(Debug)]
pub struct FullyConnected {
    kernel: GemmKernel,
    weights: TensorInfo,
    packed: Option<PackedMatrix>,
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
            validate::data_type("src", src, &[DataType::F32])?;
            validate::data_type("weights", weights, &[DataType::F32])?;
            validate::rank("weights", weights, 2)?;
            ensure!(src.rank() > 0, "src cannot be a scalar");
            let (dims, outputs, inputs) = (src.shape(), weights.shape()[0], weights.shape()[1]);
            let (rows, features) = dims.split_at(if options.flatten { 1 } else { src.rank() - 1 });
            let features: usize = features.iter().product();
            ensure!(
                features == inputs,
                "weights have {inputs} inputs, but src is {src}, with {features}"
            );
            if let Some(bias) = bias {
                validate::matches("bias", bias, &TensorInfo::new([outputs], DataType::F32)?)?;
            }
            TensorInfo::new(
                rows.iter().copied().chain([outputs]).collect::<PerAxis<_>>(),
                DataType::F32,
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
        let (weights, kernel) = (weights.into(), GemmKernel::select(ctx.cpu()));
        Self::validate(src, weights.info(), bias.as_ref().map(Weights::info), options)?;
        let packed = match &weights {
            Weights::Constant(view) => {
                Some(kernel.pack(Matrix::from_view(view)?.transposed(), options.scale)?)
            }
            Weights::RunTime(_) => None,
        };
        let layer = Self {
            kernel,
            weights: weights.info().clone(),
            packed,
            bias: Bias::new(bias)?,
            options: *options,
        };
        configured(layer, (src, weights.info(), options))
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
        let present = [self.packed.is_none(), self.bias.is_run_time(), self.options.residual];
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
            named(NAME, || validate::data_type("residual", residual, &[DataType::F32]))?;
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
        [_, bias, residual]: [Option<&TensorInfo>; 3],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let shape = self.lhs_shape(src)?;
        let (lhs, copy) = match src.try_reshape(shape) {
            Some(lhs) => (lhs, 0),
            None => (TensorInfo::new(shape, DataType::F32)?, staging::copy_bytes(src)),
        };
        Ok(copy
            + engine::workspace_size(
                &self.kernel,
                &lhs,
                self.packed.is_some(),
                [bias, residual],
                dst,
                threads,
            )?)
    }
}

impl Operator for FullyConnected {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        format!("gemm {}", self.kernel.name())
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
            validate::matches("dst", dst.info(), &expected)?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(src.info(), infos, dst.info(), threads)?)?;
            let mut workspace = lease.workspace();
            let shape = self.lhs_shape(src.info())?;
            let lhs = match src.info().try_reshape(shape) {
                Some(_) => src.reshape(shape)?,
                None => staging::copy(ctx, src, &mut workspace)?.into_view().reshape(shape)?,
            };
            let rhs = match (&self.packed, weights) {
                (Some(packed), _) => Right::Packed(packed),
                (None, view) => Right::Scaled(
                    view.expect("it was counted").permute(&[1, 0])?,
                    self.options.scale,
                ),
            };
            let (bias, addend) = (self.bias.view(bias)?, residual.cloned());
            let dst = if expected.rank() == 1 { dst.insert_axis(0)? } else { dst };
            let product =
                Multiplication { lhs, rhs, bias, addend, activation: self.options.activation };
            product.run(ctx, &self.kernel, dst, workspace, threads)
        })
    }
}
