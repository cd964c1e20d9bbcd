//! Gemm.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::{Activation, GemmKernel, Matrix, PackedMatrix};

use super::engine::{self, Multiplication, Right};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{Weights, sort_inputs, staging};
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

/// `activation(alpha * a * b + beta * c)` on `f32` matrices, where `c` broadcasts to the result.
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
    kernel: GemmKernel,
    b: TensorInfo,
    packed: Option<PackedMatrix>,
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
            for (name, info) in [("a", a), ("b", b)] {
                validate::data_type(name, info, &[DataType::F32])?;
                validate::rank(name, info, 2)?;
            }
            let a = a.permute(order(options.transpose_a))?.shape();
            let b = b.permute(order(options.transpose_b))?.shape();
            ensure!(a[1] == b[0], "a has {} columns, but b has {} rows", a[1], b[0]);
            if let Some(c) = c {
                validate::data_type("c", c, &[DataType::F32])?;
                named("c", || c.broadcast_to([a[0], b[1]]))?;
            }
            TensorInfo::new([a[0], b[1]], DataType::F32)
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
        let (b, kernel) = (b.into(), GemmKernel::select(ctx.cpu()));
        Self::validate(a, b.info(), c, options)?;
        let packed = match &b {
            Weights::Constant(b) => Some(kernel.pack(
                Matrix::from_view(&b.permute(order(options.transpose_b))?)?,
                options.alpha,
            )?),
            Weights::RunTime(_) => None,
        };
        let gemm =
            Self { kernel, b: b.info().clone(), packed, has_c: c.is_some(), options: *options };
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
        named(NAME, || sort_inputs(inputs, [self.packed.is_none(), self.has_c]))
    }

    fn check(&self, inputs: &[TensorInfo]) -> Result<TensorInfo> {
        let ([a], [b, c]) = self.sort(inputs)?;
        Self::validate(a, b.unwrap_or(&self.b), c, &self.options)
    }

    fn workspace(
        &self,
        a: &TensorInfo,
        c: Option<&TensorInfo>,
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let (a, unscaled) = (a.permute(order(self.options.transpose_a))?, self.options.beta == 1.0);
        let scaled_c = if self.has_c && !unscaled { staging::copy_bytes(dst) } else { 0 };
        let terms = [None, c.filter(|_| unscaled)];
        Ok(scaled_c
            + engine::workspace_size(&self.kernel, &a, self.packed.is_some(), terms, dst, threads)?)
    }
}

impl Operator for Gemm {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        format!("gemm {}", self.kernel.name())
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
        let ([a], [_, c]) = self.sort(inputs)?;
        named(NAME, || self.workspace(a, c, &expect_infos::<1>(outputs)?[0], threads))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        engine::flops(self.check(inputs), self.b.shape()[usize::from(self.options.transpose_b)])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let GemmOptions { alpha, beta, transpose_a, transpose_b, activation } = self.options;
        let ([a], [b, c]) = self.sort(pack.inputs)?;
        let c_info = c.map(TensorView::info);
        let expected =
            Self::validate(a.info(), b.map_or(&self.b, TensorView::info), c_info, &self.options)?;
        named(NAME, || {
            let ([dst], threads) = (pack.take_outputs()?, ctx.threads());
            validate::matches("dst", dst.info(), &expected)?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(a.info(), c_info, dst.info(), threads)?)?;
            let mut workspace = lease.workspace();
            let addend = match c.filter(|_| beta != 0.0) {
                Some(c) if beta != 1.0 => {
                    let mut scaled =
                        staging::copy(ctx, &c.broadcast_to(dst.shape())?, &mut workspace)?;
                    scaled.view_mut().into_slice::<f32>()?.iter_mut().for_each(|x| *x *= beta);
                    Some(scaled.into_view())
                }
                c => c.cloned(),
            };
            let rhs = match (&self.packed, b) {
                (Some(packed), _) => Right::Packed(packed),
                (None, b) => {
                    Right::Scaled(b.expect("it was counted").permute(order(transpose_b))?, alpha)
                }
            };
            let product = Multiplication {
                lhs: a.permute(order(transpose_a))?,
                rhs,
                bias: None,
                addend,
                activation,
            };
            product.run(ctx, &self.kernel, dst, workspace, threads)
        })
    }
}
