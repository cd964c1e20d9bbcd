//! The activations in f64, one element at a time.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use acl_kernels::Activation;

use crate::numeric::Number;

fn logistic(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

fn softplus(x: f64) -> f64 {
    x.larger(0.0) + (-x.abs()).exp().ln_1p()
}

/// `function` of `x`.
pub(crate) fn activate_f64(function: &Activation, x: f64) -> f64 {
    use Activation::*;
    let wide = f64::from;
    let unless_negative = |negative: f64| if x < 0.0 { negative } else { x };
    match *function {
        Linear { scale, offset } => wide(scale) * x + wide(offset),
        LeakyRelu { slope } => unless_negative(wide(slope) * x),
        Softplus => softplus(x),
        Elu { alpha } => unless_negative(wide(alpha) * x.exp_m1()),
        Logistic => logistic(x),
        Tanh { output_scale, input_scale } => wide(output_scale) * (wide(input_scale) * x).tanh(),
        Abs => x.abs(),
        Square => x * x,
        Sqrt => x.sqrt(),
        HardSigmoid { slope, offset } => (wide(slope) * x + wide(offset)).clamp(0.0, 1.0),
        HardSwish => x * ((x + 3.0) / 6.0).clamp(0.0, 1.0),
        Swish { beta } => x * logistic(wide(beta) * x),
        Gelu => x * (libm::erfc(-x * FRAC_1_SQRT_2) / 2.0),
        // (1 + tanh z) / 2 is the logistic function of 2z.
        GeluTanh => x * logistic(2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * x.powi(3))),
        Celu { alpha } => unless_negative(wide(alpha) * (x / wide(alpha)).exp_m1()),
        Selu { alpha, gamma } => wide(gamma) * unless_negative(wide(alpha) * x.exp_m1()),
        Mish => x * softplus(x).tanh(),
        Softsign if x.is_infinite() => x.signum(),
        Softsign => x / (1.0 + x.abs()),
        ThresholdedRelu { threshold } if x <= wide(threshold) => 0.0,
        ThresholdedRelu { .. } => x,
        _ => {
            let (min, max) = function.as_clamp().expect("the other activations are clamps");
            x.larger(min.into()).smaller(max.into())
        }
    }
}
