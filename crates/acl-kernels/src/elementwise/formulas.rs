//! What each element-wise kernel computes, apart from the loop that it runs in.
//!
//! xtask compiles this file too, and records each formula as SVE code. After a change here or in
//! `math`, run `cargo xtask codegen`.

use crate::math;
use crate::vector::Lanewise;

/// A function of `N` inputs, and of `P` parameters that are the same for every element.
pub trait Formula<const N: usize, const P: usize> {
    fn apply<V: Lanewise>(v: V, inputs: [V::F32; N], parameters: [V::F32; P]) -> V::F32;
}

/// Something to do with every formula.
#[allow(dead_code, reason = "xtask implements it")]
pub trait Visitor {
    fn visit<F: Formula<N, P>, const N: usize, const P: usize>(&mut self, name: &str);
}

macro_rules! count {
    ($($name:ident)*) => { <[&str]>::len(&[$(stringify!($name)),*]) };
}

/// A type for each line of the form `Name(inputs; parameters) = expression;`.
macro_rules! formulas {
    ($v:ident; $($name:ident($($input:ident),+ $(; $($parameter:ident),+)?) = $body:expr;)*) => {
        $(pub struct $name;

        impl Formula<{ count!($($input)+) }, { count!($($($parameter)+)?) }> for $name {
            #[inline(always)]
            fn apply<V: Lanewise>(
                $v: V,
                [$($input),+]: [V::F32; count!($($input)+)],
                [$($($parameter),+)?]: [V::F32; count!($($($parameter)+)?)],
            ) -> V::F32 {
                $body
            }
        })*

        #[allow(dead_code, reason = "xtask calls it")]
        pub fn visit_all(visitor: &mut impl Visitor) {
            $(visitor.visit::<$name, _, _>(stringify!($name));)*
        }
    };
}

formulas! { v;
    Abs(x) = v.abs(x);
    Acos(x) = math::acos(v, x);
    Acosh(x) = math::acosh(v, x);
    Asin(x) = math::asin(v, x);
    Asinh(x) = math::asinh(v, x);
    Atan(x) = math::atan(v, x);
    Atanh(x) = math::atanh(v, x);
    Ceil(x) = v.ceil(x);
    Cos(x) = math::cos(v, x);
    Cosh(x) = math::cosh(v, x);
    Erf(x) = math::erf(v, x);
    Exp(x) = math::exp(v, x);
    Floor(x) = v.floor(x);
    Log(x) = math::log(v, x);
    Neg(x) = v.neg(x);
    Reciprocal(x) = v.div(v.splat(1.0), x);
    Round(x) = v.round(x);
    Rsqrt(x) = math::rsqrt(v, x);
    Sign(x) = math::sign(v, x);
    Sin(x) = math::sin(v, x);
    Sinh(x) = math::sinh(v, x);
    Sqrt(x) = v.sqrt(x);
    Tan(x) = math::tan(v, x);

    Celu(x; alpha) = v.select(v.lt(x, v.zero()), v.mul(alpha, math::expm1(v, v.div(x, alpha))), x);
    Clamp(x; min, max) = v.clamp(x, min, max);
    Elu(x; alpha) = v.select(v.lt(x, v.zero()), v.mul(alpha, math::expm1_nonpositive(v, x)), x);
    Gelu(x) = math::gelu(v, x);
    GeluTanh(x) = math::gelu_tanh(v, x);
    HardSigmoid(x; slope, offset) = saturate(v, v.mul_add(x, slope, offset));
    HardSwish(x) = v.mul(x, saturate(v, v.mul(v.add(x, v.splat(3.0)), v.splat(1.0 / 6.0))));
    LeakyRelu(x; slope) = math::leaky_relu(v, x, slope);
    Linear(x; scale, offset) = v.mul_add(x, scale, offset);
    Logistic(x) = math::times_logistic(v, v.splat(1.0), x);
    Mish(x) = math::mish(v, x);
    Selu(x; alpha, gamma) = v.mul(gamma, Elu::apply(v, [x], [alpha]));
    Silu(x) = math::times_logistic(v, x, x);
    Softplus(x) = math::softplus(v, x);
    Softsign(x) = math::softsign(v, x);
    Square(x) = v.mul(x, x);
    Swish(x; beta) = math::times_logistic(v, x, v.mul(x, beta));
    Tanh(x; outer, inner) = v.mul(outer, math::tanh(v, v.mul(x, inner)));
    ThresholdedRelu(x; threshold) = v.select(v.le(x, threshold), v.zero(), x);

    // Memory bounds these loops, so a clamp that does nothing is not worth a second set of them.
    Add(a, b; min, max) = v.clamp(v.add(a, b), min, max);
    AddSquare(a, b; min, max) = v.clamp(v.mul_add(b, b, a), min, max);
    Cube(a, _b; min, max) = v.clamp(v.mul(v.mul(a, a), a), min, max);
    Div(a, b; min, max) = v.clamp(v.div(a, b), min, max);
    Max(a, b; min, max) = v.clamp(v.max(a, b), min, max);
    Min(a, b; min, max) = v.clamp(v.min(a, b), min, max);
    Mul(a, b; min, max) = v.clamp(v.mul(a, b), min, max);
    Pow(a, b; min, max) = v.clamp(math::pow(v, a, b), min, max);
    PRelu(a, b; min, max) = v.clamp(math::leaky_relu(v, a, b), min, max);
    SquaredDiff(a, b; min, max) = v.clamp(v.mul(v.sub(a, b), v.sub(a, b)), min, max);
    Sub(a, b; min, max) = v.clamp(v.sub(a, b), min, max);

    Normalize(x, mean, scale, offset) = v.mul_add(v.sub(x, mean), scale, offset);
    NormalizeEvenly(x; mean, scale, offset) = Normalize::apply(v, [x, mean, scale, offset], []);
    Scale(x; factor) = v.mul(x, factor);
}

#[inline(always)]
fn saturate<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    v.clamp(x, v.zero(), v.splat(1.0))
}
