//! Gemm.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::Activation;

use super::engine::{self, Multiplication};
use super::multiplier::Multiplier;
use crate::operator::{configured, expect_infos, named};
use crate::ops::narrow::{check_factors, check_result, check_term};
use crate::ops::{Weights, convert_values, sort_inputs, staging};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Gemm";

/// Options of [`Gemm`]. By default it is `a * b + c`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GemmOptions {
    /// The factor on the product.
    pub alpha: f32,
    /// The factor on `c`. If it is zero, `c` is not read.
    pub beta: f32,
    /// Whether `a` is given as `[depth, rows]`.
    pub transpose_a: bool,
    /// Whether `b` is given as `[cols, depth]`.
    pub transpose_b: bool,
    /// The last step.
    pub activation: Activation,
}

impl Default for GemmOptions {
    fn default() -> Self {
        Self {
            alpha: 1.0,
            beta: 1.0,
            transpose_a: false,
            transpose_b: false,
            activation: Activation::Identity,
        }
    }
}

setters!(GemmOptions {
    alpha: f32,
    beta: f32,
    transpose_a: bool,
    transpose_b: bool,
    activation: Activation
});

/// `activation(alpha * a * b + beta * c)` on matrices, where `c` broadcasts to the result. It takes
/// [the types of a product](crate::ops#the-types-of-a-product), with `c` as the residual.
///
/// The inputs of [`execute`](Operator::execute) are `a`, `b` unless it is constant, and `c` if
/// there is one.
///
/// ```
/// use acl_runtime::ops::{Gemm, GemmOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), GemmOptions::default().alpha(2.0));
/// let a = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?;
/// let b = TensorView::new(&[10.0f32, 1.0], [2, 1])?;
/// let mut dst = Tensor::zeros(Gemm::validate(a.info(), b.info(), None, &options)?)?;
/// Gemm::new(&ctx, a.info(), b, None, &options)?.run(&ctx, a, None, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [24.0, 68.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Gemm {
    multiplier: Multiplier,
    b: TensorInfo,
    has_c: bool,
    options: GemmOptions,
}

fn order(transposed: bool) -> &'static [usize] {
    if transposed { &[1, 0] } else { &[0, 1] }
}

impl Gemm {
    /// Checks the operands and describes the result.
    pub fn validate(
        a: &TensorInfo,
        b: &TensorInfo,
        c: Option<&TensorInfo>,
        options: &GemmOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || {
            validate::rank("a", a, 2).and(validate::rank("b", b, 2))?;
            let lhs = a.permute(order(options.transpose_a))?.shape();
            let rhs = b.permute(order(options.transpose_b))?.shape();
            ensure!(lhs[1] == rhs[0], "a has {} columns, but b has {} rows", lhs[1], rhs[0]);
            let data_type =
                check_factors([("a", a), ("b", b)], None, [order(options.transpose_b)[1], lhs[1]])?;
            if let Some(c) = c {
                check_term("c", c)?;
                named("c", || c.broadcast_to([lhs[0], rhs[1]]))?;
            }
            TensorInfo::new([lhs[0], rhs[1]], data_type)
        })
    }

    /// Picks the kernel, and packs `b` if it is constant.
    pub fn new<'w>(
        ctx: &Context,
        a: &TensorInfo,
        b: impl Into<Weights<'w>>,
        c: Option<&TensorInfo>,
        options: &GemmOptions,
    ) -> Result<Self> {
        let b = b.into();
        Self::validate(a, b.info(), c, options)?;
        let rhs = b.constant().map(|b| b.permute(order(options.transpose_b))).transpose()?;
        let types = [a.data_type(), b.info().data_type()];
        let multiplier = named(NAME, || Multiplier::new(ctx, types, rhs.as_ref(), options.alpha))?;
        let gemm = Self { multiplier, b: b.info().clone(), has_c: c.is_some(), options: *options };
        configured(gemm, (a, b.info(), c, options))
    }

    /// Runs with a constant `b`.
    pub fn run(
        &self,
        ctx: &Context,
        a: TensorView<'_>,
        c: Option<TensorView<'_>>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        match c {
            Some(c) => self.execute(ctx, TensorPack::new(&[a, c], &mut [dst])),
            None => self.execute(ctx, TensorPack::new(&[a], &mut [dst])),
        }
    }

    fn sort<'i, T>(&self, inputs: &'i [T]) -> Result<(&'i [T; 1], [Option<&'i T>; 2])> {
        named(NAME, || sort_inputs(inputs, [!self.multiplier.is_packed(), self.has_c]))
    }

    fn check(&self, inputs: &[TensorInfo]) -> Result<TensorInfo> {
        let ([a], [b, c]) = self.sort(inputs)?;
        Self::validate(a, b.unwrap_or(&self.b), c, &self.options)
    }

    fn workspace(
        &self,
        a: &TensorInfo,
        [b, c]: [Option<&TensorInfo>; 2],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let (a, unscaled) = (a.permute(order(self.options.transpose_a))?, self.options.beta == 1.0);
        let scaled_c =
            if self.has_c && !unscaled { bytes_for::<f32>(dst.element_count()) } else { 0 };
        let terms = [None, c.filter(|_| unscaled)];
        Ok(scaled_c + self.multiplier.workspace_size((&a, b), terms, dst, threads)?)
    }
}

impl Operator for Gemm {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.multiplier.describe()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        Ok(vec![self.check(inputs)?])
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        let ([a], others) = self.sort(inputs)?;
        named(NAME, || self.workspace(a, others, &expect_infos::<1>(outputs)?[0], threads))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        engine::flops(self.check(inputs), self.b.shape()[usize::from(self.options.transpose_b)])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let GemmOptions { alpha, beta, transpose_a, transpose_b, activation } = self.options;
        let ([a], [b, c]) = self.sort(pack.inputs)?;
        let infos @ [b_info, c_info] = [b, c].map(|view| view.map(TensorView::info));
        let expected = Self::validate(a.info(), b_info.unwrap_or(&self.b), c_info, &self.options)?;
        named(NAME, || {
            let ([dst], threads, c) =
                (pack.take_outputs()?, ctx.threads(), c.filter(|_| beta != 0.0));
            check_result(dst.info(), &expected, activation, alpha == 1.0 && c.is_none())?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(a.info(), infos, dst.info(), threads)?)?;
            let mut workspace = lease.workspace();
            let addend = match c {
                Some(c) if beta != 1.0 => {
                    let mut scaled = staging::temporary(
                        &TensorInfo::new(dst.shape(), DataType::F32)?,
                        &mut workspace,
                    )?;
                    convert_values(ctx, c, scaled.view_mut())?;
                    scaled.view_mut().into_slice::<f32>()?.iter_mut().for_each(|x| *x *= beta);
                    Some(scaled.into_view())
                }
                c => c.cloned(),
            };
            let (lhs, rhs) = (
                a.permute(order(transpose_a))?,
                b.map(|b| b.permute(order(transpose_b))).transpose()?,
            );
            let product = Multiplication { lhs, rhs, bias: None, addend, activation };
            self.multiplier.run(ctx, product, dst, workspace, threads)
        })
    }
}
