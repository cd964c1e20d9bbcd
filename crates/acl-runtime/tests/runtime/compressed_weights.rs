//! Layers whose weights stay in blocks of 4 or 8 bits, or in 16-bit floats.

use acl_runtime::DataType::{Bf16, F16, F32, F64, U8};
use acl_runtime::internal::SharesWeights;
use acl_runtime::ops::*;
use acl_runtime::{Context, DataType, Operator, Result, Tensor, TensorInfo};
use allocation_counter::measure;

use crate::array::{Array, check, each, for_each_seed, random_size, values};

/// Random block-quantised weights.
struct Blocks {
    inputs: usize,
    bits: usize,
    /// The codes, the scales, and the zero points if there are any.
    tensors: Vec<Tensor>,
    /// What they stand for, as `[outputs, inputs]`.
    weights: Array,
}

impl Blocks {
    fn random(rng: &mut fastrand::Rng, [outputs, inputs]: [usize; 2], size: usize) -> Self {
        let (bits, grid) = (4 << rng.usize(..2), [outputs, inputs.div_ceil(size)]);
        let levels = f64::from(1 << bits);
        let floats = rng.choice([F32, F16, Bf16]).unwrap();
        let codes = Array::random(&[grid[0], grid[1], size * bits / 8], rng.u64(..));
        let codes = codes.map(U8, |x| (x + 2.0) * 64.0);
        let scales = Array::random(&grid, rng.u64(..)).map(floats, |x| x / levels / 8.0);
        let zero_points = rng.choice([None, Some(U8), Some(floats)]).unwrap().map(|data_type| {
            Array::random(&grid, rng.u64(..)).map(data_type, |x| (x + 2.0) / 4.0 * (levels - 1.0))
        });
        let weight = |at: &[usize]| {
            let (block, bit) = ([at[0], at[1] / size], at[1] % size * bits);
            let byte = codes.at(&[block[0], block[1], bit / 8]) as u32;
            let code = f64::from(byte >> (bit % 8)) % levels;
            scales.at(&block)
                * (code - zero_points.as_ref().map_or(levels / 2.0, |it| it.at(&block)))
        };
        let weights = Array::new(F64, &[outputs, inputs], &each(&[outputs, inputs], weight));
        let arrays = [codes, scales].into_iter().chain(zero_points);
        Self {
            inputs,
            bits,
            tensors: arrays.map(|it| it.tensor(rng.usize(..4))).collect(),
            weights,
        }
    }

    fn weights(&self) -> BlockWeights<'_> {
        BlockWeights::new(self.inputs, self.bits, self.tensors[0].view(), self.tensors[1].view())
            .zero_points(self.tensors.get(2).map(Tensor::view))
    }

    fn layer(&self, ctx: &Context, src: &TensorInfo, is_int8: bool) -> Result<FullyConnected> {
        let weights = self.weights().int8_activations(is_int8);
        FullyConnected::from_blocks(ctx, src, &weights, None, &Default::default())
    }
}

/// `src` of `[.., inputs]` times `weights` of `[outputs, inputs]`.
fn product(src: &Array, weights: &Array) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let inputs = weights.shape[1];
    let rows = src.values.chunks(inputs);
    rows.flat_map(|row| weights.values.chunks(inputs).map(move |it| dot(row, it))).collect()
}

/// A source, and what it is once each block of `size` is rounded to 127 steps either side of zero.
/// Both are exact in f16.
fn source(rng: &mut fastrand::Rng, shape: &[usize], size: usize, of: DataType) -> [Array; 2] {
    let (mut given, mut rounded) = (Vec::new(), Vec::new());
    let (inputs, rows) = shape.split_last().unwrap();
    for start in (0..rows.iter().product()).flat_map(|_: usize| (0..*inputs).step_by(size)) {
        let (len, step) = (size.min(inputs - start), 0.5f64.powi(rng.i32(6..10)));
        let largest = rng.usize(..len);
        for index in 0..len {
            let (steps, eighths) =
                if index == largest { (-127, 0) } else { (rng.i32(-126..=126), rng.i32(-3..=3)) };
            given.push(f64::from(8 * steps + eighths) / 8.0 * step);
            rounded.push(f64::from(steps) * step);
        }
    }
    [given, rounded].map(|values| Array::new(of, shape, &values))
}

fn run(layer: &FullyConnected, src: &Array) -> Result<Vec<f64>> {
    let mut dst = Tensor::zeros(layer.output_infos(&[src.info()])?.remove(0))?;
    layer.run(&Context::default(), src.tensor(0).view(), dst.view_mut())?;
    Ok(values(&dst))
}

#[test]
fn random_blocks_multiply_the_source_or_its_rounding_to_8_bits() {
    for_each_seed(24, |rng| {
        let (size, is_int8) = (rng.choice([8, 16, 24, 32, 32, 32, 128]).unwrap(), rng.u8(..4) > 0);
        let shape @ [outputs, inputs] = [3 * random_size(rng), 3 * random_size(rng)];
        let blocks = Blocks::random(rng, shape, size);
        let (batch, rows) = (rng.usize(1..3), rng.choice([1, 1, 2, 5, 15]).unwrap());
        let data_type = rng.choice([F32, F32, F16]).unwrap();
        let [src, rounded] = source(rng, &[batch, rows, inputs], size, data_type);
        let (bias, residual) = (Array::random(&[outputs], 1), Array::random(&[rows, outputs], 2));

        let (activation, function): (_, fn(f64) -> f64) = match rng.bool() {
            true => (Activation::Relu, |x| x.max(0.0)),
            false => (Activation::Abs, f64::abs),
        };
        let options = FullyConnectedOptions::default().residual(true).activation(activation);
        let options = options.scale(if rng.bool() { 1.0 } else { -0.3 });
        let (weights, held) = (blocks.weights().int8_activations(is_int8), bias.tensor(0));
        let (ctx, info) = (Context::default(), src.info());
        let layer =
            FullyConnected::from_blocks(&ctx, &info, &weights, Some(held.view().into()), &options);

        let sums = product(if is_int8 { &rounded } else { &src }, &blocks.weights);
        let terms = bias.values.iter().cycle().zip(residual.values.iter().cycle());
        let result =
            |(sum, (bias, residual))| function(f64::from(options.scale) * sum + bias + residual);
        let expected = Vec::from_iter(
            sums.into_iter().zip(terms).map(|(sum, (&a, &b))| result((sum, (a, b)))),
        );
        let tolerance = if data_type == F16 { 5e-4 } else { 1e-5 };
        check(&layer.unwrap(), &[&src, &residual], &[&expected], tolerance);
    });
}

#[test]
fn the_source_is_rounded_only_on_request_or_under_fast_math() -> Result<()> {
    let rng = &mut fastrand::Rng::with_seed(1);
    let (blocks, [src, rounded]) =
        (Blocks::random(rng, [40, 96], 32), source(rng, &[3, 96], 32, F32));
    for (fast_math, is_asked) in [(false, false), (false, true), (true, false)] {
        let ctx = Context::builder().fast_math(fast_math).build()?;
        let expected =
            product(if fast_math || is_asked { &rounded } else { &src }, &blocks.weights);
        check(&blocks.layer(&ctx, &src.info(), is_asked)?, &[&src], &[&expected], 1e-5);
    }
    Ok(())
}

#[test]
fn a_rounded_row_has_the_same_bits_alone_and_in_a_sibling() -> Result<()> {
    let (ctx, src) = (Context::default(), Array::random(&[301, 80], 1));
    let blocks = Blocks::random(&mut fastrand::Rng::with_seed(2), [50, 80], 32);
    let layer = blocks.layer(&ctx, &src.info(), true)?;
    let sibling =
        layer.sibling(&ctx, &TensorInfo::new([80], F32)?, None, &Default::default())?.unwrap();
    for (row, result) in src.values.chunks(80).zip(run(&layer, &src)?.chunks(50)) {
        assert_eq!(run(&sibling, &Array::row(F32, row))?, result);
    }
    Ok(())
}

#[test]
fn an_input_that_is_not_finite_makes_its_own_rounded_row_nan() -> Result<()> {
    let blocks = Blocks::random(&mut fastrand::Rng::with_seed(3), [20, 64], 32);
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut src = Array::random(&[3, 64], 1);
        src.values[64 + 37] = value;
        let result = run(&blocks.layer(&Context::default(), &src.info(), true)?, &src)?;
        assert!(
            result.iter().enumerate().all(|(at, y)| y.is_nan() == (at / 20 == 1)),
            "{result:?}"
        );
    }
    Ok(())
}

#[test]
fn a_block_too_long_for_integer_sums_is_multiplied_in_floats() -> Result<()> {
    const INPUTS: usize = 1 << 18;
    let codes = Tensor::from_slice(&vec![255u8; INPUTS], [1, 1, INPUTS])?;
    let (scales, src) =
        (Tensor::from_slice(&[1.0f32], [1, 1])?, Array::row(F32, &vec![1.0; INPUTS]));
    let weights = BlockWeights::new(INPUTS, 8, codes.view(), scales.view()).int8_activations(true);
    let layer = FullyConnected::from_blocks(
        &Context::default(),
        &src.info(),
        &weights,
        None,
        &Default::default(),
    )?;
    assert_eq!(run(&layer, &src)?, [127.0 * INPUTS as f64]);
    Ok(())
}

#[test]
fn random_constant_weights_of_16_bits_are_widened_as_they_are_read() {
    for_each_seed(12, |rng| {
        let (element, ctx) = (rng.choice([F16, Bf16]).unwrap(), Context::default());
        let [outputs, inputs] = [3 * random_size(rng), 2 * random_size(rng)];
        let weights = Array::random(&[outputs, inputs], 1).map(element, |x| x);
        let src = Array::random(&[rng.choice([1, 2, 4, 5, 20]).unwrap(), inputs], 2);
        let (held, scale) = (weights.tensor(rng.usize(..4)), if rng.bool() { 1.0 } else { 0.3 });
        let expected = product(&src, &weights.map(F64, |x| x * f64::from(scale)));

        let options = FullyConnectedOptions::default().scale(scale);
        let layer = FullyConnected::new(&ctx, &src.info(), held.view(), None, &options).unwrap();
        let options = GemmOptions::default().alpha(scale).transpose_b(true);
        let gemm = Gemm::new(&ctx, &src.info(), held.view(), None, &options).unwrap();
        for op in [&layer as &dyn Operator, &gemm] {
            assert!(op.kernel().contains("widened"), "{}", op.kernel());
            check(op, &[&src], &[&expected], 2e-5);
        }
    });
}

#[test]
fn a_warm_run_allocates_nothing() -> Result<()> {
    let (ctx, src) = (Context::builder().threads(1).build()?, Array::random(&[9, 64], 1).tensor(0));
    let blocks = Blocks::random(&mut fastrand::Rng::with_seed(4), [20, 64], 32);
    let mut dst = Tensor::zeros(TensorInfo::new([9, 20], F32)?)?;
    for is_int8 in [false, true] {
        let layer = blocks.layer(&ctx, src.info(), is_int8)?;
        let mut run = || layer.run(&ctx, src.view(), dst.view_mut()).unwrap();
        run();
        assert_eq!(measure(run).count_total, 0);
    }
    Ok(())
}

/// Weights of 512 by 512 in blocks of 32 have 128 KiB of codes, and 8,192 scales.
#[test]
fn packed_weights_take_16_bits_for_each_float_that_fits_them() -> Result<()> {
    let (ctx, src) = (Context::default(), TensorInfo::new([1, 512], F32)?);
    // A thread that has packed much already would take a piece of a slab.
    let kib_kept = |make: &(dyn Fn() -> Result<FullyConnected> + Sync)| {
        let kept = || {
            let mut layer = None;
            measure(|| layer = Some(make().unwrap())).bytes_current / 1024
        };
        std::thread::scope(|scope| scope.spawn(kept).join().unwrap())
    };
    let codes = Tensor::zeros(TensorInfo::new([512, 16, 16], U8)?)?;
    for (values, kib) in [(Bf16, 128 + 16), (F16, 128 + 16), (F32, 128 + 32)] {
        let scales = Array::random(&[512, 16], 1).map(values, |x| x).map(F32, |x| x).tensor(0);
        let weights = BlockWeights::new(512, 4, codes.view(), scales.view()).int8_activations(true);
        let make = || FullyConnected::from_blocks(&ctx, &src, &weights, None, &Default::default());
        assert!((kib..kib + 8).contains(&kib_kept(&make)), "scales of {values}");
    }
    for element in [F16, Bf16] {
        let weights = Tensor::zeros(TensorInfo::new([512, 512], element)?)?;
        let make = || FullyConnected::new(&ctx, &src, weights.view(), None, &Default::default());
        assert!((512..520).contains(&kib_kept(&make)), "weights of {element}");
    }
    Ok(())
}
