//! The kernels that go from bytes to bytes, against exact integer sums and the rule of rounding.

use acl_core::{Element, Quantization};
use acl_kernels::internal::*;
use acl_kernels::{ConvMethod, Result};

use super::convolutions::{definition, shape};
use super::row_shapes;
use crate::harness::{Guarded, Strides, Trial};

pub const ZERO_POINT: i32 = 7;
const CLAMP: (f32, f32) = (-90.3, 200.0);

/// The integer that stands for so many steps in a result of type `T`.
fn stored<T: Element>(steps: f32) -> i32 {
    let range = T::DATA_TYPE.quantized_range().unwrap();
    let steps = steps.clamp(CLAMP.0, CLAMP.1).round_ties_even() as i32;
    (steps + ZERO_POINT).clamp(*range.start(), *range.end())
}

fn random_bytes<T: Element>(trial: &mut Trial, len: usize) -> Vec<T> {
    (0..len).map(|_| bytemuck::cast(trial.rng.u8(..))).collect()
}

/// The terms of a requantisation. Now and then, some biases are near enough to the ends of `i32`
/// to saturate, or there is a bias of floats.
pub struct Terms {
    offsets: Guarded<i32>,
    big_bias: Option<Guarded<i32>>,
    multipliers: Guarded<f32>,
    bias: Option<Guarded<f32>>,
}

impl Terms {
    pub fn new(trial: &mut Trial, cols: usize) -> Self {
        let (rng, is_big) = (&mut trial.rng.fork(), trial.rng.u8(..4) == 0);
        let offsets: Vec<_> = (0..cols).map(|_| rng.i32(-9000..9000)).collect();
        let signs: Vec<_> = (0..cols).map(|_| rng.i32(-1..=1) * i32::from(is_big)).collect();
        let big_bias: Vec<_> = signs.iter().map(|sign| sign * (i32::MAX - 50)).collect();
        let multiplier = |&sign| {
            if sign == 0 {
                [0.5 / 256.0, 1.37e-3, 0.5 / 256.0, -1.37e-3, 1e3, f32::MAX][rng.usize(..6)]
            } else {
                1e-8
            }
        };
        let multipliers: Vec<_> = signs.iter().map(multiplier).collect();
        let mut bias: Vec<_> = (0..cols).map(|_| rng.f32() * 40.0 - 20.0).collect();
        if rng.u8(..4) == 0 {
            bias[0] = [f32::NAN, f32::INFINITY][rng.usize(..2)];
        }
        Self {
            bias: (rng.u8(..3) == 0).then(|| trial.slice(&bias)),
            offsets: trial.slice(&offsets),
            big_bias: is_big.then(|| trial.slice(&big_bias)),
            multipliers: trial.slice(&multipliers),
        }
    }

    pub fn stage(&self) -> OutputStage<'_> {
        OutputStage {
            integers: Some(IntegerTerms {
                offsets: &self.offsets,
                zero_points: None,
                big_bias: self.big_bias.as_deref(),
            }),
            multipliers: &self.multipliers,
            bias: self.bias.as_deref(),
            addend: None,
            clamp: CLAMP,
            activation: None,
        }
    }

    /// What a sum in column `col` becomes.
    pub fn result<T: Element>(&self, sum: i32, col: usize) -> i32 {
        let big_bias = self.big_bias.as_ref().map_or(0, |bias| bias[col]);
        let sum = (sum + self.offsets[col]).saturating_add(big_bias);
        let bias = self.bias.as_ref().map_or(0.0, |bias| bias[col]);
        stored::<T>(sum as f32 * self.multipliers[col] + bias)
    }
}

fn check_depthwise<T: Element + Into<i32>>(trial: &mut Trial, form: [usize; 2]) -> Result<()> {
    let ([size, stride], rng) = (form, &mut trial.rng.fork());
    let dims @ [height, width, channels] = [rng.usize(1..=5), rng.usize(1..=8), rng.usize(2..=35)];
    let shape = ConvShape::new(ConvParams {
        strides: [1, stride, stride],
        ..shape([1, size, size], channels, 1, 1)
    })?;
    let origin = [(); 2].map(|()| rng.isize(-(size as isize)..=1));
    let [rows, cols] = [1, 2].map(|axis| rng.usize(1..=shape.span(axis, dims[axis - 1]) + 1));

    let (src, zero_point) = (random_bytes::<T>(trial, rows * cols * channels), rng.i32(0..128));
    let steps: Vec<_> = src.iter().map(|&x| (x.into() - zero_point) as f32).collect();
    let are_signed_bytes = rng.u8(..3) > 0;
    let range = if are_signed_bytes { -128..=127 } else { -255..=255 };
    let weights: Vec<_> =
        (0..channels * size * size).map(|_| rng.i32(range.clone()) as f32).collect();
    let (steps, first) = ((&steps[..], [1, 1, rows, cols, channels]), [0, origin[0], origin[1]]);
    let sums = definition(&shape, steps, &weights, first, [1, 1, height, width, channels])?;

    let packer = ConvKernel::new(&trial.cpu, shape, ConvMethod::Depthwise)?;
    let mut packed = trial.scratch(packer.packed_len());
    let weights = trial.input(&[channels, 1, size, size, 1], Strides::Packed, &weights);
    packer.pack(&weights.view(), &mut packed)?;
    let src = trial.input(&[rows, cols, channels], Strides::Rows, &src);
    let (terms, mut dst) = (Terms::new(trial, channels), trial.output::<T>(&dims, Strides::Rows));
    let pixels = src.view().with_quantization(Quantization::per_tensor(1.0, zero_point)?)?;
    ByteDepthwise::new(&trial.cpu, shape).unwrap().run(
        ByteWeights { packed: &packed, are_signed_bytes },
        &ByteImage { pixels, origin },
        &terms.stage(),
        dst.view_mut().with_quantization(Quantization::per_tensor(1.0, ZERO_POINT)?)?,
    )?;
    for (at, (got, sum)) in dst.values().into_iter().zip(sums).enumerate() {
        let expected = terms.result::<T>(sum as i32, at % channels);
        assert_eq!(got.into(), expected, "{form:?} from {origin:?}: element {at} of {dims:?}");
    }
    Ok(())
}

pub fn depthwise(trial: &mut Trial) -> Result<()> {
    for form in [[3, 1], [3, 2], [5, 1], [5, 2]].repeat(4) {
        check_depthwise::<u8>(trial, form)?;
        check_depthwise::<i8>(trial, form)?;
    }
    Ok(())
}

fn check_sum<A: Element + Into<i32>, B: Element + Into<i32>>(trial: &mut Trial, shape: [usize; 2]) {
    let (a, b) = (
        random_bytes::<A>(trial, shape[0] * shape[1]),
        random_bytes::<B>(trial, shape[0] * shape[1]),
    );
    // Scales that are exact in binary give exact sums, and many ties.
    let encodings =
        [(A::DATA_TYPE, 1.5, 100), (B::DATA_TYPE, 0.5, 3), (A::DATA_TYPE, 1.0, ZERO_POINT)]
            .map(|(data_type, scale, zero)| Encoding { data_type, affine: Some((scale, zero)) });
    let sign = if trial.rng.bool() { 1.0 } else { -1.0 };
    let sum = ByteSum::new(encodings, sign, CLAMP).unwrap();
    let terms = (trial.input(&shape, Strides::Rows, &a), trial.input(&shape, Strides::Rows, &b));
    let (kernel, mut dst) =
        (ADD_BYTES.select(&trial.cpu), trial.output::<A>(&shape, Strides::Rows));
    dst.write(|dst| kernel.run(&sum, Some(terms.0.block()), terms.1.block(), dst));
    for ((got, a), b) in dst.values().into_iter().zip(a).zip(b) {
        let real = 1.5 * (a.into() - 100) as f32 + sign * 0.5 * (b.into() - 3) as f32;
        assert_eq!(got.into(), stored::<A>(real), "{a:?} and {b:?} in {shape:?}");
    }
}

pub fn sums(trial: &mut Trial) -> Result<()> {
    for shape in row_shapes(trial) {
        check_sum::<u8, i8>(trial, shape);
        check_sum::<i8, u8>(trial, shape);
    }
    Ok(())
}
