//! ElementwiseUnary.

use acl_kernels::MathFunction;
use acl_kernels::internal::{Block, BlockMut, UNARY, UnaryKernel};

use crate::engine::{Map, map_rows, map_values};
use crate::numeric::{Number, compute_type, for_integer_type, for_number_type, value_type};
use crate::operator::prelude::*;

/// A function of one element.
///
/// It takes any float type unless it says otherwise. In f32 its error is that of the
/// [`MathFunction`] of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// `|x|`, of integers too, which wrap.
    Abs,
    /// The arccosine.
    Acos,
    /// The inverse hyperbolic cosine.
    Acosh,
    /// The arcsine.
    Asin,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The arctangent.
    Atan,
    /// The inverse hyperbolic tangent.
    Atanh,
    /// The integer at or above.
    Ceil,
    /// The cosine.
    Cos,
    /// The hyperbolic cosine.
    Cosh,
    /// The error function.
    Erf,
    /// `e^x`.
    Exp,
    /// `e^x - 1`, which keeps the digits of a small `x`. It is computed in f64.
    Expm1,
    /// The integer at or below.
    Floor,
    /// Whether `x` is an infinity of a chosen sign. The result is bool.
    IsInf {
        /// Whether plus infinity counts.
        positive: bool,
        /// Whether minus infinity counts.
        negative: bool,
    },
    /// Whether `x` is NaN. The result is bool.
    IsNan,
    /// The natural logarithm.
    Log,
    /// `ln(1 + x)`, which keeps the digits of a small `x`. It is computed in f64.
    Log1p,
    /// `-x`, of integers too, which wrap.
    Neg,
    /// The opposite of a bool, or an integer with every bit flipped. Not of floats.
    Not,
    /// `1 / x`.
    Reciprocal,
    /// The nearest integer, ties to even.
    Round,
    /// `1 / sqrt(x)`.
    Rsqrt,
    /// -1, 0 or 1, of integers too.
    Sign,
    /// The sine.
    Sin,
    /// The hyperbolic sine.
    Sinh,
    /// The square root.
    Sqrt,
    /// The tangent.
    Tan,
}

impl UnaryOp {
    /// Its f32 vector kernel, if it has one.
    fn function(self) -> Option<MathFunction> {
        Some(match self {
            Self::Abs => MathFunction::Abs,
            Self::Acos => MathFunction::Acos,
            Self::Acosh => MathFunction::Acosh,
            Self::Asin => MathFunction::Asin,
            Self::Asinh => MathFunction::Asinh,
            Self::Atan => MathFunction::Atan,
            Self::Atanh => MathFunction::Atanh,
            Self::Ceil => MathFunction::Ceil,
            Self::Cos => MathFunction::Cos,
            Self::Cosh => MathFunction::Cosh,
            Self::Erf => MathFunction::Erf,
            Self::Exp => MathFunction::Exp,
            Self::Floor => MathFunction::Floor,
            Self::Log => MathFunction::Log,
            Self::Neg => MathFunction::Neg,
            Self::Reciprocal => MathFunction::Reciprocal,
            Self::Round => MathFunction::Round,
            Self::Rsqrt => MathFunction::Rsqrt,
            Self::Sign => MathFunction::Sign,
            Self::Sin => MathFunction::Sin,
            Self::Sinh => MathFunction::Sinh,
            Self::Sqrt => MathFunction::Sqrt,
            Self::Tan => MathFunction::Tan,
            Self::Expm1 | Self::IsInf { .. } | Self::IsNan | Self::Log1p | Self::Not => {
                return None;
            }
        })
    }

    fn is_test(self) -> bool {
        matches!(self, Self::IsInf { .. } | Self::IsNan)
    }

    fn output_info(self, src: &TensorInfo) -> Result<TensorInfo> {
        let given = value_type(src);
        let supported = match self {
            Self::Abs | Self::Neg | Self::Sign => given != DataType::Bool,
            Self::Not => !given.is_float(),
            _ => given.is_float(),
        };
        if !supported {
            return Err(Error::unsupported(format_args!("src is {given}, which has no {self:?}")));
        }
        src.dense_like(src.shape(), if self.is_test() { DataType::Bool } else { src.data_type() })
    }

    /// Everything that has no vector kernel.
    fn run_plain(self, data_type: DataType, src: [Option<Block<'_>>; 1], dst: &mut BlockMut<'_>) {
        match self {
            Self::Abs => for_number_type!(data_type, T => map_rows(src, dst, <T as Number>::abs)),
            Self::Neg => for_number_type!(data_type, T => map_rows(src, dst, <T as Number>::neg)),
            Self::Sign => for_number_type!(data_type, T => map_rows(src, dst, T::sign)),
            Self::Not => for_integer_type!(data_type, T => map_rows(src, dst, |x: T| !x),
                DataType::Bool => map_rows(src, dst, |x: Bool| Bool::from(!bool::from(x)))),
            _ if self.is_test() && data_type == DataType::F32 => self.test::<f32>(src, dst),
            Self::IsInf { .. } | Self::IsNan => self.test::<f64>(src, dst),
            Self::Acos => map_rows(src, dst, f64::acos),
            // libm gives a number for some large negative arguments.
            Self::Acosh => {
                map_rows(src, dst, |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) })
            }
            Self::Asin => map_rows(src, dst, f64::asin),
            Self::Asinh => map_rows(src, dst, libm::asinh),
            Self::Atan => map_rows(src, dst, f64::atan),
            Self::Atanh => map_rows(src, dst, libm::atanh),
            Self::Ceil => map_rows(src, dst, f64::ceil),
            Self::Cos => map_rows(src, dst, f64::cos),
            Self::Cosh => map_rows(src, dst, f64::cosh),
            Self::Erf => map_rows(src, dst, libm::erf),
            Self::Exp => map_rows(src, dst, f64::exp),
            Self::Expm1 => map_rows(src, dst, f64::exp_m1),
            Self::Floor => map_rows(src, dst, f64::floor),
            Self::Log => map_rows(src, dst, f64::ln),
            Self::Log1p => map_rows(src, dst, f64::ln_1p),
            Self::Reciprocal => map_rows(src, dst, f64::recip),
            Self::Round => map_rows(src, dst, f64::round_ties_even),
            Self::Rsqrt => map_rows(src, dst, |x: f64| x.sqrt().recip()),
            Self::Sin => map_rows(src, dst, f64::sin),
            Self::Sinh => map_rows(src, dst, f64::sinh),
            Self::Sqrt => map_rows(src, dst, f64::sqrt),
            Self::Tan => map_rows(src, dst, f64::tan),
        }
    }

    fn test<T: Number>(self, src: [Option<Block<'_>>; 1], dst: &mut BlockMut<'_>) {
        match self {
            Self::IsInf { positive, negative } => map_rows(src, dst, |x: T| {
                Bool::from(positive & (x == T::HIGHEST) | negative & (x == T::LOWEST))
            }),
            _ => map_rows(src, dst, |x: T| Bool::from(x.is_nan())),
        }
    }
}

/// Applies a [`UnaryOp`] to each element. Each run takes its shape from its tensors.
///
/// ```
/// use acl_runtime::ops::{ElementwiseUnary, UnaryOp};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mut tensor = Tensor::from_slice(&[0.5f32, 1.5, -2.7], [3])?;
/// let round = ElementwiseUnary::new(&ctx, tensor.info(), UnaryOp::Round)?;
/// round.run_in_place(&ctx, tensor.view_mut())?;
/// assert_eq!(tensor.as_slice::<f32>()?, [0.0, 2.0, -3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ElementwiseUnary {
    op: UnaryOp,
    kernel: UnaryKernel,
    vectorized: bool,
}

typed_methods! {
    ElementwiseUnary(src; op: UnaryOp), |cpu| Self::select(cpu, src, op), with run_in_place
}

impl ElementwiseUnary {
    fn select(cpu: &CpuInfo, src: &TensorInfo, op: UnaryOp) -> Self {
        let vectorized = op.function().is_some() && compute_type(value_type(src)) == DataType::F32;
        Self { op, kernel: UNARY.select(cpu_for(cpu, src)), vectorized }
    }
}

impl Definition for ElementwiseUnary {
    const NAME: &str = "ElementwiseUnary";
    type Plan = DataType;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DataType> {
        let [src] = planner.inputs()?;
        planner.output("dst", self.op.output_info(src)?)?;
        Ok(match value_type(src) {
            DataType::Bool => DataType::Bool,
            _ if matches!(self.op, UnaryOp::Expm1 | UnaryOp::Log1p) => DataType::F64,
            other => compute_type(other),
        })
    }

    fn compute(&self, &data_type: &DataType, run: &mut Run<'_>) -> Result<()> {
        let (op, tensors) = (self.op, run.in_out(Alias::FIRST));
        if let (Some(function), DataType::F32) = (op.function(), data_type) {
            return map_values(run.ctx, tensors, &|src, dst| self.kernel.run(function, src, dst));
        }
        let map = Map::plain([data_type], if op.is_test() { DataType::Bool } else { data_type });
        map.run(run.ctx, [tensors.src], tensors.dst, &|src, dst| op.run_plain(data_type, src, dst))
    }

    fn variant(&self) -> String {
        if self.vectorized { self.kernel.name() } else { "portable" }.into()
    }

    fn allowed_aliases(&self) -> &[Alias] {
        if self.op.is_test() { &[] } else { &[Alias::FIRST] }
    }
}
