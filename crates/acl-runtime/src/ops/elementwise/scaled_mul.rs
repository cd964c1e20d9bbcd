//! ScaledMul.

use acl_kernels::internal::{Arithmetic, Block, BlockMut};

use super::{Overflow, Rounding};
use crate::engine::{Map, RowKernels, broadcast_info, scalar, zip_rows};
use crate::numeric::{Integer, value_type};
use crate::operator::prelude::*;

/// Those whose products fit in `i64`.
const INTEGERS: &[DataType] =
    &[DataType::U8, DataType::I8, DataType::U16, DataType::I16, DataType::I32];

options! {
    /// Options of [`ScaledMul`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ScaledMulOptions {
        /// What the product is divided by. Powers of two and 255 are fastest.
        pub divisor: u16,
        /// How a quotient of integers is rounded.
        pub rounding: Rounding = Rounding::TowardsZero,
        /// What becomes of an integer that does not fit the result.
        pub overflow: Overflow = Overflow::Wrap,
        /// The type of the result. The default is that of `a`.
        pub data_type: Option<DataType> = None,
    }

    /// Integers round towards zero, and wrap.
    pub fn new(divisor: u16);
}

impl ScaledMulOptions {
    /// Computes rows of a signed `T` that holds any product, for a result of type `to`.
    fn run<T: Integer>(&self, to: DataType, src: [Option<Block<'_>>; 2], dst: &mut BlockMut<'_>) {
        let floor = |x: T, divisor: u16| x.sub(x.modulo(divisor.cast())).div(divisor.cast());
        match self.divisor {
            // A constant divisor compiles to a multiplication.
            255 => self.run_with(to, src, dst, |x| floor(x, 255)),
            divisor if divisor.is_power_of_two() => {
                let shift = divisor.ilog2().cast();
                self.run_with(to, src, dst, |x: T| x.shift_right(shift));
            }
            divisor => self.run_with(to, src, dst, |x| floor(x, divisor)),
        }
    }

    /// `quotient` divides by the divisor, rounding down.
    fn run_with<T: Integer>(
        &self,
        to: DataType,
        src: [Option<Block<'_>>; 2],
        dst: &mut BlockMut<'_>,
        quotient: impl Fn(T) -> T,
    ) {
        let [positive, negative, odd] = self.rounding.biases(self.divisor).map(Convert::cast::<T>);
        let (low, high) = self.overflow.bounds(to);
        zip_rows(src, dst, |a: T, b| {
            let product = a.mul(b);
            let bias = if product < T::ZERO { negative } else { positive };
            quotient(product.add(bias).add(quotient(product) & odd)).larger(low).smaller(high)
        });
    }
}

/// `a * b / divisor`, broadcast: ACL's pixel-wise multiplication, whose scale is `1 / divisor`.
///
/// The three tensors are any mixture of f32, f16 and bf16, or of `i32` and narrower integers.
/// The product of integers is exact, and is rounded once.
///
/// ```
/// use acl_runtime::ops::{Rounding, ScaledMul, ScaledMulOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), ScaledMulOptions::new(255).rounding(Rounding::HalfUp));
/// let (pixels, alpha) = (TensorView::new(&[255, 101u8], [2])?, TensorView::new(&[128u8], [1])?);
/// let mut dst = Tensor::zeros(ScaledMul::validate(pixels.info(), alpha.info(), &options)?)?;
/// let blend = ScaledMul::new(&ctx, pixels.info(), alpha.info(), &options)?;
/// blend.run(&ctx, pixels, alpha, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [128, 51]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScaledMul {
    options: ScaledMulOptions,
    kernels: RowKernels,
}

typed_methods! {
    ScaledMul(a, b; options: &ScaledMulOptions),
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu) }
}

impl Definition for ScaledMul {
    const NAME: &str = "ScaledMul";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [a, b] = planner.inputs()?;
        ensure!(self.options.divisor > 0, "the divisor is 0, but must be positive");
        let dst = broadcast_info(&[a, b], self.options.data_type.unwrap_or(a.data_type()))?;
        for (name, info) in [("a", a), ("b", b), ("dst", &dst)] {
            match value_type(a).is_float() {
                true => expect_float(name, info)?,
                false => validate::data_type(name, info, INTEGERS)?,
            }
        }
        planner.output("dst", dst).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (([a, b], [dst]), ctx) = (run.operands(), run.ctx);
        if value_type(a.info()).is_float() {
            let divisor = f32::from(self.options.divisor);
            let sources = [a, b, &scalar(&divisor)?];
            return Map::vector(1).run(ctx, sources.map(Some), dst, &|[a, b, divisor], dst| {
                self.kernels.binary.run(Arithmetic::Mul, [a, b], dst);
                self.kernels.binary.run(Arithmetic::Div, [None, divisor], dst);
            });
        }
        let is_wide =
            |x: &TensorView<'_>| matches!(x.info().data_type(), DataType::U16 | DataType::I32);
        let wide = is_wide(a) || is_wide(b);
        let product = if wide { DataType::I64 } else { DataType::I32 };
        let (map, to) = (Map::plain([product; 2], product), dst.info().data_type());
        map.run(ctx, [Some(a), Some(b)], dst, &|src, dst| match wide {
            true => self.options.run::<i64>(to, src, dst),
            false => self.options.run::<i32>(to, src, dst),
        })
    }
}
