//! Gemm.

use crate::engine::convert_values;
use crate::gemm::{Factors, GemmPlan, Layer, PackedGemm, check_residual, flops};
use crate::operator::prelude::*;
use crate::weights::Weights;

options! {
    /// Options of [`Gemm`]. By default it is `a * b + c`.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct GemmOptions {
        /// The factor on the product.
        pub alpha: f32 = 1.0,
        /// The factor on `c`. If it is zero, `c` is not read.
        pub beta: f32 = 1.0,
        /// Whether `a` is given as `[depth, rows]`.
        pub transpose_a: bool = false,
        /// Whether `b` is given as `[cols, depth]`.
        pub transpose_b: bool = false,
        /// The last step.
        pub activation: Activation = Activation::Identity,
    }
}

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
    gemm: PackedGemm,
    layer: Layer,
    options: GemmOptions,
}

fn order(transposed: bool) -> &'static [usize] {
    if transposed { &[1, 0] } else { &[0, 1] }
}

fn describe(
    a: &TensorInfo,
    b: &TensorInfo,
    c: Option<&TensorInfo>,
    options: &GemmOptions,
) -> Result<TensorInfo> {
    validate::rank("a", a, 2).and(validate::rank("b", b, 2))?;
    let lhs = a.permute(order(options.transpose_a))?.shape();
    let rhs = b.permute(order(options.transpose_b))?.shape();
    let (depth, output_axis) = (lhs[1], order(options.transpose_b)[1]);
    ensure!(depth == rhs[0], "a has {depth} columns, but b has {} rows", rhs[0]);
    let factors = Factors { names: ["a", "b"], src: a, weights: b, output_axis, depth };
    let dst = TensorInfo::new([lhs[0], rhs[1]], factors.check(None)?)?;
    c.map_or(Ok(()), |c| check_residual("c", c, &dst))?;
    Ok(dst)
}

impl Gemm {
    /// Checks the operands and describes the result.
    pub fn validate(
        a: &TensorInfo,
        b: &TensorInfo,
        c: Option<&TensorInfo>,
        options: &GemmOptions,
    ) -> Result<TensorInfo> {
        describe(a, b, c, options).within(Self::NAME)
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
        let (scale, activation) = (options.alpha, options.activation);
        let layer = Layer { scale, has_residual: c.is_some(), activation, ..Layer::new(a, &b) };
        let gemm = PackedGemm::matmul(ctx, &layer, rhs.as_ref()).within(Self::NAME)?;
        configured(Self { gemm, layer, options: *options }, (a, b.info(), c, options))
    }

    run_methods! {
        /// Runs with a constant `b`.
        run(a, c: Option<_>) -> (dst);
    }
}

pub(crate) struct ScaledPlan {
    gemm: GemmPlan,
    /// Room for `beta * c`, if that is not `c`.
    scaled: Option<TensorReservation>,
}

impl Definition for Gemm {
    const NAME: &str = "Gemm";
    type Plan = ScaledPlan;

    fn variant(&self) -> String {
        self.gemm.describe()
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<ScaledPlan> {
        let GemmOptions { beta, transpose_a, transpose_b, .. } = self.options;
        let mut operands = self.layer.infos(planner)?;
        let b = operands.weights.as_ref().unwrap_or(&self.layer.weights);
        let usual = describe(&operands.src, b, operands.addend.as_ref(), &self.options)?;
        operands.src = operands.src.permute(order(transpose_a))?;
        operands.weights = operands.weights.map(|b| b.permute(order(transpose_b))).transpose()?;
        operands.addend = operands.addend.filter(|_| beta != 0.0);
        planner.count_flops(flops(&usual, operands.src.shape()[1]));
        let dst = self.layer.output(planner, &operands, usual)?;

        let mut scaled = None;
        if let Some(c) = operands.addend.as_mut().filter(|_| beta != 1.0) {
            *c = TensorInfo::new(c.shape(), DataType::F32)?;
            scaled = Some(planner.budget.reserve_tensor(c.clone()));
        }
        Ok(ScaledPlan { gemm: self.gemm.plan(&operands, &dst, &mut planner.budget)?, scaled })
    }

    fn compute(&self, plan: &ScaledPlan, run: &mut Run<'_>) -> Result<()> {
        let GemmOptions { beta, transpose_a, transpose_b, .. } = self.options;
        let (mut operands, dst) = (self.layer.views(run), run.output(0));
        operands.src = operands.src.permute(order(transpose_a))?;
        operands.weights = operands.weights.map(|b| b.permute(order(transpose_b))).transpose()?;
        operands.addend = operands.addend.filter(|_| beta != 0.0);
        if let (Some(c), Some(scaled)) = (&mut operands.addend, &plan.scaled) {
            let mut scaled = run.claim(scaled)?;
            convert_values(run.ctx, c, scaled.view_mut())?;
            scaled.view_mut().into_slice::<f32>()?.iter_mut().for_each(|x| *x *= beta);
            *c = scaled.into_view();
        }
        self.gemm.compute(run.ctx, &plan.gemm, operands, dst, run.workspace.reborrow())
    }
}
