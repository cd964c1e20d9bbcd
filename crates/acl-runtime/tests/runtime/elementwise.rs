//! The element-wise operators against references in f64.

use acl_runtime::DataType::{self, *};
use acl_runtime::ops::*;
use acl_runtime::{Context, Operator, Tensor, TensorInfo};

use crate::array::{Array, check, each, for_each_seed, indices, random_shape};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn unary(op: UnaryOp, x: &Array) -> ElementwiseUnary {
    ElementwiseUnary::new(&Context::default(), &x.info(), op).unwrap()
}

fn binary(options: impl Into<BinaryOptions>, a: &Array, b: &Array) -> ElementwiseBinary {
    ElementwiseBinary::new(&Context::default(), &a.info(), &b.info(), options).unwrap()
}

#[test]
fn unary_functions_agree_with_std_in_every_float_type() {
    use UnaryOp::*;
    type Case = (UnaryOp, fn(f64) -> f64);
    let cases: [Case; _] = [
        (Abs, f64::abs),
        (Ceil, f64::ceil),
        (Cos, f64::cos),
        (Exp, f64::exp),
        (Expm1, f64::exp_m1),
        (Floor, f64::floor),
        (Log, f64::ln),
        (Log1p, f64::ln_1p),
        (Neg, |x| -x),
        (Reciprocal, f64::recip),
        (Round, f64::round_ties_even),
        (Rsqrt, |x| x.powf(-0.5)),
        (Sign, f64::signum),
        (Sin, f64::sin),
        (Sqrt, f64::sqrt),
        (Tan, f64::tan),
    ];
    for (data_type, tolerance) in [(F32, 6e-7), (F64, 1e-15), (F16, 5e-4), (Bf16, 4e-3)] {
        let x = Array::random(&[2, 5, 7], 1).map(data_type, |x| x);
        for (op, exact) in cases {
            check(&unary(op, &x), &[&x], &[&x.map(F64, exact).values], tolerance);
        }
    }
}

#[test]
fn unary_functions_on_special_values_and_other_types() {
    use UnaryOp::*;
    let cases: [(UnaryOp, DataType, &[f64], &[f64]); _] = [
        (Erf, F32, &[-INF, 0.0, 9.0], &[-1.0, 0.0, 1.0]),
        (Erf, F64, &[-INF, 0.0, NAN], &[-1.0, 0.0, NAN]),
        (Acosh, F64, &[-8171.241, 0.5, 1.0, INF], &[NAN, NAN, 0.0, INF]),
        (Atanh, F64, &[-1.0, 1.0, 2.0], &[-INF, INF, NAN]),
        (IsNan, F32, &[NAN, INF, 0.0], &[1.0, 0.0, 0.0]),
        (IsInf { positive: false, negative: true }, F64, &[NAN, INF, -INF], &[0.0, 0.0, 1.0]),
        (IsInf { positive: true, negative: false }, F16, &[NAN, INF, -INF], &[0.0, 1.0, 0.0]),
        (Not, Bool, &[1.0, 0.0], &[0.0, 1.0]),
        (Not, U8, &[1.0, 255.0], &[254.0, 0.0]),
        (Abs, I8, &[-128.0, -5.0, 5.0], &[-128.0, 5.0, 5.0]),
        (Neg, I32, &[-5.0, 7.0], &[5.0, -7.0]),
        (Sign, I64, &[-5.0, 0.0, 7.0], &[-1.0, 0.0, 1.0]),
    ];
    for (op, data_type, x, expected) in cases {
        let x = Array::row(data_type, x);
        check(&unary(op, &x), &[&x], &[expected], 0.0);
    }
}

#[test]
fn a_dynamic_shape_comes_from_the_tensors_of_each_run() {
    let hint = TensorInfo::new([1, 4], F32).unwrap().with_dynamic_axes(&[0, 1]).unwrap();
    let op = ElementwiseUnary::new(&Context::default(), &hint, UnaryOp::Neg).unwrap();
    for shape in [[3, 9], [0, 2], [300, 200]] {
        let x = Array::random(&shape, 1);
        check(&op, &[&x], &[&x.map(F32, |x| -x).values], 0.0);
    }
}

#[test]
fn activations_saturate_and_clamps_take_integers() {
    let (ends, clip) = ([-2000.0, -50.0, 50.0, 2000.0], Activation::Clamp { min: -60.0, max: 6.0 });
    let cases = [
        (Activation::SILU, F32, [0.0, 0.0, 50.0, 2000.0]),
        (Activation::Relu, I64, [0.0, 0.0, 50.0, 2000.0]),
        (clip, I16, [-60.0, -50.0, 6.0, 6.0]),
        (clip, F64, [-60.0, -50.0, 6.0, 6.0]),
    ];
    for (function, data_type, expected) in cases {
        let x = Array::row(data_type, &ends);
        let op = ElementwiseActivation::new(&Context::default(), &x.info(), function).unwrap();
        check(&op, &[&x], &[&expected], 1e-12);
    }
}

#[test]
fn binary_operators_broadcast_either_side_with_a_fused_activation() {
    let shapes: [(&[usize], &[usize], &[usize]); _] = [
        (&[2, 70, 19, 20], &[2, 70, 1, 1], &[2, 70, 19, 20]),
        (&[33, 65], &[65], &[33, 65]),
        (&[3, 1, 5], &[4, 1], &[3, 4, 5]),
        (&[], &[5000], &[5000]),
        (&[], &[], &[]),
        (&[2, 0], &[1], &[2, 0]),
    ];
    type Case = (Activation, fn(f64) -> f64);
    let activations: [Case; _] =
        [(Activation::Relu, |x| x.max(0.0)), (Activation::TANH, f64::tanh)];
    for (a, b, shape) in shapes {
        let (a, b) = (Array::random(a, 1), Array::random(b, 2));
        for (activation, exact) in activations {
            let op = binary(BinaryOptions::new(BinaryOp::Sub).activation(activation), &a, &b);
            let expected: Vec<_> = indices(shape).map(|i| exact(a.at(&i) - b.at(&i))).collect();
            check(&op, &[&a, &b], &[&expected], 4e-7);
        }
    }
}

#[test]
fn random_broadcasts_pair_the_right_elements() {
    for_each_seed(60, |rng| {
        let (rank, data_type) = (rng.usize(..7), rng.choice([F32, F32, F16, I32, I8]).unwrap());
        let shape = random_shape(rng, rank, 3000);
        let sides: Vec<_> = shape.iter().map(|_| rng.usize(..3)).collect();
        let [a, b] = [0, 1].map(|side| {
            let dims =
                shape.iter().zip(&sides).map(|(&size, &it)| if it == side { 1 } else { size });
            Array::random(&Vec::from_iter(dims), side as u64).map(data_type, |x| (x * 30.0).round())
        });
        check(
            &binary(BinaryOp::Sub, &a, &b),
            &[&a, &b],
            &[&each(&shape, |i| a.at(i) - b.at(i))],
            0.0,
        );
    });
}

#[test]
fn binary_functions_agree_across_types() {
    use BinaryOp::*;
    let (a, b) = ([7.0, 2.0, 3.0, 0.0], [1.0, 2.0, 3.0, 4.0]);
    let cases = [
        (Add, [8.0, 4.0, 6.0, 4.0]),
        (Mul, [7.0, 4.0, 9.0, 0.0]),
        (Div, [7.0, 1.0, 1.0, 0.0]),
        (Max, [7.0, 2.0, 3.0, 4.0]),
        (Min, [1.0, 2.0, 3.0, 0.0]),
        (Pow, [7.0, 4.0, 27.0, 0.0]),
        (SquaredDiff, [36.0, 0.0, 0.0, 16.0]),
        (Equal, [0.0, 1.0, 1.0, 0.0]),
        (NotEqual, [1.0, 0.0, 0.0, 1.0]),
        (Less, [0.0, 0.0, 0.0, 1.0]),
        (LessOrEqual, [0.0, 1.0, 1.0, 1.0]),
        (Greater, [1.0, 0.0, 0.0, 0.0]),
        (GreaterOrEqual, [1.0, 1.0, 1.0, 0.0]),
    ];
    for &data_type in DataType::ALL.iter().filter(|&&data_type| data_type != Bool) {
        let (a, b) = (Array::row(data_type, &a), Array::row(data_type, &b));
        for (op, expected) in cases {
            check(&binary(op, &a, &b), &[&a, &b], &[&expected], 2e-7);
        }
    }
}

#[test]
fn binary_functions_at_their_edges() {
    use BinaryOp::*;
    type Case<'a> = (BinaryOp, [DataType; 2], &'a [f64], &'a [f64], &'a [f64]);
    let cases: [Case<'_>; _] = [
        (Add, [I8; 2], &[127.0], &[1.0], &[-128.0]),
        (Div, [I8; 2], &[-128.0, 5.0, -7.0], &[-1.0, 0.0, 2.0], &[-128.0, 0.0, -3.0]),
        (Mod, [I8; 2], &[-7.0, 7.0, -128.0, 1.0], &[3.0, -3.0, -1.0, 0.0], &[2.0, -2.0, 0.0, 0.0]),
        (Fmod, [F32; 2], &[-7.5, 7.5], &[2.0, -2.0], &[-1.5, 1.5]),
        (Max, [F32; 2], &[NAN, 1.0], &[1.0, NAN], &[NAN, NAN]),
        (Min, [F64; 2], &[NAN, 1.0], &[1.0, NAN], &[NAN, NAN]),
        (PRelu, [I32; 2], &[-2.0, 2.0], &[3.0], &[-6.0, 2.0]),
        (Pow, [F32, I64], &[-2.0, 3.0], &[3.0], &[-8.0, 27.0]),
        (Pow, [F32; 2], &[-2.0, 3.0], &[2.0], &[4.0, 9.0]),
        (Pow, [I32, F32], &[9.0, 5.0], &[0.5, 3.0], &[3.0, 125.0]),
        (Pow, [I64, I8], &[-1.0, 2.0, 0.0], &[-3.0], &[-1.0, 0.0, 0.0]),
        (And, [Bool; 2], &[1.0, 0.0], &[1.0], &[1.0, 0.0]),
        (Or, [U16; 2], &[5.0], &[3.0], &[7.0]),
        (Xor, [Bool; 2], &[1.0, 0.0], &[1.0], &[0.0, 1.0]),
        (ShiftLeft, [U8; 2], &[129.0], &[1.0, 8.0], &[2.0, 0.0]),
        (ShiftRight, [I32; 2], &[-8.0], &[1.0, 40.0], &[-4.0, -1.0]),
        (GreaterOrEqual, [F32; 2], &[NAN, 0.0], &[-0.0], &[0.0, 1.0]),
    ];
    for (op, types, a, b, expected) in cases {
        let (a, b) = (Array::row(types[0], a), Array::row(types[1], b));
        check(&binary(op, &a, &b), &[&a, &b], &[expected], 0.0);
    }
}

#[test]
fn the_result_has_the_memory_order_of_the_larger_input() {
    let image =
        TensorInfo::new([2, 8, 4, 4], F32).unwrap().with_memory_order(&[0, 2, 3, 1]).unwrap();
    let gate = TensorInfo::new([2, 8, 1, 1], F32).unwrap();
    assert_eq!(ElementwiseBinary::validate(&gate, &image, BinaryOp::Mul).unwrap(), image);
}

#[test]
fn select_broadcasts_all_three_inputs() {
    let condition = Array::random(&[5, 1, 40], 1).map(Bool, |x| x.max(0.0));
    let (yes, no) = (Array::random(&[30, 40], 2), Array::random(&[5, 1, 1], 3));
    let op = Select::new(&Context::default(), &condition.info(), &yes.info(), &no.info()).unwrap();
    let pick = |i: Vec<usize>| if condition.at(&i) == 1.0 { yes.at(&i) } else { no.at(&i) };
    let expected: Vec<_> = indices(&[5, 30, 40]).map(pick).collect();
    check(&op, &[&condition, &yes, &no], &[&expected], 0.0);
}

#[test]
fn cast_converts_between_all_pairs_of_types() {
    let cast = |x: &Array, to, expected: &[f64]| {
        check(&Cast::new(&Context::default(), &x.info(), to).unwrap(), &[x], &[expected], 0.0);
    };
    for &from in DataType::ALL {
        let x = Array::new(from, &[2, 2], &[0.0, 1.0, 2.75, 100.0]);
        DataType::ALL.iter().for_each(|&to| cast(&x, to, &x.map(to, |x| x).values));
    }
    cast(&Array::row(I32, &[200.0, -129.0]), I8, &[-56.0, 127.0]);
    cast(&Array::row(F32, &[NAN, INF, -1.9]), I8, &[0.0, 127.0, -1.0]);
    cast(&Array::row(F32, &[NAN, -0.0]), Bool, &[1.0, 0.0]);
    // Rounding through f32 would land on the tie, and then go down.
    cast(&Array::row(F64, &[2_049.000_000_1, 1e300, 1e-300]), F16, &[2050.0, INF, 0.0]);
}

#[test]
fn mistakes_are_named() {
    let info = |shape: &[usize], data_type| TensorInfo::new(shape, data_type).unwrap();
    let error = |a, b| ElementwiseBinary::validate(&a, &b, BinaryOp::Add).unwrap_err().to_string();
    assert_eq!(
        error(info(&[2], F32), info(&[3], F32)),
        "ElementwiseBinary: shapes [2] and [3] do not broadcast"
    );
    assert_eq!(
        error(info(&[2], F32), info(&[2], I32)),
        "ElementwiseBinary: a is f32 and b is i32, but Add needs one type"
    );
    let (ctx, src) = (Context::default(), Tensor::zeros(info(&[2], F32)).unwrap());
    let mut dst = Tensor::zeros(info(&[3], F32)).unwrap();
    let exp = ElementwiseUnary::new(&ctx, src.info(), UnaryOp::Exp).unwrap();
    assert_eq!(
        exp.run(&ctx, src.view(), dst.view_mut()).unwrap_err().to_string(),
        "ElementwiseUnary: dst is f32[3], but must be f32[2]"
    );
    assert_eq!(
        exp.output_infos(&[info(&[2], I32)]).unwrap_err().to_string(),
        "ElementwiseUnary: src is i32, which has no Exp"
    );
}

/// The integer types that f64 holds exactly, with their ranges.
const RANGES: [(DataType, f64, f64); 6] = [
    (U8, 0.0, 255.0),
    (I8, -128.0, 127.0),
    (U16, 0.0, 65535.0),
    (I16, -32768.0, 32767.0),
    (U32, 0.0, u32::MAX as f64),
    (I32, i32::MIN as f64, i32::MAX as f64),
];

/// Values of every magnitude that the type has, its ends included.
fn integers(data_type: DataType, seed: u64) -> Array {
    Array::random(&[300], seed).map(data_type, |x| x.signum() * (x.abs() * 17.0).exp2())
}

#[test]
fn sums_products_and_casts_saturate() {
    let ctx = Context::default();
    for (data_type, low, high) in RANGES {
        let (a, b) = (integers(data_type, 1), integers(data_type, 2));
        for (at, op) in [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul].into_iter().enumerate() {
            let exact = |a: f64, b: f64| [a + b, a - b, a * b][at];
            let expected = each(&a.shape, |i| exact(a.at(i), b.at(i)).clamp(low, high));
            let options = BinaryOptions::new(op).overflow(Overflow::Saturate);
            let op = ElementwiseBinary::new(&ctx, &a.info(), &b.info(), options).unwrap();
            check(&op, &[&a, &b], &[&expected], 0.0);
        }
        for from in [I8, U16, I32, U64, I64] {
            let (x, options) = (integers(from, 3), CastOptions::new(data_type));
            let op = Cast::new(&ctx, &x.info(), options.overflow(Overflow::Saturate)).unwrap();
            check(&op, &[&x], &[&each(&x.shape, |i| x.at(i).clamp(low, high))], 0.0);
        }
    }
}

#[test]
fn scaled_products_round_once() {
    use Rounding::*;
    type Case = (Rounding, fn(f64) -> f64);
    let roundings: [Case; _] = [
        (HalfDown, |x| (x - 0.5).ceil()),
        (HalfUp, |x| (x + 0.5).floor()),
        (Floor, f64::floor),
        (Ceil, f64::ceil),
        (HalfEven, f64::round_ties_even),
        (HalfAway, f64::round),
        (TowardsZero, f64::trunc),
    ];
    let ctx = Context::default();
    for [a, b] in [[U8, U8], [I16, I16], [I32, I8]] {
        let (a, b) = (integers(a, 4), integers(b, 5));
        for ((rounding, round), divisor) in
            roundings.iter().flat_map(|&r| [1, 4, 6, 255].map(|d| (r, d)))
        {
            let exact = each(&a.shape, |i| round(a.at(i) * b.at(i) / f64::from(divisor)));
            let wrapped = exact.iter().map(|&x| f64::from(x as i64 as i16)).collect();
            let saturated: Vec<_> = exact.iter().map(|&x| f64::from(x as i16)).collect();
            for (overflow, expected) in [(Overflow::Wrap, wrapped), (Overflow::Saturate, saturated)]
            {
                let options = ScaledMulOptions::new(divisor).rounding(rounding).overflow(overflow);
                let op = ScaledMul::new(&ctx, &a.info(), &b.info(), &options.data_type(I16));
                check(&op.unwrap(), &[&a, &b], &[&expected], 0.0);
            }
        }
    }
    let (a, b) = (Array::random(&[3, 40], 6), Array::random(&[3, 1], 7));
    let op = ScaledMul::new(&ctx, &a.info(), &b.info(), &ScaledMulOptions::new(3)).unwrap();
    check(&op, &[&a, &b], &[&each(&a.shape, |i| a.at(i) * b.at(i) / 3.0)], 2e-7);
    assert!(ScaledMul::validate(&a.info(), &b.info(), &ScaledMulOptions::new(0)).is_err());
}

#[test]
fn add_mul_add_gives_its_sum_too() {
    for (data_type, tolerance) in [(F32, 1e-6), (F16, 1e-3)] {
        let shapes = [&[4, 5, 37][..], &[4, 5, 37], &[37], &[5, 1]];
        let inputs =
            [0, 1, 2, 3].map(|at| Array::random(shapes[at], at as u64).map(data_type, |x| x));
        let [a, b, scale, offset] = &inputs;
        let sum = each(&a.shape, |i| a.at(i) + b.at(i));
        let result =
            each(&a.shape, |i| ((a.at(i) + b.at(i)) * scale.at(i) + offset.at(i)).max(0.0));
        for outputs in [&[&result[..]][..], &[&result, &sum]] {
            let options =
                AddMulAddOptions::default().activation(Activation::Relu).sum(outputs.len() > 1);
            let infos = inputs.each_ref().map(Array::info);
            let op = AddMulAdd::new(&Context::default(), infos.each_ref(), &options).unwrap();
            check(&op, &inputs.each_ref(), outputs, tolerance);
        }
    }
}
