//! Every f16 and bf16 through every function, against the definitions that the kernels are held to.

#[path = "../../../acl-kernels/tests/kernels/accuracy/definitions.rs"]
pub mod definitions;

use acl_kernels::MathFunction;
use acl_runtime::ops::{Activation, ElementwiseActivation, ElementwiseUnary, UnaryOp};
use acl_runtime::{Context, DataType, Operator, Tensor, TensorInfo, TensorPack};

use self::definitions::{Function, activations, math_functions};
use crate::array::values;

/// A unit in the last place of `value`, in a type with these bits of fraction and least exponent.
fn ulp(value: f64, (fraction, least): (i32, i32)) -> f64 {
    2f64.powi((value.abs().log2().floor() as i32).max(least) - fraction)
}

/// The result must be the nearest half to a number within the function's bound in f32.
fn check_every_half<K: std::fmt::Debug, O: Operator>(
    function: &Function<K>,
    is_relative_to_input: bool,
    new: impl Fn(&Context, &TensorInfo) -> O,
) {
    let ctx = Context::default();
    let bits = Tensor::from_slice(&Vec::from_iter(0..=u16::MAX), [1 << 16]).unwrap();
    for (data_type, format, overflow) in
        [(DataType::F16, (10, -14), 2f64.powi(16)), (DataType::Bf16, (7, -126), 2f64.powi(128))]
    {
        let info = TensorInfo::new([1 << 16], data_type).unwrap();
        let src = bits.try_clone().unwrap().with_info(info.clone()).unwrap();
        let mut dst = Tensor::zeros(info.clone()).unwrap();
        let (inputs, mut outputs) = ([src.view()], [dst.view_mut()]);
        new(&ctx, &info).execute(&ctx, TensorPack::new(&inputs, &mut outputs)).unwrap();
        for (x, y) in values(&src).into_iter().zip(values(&dst)) {
            // Rounding takes infinity for the next power of two.
            let [got, exact] = [y, (function.exact)(x)].map(|it| it.clamp(-overflow, overflow));
            let scale = if is_relative_to_input { x.clamp(-overflow, overflow) } else { exact };
            let is_close = || {
                let tolerance = ulp(exact, format) / 2.0 + function.bound * ulp(scale, (23, -126));
                (got - exact).abs() <= tolerance
            };
            let is_right = got == exact || got.is_nan() && exact.is_nan() || is_close();
            assert!(is_right, "{:?} of {data_type} {x:e} is {y:e}, not {exact:e}", function.kind);
        }
    }
}

#[test]
fn math_functions_round_every_half_once() {
    use UnaryOp::*;
    let ops = [
        Abs, Acos, Acosh, Asin, Asinh, Atan, Atanh, Ceil, Cos, Cosh, Erf, Exp, Floor, Log, Neg,
        Reciprocal, Round, Rsqrt, Sign, Sin, Sinh, Sqrt, Tan,
    ];
    let named =
        |kind: MathFunction| ops.into_iter().find(|op| format!("{op:?}") == format!("{kind:?}"));
    let functions = math_functions().into_iter().map(|Function { kind, exact, bound }| Function {
        kind: named(kind).unwrap(),
        exact,
        bound,
    });
    let in_f64 = [(Expm1, f64::exp_m1 as fn(_) -> _), (Log1p, f64::ln_1p)];
    for function in
        functions.chain(in_f64.map(|(kind, exact)| Function { kind, exact, bound: 0.5 }))
    {
        check_every_half(&function, false, |ctx, info| {
            ElementwiseUnary::new(ctx, info, function.kind).unwrap()
        });
    }
}

#[test]
fn activations_round_every_half_once() {
    for function in activations() {
        let is_gelu = matches!(function.kind, Activation::Gelu | Activation::GeluTanh);
        check_every_half(&function, is_gelu, |ctx, info| {
            ElementwiseActivation::new(ctx, info, function.kind).unwrap()
        });
    }
}
