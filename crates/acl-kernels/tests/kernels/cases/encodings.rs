//! Conversions and the output stage against their rules, written out for one element.

use acl_core::{DataType, Element, bf16, f16};
use acl_kernels::internal::*;
use acl_kernels::{Activation, Result};

use super::row_shapes;
use crate::harness::{Strides, Trial};

fn convert<S: Element, D: Element>(
    trial: &mut Trial,
    shape: [usize; 2],
    values: &[S],
    affine: Option<(f32, i32)>,
) -> Vec<D> {
    let [from, to] = [S::DATA_TYPE, D::DATA_TYPE].map(|it| affine.filter(|_| it != DataType::F32));
    let src = trial.input(&shape, Strides::Rows, values);
    let (kernel, mut dst) = (CONVERT.select(&trial.cpu), trial.output(&shape, Strides::Rows));
    dst.write(|dst| kernel.run(src.block().with_affine(from), &mut dst.with_affine(to)));
    dst.values()
}

/// Halves widen exactly, and are rounded to with ties to even.
fn check_halves<T: Element + Into<f32>>(trial: &mut Trial, shape: [usize; 2], round: fn(f32) -> T) {
    let rng = &mut trial.rng;
    let mut draw =
        || if rng.u8(..16) == 0 { [0, 0x7c00, 0x7f80][rng.usize(..3)] } else { rng.u16(..) };
    let halves: Vec<T> = (0..shape[0] * shape[1]).map(|_| bytemuck::cast(draw())).collect();
    // Ties of either type, their neighbours, and NaNs whose payload is only in the low bits.
    const NUDGES: [u32; 8] = [0, 0x0fff, 0x1000, 0x1001, 0x7fff, 0x8000, 0x8001, 0xffff];
    let nudge = |&x: &T| f32::from_bits(x.into().to_bits() | NUDGES[rng.usize(..8)]);
    let near: Vec<f32> = halves.iter().map(nudge).collect();
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for (got, &x) in convert(trial, shape, &halves, None).into_iter().zip(&halves) {
        assert!(same(got, x.into()), "{x:?} widens to {got}");
    }
    for (got, &x) in convert::<_, T>(trial, shape, &near, None).into_iter().zip(&near) {
        assert!(same(got.into(), round(x).into()), "{x} rounds to {got:?}");
    }
}

/// Integers are rounded to with ties to even, and saturate.
fn check_integers<T: Element + Into<i32>>(trial: &mut Trial, shape: [usize; 2], zero_point: i32) {
    const SPECIAL: [f32; 6] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30, -1e6, 0.3];
    let (range, affine) = (T::DATA_TYPE.quantized_range().unwrap(), Some((6.0, zero_point)));
    let rng = &mut trial.rng;
    let draw = |_| SPECIAL.get(rng.usize(..60)).copied().unwrap_or(3.0 * rng.i32(-600..600) as f32);
    let values: Vec<f32> = (0..shape[0] * shape[1]).map(draw).collect();
    let stored = convert::<_, T>(trial, shape, &values, affine);
    let back = convert::<_, f32>(trial, shape, &stored, affine);
    for ((x, stored), back) in values.into_iter().zip(stored).zip(back) {
        let steps = (f64::from(x) / 6.0).round_ties_even() as i32;
        let expected = steps.saturating_add(zero_point).clamp(*range.start(), *range.end());
        assert_eq!((stored.into(), back), (expected, 6.0 * (expected - zero_point) as f32), "{x}");
    }
}

/// Beside a tie, only the rounded quotient itself gives the right step.
fn check_near_ties(trial: &mut Trial, shape: [usize; 2]) {
    let rng = &mut trial.rng;
    let scale = (1.0 + rng.f32()) * [1e-36, 1e-24, 0.01, -3.0, 1e24][rng.usize(..5)];
    let near_tie = |_| {
        let tie = (rng.i32(-130..130) as f32 + 0.5) * scale;
        f32::from_bits(tie.to_bits().wrapping_add_signed(rng.i32(-1..=1)))
    };
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(near_tie));
    for (got, x) in
        convert::<_, i8>(trial, shape, &values, Some((scale, 0))).into_iter().zip(&values)
    {
        assert_eq!(got, (x / scale).round_ties_even() as i8, "{x} over {scale}");
    }
}

pub fn conversions(trial: &mut Trial) -> Result<()> {
    for shape in row_shapes(trial) {
        check_near_ties(trial, shape);
        check_halves(trial, shape, f16::from_f32);
        check_halves(trial, shape, bf16::from_f32);
        check_integers::<u8>(trial, shape, 131);
        check_integers::<i8>(trial, shape, -7);
        check_integers::<u16>(trial, shape, 65_500);
        check_integers::<i16>(trial, shape, -32_701);
    }
    Ok(())
}

/// What an output stage is applied to.
struct Sums<'a> {
    shape: [usize; 2],
    values: &'a [i32],
    /// Whether the kernel gets them as `f32`.
    are_floats: bool,
    row_sums: &'a [i32],
}

fn finished<T: Element>(
    trial: &mut Trial,
    stage: &OutputStage<'_>,
    sums: &Sums<'_>,
    affine: Option<(f32, i32)>,
) -> Vec<T> {
    let bits = |&sum: &i32| if sums.are_floats { (sum as f32).to_bits() } else { sum as u32 };
    let bits: Vec<u32> = sums.values.iter().map(bits).collect();
    let mut values = trial.input(&sums.shape, Strides::Rows, &bits);
    let data_type = if sums.are_floats { DataType::F32 } else { DataType::I32 };
    let kernel = OutputKernel::select(&trial.cpu);
    let mut dst = trial.output(&sums.shape, Strides::Rows);
    values.write(|values| {
        let values = &mut values.reinterpret(data_type);
        dst.write(|dst| kernel.run(stage, values, sums.row_sums, &mut dst.with_affine(affine)));
    });
    dst.values()
}

pub fn output_stage(trial: &mut Trial) -> Result<()> {
    for shape @ [rows, cols] in row_shapes(trial) {
        let (is_plain, is_float) = (trial.rng.bool(), trial.rng.usize(..3) == 0);
        let is_big = trial.rng.bool();
        let mut integers = |(len, limit): (usize, i32)| -> Vec<i32> {
            (0..len).map(|_| trial.rng.i32(-limit..=limit)).collect()
        };
        let [sums, addend] = [(rows * cols, 900), (rows * cols, 40)].map(&mut integers);
        let [offsets, zero_points, signs, bias] = [90, 9, 1, 40].map(|it| integers((cols, it)));
        let row_sums = integers((rows, 9));
        let big_bias: Vec<_> = signs.iter().map(|sign| sign * (i32::MAX - 50)).collect();
        let [bias, addend] =
            [bias, addend].map(|it| Vec::from_iter(it.iter().map(|&n| n as f32 / 4.0)));
        let multipliers: Vec<_> = (0..cols).map(|col| [0.5, 0.25, 0.137][col % 3]).collect();

        let [offsets, zero_points, row_sums, big_bias] =
            [offsets, zero_points, row_sums, big_bias].map(|it| trial.slice(&it));
        let [multipliers, bias] = [multipliers, bias].map(|it| trial.slice(&it));
        let values = trial.input(&shape, Strides::Rows, &addend);
        let stage = OutputStage {
            integers: Some(IntegerTerms {
                offsets: &offsets,
                zero_points: (!is_plain).then_some(&zero_points),
                big_bias: is_big.then_some(&big_bias),
            }),
            multipliers: &multipliers,
            bias: (!is_plain).then_some(&bias),
            addend: (!is_plain).then_some(Addend { values: values.block(), factor: 2.0 }),
            clamp: (-50.3, f32::INFINITY),
            activation: None,
        };
        let activated = OutputStage { activation: Some(Activation::Abs), ..stage };
        let given = Sums { shape, values: &sums, are_floats: is_float, row_sums: &row_sums };
        let magnitudes = finished::<f32>(trial, &activated, &given, None);
        let half_magnitudes = finished::<f16>(trial, &activated, &given, None);
        let exact = finished::<i32>(trial, &stage, &given, None);
        let real = finished::<f32>(trial, &stage, &given, None);
        let halves = finished::<f16>(trial, &stage, &given, None);
        let signed = finished::<i8>(trial, &stage, &given, Some((9.0, 3)));
        let unsigned = finished::<u8>(trial, &stage, &given, Some((9.0, 40)));

        for at in 0..rows * cols {
            let (row, col) = (at / cols, at % cols);
            let mut sum = sums[at] + offsets[col];
            if !is_plain {
                sum -= row_sums[row] * zero_points[col];
            }
            if is_big {
                sum = sum.saturating_add(big_bias[col]);
            }
            let x = sum as f32 * multipliers[col];
            let x = if is_plain { x } else { x + bias[col] + 2.0 * addend[at] }.max(-50.3);
            let steps = x.round_ties_even();
            assert_eq!(
                (exact[at], real[at], halves[at], signed[at], unsigned[at]),
                (sum, x, f16::from_f32(x), (steps + 3.0) as i8, (steps + 40.0) as u8),
                "element {at} of {shape:?}"
            );
            assert_eq!((magnitudes[at], half_magnitudes[at]), (x.abs(), f16::from_f32(x.abs())));
        }
    }
    Ok(())
}

pub fn half_arithmetic(trial: &mut Trial) -> Result<()> {
    type Definition = (HalfArithmetic, fn(f64, f64) -> f64);
    let definitions: [Definition; _] =
        [(HalfArithmetic::Add, |a, b| a + b), (HalfArithmetic::Mul, |a, b| a * b)];
    let (kernel, (low, high)) = (BINARY_HALF.select(&trial.cpu), (-1000.1f32, f32::INFINITY));
    for (shape, (op, exact)) in row_shapes(trial).into_iter().zip(definitions.into_iter().cycle()) {
        let [a, b] = [(); 2].map(|()| {
            Vec::from_iter((0..shape[0] * shape[1]).map(|_| f16::from_bits(trial.rng.u16(..))))
        });
        let [left, right, mut dst] =
            [&a, &b, &a].map(|values| trial.input(&shape, Strides::Rows, values));
        let inputs = [trial.rng.bool().then(|| left.block()), Some(right.block())];
        dst.write(|dst| kernel.run(op, (low, high), inputs, dst));
        for ((got, a), b) in dst.values().into_iter().zip(a).zip(b) {
            let expected = f16::from_f64(exact(a.into(), b.into()).clamp(low.into(), high.into()));
            assert!(
                got == expected || got.is_nan() && expected.is_nan(),
                "{op:?} of {a} and {b} is {got}"
            );
        }
    }
    Ok(())
}
