//! GEMMs whose weights are block-quantised, or are 16-bit floats that the kernel widens.

use acl_core::{DataType, bf16, f16};
use acl_kernels::internal::*;
use acl_kernels::{Activation, Codebook, Result};
use bytemuck::{cast_slice, cast_slice_mut};

use super::gemm::check_gemm;
use crate::harness::{Guarded, Strides, Trial, compare};

/// Rounds to each type in which scales may be stored.
const ROUNDINGS: [fn(f32) -> f32; 3] =
    [|x| bf16::from_f32(x).to_f32(), |x| f16::from_f32(x).to_f32(), |x| x];

/// Random block-quantised weights.
struct Blocks {
    shape: [usize; 2],
    bits: usize,
    block_size: usize,
    codes: Vec<u8>,
    scales: Vec<f32>,
    zero_points: Option<Vec<f32>>,
}

impl Blocks {
    /// With each type of scales, with zero points and without.
    fn all(trial: &mut Trial, shape: [usize; 2], [bits, block_size]: [usize; 2]) -> Vec<Self> {
        let count = shape[0].div_ceil(block_size) * shape[1];
        let levels = (1 << bits) as f32;
        let mut one = |round: fn(f32) -> f32, is_asymmetric: bool| {
            let scales = trial.random(count, 0.5 / levels).into_iter().map(round).collect();
            let rng = &mut trial.rng;
            let codes = (0..count * block_size * bits / 8).map(|_| rng.u8(..)).collect();
            let zero_points = Vec::from_iter((0..count).map(|_| round(rng.f32() * (levels - 1.0))));
            let zero_points = is_asymmetric.then_some(zero_points);
            Self { shape, bits, block_size, codes, scales, zero_points }
        };
        ROUNDINGS.into_iter().flat_map(|round| [one(round, false), one(round, true)]).collect()
    }

    fn matrix(&self) -> QuantizedMatrix<'_> {
        let Self { shape, bits, block_size, ref codes, ref scales, .. } = *self;
        let zero_points = self.zero_points.as_deref();
        QuantizedMatrix { shape, bits, block_size, codes, scales, zero_points }
    }

    fn packed(&self, trial: &mut Trial, layout: &QuantizedLayout) -> Guarded<u32> {
        let mut packed = trial.slice(&vec![0; layout.storage_len()]);
        layout.pack(&self.matrix(), cast_slice_mut(&mut packed));
        packed
    }

    /// The weights, in row-major order.
    fn values(&self, codebook: Option<Codebook>) -> Vec<f64> {
        let [depth, cols] = self.shape;
        let value = |k: usize, col: usize| {
            let block = col * depth.div_ceil(self.block_size) + k / self.block_size;
            let bit = (block * self.block_size + k % self.block_size) * self.bits;
            let code = u32::from(self.codes[bit / 8]) >> (bit % 8) & ((1 << self.bits) - 1);
            let middle = (1 << (self.bits - 1)) as f32;
            let zero_point = self.zero_points.as_ref().map_or(middle, |all| all[block]);
            let level = codebook.map(|it| f64::from(it.levels()[code as usize]));
            f64::from(self.scales[block]) * level.unwrap_or(f64::from(code) - f64::from(zero_point))
        };
        (0..depth * cols).map(|at| value(at / cols, at % cols)).collect()
    }
}

fn check_floats(trial: &mut Trial, size @ [m, k, n]: [usize; 3], format: [usize; 2]) -> Result<()> {
    for blocks in Blocks::all(trial, [k, n], format) {
        let gemm = FloatBlockGemm::new(&trial.cpu, &blocks.matrix(), None)?;
        let (a, packed) = (trial.random(m * k, 1.0), blocks.packed(trial, gemm.layout()));
        check_gemm(
            trial,
            size,
            &a,
            &blocks.values(None),
            Rhs::Compressed(&gemm, cast_slice(&packed)),
        )?;
    }
    Ok(())
}

pub fn few_rows_by_blocks(trial: &mut Trial) -> Result<()> {
    let cases = [
        ([1, 75, 70], [4, 32]),
        ([2, 16, 3], [8, 8]),
        ([2, 9, 17], [4, 8]),
        ([1, 70, 33], [8, 64]),
        ([1, 0, 5], [4, 16]),
    ];
    cases.into_iter().try_for_each(|(size, format)| check_floats(trial, size, format))
}

pub fn many_rows_by_blocks(trial: &mut Trial) -> Result<()> {
    let cases = [([5, 150, 21], [4, 16]), ([3, 70, 9], [8, 64]), ([3, 11, 70], [4, 8])];
    cases.into_iter().try_for_each(|(size, format)| check_floats(trial, size, format))?;
    for (size @ [m, k, n], codebook) in [([1, 70, 37], Codebook::Nf4), ([5, 40, 70], Codebook::Fp4)]
    {
        let blocks = Blocks::all(trial, [k, n], [4, 16]).swap_remove(0);
        let gemm = FloatBlockGemm::new(&trial.cpu, &blocks.matrix(), Some(codebook))?;
        let (a, packed) = (trial.random(m * k, 1.0), blocks.packed(trial, gemm.layout()));
        let weights = blocks.values(Some(codebook));
        check_gemm(trial, size, &a, &weights, Rhs::Compressed(&gemm, cast_slice(&packed)))?;
    }
    Ok(())
}

/// Rows, and what they are once each block is rounded to 127 steps either side of zero. No input
/// is near the middle of two steps.
fn inputs(trial: &mut Trial, [rows, depth]: [usize; 2], block_size: usize) -> (Vec<f32>, Vec<f64>) {
    let (rng, mut given, mut rounded) = (&mut trial.rng, Vec::new(), Vec::new());
    for start in (0..rows).flat_map(|_| (0..depth).step_by(block_size)) {
        let len = block_size.min(depth - start);
        let step = if rng.u8(..8) == 0 { 0.0 } else { (0.1 + 0.9 * rng.f64()) / 127.0 };
        let (largest, sign) = (rng.usize(..len), if rng.bool() { 1.0 } else { -1.0 });
        for index in 0..len {
            let (steps, error) = match index == largest {
                true => (127.0 * sign, 0.0),
                false => (f64::from(rng.i8(-126..=126)), 0.8 * rng.f64() - 0.4),
            };
            given.push(((steps + error) * step) as f32);
            rounded.push(steps * step);
        }
    }
    (given, rounded)
}

/// Checks the whole with a random epilogue. A window, and its first row alone, must have its bits.
fn check_integers(
    trial: &mut Trial,
    blocks: &Blocks,
    given: &[f32],
    rounded: &[f64],
    m: usize,
) -> Result<()> {
    let ([k, n], weights) = (blocks.shape, blocks.values(None));
    let gemm = IntegerBlockGemm::new(&trial.cpu, &blocks.matrix())?;
    let (lhs, packed) =
        (trial.input(&[m, k], Strides::Rows, given), blocks.packed(trial, gemm.layout()));
    let [bias, addend] = [n, m * n].map(|len| trial.random(len, 1.0));
    let terms = (trial.slice(&bias), trial.input(&[m, n], Strides::Rows, &addend));
    let [has_bias, has_addend, is_clamped] = [(); 3].map(|()| trial.rng.bool());
    let epilogue = Epilogue {
        bias: has_bias.then_some(&terms.0),
        addend: has_addend.then_some(terms.1.matrix()),
        activation: if is_clamped { Activation::Relu } else { Activation::Abs },
        accumulate: false,
    };
    let args = IntegerBlockArgs { lhs: lhs.matrix(), rhs: cast_slice(&packed), epilogue };

    let (rows, cols) = (trial.window(m, 1), trial.window(n, gemm.layout().width()));
    let first_row = rows.start..rows.start + 1;
    let mut whole = Vec::new();
    for [rows, cols] in [[0..m, 0..n], [rows, cols.clone()], [first_row, cols]] {
        let mut dst = trial.output::<f32>(&[rows.len(), cols.len()], Strides::Rows);
        let mut scratch = trial.scratch(gemm.scratch_len(rows.len()));
        let corner = [rows.start, cols.start];
        gemm.run_part(&args, corner, dst.matrix_mut(), cast_slice_mut(&mut scratch))?;
        if whole.is_empty() {
            whole = dst.values();
        }
        let places = rows.flat_map(|row| cols.clone().map(move |col| row * n + col));
        let is_same = |(at, value): (usize, f32)| {
            value.to_bits() == whole[at].to_bits() || value.is_nan() && whole[at].is_nan()
        };
        assert!(places.zip(dst.values()).all(is_same), "the part at {corner:?} differs");
    }

    let expected = (0..m * n).map(|at| {
        let (row, col) = (at / n, at % n);
        let term = |is_present: bool, value: f32| if is_present { value.into() } else { 0.0 };
        let sum: f64 = (0..k).map(|i| rounded[row * k + i] * weights[i * n + col]).sum();
        let sum = sum + term(has_bias, bias[col]) + term(has_addend, addend[at]);
        if is_clamped { sum.clamp(0.0, f64::INFINITY) } else { sum.abs() }
    });
    let what = format_args!("{:?} in {} of {} bits", [m, k, n], blocks.block_size, blocks.bits);
    compare(what, &whole, expected, |_| 2e-7 * (k + 4) as f64);
    Ok(())
}

/// Every height of tile, in every format, and the largest sums of products.
pub fn integer_tiles(trial: &mut Trial) -> Result<()> {
    for bits in [4, 8] {
        let cases = [([11, 70, 37], 32), ([9, 100, 19], 72), ([3, 17, 70], 8), ([2, 0, 3], 16)];
        for ([m, k, n], block_size) in cases {
            for blocks in Blocks::all(trial, [k, n], [bits, block_size]) {
                let (given, rounded) = inputs(trial, [m, k], block_size);
                check_integers(trial, &blocks, &given, &rounded, m)?;
            }
        }
        // Several cache blocks each way.
        let blocks = Blocks::all(trial, [200, 140], [bits, 32]).swap_remove(0);
        let (given, rounded) = inputs(trial, [37, 200], 32);
        check_integers(trial, &blocks, &given, &rounded, 37)?;

        for (block_size, code) in [(32, 0), (32, 0xff), (128, 0), (128, 0xff)] {
            let mut blocks = Blocks::all(trial, [128, 5], [bits, block_size]).swap_remove(0);
            blocks.codes.fill(code);
            let given = [[1.0; 128], [-1.0; 128]].concat().repeat(5);
            let rounded = Vec::from_iter(given.iter().map(|&x| f64::from(x)));
            check_integers(trial, &blocks, &given, &rounded, 9)?;
        }
    }
    Ok(())
}

/// Every length of a last block, and inputs that have no usable scale.
pub fn quantized_rows(trial: &mut Trial) -> Result<()> {
    for k in 1..=70 {
        let format @ [_, block_size] = [4 << (k % 2), 8 * trial.rng.usize(1..=6)];
        let blocks = Blocks::all(trial, [k, 2], format).swap_remove(k % 6);
        let (mut given, mut rounded) = inputs(trial, [3, k], block_size);
        let place = trial.rng.usize(..k);
        given[place] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][k % 3];
        rounded[place] = f64::NAN;
        given[2 * k..].iter_mut().for_each(|x| *x *= 1e-38);
        rounded[2 * k..].fill(0.0);
        check_integers(trial, &blocks, &given, &rounded, 3)?;
    }
    Ok(())
}

fn check_widened(trial: &mut Trial, size @ [m, k, n]: [usize; 3]) -> Result<()> {
    for element in [DataType::F16, DataType::Bf16] {
        let narrow = |x: f32| match element {
            DataType::F16 => (f16::from_f32(x).to_bits(), f16::from_f32(x).to_f64()),
            _ => (bf16::from_f32(x).to_bits(), bf16::from_f32(x).to_f64()),
        };
        let (a, b) = (trial.random(m * k, 1.0), trial.random(k * n, 1.0));
        let scale = if trial.rng.bool() { 1.0 } else { -0.5 };
        let gemm = WidenedGemm::new(&trial.cpu, element, [k, n], scale);
        let mut packed = trial.slice(&vec![0u32; gemm.storage_len()]);
        for (cols, start, stride) in gemm.panels() {
            for (row, col) in (0..k).flat_map(|row| cols.clone().map(move |col| (row, col))) {
                let place = start + row * stride + col - cols.start;
                cast_slice_mut(&mut packed)[place] = narrow(b[row * n + col]).0;
            }
        }
        let exact = Vec::from_iter(b.iter().map(|&x| f64::from(scale) * narrow(x).1));
        check_gemm(trial, size, &a, &exact, Rhs::Compressed(&gemm, cast_slice(&packed)))?;
    }
    Ok(())
}

pub fn few_rows_widened(trial: &mut Trial) -> Result<()> {
    (0..=70).step_by(3).try_for_each(|k| check_widened(trial, [1 + k % 4, k, 75 - k]))
}

pub fn many_rows_widened(trial: &mut Trial) -> Result<()> {
    [[5, 150, 21], [9, 11, 70], [70, 7, 3]]
        .into_iter()
        .try_for_each(|size| check_widened(trial, size))
}
