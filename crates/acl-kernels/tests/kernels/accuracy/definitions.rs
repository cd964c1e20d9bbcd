//! Each function in f64, with the bound in ULP that the docs state.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use acl_kernels::{Activation, MathFunction};

#[derive(Clone, Copy)]
pub struct Function<K> {
    pub kind: K,
    pub exact: fn(f64) -> f64,
    pub bound: f64,
}

type Row<K> = (K, fn(f64) -> f64, f64);

impl<K> Function<K> {
    fn new((kind, exact, bound): Row<K>) -> Self {
        Self { kind, exact, bound }
    }
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn math_functions() -> Vec<Function<MathFunction>> {
    use MathFunction::*;
    let rows: [Row<MathFunction>; _] = [
        (Abs, f64::abs, 0.0),
        (Acos, libm::acos, 2.0),
        (Acosh, f64::acosh, 3.0),
        (Asin, libm::asin, 3.0),
        (Asinh, libm::asinh, 3.0),
        (Atan, libm::atan, 3.0),
        (Atanh, libm::atanh, 3.0),
        (Ceil, f64::ceil, 0.0),
        (Cos, f64::cos, 3.0),
        (Cosh, libm::cosh, 2.0),
        (Erf, libm::erf, 2.0),
        (Exp, f64::exp, 1.5),
        (Floor, f64::floor, 0.0),
        (Log, f64::ln, 1.5),
        (Neg, |x| -x, 0.0),
        (Reciprocal, f64::recip, 0.5),
        (Round, f64::round_ties_even, 0.0),
        (Rsqrt, |x| 1.0 / x.sqrt(), 1.5),
        (Sign, |x| if x == 0.0 { x } else { x.signum() }, 0.0),
        (Sin, f64::sin, 3.0),
        (Sinh, libm::sinh, 2.0),
        (Sqrt, f64::sqrt, 0.5),
        (Tan, f64::tan, 5.0),
    ];
    rows.map(Function::new).into()
}

pub fn activations() -> Vec<Function<Activation>> {
    use Activation::*;
    let rows: [Row<Activation>; _] = [
        (Identity, |x| x, 0.0),
        (Linear { scale: 0.5, offset: 3.0 }, |x| 0.5 * x + 3.0, 0.5),
        (Relu, |x| x.clamp(0.0, f64::INFINITY), 0.0),
        (BoundedRelu { max: 6.0 }, |x| x.clamp(0.0, 6.0), 0.0),
        (Clamp { min: -1.0, max: 2.0 }, |x| x.clamp(-1.0, 2.0), 0.0),
        (Clamp { min: 2.0, max: 1.0 }, |x| x.clamp(1.0, 1.0), 0.0),
        (Clamp { min: f32::NAN, max: f32::NAN }, |x| x, 0.0),
        (LeakyRelu { slope: 1.5 }, |x| if x < 0.0 { 1.5 * x } else { x }, 0.5),
        (Softplus, |x| if x > 40.0 { x } else { x.exp().ln_1p() }, 3.0),
        (Elu { alpha: 2.0 }, |x| if x < 0.0 { 2.0 * x.exp_m1() } else { x }, 2.0),
        (Logistic, |x| if x < -87.0 { 0.0 } else { logistic(x) }, 8.0),
        (Activation::TANH, f64::tanh, 4.0),
        (Tanh { output_scale: 4.0, input_scale: 2.0 }, |x| 4.0 * (2.0 * x).tanh(), 4.0),
        (Abs, f64::abs, 0.0),
        (Square, |x| x * x, 0.5),
        (Sqrt, f64::sqrt, 0.5),
        (HardSigmoid { slope: 0.25, offset: 0.5 }, |x| (0.25 * x + 0.5).clamp(0.0, 1.0), 0.5),
        (HardSwish, |x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0, 3.0),
        (Activation::SILU, |x| if x < -87.0 { x * 0.0 } else { x * logistic(x) }, 8.0),
        (Swish { beta: 2.0 }, |x| if x < -43.5 { x * 0.0 } else { x * logistic(2.0 * x) }, 8.0),
        (Gelu, |x| x * libm::erfc(-x * FRAC_1_SQRT_2) / 2.0, 3.0),
        (
            GeluTanh,
            |x| x * (0.5 + 0.5 * ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
            3.0,
        ),
        (Celu { alpha: 2.0 }, |x| if x < 0.0 { 2.0 * (x / 2.0).exp_m1() } else { x }, 2.0),
        (Celu { alpha: -1.0 }, |x| if x < 0.0 { -(-x).exp_m1() } else { x }, 2.0),
        (
            Selu { alpha: 2.0, gamma: 4.0 },
            |x| 4.0 * if x < 0.0 { 2.0 * x.exp_m1() } else { x },
            2.0,
        ),
        (Mish, |x| if x < -87.0 { x * 0.0 } else { x * x.exp().ln_1p().tanh() }, 5.0),
        (Softsign, |x| if x.is_infinite() { x.signum() } else { x / (1.0 + x.abs()) }, 1.5),
        (ThresholdedRelu { threshold: 2.5 }, |x| if x <= 2.5 { 0.0 } else { x }, 0.0),
    ];
    rows.map(Function::new).into()
}
