//! MatMul.

use acl_kernels::GemmKernel;

use super::exact;
use crate::gemm::{Factors, GemmPlan, Layer, Operands, PackedGemm, flops};
use crate::operator::prelude::*;

options! {
    /// Options of [`MatMul`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct MatMulOptions {
        /// A factor on the product, which must be one for f64 and wide integers. The default is
        /// one.
        pub scale: f32 = 1.0,
    }
}

/// Batched matrix multiplication of two run-time operands, as NumPy's `matmul`.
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
    gemm: PackedGemm,
    /// For the types that are no `gemm`'s.
    kernel: GemmKernel,
    layer: Layer,
}

fn describe(a: &TensorInfo, b: &TensorInfo, scale: f32) -> Result<TensorInfo> {
    ensure!(a.rank() > 0 && b.rank() > 0, "{a} and {b} cannot be scalars");
    let (a_dims, b_dims) = (a.shape(), b.shape());
    let (a_batch, a_matrix) = a_dims.split_at(a.rank().saturating_sub(2));
    let (b_batch, b_matrix) = b_dims.split_at(b.rank().saturating_sub(2));
    let (&depth, rows) = a_matrix.split_last().expect("it is no scalar");
    ensure!(depth == b_matrix[0], "a is {a}, so b must have {depth} rows, but it is {b}");
    let batch = Shape::new(a_batch)?.broadcast(&Shape::new(b_batch)?)?;
    let dims: PerAxis<_> = batch.iter().chain(rows).chain(&b_matrix[1..]).copied().collect();
    if exact::TYPES.contains(&a.data_type()) && scale == 1.0 {
        validate::data_type("b", b, &[a.data_type()])?;
        return TensorInfo::new(dims, a.data_type());
    }
    // A vector has no axis of outputs.
    let output_axis = (b.rank() - 1).max(1);
    let factors = Factors { names: ["a", "b"], src: a, weights: b, output_axis, depth };
    TensorInfo::new(dims, factors.check(None)?)
}

/// The shapes of `a`, `b` and the result once a vector is a row on the left, or a column on the right.
fn as_matrices(infos: [&TensorInfo; 3]) -> [PerAxis<usize>; 3] {
    let [mut a, mut b, mut dst] = infos.map(|info| PerAxis::from(&*info.shape()));
    if b.len() == 1 {
        b.push(1);
        dst.push(1);
    }
    if a.len() == 1 {
        a.insert(0, 1);
        dst.insert(dst.len() - 1, 1);
    }
    [a, b, dst]
}

impl MatMul {
    /// Checks the operands and describes the result.
    pub fn validate(a: &TensorInfo, b: &TensorInfo, options: &MatMulOptions) -> Result<TensorInfo> {
        describe(a, b, options.scale).within(Self::NAME)
    }

    /// Picks the kernel.
    pub fn new(
        ctx: &Context,
        a: &TensorInfo,
        b: &TensorInfo,
        options: &MatMulOptions,
    ) -> Result<Self> {
        Self::validate(a, b, options)?;
        let layer = Layer { scale: options.scale, ..Layer::new(a, &b.into()) };
        let (gemm, kernel) =
            (PackedGemm::matmul(ctx, &layer, None)?, GemmKernel::select(ctx.cpu()));
        configured(Self { gemm, kernel, layer }, (a, b, options))
    }

    run_methods! {
        /// `dst = scale * a * b`.
        run(a, b) -> (dst);
    }
}

#[allow(clippy::large_enum_variant, reason = "a run must not allocate")]
pub(crate) enum MatMulPlan {
    Gemm(GemmPlan),
    Exact(SlotReservation<f64>),
}

impl Definition for MatMul {
    const NAME: &str = "MatMul";
    type Plan = MatMulPlan;

    fn variant(&self) -> String {
        self.gemm.describe()
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let [a, b] = planner.inputs()?;
        let usual = describe(a, b, self.layer.scale)?;
        planner.count_flops(flops(&usual, a.shape()[a.rank() - 1]));
        if exact::TYPES.contains(&a.data_type()) {
            let dst = planner.output("dst", usual)?;
            // A vector on the right is a column, whose rows have one element each.
            if b.rank() > 1 {
                planner.stage_output(0, Staging::ROWS);
                let has_kernel = !matches!(a.data_type(), DataType::I64 | DataType::U64);
                planner.stage_input(1, if has_kernel { Staging::ANY } else { Staging::ROWS });
            }
            let [a, b, _] = as_matrices([a, b, &dst]);
            let size = [a[a.len() - 2], a[a.len() - 1], b[b.len() - 1]];
            return Ok(MatMulPlan::Exact(exact::reserve(
                &self.kernel,
                &dst,
                size,
                &mut planner.budget,
            )));
        }
        let mut operands = self.layer.infos(planner)?;
        let dst = self.layer.output(planner, &operands, usual)?;
        let [a_shape, b_shape, dst_shape] = as_matrices([a, b, &dst]);
        (operands.src, operands.weights) = (a.reshape(a_shape)?, Some(b.reshape(b_shape)?));
        self.gemm
            .plan(&operands, &dst.reshape(dst_shape)?, &mut planner.budget)
            .map(MatMulPlan::Gemm)
    }

    fn compute(&self, plan: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let ([a, b], [dst]) = run.operands();
        let [a_shape, b_shape, dst_shape] = as_matrices([a.info(), b.info(), dst.info()]);
        let (a, b, dst) = (a.reshape(a_shape)?, b.reshape(b_shape)?, dst.reshape(dst_shape)?);
        let plan = match plan {
            MatMulPlan::Gemm(plan) => plan,
            MatMulPlan::Exact(slots) => {
                return exact::multiply(run.ctx, (&self.kernel, run.claim(slots)?), [&a, &b], dst);
            }
        };
        let operands = Operands { src: a, weights: Some(b), ..self.layer.views(run) };
        self.gemm.compute(run.ctx, plan, operands, dst, run.workspace.reborrow())
    }
}
