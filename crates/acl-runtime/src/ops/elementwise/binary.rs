//! ElementwiseBinary.

use acl_kernels::Feature;
use acl_kernels::internal::{
    ACTIVATION, ADD_BYTES, ActivationKernel, Arithmetic, BINARY, BINARY_HALF, BinaryKernel, Block,
    BlockMut, ByteSum, Encoding, HalfArithmetic,
};

use super::{BinaryOp, Overflow};
use crate::engine::{InOut, Map, broadcast_info, present};
use crate::numeric::{convert, for_integer_type, scaled_like, value_type};
use crate::operator::prelude::*;

options! {
    /// What an [`ElementwiseBinary`] computes. A bare [`BinaryOp`] converts to this.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct BinaryOptions {
        /// The function.
        pub op: BinaryOp,
        /// Applied to its result. Anything but the identity needs arithmetic that is done in f32.
        pub activation: Activation = Activation::Identity,
        /// What a sum, a difference or a product of integers does when it does not fit.
        pub overflow: Overflow = Overflow::Wrap,
    }

    /// `op` with no activation.
    pub fn new(op: BinaryOp);
    impl From<BinaryOp>;
}

impl BinaryOptions {
    /// A sum or a difference of quantised bytes, which has a kernel of its own.
    fn byte_sum(&self, infos: [&TensorInfo; 3]) -> Option<ByteSum> {
        let sign = match self.op {
            BinaryOp::Add => 1.0,
            BinaryOp::Sub => -1.0,
            _ => return None,
        };
        ByteSum::new(infos.map(Encoding::of), sign, self.activation.as_clamp()?)
    }

    /// A sum or a product of f16 with its clamp, if `cpu` computes in that type.
    fn in_half(
        &self,
        cpu: &CpuInfo,
        infos: [&TensorInfo; 3],
    ) -> Option<(HalfArithmetic, (f32, f32))> {
        let arithmetic = match self.op {
            BinaryOp::Add => HalfArithmetic::Add,
            BinaryOp::Mul => HalfArithmetic::Mul,
            _ => return None,
        };
        let suits =
            cpu.has(Feature::Fp16) && infos.iter().all(|it| it.data_type() == DataType::F16);
        suits.then_some(arithmetic).zip(self.activation.as_clamp())
    }

    fn arithmetic(&self, compute_type: DataType) -> Option<Arithmetic> {
        self.op.arithmetic().filter(|_| compute_type == DataType::F32)
    }
}

/// Applies a [`BinaryOp`] to two tensors, broadcast against each other as in NumPy.
///
/// ```
/// use acl_runtime::ops::{Activation, BinaryOp, BinaryOptions, ElementwiseBinary};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mut matrix = Tensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?;
/// let bias = Tensor::from_slice(&[-2.0f32, 10.0], [2])?;
/// let options = BinaryOptions::new(BinaryOp::Add).activation(Activation::Relu);
/// let add = ElementwiseBinary::new(&ctx, matrix.info(), bias.info(), options)?;
/// add.run_in_place(&ctx, matrix.view_mut(), bias.view())?;
/// assert_eq!(matrix.as_slice::<f32>()?, [0.0, 12.0, 1.0, 14.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ElementwiseBinary {
    options: BinaryOptions,
    kernel: BinaryKernel,
    activate: ActivationKernel,
    vectorized: bool,
}

typed_methods! {
    /// It has the memory order of the larger input.
    ElementwiseBinary(a, b; options: impl Into<BinaryOptions>),
    |cpu| Self::select(cpu, a, b, options.into())
}

impl ElementwiseBinary {
    fn select(cpu: &CpuInfo, a: &TensorInfo, b: &TensorInfo, options: BinaryOptions) -> Self {
        let compute_type = options.op.compute_type(value_type(a), value_type(b));
        Self {
            options,
            // Every variant rounds the other functions correctly.
            kernel: BINARY.select(if options.op == BinaryOp::Pow { cpu_for(cpu, a) } else { cpu }),
            activate: ACTIVATION.select(cpu_for(cpu, a)),
            vectorized: compute_type.is_ok_and(|it| options.arithmetic(it).is_some()),
        }
    }

    /// Replaces `a` by the function of it and `b`.
    pub fn run_in_place(
        &self,
        ctx: &Context,
        a: TensorViewMut<'_>,
        b: TensorView<'_>,
    ) -> Result<()> {
        self.execute_in_place(ctx, TensorPack::new(&[b], &mut [a]))
    }
}

fn add_bytes(ctx: &Context, sum: &ByteSum, a: InOut<'_, '_>, b: &TensorView<'_>) -> Result<()> {
    const U8: DataType = DataType::U8;
    let (dst, b) = (a.dst.reinterpret(U8)?, b.reinterpret(U8)?);
    let a = a.src.map(|a| a.reinterpret(U8)).transpose()?;
    let (terms, kernel) = ([a.as_ref(), Some(&b)], ADD_BYTES.select(ctx.cpu()));
    Map::in_place(U8).run(ctx, terms, dst, &|[a, b], dst| kernel.run(sum, a, present([b])[0], dst))
}

/// The value of a tensor of one element.
fn only_value(view: &TensorView<'_>) -> Option<f32> {
    let block = Block::all(view).next().filter(|_| view.info().element_count() == 1)?;
    let mut value = [0.0];
    convert(block, &mut BlockMut::row_of(&mut value));
    Some(value[0])
}

impl Definition for ElementwiseBinary {
    const NAME: &str = "ElementwiseBinary";
    type Plan = DataType;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DataType> {
        let [a, b] = planner.inputs()?;
        let (op, given) = (self.options.op, a.data_type());
        let compute_type = op.compute_type(value_type(a), value_type(b))?;
        let can_activate = self.options.arithmetic(compute_type).is_some();
        if self.options.activation != Activation::Identity && !can_activate {
            return Err(Error::unsupported(format_args!("{op:?} of {given} takes no activation")));
        }
        if self.options.overflow == Overflow::Saturate && !op.can_saturate() {
            return Err(Error::unsupported(format_args!("{op:?} cannot saturate")));
        }
        let output_type = if op.is_comparison() { DataType::Bool } else { given };
        let dst = broadcast_info(&[a, b], output_type)?;
        // The larger input may be of floats, or of another quantised type.
        planner.output("dst", if op.is_comparison() { dst } else { scaled_like(dst, a)? })?;
        Ok(compute_type)
    }

    fn compute(&self, &data_type: &DataType, run: &mut Run<'_>) -> Result<()> {
        let (InOut { src: a, dst }, b, ctx) = (run.in_out(Alias::FIRST), run.input(1), run.ctx);
        let BinaryOptions { op, activation, overflow } = self.options;
        let Some(arithmetic) = self.options.arithmetic(data_type) else {
            let output = if op.is_comparison() { DataType::Bool } else { data_type };
            let map = Map::plain([data_type; 2], output);
            return map.run(ctx, [a, Some(b)], dst, &|src, dst| match overflow {
                Overflow::Saturate if data_type.is_integer() => {
                    for_integer_type!(data_type, T => op.run_saturating::<T>(src, dst))
                }
                _ => op.run_plain(data_type, src, dst),
            });
        };
        let infos = [a.map_or(dst.info(), TensorView::info), b.info(), dst.info()];
        if let Some(sum) = self.options.byte_sum(infos) {
            return add_bytes(ctx, &sum, InOut { src: a, dst }, b);
        }
        if let Some((op, clamp)) = self.options.in_half(ctx.cpu(), infos) {
            let (map, kernel) = (Map::in_place(DataType::F16), BINARY_HALF.select(ctx.cpu()));
            return map.run(ctx, [a, Some(b)], dst, &|src, dst| kernel.run(op, clamp, src, dst));
        }
        // Squares and cubes are products.
        let exponent = if arithmetic == Arithmetic::Pow { only_value(b) } else { None };
        let (arithmetic, b) = match exponent {
            Some(2.0) => (Arithmetic::Mul, a),
            Some(3.0) => (Arithmetic::Cube, a),
            _ => (arithmetic, Some(b)),
        };
        let cost = if arithmetic == Arithmetic::Pow { 8 } else { 1 };
        let clamp = activation.as_clamp();
        Map::vector(cost).run(ctx, [a, b], dst, &|src, dst| match clamp {
            Some(clamp) => self.kernel.run_clamped(arithmetic, clamp, src, dst),
            None => {
                self.kernel.run(arithmetic, src, dst);
                self.activate.run(&activation, None, dst);
            }
        })
    }

    fn variant(&self) -> String {
        if self.vectorized { self.kernel.name() } else { "portable" }.into()
    }

    fn allowed_aliases(&self) -> &[Alias] {
        if self.options.op.is_comparison() { &[] } else { &[Alias::FIRST] }
    }
}
