//! Quantised tensors, f16 and bf16.

use acl_runtime::DataType::{Bf16, F16, F32, I8, I16, I32, U8, U16};
use acl_runtime::ops::*;
use acl_runtime::{
    Context, DataType, Granularity, Operator, Quantization, Result, TensorInfo, TensorView,
};

use crate::array::{Array, check, check_as, for_each_seed, indices, quantized, random_size};

pub fn per_tensor(scale: f32, zero_point: i32) -> Quantization {
    Quantization::per_tensor(scale, zero_point).unwrap()
}

/// Integers from the whole range of their type.
fn random(data_type: DataType, shape: &[usize], quantization: Quantization, seed: u64) -> Array {
    let (mut rng, range) = (fastrand::Rng::with_seed(seed), data_type.quantized_range().unwrap());
    let values: Vec<_> = indices(shape).map(|_| rng.i32(range.clone()).into()).collect();
    Array { quantization: Some(quantization), ..Array::new(data_type, shape, &values) }
}

/// The scale and the zero point of the element at `index`.
fn parameters(quantization: &Quantization, shape: &[usize], index: &[usize]) -> (f64, f64) {
    let at = match quantization.granularity() {
        Granularity::PerChannel { axis } => index[axis],
        Granularity::PerBlock { axis, size } => {
            (0..shape.len()).fold(0, |flat, i| match i == axis {
                true => flat * shape[i].div_ceil(size) + index[i] / size,
                false => flat * shape[i] + index[i],
            })
        }
        _ => 0,
    };
    (quantization.scales()[at].into(), quantization.zero_points()[at].into())
}

/// Each element less its zero point, and times its scale too if `real`.
fn decoded(array: &Array, real: bool) -> Array {
    let value = |index: Vec<usize>| {
        let (scale, zero_point) =
            parameters(array.quantization.as_ref().unwrap(), &array.shape, &index);
        (array.at(&index) - zero_point) * if real { scale } else { 1.0 }
    };
    Array::new(DataType::F64, &array.shape, &indices(&array.shape).map(value).collect::<Vec<_>>())
}

fn encoded(steps: f64, zero_point: f64, data_type: DataType) -> f64 {
    let range = data_type.quantized_range().unwrap();
    (steps.round_ties_even() + zero_point).clamp((*range.start()).into(), (*range.end()).into())
}

pub fn retyped(
    data_type: DataType,
    quantization: Option<Quantization>,
) -> impl Fn(&TensorInfo) -> TensorInfo {
    move |info| quantized(info.dense_like(info.shape(), data_type).unwrap(), quantization.as_ref())
}

/// Checks that the result, with this scale and zero point, is within a step of the real values.
#[track_caller]
fn check_steps(
    op: &dyn Operator,
    inputs: &[&Array],
    (scale, zero_point): (f32, i32),
    real: &[f64],
) {
    let data_type = inputs[0].data_type;
    let expected: Vec<_> =
        real.iter().map(|x| encoded(x / f64::from(scale), zero_point.into(), data_type)).collect();
    check_as(
        op,
        inputs,
        retyped(data_type, Some(per_tensor(scale, zero_point))),
        &[&expected],
        |_| 1.0,
    );
}

#[test]
fn quantisation_follows_each_elements_parameters() -> Result<()> {
    let (ctx, shape) = (Context::default(), [3, 7, 19]);
    let src = Array::random(&shape, 1).map(F32, |x| (x * 400.0).round() / 2.0);
    let several = |granularity, count: usize| {
        Quantization::new(
            granularity,
            (0..count).map(|i| (1 + i % 3) as f32).collect(),
            (0..count as i32).map(|i| i % 9).collect(),
        )
    };
    let blocks = Granularity::PerBlock { axis: 1, size: 3 };
    for quantization in [
        per_tensor(1.0, 3),
        several(Granularity::PerChannel { axis: 1 }, 7)?,
        several(blocks, 3 * 3 * 19)?,
    ] {
        for to in [U8, I8, U16, I16] {
            let encode = |index: Vec<usize>| {
                let (scale, zero_point) = parameters(&quantization, &shape, &index);
                encoded(src.at(&index) / scale, zero_point, to)
            };
            let stored: Vec<_> = indices(&shape).map(encode).collect();
            check(&Quantize::new(&ctx, &src.info(), to, &quantization)?, &[&src], &[&stored], 0.0);
            let stored = Array {
                quantization: Some(quantization.clone()),
                ..Array::new(to, &shape, &stored)
            };
            check(
                &Dequantize::new(&ctx, &stored.info(), F32)?,
                &[&stored],
                &[&decoded(&stored, true).values],
                0.0,
            );
        }
    }
    Ok(())
}

#[test]
fn requantisation_rounds_once_with_ties_to_even() -> Result<()> {
    let ctx = Context::default();
    let sums = Array {
        quantization: Some(per_tensor(0.25, 0)),
        ..Array::row(I32, &[5.0, 6.0, 10.0, -10.0, 1e6])
    };
    check(
        &Quantize::new(&ctx, &sums.info(), I8, &per_tensor(1.0, 1))?,
        &[&sums],
        &[&[2.0, 3.0, 3.0, -1.0, 127.0]],
        0.0,
    );
    let zeros = Array::row(F32, &[0.0; 3]);
    check(
        &DynamicQuantize::new(&ctx, &zeros.info())?,
        &[&zeros],
        &[&[0.0; 3], &[1.0], &[0.0]],
        0.0,
    );
    Ok(())
}

#[test]
fn the_range_of_a_long_tensor_spans_all_its_pieces() -> Result<()> {
    let mut values = vec![2.0; 70_000];
    (values[9_000], values[69_999]) = (-10.0, 500.0);
    let (codes, src) =
        (Vec::from_iter(values.iter().map(|x| x / 2.0 + 5.0)), Array::row(F32, &values));
    let quantize = DynamicQuantize::new(&Context::default(), &src.info())?;
    check(&quantize, &[&src], &[&codes, &[2.0], &[5.0]], 0.0);
    Ok(())
}

/// A convolution of square windows, from its definition.
fn convolved(src: &Array, weights: &Array, [groups, stride, dilation, pad]: [usize; 4]) -> Array {
    let [outputs, inputs, taps, _] = weights.shape[..] else { unreachable!() };
    let side = |axis: usize| (src.shape[axis] + 2 * pad - dilation * (taps - 1) - 1) / stride + 1;
    let shape = [src.shape[0], outputs, side(2), side(3)];
    let sum = |at: Vec<usize>| -> f64 {
        let term = |tap: Vec<usize>| {
            let [y, x] =
                [0, 1].map(|i| (at[2 + i] * stride + tap[1 + i] * dilation).wrapping_sub(pad));
            let channel = at[1] / (outputs / groups) * inputs + tap[0];
            let inside = y < src.shape[2] && x < src.shape[3];
            if inside {
                src.at(&[at[0], channel, y, x]) * weights.at(&[at[1], tap[0], tap[1], tap[2]])
            } else {
                0.0
            }
        };
        indices(&[inputs, taps, taps]).map(term).sum()
    };
    Array::new(DataType::F64, &shape, &indices(&shape).map(sum).collect::<Vec<_>>())
}

#[test]
fn random_integer_convolutions_are_exact() {
    for_each_seed(24, |rng| {
        let channels = random_size(rng);
        let [groups, inputs, outputs] = match rng.usize(..3) {
            0 => [channels, 1, 1],
            1 => [1, channels, rng.usize(1..4)],
            _ => [rng.usize(1..3), rng.usize(1..4), channels.min(20)],
        };
        let sizes = [groups * inputs, groups * outputs, rng.usize(1..4)];
        let sliding = [groups, rng.usize(1..3), rng.usize(1..3), rng.usize(..3)];
        check_integer_convolution(rng.u64(..100), sizes, sliding).unwrap();
    });
}

#[test]
fn integer_convolutions_are_exact_and_requantise_by_the_rule() -> Result<()> {
    // Channels in and out, taps; then groups, stride, dilation and padding.
    let cases = [
        ([3, 8, 3], [1, 2, 1, 1]),
        ([16, 70, 1], [1, 1, 1, 0]),
        ([8, 5, 1], [1, 2, 1, 0]),
        ([10, 6, 3], [2, 1, 2, 2]),
        ([19, 19, 3], [19, 2, 1, 1]),
        ([3, 6, 3], [3, 1, 1, 4]),
        ([8, 8, 2], [2, 1, 1, 0]),
        ([20, 20, 5], [20, 1, 1, 2]),
    ];
    (0..)
        .zip(cases)
        .try_for_each(|(seed, (sizes, sliding))| check_integer_convolution(seed, sizes, sliding))
}

fn check_integer_convolution(
    seed: u64,
    [inputs, outputs, taps]: [usize; 3],
    sliding @ [groups, stride, dilation, pad]: [usize; 4],
) -> Result<()> {
    let ctx = Context::default();
    let (src_type, weights_type) =
        ([U8, I8][seed as usize % 2], if seed.is_multiple_of(3) { U8 } else { I8 });
    let src = random(src_type, &[2, inputs, 6, 7], per_tensor(0.02, 101), seed);
    let scales: Vec<f32> = (0..outputs).map(|i| 0.001 * (1 + i % 4) as f32).collect();
    let zero_points =
        (0..outputs as i32).map(|i| if weights_type == U8 { 90 + i } else { 0 }).collect();
    let quantization =
        Quantization::new(Granularity::PerChannel { axis: 0 }, scales.clone(), zero_points)?;
    let weights =
        random(weights_type, &[outputs, inputs / groups, taps, taps], quantization, seed + 50);
    let extreme = if seed.is_multiple_of(2) { 0.0 } else { 2_147_483_000.0 };
    let bias = Array::row(I32, &[extreme, -extreme, 700.0, -9000.0].repeat(outputs)[..outputs]);

    let sums = convolved(&decoded(&src, false), &decoded(&weights, false), sliding);
    let channels: Vec<_> = indices(&sums.shape).map(|at| at[1]).collect();
    let biased = sums
        .values
        .iter()
        .zip(&channels)
        .map(|(sum, &channel)| f64::from((sum + bias.values[channel]) as i32));
    let sums: Vec<_> = biased.collect();
    let window = Sliding::default().strides([stride; 2]).dilations([dilation; 2]).pads([pad; 4]);
    let options = ConvOptions::default().sliding(window).groups(groups);
    let conv =
        Conv::new(&ctx, &src.info(), &weights.info(), Some((&bias.info()).into()), &options)?;
    check(&conv, &[&src, &weights, &bias], &[&sums], 0.0);

    let (weights, bias) = (weights.tensor(1), bias.tensor(3));
    let conv = Conv::new(
        &ctx,
        &src.info(),
        weights.view(),
        Some(bias.view().into()),
        &options.activation(Activation::Relu),
    )?;
    let to = [U8, I8, I16][seed as usize % 3];
    let steps = sums
        .iter()
        .zip(&channels)
        .map(|(&sum, &channel)| sum as f32 * (0.02 * scales[channel] / 0.03));
    let expected: Vec<_> = steps.map(|steps| encoded(steps.max(0.0).into(), 5.0, to)).collect();
    check_as(&conv, &[&src], retyped(to, Some(per_tensor(0.03, 5))), &[&expected], |_| 0.0);
    Ok(())
}

#[test]
fn a_transposed_integer_convolution_spreads_each_input() -> Result<()> {
    let src = Array {
        quantization: Some(per_tensor(1.0, 10)),
        ..Array::new(U8, &[1, 1, 2], &[11.0, 7.0])
    };
    let scales = Quantization::symmetric(1, vec![1.0, 0.5])?;
    let weights =
        Array { quantization: Some(scales), ..Array::new(I8, &[1, 2, 2], &[1.0, 2.0, 10.0, 20.0]) };
    let (bias, options) =
        (Array::row(I32, &[100.0, 2.0]).tensor(0), ConvTransposeOptions::default());
    let (ctx, options) = (Context::default(), options.sliding(Sliding::default().strides([3])));
    let expected = [101.0, 102.0, 100.0, 97.0, 94.0, 6.0, 11.0, 1.0, -14.0, -29.0];
    let conv = ConvTranspose::new(
        &ctx,
        &src.info(),
        weights.tensor(0).view(),
        Some(bias.view().into()),
        &options,
    )?;
    check_as(&conv, &[&src], retyped(F32, None), &[&expected], |_| 0.0);
    let conv =
        ConvTranspose::new(&ctx, &src.info(), &weights.info(), Some(bias.view().into()), &options)?;
    check_as(&conv, &[&src, &weights], retyped(F32, None), &[&expected], |_| 0.0);
    Ok(())
}

/// `[.., rows, depth]` times `[.., depth, cols]`, where `a` has the whole batch.
fn product(a: &Array, b: &Array) -> Vec<f64> {
    let (last, mut shape) = (a.shape.len() - 1, a.shape.clone());
    shape[last] = b.shape[b.shape.len() - 1];
    let sum = |at: Vec<usize>| {
        let term = |k| {
            a.at(&[&at[..last], &[k]].concat()) * b.at(&[&at[..last - 1], &[k, at[last]]].concat())
        };
        (0..a.shape[last]).map(term).sum()
    };
    indices(&shape).map(sum).collect()
}

#[test]
fn integer_products_are_exact_for_any_zero_points() -> Result<()> {
    let (ctx, options) = (Context::default(), MatMulOptions::default());
    let shapes: [[&[usize]; 2]; 5] = [
        [&[2, 5, 33], &[2, 33, 18]],
        [&[2, 3, 1, 21], &[3, 21, 9]],
        [&[3, 2, 8], &[8, 67]],
        [&[400, 3], &[3, 2]],
        [&[2, 0], &[0, 3]],
    ];
    for (seed, [a, b]) in (0..).zip(shapes) {
        let (a, b) =
            (random(I8, a, per_tensor(0.5, -100), seed), random(U8, b, per_tensor(0.25, 3), 9));
        let expected = product(&decoded(&a, false), &decoded(&b, false));
        check(&MatMul::new(&ctx, &a.info(), &b.info(), &options)?, &[&a, &b], &[&expected], 0.0);
    }
    Ok(())
}

#[test]
fn an_integer_layer_finishes_in_floats() -> Result<()> {
    let src = random(U8, &[2, 9, 20], per_tensor(0.01, 77), 1);
    let matrix = random(
        I8,
        &[20, 21],
        Quantization::symmetric(1, (1..22).map(|i| i as f32 / 999.0).collect())?,
        2,
    );
    let (bias, residual) = (Array::random(&[21], 3), Array::random(&[9, 21], 4));
    let sums = product(&decoded(&src, true), &decoded(&matrix, true));
    let expected: Vec<_> = indices(&[2, 9, 21])
        .zip(sums)
        .map(|(at, sum)| (sum + bias.at(&at) + residual.at(&at)).tanh())
        .collect();
    let (matrix, bias) = (matrix.tensor(0), bias.tensor(0));
    let options = FullyConnectedOptions::default().residual(true).activation(Activation::TANH);
    let weights = matrix.view().permute(&[1, 0])?;
    let layer = FullyConnected::new(
        &Context::default(),
        &src.info(),
        weights,
        Some(bias.view().into()),
        &options,
    )?;
    for (to, tolerance) in [(F32, 2e-6), (F16, 5e-4)] {
        check_as(&layer, &[&src, &residual], retyped(to, None), &[&expected], |_| tolerance);
    }
    Ok(())
}

#[test]
fn bad_quantisation_is_refused_at_validation() -> Result<()> {
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert!(Quantization::per_tensor(scale, 0).is_err());
    }
    let (info, options) = (
        |dims: [usize; 2], data_type| TensorInfo::new(dims, data_type),
        FullyConnectedOptions::default(),
    );
    assert!(info([2, 3], U8)?.with_quantization(per_tensor(1.0, 256)).is_err());
    assert!(
        info([2, 3], I8)?.with_quantization(Quantization::symmetric(0, vec![1.0; 3])?).is_err()
    );

    let verdict = |depth, weights: TensorInfo| {
        FullyConnected::validate(&info([1, depth], U8)?, &weights, None, &options)
    };
    assert!(verdict(65_793, info([1, 65_793], I8)?).is_ok());
    assert!(
        verdict(65_794, info([1, 65_794], I8)?)
            .unwrap_err()
            .to_string()
            .contains("could overflow i32")
    );
    let by_input =
        info([2, 3], I8)?.with_quantization(Quantization::symmetric(1, vec![1.0; 3])?)?;
    assert!(verdict(3, by_input).unwrap_err().to_string().contains("along axis 0"));
    let scaled = info([1, 3], U8)?.with_quantization(per_tensor(0.5, 0))?;
    let error = FullyConnected::validate(&scaled, &info([2, 3], I8)?, None, &options).unwrap_err();
    assert!(error.to_string().contains("must be quantised too"), "{error}");
    Ok(())
}

#[test]
fn other_operators_are_within_a_step_of_the_real_result() -> Result<()> {
    let ctx = Context::default();
    for (data_type, scale) in [(U8, 0.03), (I8, 0.03), (I16, 1e-4)] {
        let [a, b] = [(1, 100), (2, 17)]
            .map(|(seed, zero)| random(data_type, &[2, 3, 4, 22], per_tensor(scale, zero), seed));
        let ([x, y], info) = ([&a, &b].map(|it| decoded(it, true)), &a.info());
        let (output, fine) = ((1.7 * scale, 40), (scale / 8.0, 0));
        let each = |f: &dyn Fn(f64, f64) -> f64| {
            x.values.iter().zip(&y.values).map(|(&x, &y)| f(x, y)).collect::<Vec<_>>()
        };

        check_steps(
            &ElementwiseBinary::new(&ctx, info, &b.info(), BinaryOp::Add)?,
            &[&a, &b],
            output,
            &each(&|x, y| x + y),
        );
        check_steps(
            &ElementwiseBinary::new(&ctx, info, &b.info(), BinaryOp::Mul)?,
            &[&a, &b],
            output,
            &each(&|x, y| x * y),
        );
        check_steps(
            &ElementwiseActivation::new(&ctx, info, Activation::TANH)?,
            &[&a],
            output,
            &each(&|x, _| x.tanh()),
        );
        check_steps(
            &ElementwiseUnary::new(&ctx, info, UnaryOp::Sin)?,
            &[&a],
            output,
            &each(&|x, _| x.sin()),
        );
        check_steps(
            &Concat::new(&ctx, &[a.info(), b.info()], 0)?,
            &[&a, &b],
            output,
            &[&x.values[..], &y.values].concat(),
        );
        for axis in [1, 3] {
            let softmax = |at: Vec<usize>| {
                x.at(&at).exp() / x.slice(&at, &[axis]).iter().map(|x| x.exp()).sum::<f64>()
            };
            let expected: Vec<_> = indices(&x.shape).map(softmax).collect();
            check_steps(
                &Softmax::new(&ctx, info, &SoftmaxOptions::new(axis as isize))?,
                &[&a],
                fine,
                &expected,
            );
        }
        let means: Vec<_> =
            x.values.chunks(88).map(|image| image.iter().sum::<f64>() / 88.0).collect();
        check_steps(
            &Pool::new(&ctx, info, &PoolOptions::default().kind(PoolKind::Average))?,
            &[&a],
            output,
            &means,
        );
        check_steps(
            &Reduce::new(&ctx, info, &ReduceOptions::new(ReduceOp::Mean).axes([2, 3]))?,
            &[&a],
            output,
            &means,
        );
        let halved: Vec<_> = x.values.chunks(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect();
        let options = ResizeOptions::new([ResizeAxis::by_scale(3, 0.5)], Interpolation::Linear);
        check_steps(&Resize::new(&ctx, info, &options)?, &[&a], output, &halved);
    }
    Ok(())
}

#[test]
fn max_pooling_of_bytes_picks_the_largest_stored_number() -> Result<()> {
    for (data_type, dilation) in [(U8, 1), (I8, 2)] {
        let src = random(data_type, &[2, 19, 6, 7], per_tensor(0.5, 9), 4);
        let sliding =
            Sliding::default().strides([2; 2]).dilations([dilation; 2]).pads([dilation; 4]);
        let pool = Pool::new(
            &Context::default(),
            &src.info(),
            &PoolOptions::default().kernel([3, 3]).sliding(sliding),
        )?;
        let largest = |at: Vec<usize>| {
            let taps = indices(&[3, 3]).map(|tap| {
                [0, 1].map(|i| (2 * at[2 + i] + tap[i] * dilation).wrapping_sub(dilation))
            });
            let inside = taps.filter(|&[y, x]| y < 6 && x < 7);
            inside.map(|[y, x]| src.at(&[at[0], at[1], y, x])).fold(f64::MIN, f64::max)
        };
        check(&pool, &[&src], &[&Vec::from_iter(indices(&[2, 19, 3, 4]).map(largest))], 0.0);
    }
    Ok(())
}

#[test]
fn products_of_halves_sum_in_f32() -> Result<()> {
    let ctx = Context::default();
    for (half, rounding) in [(F16, 5e-4), (Bf16, 4e-3)] {
        let random = |shape: &[usize], seed| Array::random(shape, seed).map(half, |x| x);
        let (a, b) = (random(&[2, 7, 301], 1), random(&[301, 19], 2));
        check(
            &MatMul::new(&ctx, &a.info(), &b.info(), &MatMulOptions::default())?,
            &[&a, &b],
            &[&product(&a, &b)],
            rounding,
        );
        let (src, weights) = (random(&[1, 17, 5, 6], 3), random(&[9, 17, 3, 3], 4));
        let options =
            ConvOptions::default().sliding(Sliding::default().strides([2, 2]).pads([1; 4]));
        let conv = Conv::new(&ctx, &src.info(), weights.tensor(0).view(), None, &options)?;
        check(&conv, &[&src], &[&convolved(&src, &weights, [1, 2, 1, 1]).values], rounding);

        let [zeros, v] =
            [[0.0; 2], [2.0, 4.0]].map(|values| Array::new(half, &[1, 1, 2, 1], &values));
        let (info, options) = (&v.info(), AttentionOptions::default().causal(true));
        check(
            &Attention::new(&ctx, info, info, info, None, &options)?,
            &[&zeros, &zeros, &v],
            &[&[2.0, 3.0]],
            0.0,
        );
    }
    Ok(())
}

#[test]
fn fast_math_rounds_each_factor_to_bf16_at_worst() -> Result<()> {
    let ctx = Context::builder().fast_math(true).build()?;
    let (a, b) = (Array::random(&[9, 50], 1), Array::random(&[50, 33], 2));
    let gemm = Gemm::new(&ctx, &a.info(), b.tensor(0).view(), None, &GemmOptions::default())?;
    let rounded =
        |array: &Array| array.map(if gemm.kernel().contains("bf16") { Bf16 } else { F32 }, |x| x);
    check(&gemm, &[&a], &[&product(&rounded(&a), &rounded(&b))], 2e-5);
    Ok(())
}

#[test]
fn a_layer_of_4_bit_blocks_multiplies_their_values() -> Result<()> {
    let (mut rng, [outputs, inputs]) = (fastrand::Rng::with_seed(1), [150, 75]);
    let codes: Vec<u8> = (0..outputs * 48).map(|_| rng.u8(..)).collect();
    let (scales, zero_points) = (
        Array::random(&[outputs, 3], 2).map(F16, |x| x / 9.0),
        Array::random(&[outputs, 3], 3).map(U8, |x| 8.0 + x),
    );
    let weight = |at: Vec<usize>| {
        let (code, block) =
            (codes[at[1] * 48 + at[0] / 2] >> (at[0] % 2 * 4) & 15, [at[1], at[0] / 32]);
        scales.at(&block) * (f64::from(code) - zero_points.at(&block))
    };
    let matrix = Array::new(
        DataType::F64,
        &[inputs, outputs],
        &indices(&[inputs, outputs]).map(weight).collect::<Vec<_>>(),
    );
    let (scales, zero_points) = (scales.tensor(2), zero_points.tensor(0));
    let weights =
        BlockWeights::new(inputs, 4, TensorView::new(&codes, [outputs, 3, 16])?, scales.view())
            .zero_points(zero_points.view());
    for rows in [1, 2, 11] {
        let (src, options) = (
            Array::random(&[rows, inputs], 4),
            FullyConnectedOptions::default().activation(Activation::Relu),
        );
        let expected: Vec<_> = product(&src, &matrix).into_iter().map(|x| x.max(0.0)).collect();
        check(
            &FullyConnected::from_blocks(
                &Context::default(),
                &src.info(),
                &weights,
                None,
                &options,
            )?,
            &[&src],
            &[&expected],
            1e-5,
        );
    }
    Ok(())
}

#[test]
fn moves_fill_with_the_zero_point() -> Result<()> {
    let ctx = Context::default();
    let src = Array { quantization: Some(per_tensor(0.5, 9)), ..Array::row(U8, &[1.0, 2.0]) };
    let places = Array::row(I32, &[1.0, 2.0, -3.0, -2.0]);
    for indexing in [Indexing::Slices { axis: 0 }, Indexing::Elements { axis: 0 }] {
        let gather = Gather::new(
            &ctx,
            &src.info(),
            &places.info(),
            GatherOptions::new(indexing).zeros_out_of_range(true),
        )?;
        check(&gather, &[&src, &places], &[&[2.0, 9.0, 9.0, 1.0]], 0.0);
    }
    Ok(())
}
