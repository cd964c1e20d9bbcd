//! Products of narrow elements, and by weights that are quantised in blocks.

use acl_core::{DataType, Element, bf16, f16};
use acl_kernels::internal::*;
use acl_kernels::{GemmKernel, Result};

use super::products::{check_product, panel_shape};
use super::quantized::check_requantized_product;
use crate::harness::{Strides, Trial};

/// Checks a product whose rows are windows of `taps` pixels, two apart. Its sums must be exact.
///
/// `draw` gives an element of each side, with the number that it stands for.
fn check<A: Element, B: Element>(
    trial: &mut Trial,
    gemm: &WordGemm,
    size @ [rows, taps, granules, cols]: [usize; 4],
    draw: impl Fn(&mut fastrand::Rng) -> ((A, i32), (B, i32)),
) -> Result<()> {
    let (channels, pixels) = (granules * gemm.granule(), rows + 2 * (taps - 1));
    let depth = taps * channels;
    let (src, a): (Vec<_>, Vec<_>) = (0..pixels * channels).map(|_| draw(&mut trial.rng).0).unzip();
    let (columns, b): (Vec<_>, Vec<_>) = (0..cols * depth).map(|_| draw(&mut trial.rng).1).unzip();

    let layout = gemm.layout(depth, cols);
    let mut packed = trial.scratch(layout.storage_len());
    gemm.pack(&trial.slice(&bytemuck::pod_collect_to_vec(&columns)), layout, &mut packed)?;
    let shape = ConvShape::new(ConvParams {
        dilations: [1, 1, 2],
        ..super::convolutions::shape([1, 1, taps], 1, channels, cols)
    })?;
    let src = trial.input(&[1, 1, 1, pixels, channels], Strides::RowsOf(gemm.per_word()), &src);
    let windows = WordWindows::new(gemm, &shape, &src.view(), [1, 1, rows], 0)?;

    let exact = |row: usize, col: usize| -> i32 {
        let factors = (0..taps).flat_map(|tap| &a[(row + 2 * tap) * channels..][..channels]);
        factors.zip(&b[col * depth..]).map(|(a, b)| a * b).sum()
    };
    let is_float = A::DATA_TYPE.is_float();
    let window = [trial.window(rows, 1), trial.window(cols, layout.width())];
    let mut scratch = trial.scratch(gemm.scratch_len());
    for part in [[0..rows, 0..cols], window] {
        let panels = Panels::nth(&packed, layout, 0);
        if !is_float {
            check_requantized_product(trial, gemm, (&windows, panels), part.clone(), exact)?;
        }
        let mut missing = part[0].len() * part[1].len();
        let mut finish = |[rows, cols]: [std::ops::Range<usize>; 2], mut sums: BlockMut<'_>| {
            for (at, row) in rows.enumerate() {
                for (&sum, col) in sums.row::<f32>(at).iter().zip(cols.clone()) {
                    let got = if is_float { sum.into() } else { f64::from(sum.to_bits() as i32) };
                    assert_eq!(got, f64::from(exact(row, col)), "{size:?} at {row}, {col}");
                    missing -= 1;
                }
            }
        };
        gemm.multiply(&windows, panels, part, &mut scratch, &mut finish)?;
        assert_eq!(missing, 0, "{size:?}");
    }
    Ok(())
}

/// A number as an element of either side.
fn both<T: From<i8>>(n: i8) -> ((T, i32), (T, i32)) {
    ((n.into(), n.into()), (n.into(), n.into()))
}

/// Every height and width of a tile, and depths that take one pass and several.
fn sizes(gemm: &WordGemm) -> impl Iterator<Item = [usize; 4]> + use<> {
    let [lanes, vectors] = panel_shape(|cols| gemm.layout(gemm.per_word(), cols));
    let tiles = (1..=vectors).flat_map(move |used| {
        (1..=7).map(move |rows| {
            [rows, 1 + rows % 2, 1 + (rows + used) % 6, used * lanes - (rows % 2).min(lanes - 1)]
        })
    });
    tiles.chain([
        [3, 1, 0, 2],
        [19, 3, 9, 2 * lanes + 1],
        [5, 1, 135, vectors * lanes + 1],
        [101, 1, 2, 3],
        [2, 2100, 1, 2],
    ])
}

pub fn bytes(trial: &mut Trial) -> Result<()> {
    // Half of the bytes are at the ends of their range, where a sum of pairs could saturate.
    let byte = |rng: &mut fastrand::Rng| match rng.usize(..8) {
        end @ 0..4 => [255, 0, 127, 128][end],
        _ => rng.u8(..),
    };
    let mixed = |n: u8| ((n, n.into()), (n as i8, (n as i8).into()));
    let gemm = WordGemm::integer(&trial.cpu);
    sizes(&gemm).try_for_each(|size| match gemm.elements()[0] {
        DataType::U8 => check(trial, &gemm, size, |rng| mixed(byte(rng))),
        DataType::I8 => check(trial, &gemm, size, |rng| both::<i8>(byte(rng) as i8)),
        _ => check(trial, &gemm, size, |rng| both::<i16>(byte(rng) as i8)),
    })
}

/// Whole numbers that are small enough for sums in f16.
fn small_floats<T: Element + From<i8>>(trial: &mut Trial) -> Result<()> {
    let gemm = WordGemm::any_float(&trial.cpu, T::DATA_TYPE);
    sizes(&gemm).try_for_each(|size| check(trial, &gemm, size, |rng| both::<T>(rng.i8(-3..=3))))
}

pub fn halves(trial: &mut Trial) -> Result<()> {
    small_floats::<f16>(trial)
}

pub fn brain_floats(trial: &mut Trial) -> Result<()> {
    small_floats::<bf16>(trial)
}

fn check_blocks(
    trial: &mut Trial,
    size @ [rows, depth, cols]: [usize; 3],
    format @ [bits, block]: [usize; 2],
) -> Result<()> {
    for asymmetric in [false, true] {
        let (kernel, blocks) = (GemmKernel::select(&trial.cpu), depth.div_ceil(block));
        let mut matrix = BlockMatrix::new(&trial.cpu, &kernel, [depth, cols], format, asymmetric)?;
        let mut weights = vec![0.0; depth * cols];
        for col in 0..cols {
            let scales = trial.random(blocks, 0.5 / (1 << bits) as f32);
            let rng = &mut trial.rng;
            let codes: Vec<u8> = (0..blocks * block * bits / 8).map(|_| rng.u8(..)).collect();
            let zero = |_| if asymmetric { rng.u32(..1 << bits) } else { 1 << (bits - 1) } as f32;
            let zeros: Vec<f32> = (0..blocks).map(zero).collect();
            let zero_points = asymmetric.then_some(&zeros[..]);
            matrix.set(col, BlockColumn { codes: &codes, scales: &scales, zero_points });
            for k in 0..depth {
                let code = if bits == 8 { codes[k] } else { codes[k / 2] >> (k % 2 * 4) & 15 };
                let steps = f64::from(code) - f64::from(zeros[k / block]);
                weights[k * cols + col] = f64::from(scales[k / block]) * steps;
            }
        }
        let a = trial.random(rows * depth, 1.0);
        check_product(trial, size, (&a, &weights), Rhs::Blocks(&matrix))?;
    }
    Ok(())
}

pub fn few_rows_by_blocks(trial: &mut Trial) -> Result<()> {
    let cases = [
        ([1, 75, 70], [4, 32]),
        ([2, 16, 3], [8, 8]),
        ([2, 9, 17], [4, 8]),
        ([1, 70, 33], [8, 64]),
    ];
    cases.into_iter().try_for_each(|(size, format)| check_blocks(trial, size, format))
}

pub fn many_rows_by_blocks(trial: &mut Trial) -> Result<()> {
    let cases = [([5, 150, 21], [4, 16]), ([3, 70, 9], [8, 64]), ([3, 11, 70], [4, 8])];
    cases.into_iter().try_for_each(|(size, format)| check_blocks(trial, size, format))
}
