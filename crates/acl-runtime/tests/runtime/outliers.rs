//! An extreme input reaches only the outputs that read it, whatever the method.

use acl_runtime::ops::*;
use acl_runtime::{Context, DataType, Operator, Tensor, TensorPack};

use crate::array::{Array, values};
use crate::spatial::Case;

const EXTREMES: [f64; 8] = [3e2, -1e3, 1e4, 1e6, 1e20, f32::MIN as f64, f64::INFINITY, f64::NAN];

/// The outputs that do read an extreme get it by weights that are recovered from their transform.
const WEIGHT_ERROR: f64 = 32.0 * f32::EPSILON as f64;

pub fn run(ctx: &Context, layer: &dyn Operator, src: &Array) -> Vec<f64> {
    let src = src.tensor(1);
    let info = layer.output_infos(std::slice::from_ref(src.info())).unwrap().remove(0);
    let mut dst = Tensor::zeros(info).unwrap();
    layer.execute(ctx, TensorPack::new(&[src.view()], &mut [dst.view_mut()])).unwrap();
    values(&dst)
}

/// Puts each extreme somewhere among values near `scale`, or among zeros. `exact` computes the
/// layer, of weights within ±1, from its definition.
fn check(layer: &dyn Operator, shape: &[usize], scale: f64, exact: impl Fn(&Array) -> Vec<f64>) {
    let (ctx, mut rng) = (Context::default(), fastrand::Rng::with_seed(5));
    let ordinary = Array::random(shape, 1).map(DataType::F32, |x| scale * (1.0 + x / 8.0));
    let (before, unit) = (run(&ctx, layer, &ordinary), if scale == 0.0 { 1.0 } else { scale });
    // The layer is linear, so an extreme adds its multiple of the response to an impulse.
    let (base, nothing) = (exact(&ordinary), ordinary.map(DataType::F32, |_| 0.0));
    for extreme in EXTREMES.map(|extreme| f64::from((extreme * unit) as f32)) {
        let (mut src, mut impulse) = (ordinary.clone(), nothing.clone());
        let at = rng.usize(..src.values.len());
        (impulse.values[at], src.values[at]) = (extreme - src.values[at], extreme);
        let after = run(&ctx, layer, &src);
        for (output, change) in exact(&impulse).into_iter().enumerate() {
            let (got, expected) = (after[output], base[output] + change);
            let is_right = match change {
                0.0 => (got - before[output]).abs() < 1e-3 * unit,
                _ if change.is_finite() => {
                    (got - expected).abs() < 1e-3 * unit + WEIGHT_ERROR * extreme.abs()
                }
                _ => got == expected || got.is_nan() && expected.is_nan(),
            };
            assert!(is_right, "{}: {extreme} makes {output} {got}, not {expected}", layer.kernel());
        }
    }
}

fn check_conv(case: Case<'_>, method: ConvMethod, scale: f64, weight: impl Fn(f64) -> f64) {
    let weights = Array::random(case.weights, 2).map(DataType::F32, |w| weight(w / 2.0));
    let options = ConvOptions::default().sliding(case.sliding()).method(method);
    let options = options.groups(case.src[1] / case.weights[1]);
    let (src, tensor) = (Array::random(case.src, 1).info(), weights.tensor(0));
    let conv = Conv::new(&Context::default(), &src, tensor.view(), None, &options).unwrap();
    let no_bias = Array::row(DataType::F32, &vec![0.0; case.weights[0]]);
    check(&conv, case.src, scale, |src| case.convolve(src, &weights, &no_bias).values);
}

#[test]
fn a_transform_keeps_an_extreme_input_to_its_windows() {
    let winograd = |tile| ConvMethod::Winograd { tile };
    let causal = |src, weights, pad| Case { pads: [pad, 0], ..Case::new(src, weights, 0) };
    for (case, method) in [
        (causal(&[1, 64, 50], &[4, 64, 3], 2), winograd(6)),
        (causal(&[1, 64, 30], &[3, 64, 5], 4), winograd(4)),
        (causal(&[2, 20, 20], &[3, 20, 7], 6), winograd(2)),
        (Case::new(&[1, 20, 20, 3], &[3, 20, 3, 1], 1), winograd(6)),
        (Case::new(&[1, 64, 9, 10], &[3, 64, 3, 3], 1), winograd(4)),
        (Case::new(&[1, 2, 6, 6], &[70, 2, 3, 3], 3), winograd(4)),
        (Case::new(&[1, 17, 7, 6], &[3, 17, 3, 3], 1), winograd(2)),
        (Case::new(&[1, 17, 7, 6], &[2, 17, 5, 5], 2), winograd(2)),
        (Case::new(&[1, 8, 14, 13], &[2, 8, 7, 7], 3), ConvMethod::Fft),
    ] {
        for scale in [1.0, 0.0, 1e-9] {
            check_conv(case, method, scale, |w| w);
        }
    }
}

#[test]
fn a_weight_of_zero_hides_a_vast_input_from_a_transform() {
    let case = Case::new(&[1, 16, 12, 12], &[5, 16, 3, 3], 1);
    for method in [ConvMethod::Winograd { tile: 4 }, ConvMethod::Fft] {
        check_conv(case, method, 1.0, |w| w.max(0.0));
    }
}

#[test]
fn groups_keep_their_extremes_to_themselves() {
    for (weights, method) in [
        ([24, 1, 3, 3], ConvMethod::Depthwise),
        ([24, 2, 3, 3], ConvMethod::Depthwise),
        ([24, 8, 3, 3], ConvMethod::Depthwise),
        ([24, 3, 3, 3], ConvMethod::Indirect),
        ([5, 24, 2, 3], ConvMethod::Direct),
    ] {
        check_conv(Case::new(&[1, 24, 6, 7], &weights, 1), method, 1.0, |w| w);
    }
}
