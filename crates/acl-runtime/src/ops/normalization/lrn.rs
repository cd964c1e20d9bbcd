//! Local response normalisation.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure};
use acl_kernels::internal::{Arithmetic, BINARY, BinaryKernel, NORMALIZE, NormalizeKernel};

use super::channels::channels;
use crate::operator::{configured, expect_infos, named};
use crate::ops::elementwise::{Map, expect_output, scalar};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Lrn";

/// The terms of the formula of [`Lrn`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LrnOptions {
    /// The number of channels in a sum.
    pub size: usize,
    /// The factor on the mean square.
    pub alpha: f32,
    /// The exponent.
    pub beta: f32,
    /// Added before the power is taken.
    pub bias: f32,
}

impl LrnOptions {
    /// Sums of `size` channels, with ONNX's defaults: alpha 1e-4, beta 0.75 and bias 1.
    pub fn new(size: usize) -> Self {
        Self { size, alpha: 1e-4, beta: 0.75, bias: 1.0 }
    }

    /// Sets the factor on the mean square.
    #[must_use]
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the exponent.
    #[must_use]
    pub fn beta(self, beta: f32) -> Self {
        Self { beta, ..self }
    }

    /// Sets what is added before the power is taken.
    #[must_use]
    pub fn bias(self, bias: f32) -> Self {
        Self { bias, ..self }
    }

    /// The result, and the axis of the channels.
    fn check(&self, src: &TensorInfo) -> Result<(TensorInfo, usize)> {
        ensure!(self.size > 0, "size is 0, but must be positive");
        Ok((src.dense_like(src.shape(), src.data_type())?, channels(src)?.0))
    }
}

/// `x / (bias + alpha / size * sum)^beta`, where `sum` is of the squares in `size` neighbouring
/// channels. An even `size` takes one more after the channel than before it.
///
/// ```
/// use acl_runtime::ops::{Lrn, LrnOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 1.0], [1, 2])?;
/// let options = LrnOptions::new(3).alpha(3.0).beta(1.0).bias(0.0);
/// let mut dst = Tensor::zeros(Lrn::validate(src.info(), &options)?)?;
/// Lrn::new(&ctx, src.info(), &options)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.5, 0.5]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lrn {
    options: LrnOptions,
    binary: BinaryKernel,
    normalize: NormalizeKernel,
}

impl Lrn {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: &LrnOptions) -> Result<TensorInfo> {
        named(NAME, || Ok(options.check(src)?.0))
    }

    /// Picks the kernels.
    pub fn new(ctx: &Context, src: &TensorInfo, options: &LrnOptions) -> Result<Self> {
        Self::validate(src, options)?;
        let (binary, normalize) = (BINARY.select(ctx.cpu()), NORMALIZE.select(ctx.cpu()));
        configured(Self { options: *options, binary, normalize }, (src, options))
    }

    /// Writes the normalised `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    fn compute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        let (expected, axis) = self.options.check(src.info())?;
        expect_output("dst", dst.info(), &expected)?;
        let LrnOptions { size, alpha, beta, bias } = self.options;
        let mut lease = ctx.lease(pack.workspace, bytes_for::<f32>(expected.element_count()))?;
        let sums = lease.workspace().take::<f32>(expected.element_count())?;
        sums.fill(0.0);
        let mut sums =
            TensorViewMut::with_info(sums, expected.dense_like(src.shape(), DataType::F32)?)?;

        // Each neighbour is one pass over the tensor shifted by some channels.
        let channels = src.shape()[axis];
        let before = (1..channels.min((size - 1) / 2 + 1)).map(|shift| (0, shift));
        let after = (0..channels.min(size / 2 + 1)).map(|shift| (shift, 0));
        for (from, to) in before.chain(after) {
            let neighbours = src.narrow(axis, from..channels - to)?;
            let sums = sums.view_mut().narrow(axis, to..channels - from)?;
            Map::vector(1).run(ctx, [None, Some(&neighbours)], sums, &|src, sums| {
                self.binary.run(Arithmetic::AddSquare, src, sums);
            })?;
        }

        let (slope, exponent) = (alpha / size as f32, -beta);
        let sources = [
            src,
            &sums.view(),
            &scalar(&0.0)?,
            &scalar(&slope)?,
            &scalar(&bias)?,
            &scalar(&exponent)?,
        ];
        Map::vector(8).run(
            ctx,
            sources.map(Some),
            dst,
            &|[x, sum, zero, slope, bias, exponent], dst| {
                self.normalize.run([sum, zero, slope, bias], dst);
                self.binary.run(Arithmetic::Pow, [None, exponent], dst);
                self.binary.run(Arithmetic::Mul, [None, x], dst);
            },
        )
    }
}

impl Operator for Lrn {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.binary.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, &self.options)?])
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        Ok(bytes_for::<f32>(self.output_infos(inputs)?[0].element_count()))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack))
    }
}
