//! MatMul.

use acl_core::internal::{PerAxis, ensure};
use acl_core::{Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::Activation;

use super::engine::{self, Multiplication};
use super::exact;
use super::multiplier::Multiplier;
use crate::operator::{configured, expect_infos, named};
use crate::ops::narrow::{check_factors, check_result};
use crate::{Context, Operator};

const NAME: &str = "MatMul";

/// Options of [`MatMul`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MatMulOptions {
    /// A factor on the product, which must be one for f64 and wide integers. The default is one.
    pub scale: f32,
}

impl Default for MatMulOptions {
    fn default() -> Self {
        Self { scale: 1.0 }
    }
}

setters!(MatMulOptions { scale: f32 });

/// Batched products of two run-time operands, as NumPy's `matmul`.
///
/// Leading axes broadcast, and a vector is a row on the left and a column on the right. To
/// transpose an operand, permute its view. It takes
/// [the types of a product](crate::ops#the-types-of-a-product), and also `f64` and 32- and 64-bit
/// integers, which wrap. For constant weights, [`FullyConnected`](super::FullyConnected) is faster.
///
/// ```
/// use acl_runtime::ops::{MatMul, MatMulOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), MatMulOptions::default());
/// let a = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [2, 1, 2])?;
/// let b = TensorView::new(&[10.0f32, 1.0], [2, 1])?;
/// let mut dst = Tensor::zeros(MatMul::validate(a.info(), b.info(), &options)?)?;
/// MatMul::new(&ctx, a.info(), b.info(), &options)?.run(&ctx, a, b, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [12.0, 34.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct MatMul {
    multiplier: Multiplier,
    options: MatMulOptions,
}

impl MatMul {
    /// Checks the operands and describes the result.
    pub fn validate(a: &TensorInfo, b: &TensorInfo, options: &MatMulOptions) -> Result<TensorInfo> {
        named(NAME, || {
            ensure!(a.rank() > 0 && b.rank() > 0, "{a} and {b} cannot be scalars");
            let (a_dims, b_dims) = (a.shape(), b.shape());
            let (a_batch, a_matrix) = a_dims.split_at(a.rank().saturating_sub(2));
            let (b_batch, b_matrix) = b_dims.split_at(b.rank().saturating_sub(2));
            let (rows, depth) = a_matrix.split_at(a_matrix.len() - 1);
            ensure!(
                depth[0] == b_matrix[0],
                "a is {a}, so b must have {} rows, but it is {b}",
                depth[0]
            );
            let batch = Shape::new(a_batch)?.broadcast(&Shape::new(b_batch)?)?;
            let dims: PerAxis<_> =
                batch.iter().chain(rows).chain(&b_matrix[1..]).copied().collect();
            if exact::TYPES.contains(&a.data_type()) && options.scale == 1.0 {
                validate::data_type("b", b, &[a.data_type()])?;
                return TensorInfo::new(dims, a.data_type());
            }
            // A vector has no axis of outputs.
            let sums = [(b.rank() - 1).max(1), depth[0]];
            TensorInfo::new(dims, check_factors([("a", a), ("b", b)], None, sums)?)
        })
    }

    /// Picks the kernel.
    pub fn new(
        ctx: &Context,
        a: &TensorInfo,
        b: &TensorInfo,
        options: &MatMulOptions,
    ) -> Result<Self> {
        Self::validate(a, b, options)?;
        let multiplier = Multiplier::new(ctx, [a.data_type(), b.data_type()], None, options.scale)?;
        configured(Self { multiplier, options: *options }, (a, b, options))
    }

    /// `dst = scale * a * b`.
    pub fn run(
        &self,
        ctx: &Context,
        a: TensorView<'_>,
        b: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[a, b], &mut [dst]))
    }

    fn workspace(
        &self,
        a: &TensorInfo,
        b: &TensorInfo,
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        if exact::TYPES.contains(&a.data_type()) {
            return Ok(0);
        }
        let dst = if b.rank() == 1 { &dst.insert_axis(dst.rank())? } else { dst };
        self.multiplier.workspace_size((a, Some(b)), [None; 2], dst, threads)
    }
}

impl Operator for MatMul {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.multiplier.describe()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [a, b] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(a, b, &self.options)?])
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        self.output_infos(inputs)?;
        named(NAME, || {
            self.workspace(&inputs[0], &inputs[1], &expect_infos::<1>(outputs)?[0], threads)
        })
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let [a, b] = inputs else { return 0 };
        engine::flops(
            Self::validate(a, b, &self.options),
            a.shape().last().map_or(0, |&depth| depth),
        )
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([a, b], [mut dst]) =
            named(NAME, || Ok((pack.expect_inputs()?, pack.take_outputs()?)))?;
        let expected = Self::validate(a.info(), b.info(), &self.options)?;
        named(NAME, || {
            let (is_exact, activation) =
                (exact::TYPES.contains(&a.info().data_type()), Activation::Identity);
            match is_exact {
                true => validate::matches("dst", dst.info(), &expected)?,
                false => {
                    check_result(dst.info(), &expected, activation, self.options.scale == 1.0)?
                }
            }
            let threads = ctx.threads();
            let mut lease = ctx
                .lease(pack.workspace, self.workspace(a.info(), b.info(), dst.info(), threads)?)?;
            let (mut lhs, mut rhs) = (a.clone(), b.clone());
            if rhs.info().rank() == 1 {
                let end = dst.info().rank();
                (rhs, dst) = (rhs.insert_axis(1)?, dst.insert_axis(end)?);
            }
            if lhs.info().rank() == 1 {
                let last = dst.info().rank() - 1;
                (lhs, dst) = (lhs.insert_axis(0)?, dst.insert_axis(last)?);
            }
            if is_exact {
                return exact::multiply(ctx, &lhs, &rhs, dst);
            }
            let product =
                Multiplication { lhs, rhs: Some(rhs), bias: None, addend: None, activation };
            self.multiplier.run(ctx, product, dst, lease.workspace(), threads)
        })
    }
}
