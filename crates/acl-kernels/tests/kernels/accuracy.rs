//! Every variant of the mathematical functions against f64, at the bounds that the docs state.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use acl_kernels::internal::{ACTIVATION, Arithmetic, BINARY, Block, BlockMut, UNARY};
use acl_kernels::{Activation, MathFunction};

const SPECIAL: [f32; 12] =
    [0.0, 1e-45, 1e-39, 0.5, 1.0, 2.0, 2.5, 3.0, 111.0, f32::MAX, f32::INFINITY, f32::NAN];

fn with_negatives(values: impl IntoIterator<Item = f32>) -> Vec<f32> {
    values.into_iter().flat_map(|x| [x, -x]).collect()
}

/// Special values, a sweep of all bit patterns, a denser one where the functions bend, and the
/// zeros of sine and cosine. `ACL_SWEEP_DENSITY=1000` takes a thousand times as many.
fn arguments() -> Vec<f32> {
    let density = std::env::var("ACL_SWEEP_DENSITY").map_or(1, |n| n.parse().unwrap());
    let sweep = |from: f32, to: f32, count: u32| {
        let step = ((to.to_bits() - from.to_bits()) / (count * density)) | 1;
        (from.to_bits()..to.to_bits()).step_by(step as usize).map(f32::from_bits)
    };
    let zeros = (1..200_000).step_by(211).map(|n| (n as f64 * PI / 2.0) as f32);
    let sweeps = sweep(0.0, f32::INFINITY, 2000).chain(sweep(0.01, 110.0, 6000));
    with_negatives(SPECIAL.into_iter().chain(sweeps).chain(zeros))
}

/// The error in units in the last place of `scale`.
fn ulps(actual: f32, exact: f64, scale: f64) -> f64 {
    if actual == exact as f32 && !actual.is_finite() || actual.is_nan() && exact.is_nan() {
        return 0.0;
    }
    let exponent = scale.abs().log2().floor().clamp(-126.0, 127.0);
    let error = (f64::from(actual) - exact).abs() / (exponent - 23.0).exp2();
    if error.is_nan() { f64::INFINITY } else { error }
}

/// The largest error and where it is.
fn worst(errors: impl Iterator<Item = f64>) -> (f64, usize) {
    errors.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// `x * gate`, where a closed gate beats an infinity.
fn gated(x: f64, gate: f64) -> f64 {
    if gate == 0.0 { 0.0 } else { x * gate }
}

#[test]
fn math_functions_keep_their_bounds() {
    use MathFunction::*;
    type Case = (MathFunction, fn(f64) -> f64, f64);
    let cases: [Case; _] = [
        (Abs, f64::abs, 0.0),
        (Ceil, f64::ceil, 0.0),
        (Cos, f64::cos, 3.0),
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
        (Sqrt, f64::sqrt, 0.5),
        (Tan, f64::tan, 5.0),
    ];
    let xs = arguments();
    for (function, exact, bound) in cases {
        let exact: Vec<_> = xs.iter().map(|&x| exact(x.into())).collect();
        for kernel in UNARY.runnable() {
            let mut ys = vec![0.0f32; xs.len()];
            kernel.run(function, Some(Block::row_of(&xs)), &mut BlockMut::row_of(&mut ys));
            let (error, at) = worst(ys.iter().zip(&exact).map(|(&y, &e)| ulps(y, e, e)));
            println!("{function:?} on {kernel:?}: {error:.2} ULP at {:e}", xs[at]);
            assert!(error <= bound);
            let mut zeros = ys.iter().zip(&exact).filter(|(_, e)| **e == 0.0);
            assert!(zeros.all(|(y, e)| y.is_sign_negative() == e.is_sign_negative()));
        }
    }
}

#[test]
fn activations_keep_their_bounds() {
    use Activation::*;
    type Case = (Activation, fn(f64) -> f64, f64);
    let cases: [Case; _] = [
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
        (Activation::SILU, |x| if x < -87.0 { 0.0 } else { x * logistic(x) }, 8.0),
        (Swish { beta: 2.0 }, |x| if x < -43.5 { 0.0 } else { x * logistic(2.0 * x) }, 8.0),
        (Gelu, |x| gated(x, libm::erfc(-x * FRAC_1_SQRT_2) / 2.0), 3.0),
        (
            GeluTanh,
            |x| gated(x, 0.5 + 0.5 * ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
            3.0,
        ),
        (Celu { alpha: 2.0 }, |x| if x < 0.0 { 2.0 * (x / 2.0).exp_m1() } else { x }, 2.0),
        (Celu { alpha: -1.0 }, |x| if x < 0.0 { -(-x).exp_m1() } else { x }, 2.0),
        (
            Selu { alpha: 2.0, gamma: 4.0 },
            |x| 4.0 * if x < 0.0 { 2.0 * x.exp_m1() } else { x },
            2.0,
        ),
        (Mish, |x| if x < -87.0 { 0.0 } else { x * x.exp().ln_1p().tanh() }, 5.0),
        (Softsign, |x| if x.is_infinite() { x.signum() } else { x / (1.0 + x.abs()) }, 1.5),
        (ThresholdedRelu { threshold: 2.5 }, |x| if x <= 2.5 { 0.0 } else { x }, 0.0),
    ];
    let xs = arguments();
    for (function, exact, bound) in cases {
        let exact: Vec<_> = xs.iter().map(|&x| exact(x.into())).collect();
        let scale = |i: usize| match function {
            Gelu | GeluTanh => xs[i].into(),
            _ => exact[i],
        };
        for kernel in ACTIVATION.runnable() {
            let mut ys = xs.clone();
            kernel.run(&function, None, &mut BlockMut::row_of(&mut ys));
            let (error, at) = worst((0..xs.len()).map(|i| ulps(ys[i], exact[i], scale(i))));
            println!("{function:?} on {kernel:?}: {error:.2} ULP at {:e}", xs[at]);
            assert!(error <= bound);
        }
    }
}

#[test]
fn pow_keeps_its_bounds_and_the_standard_special_cases() {
    let special = with_negatives(SPECIAL);
    let mut pairs: Vec<_> =
        special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for x in arguments() {
        // Exponents that spread the results over the whole range.
        let y = (rng.f32() * 280.0 - 150.0) / x.abs().log2();
        pairs.extend([(x.abs(), y), (x.abs(), y / 10.0), (x, y.round())]);
    }
    let (xs, ys): (Vec<f32>, Vec<f32>) = pairs.iter().copied().unzip();
    let exact: Vec<_> = pairs.iter().map(|&(x, y)| f64::from(x).powf(y.into())).collect();
    let bound = |exact: f64| if exact.abs().log2().abs() <= 16.0 { 2.0 } else { 8.0 };
    for kernel in BINARY.runnable() {
        let mut powers = vec![0.0f32; xs.len()];
        let inputs = [Some(Block::row_of(&xs)), Some(Block::row_of(&ys))];
        kernel.run(Arithmetic::Pow, inputs, &mut BlockMut::row_of(&mut powers));
        let (share, at) = worst(powers.iter().zip(&exact).map(|(&p, &e)| ulps(p, e, e) / bound(e)));
        println!("{kernel:?}: {share:.2} of the bound at {:?}, giving {}", pairs[at], powers[at]);
        assert!(share <= 1.0);
    }
}

#[test]
fn saturated_activations_are_exact() {
    let cases = [
        (Activation::Logistic, vec![-200.0, -111.0, 111.0], vec![0.0, 0.0, 1.0]),
        (Activation::GeluTanh, vec![-2000.0, -50.0, 50.0, 2000.0], vec![0.0, 0.0, 50.0, 2000.0]),
        (Activation::Gelu, vec![-2000.0, -50.0, 50.0, 2000.0], vec![0.0, 0.0, 50.0, 2000.0]),
        (Activation::TANH, vec![-200.0, 0.0, 200.0], vec![-1.0, 0.0, 1.0]),
    ];
    for (function, xs, expected) in cases {
        for (kernel, len) in ACTIVATION.runnable().flat_map(|k| (1..=70).map(move |n| (k, n))) {
            let repeat = |row: &[f32]| row.iter().copied().cycle().take(len).collect::<Vec<_>>();
            let mut values = repeat(&xs);
            kernel.run(&function, None, &mut BlockMut::row_of(&mut values));
            assert_eq!(values, repeat(&expected), "{function:?} on {kernel:?}");
        }
    }
}
