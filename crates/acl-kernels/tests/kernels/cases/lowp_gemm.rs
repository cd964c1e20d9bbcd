//! The GEMM of low-precision elements.

use std::ops::Range;

use acl_core::{DataType, Element, bf16, f16};
use acl_kernels::Result;
use acl_kernels::internal::*;
use bytemuck::{cast_slice, cast_slice_mut};

use super::quantized::{Terms, ZERO_POINT};
use crate::harness::{Strides, Trial};

/// Computes `part` of a result of type `T`, and compares each element with `expected(row, col)`.
fn check_part<T: Element + Into<f64>>(
    trial: &mut Trial,
    gemm: &LowpGemm,
    args: LowpArgs<'_>,
    [rows, cols]: &[Range<usize>; 2],
    expected: impl Fn(usize, usize) -> i32,
) {
    let mut scratch = trial.scratch(gemm.scratch_len());
    let mut dst = trial.output::<T>(&[rows.len(), cols.len()], Strides::Rows);
    dst.write(|dst| {
        let dst = &mut dst.with_affine((size_of::<T>() == 1).then_some((1.0, ZERO_POINT)));
        gemm.run_part(&args, [rows.start, cols.start], dst, cast_slice_mut(&mut scratch)).unwrap();
    });
    for (at, got) in dst.values().into_iter().enumerate() {
        let (row, col) = (rows.start + at / cols.len(), cols.start + at % cols.len());
        let expected = f64::from(expected(row, col));
        assert_eq!(got.into(), expected, "{} at {row}, {col} of {rows:?}, {cols:?}", T::DATA_TYPE);
    }
}

/// Checks a GEMM whose rows are windows of `taps` pixels, two apart, of `steps` times KR channels.
/// Its sums must be exact.
///
/// `draw` gives an element of each side, with the number that it stands for.
fn check<A: Element, B: Element>(
    trial: &mut Trial,
    gemm: &LowpGemm,
    [rows, taps, steps, cols]: [usize; 4],
    draw: impl Fn(&mut fastrand::Rng) -> ((A, i32), (B, i32)),
) -> Result<()> {
    let (channels, pixels) = (steps * gemm.kr(), rows + 2 * (taps - 1));
    let depth = taps * channels;
    let (src, a): (Vec<_>, Vec<_>) = (0..pixels * channels).map(|_| draw(&mut trial.rng).0).unzip();
    let (columns, b): (Vec<_>, Vec<_>) = (0..cols * depth).map(|_| draw(&mut trial.rng).1).unzip();

    let layout = gemm.layout(depth, cols);
    let mut packed = trial.scratch(layout.storage_len());
    let columns = trial.slice::<u32>(&bytemuck::pod_collect_to_vec(&columns));
    gemm.pack(cast_slice(&columns), layout, cast_slice_mut(&mut packed));
    let shape = ConvShape::new(ConvParams {
        dilations: [1, 1, 2],
        ..super::convolutions::shape([1, 1, taps], 1, channels, cols)
    })?;
    let src = trial.input(&[1, 1, 1, pixels, channels], Strides::RowsOf(gemm.per_word()), &src);
    let windows = LowpWindows::new(gemm, &shape, &src.view(), [1, 1, rows], 0)?;
    let args = |stage| LowpArgs {
        lhs: windows.rows(),
        rhs: Panels::nth(cast_slice(&packed), layout, 0),
        stage,
        residual: None,
    };
    // The sum for weights that have this zero point.
    let exact = |row: usize, col: usize, zero_point: i32| -> i32 {
        let factors = (0..taps).flat_map(|tap| &a[(row + 2 * tap) * channels..][..channels]);
        factors.zip(&b[col * depth..]).map(|(a, b)| a * (b - zero_point)).sum()
    };

    let (ones, words) = (vec![1.0; cols], depth / gemm.per_word());
    let excess = |col: usize| gemm.excess(cast_slice(&columns[col * words..][..words]));
    let offsets = Vec::from_iter((0..cols).map(|col| -excess(col)));
    let zero_points: Vec<_> = (0..cols).map(|_| trial.rng.i32(-128..128)).collect();
    let plain = OutputStage {
        integers: None,
        multipliers: &ones,
        bias: None,
        addend: None,
        clamp: (f32::NEG_INFINITY, f32::INFINITY),
        activation: None,
    };
    let terms = Terms::new(trial, cols);
    let window = [trial.window(rows, 1), trial.window(cols, layout.width())];
    for part in &[[0..rows, 0..cols], window] {
        if A::DATA_TYPE.is_float() {
            check_part::<f32>(trial, gemm, args(plain), part, |row, col| exact(row, col, 0));
            continue;
        }
        for zero_points in [None, Some(&zero_points[..])] {
            let integers = Some(IntegerTerms { offsets: &offsets, zero_points, big_bias: None });
            let sum = |row, col| exact(row, col, zero_points.map_or(0, |all| all[col]));
            check_part::<i32>(trial, gemm, args(OutputStage { integers, ..plain }), part, sum);
        }
        let requantized = |row, col| terms.result::<u8>(exact(row, col, 0) + excess(col), col);
        check_part::<u8>(trial, gemm, args(terms.stage()), part, requantized);
    }
    Ok(())
}

/// A number as an element of either side.
fn both<T: From<i8>>(n: i8) -> ((T, i32), (T, i32)) {
    ((n.into(), n.into()), (n.into(), n.into()))
}

/// Every height and width of a tile, and depths that take one pass and several.
fn sizes(gemm: &LowpGemm) -> impl Iterator<Item = [usize; 4]> + use<> {
    let Tile { mr, lanes, vectors } = gemm.tile();
    let tiles = (1..=vectors).flat_map(move |used| {
        (1..=mr.clamp(6, 8) + 1).map(move |rows| {
            [rows, 1 + rows % 2, 1 + (rows + used) % 6, used * lanes - (rows % 2).min(lanes - 1)]
        })
    });
    tiles.chain([
        [3, 1, 0, 2],
        [19, 3, 9, 2 * lanes + 1],
        [5, 1, 135, vectors * lanes + 1],
        [101, 1, 2, 3],
        [3 * mr + 1, 2, 5, vectors * lanes],
        // Several stripes of panels, in one pass and in two.
        [3, 1, 3, 8 * vectors * lanes + 1],
        [3, 17, 1, 8 * vectors * lanes + 1],
        [2, 2100, 1, 2],
    ])
}

pub fn bytes(trial: &mut Trial) -> Result<()> {
    /// A byte that is large this often, and then in half the cases at an end of its range. Pairs
    /// of products saturate 16 bits where both sides are large.
    fn byte(rng: &mut fastrand::Rng, share: f32, ends: [u8; 2], small: Range<i32>) -> u8 {
        match (rng.f32() < share, rng.usize(..4)) {
            (false, _) => rng.i32(small) as u8,
            (true, end @ 0..2) => ends[end],
            (true, _) => rng.u8(..),
        }
    }
    let gemm = LowpGemm::integer(&trial.cpu);
    let is_unsigned = gemm.elements()[0] == DataType::U8;
    let shares: &[_] = match cfg!(target_arch = "x86_64") {
        true => &[[1.0, 1.0], [0.05, 1.0], [1.0, 0.003]],
        false => &[[1.0, 1.0]],
    };
    for (size, [a, b]) in shares.iter().flat_map(|&shares| sizes(&gemm).map(move |it| (it, shares)))
    {
        let weight = |rng: &mut fastrand::Rng| byte(rng, b, [127, 128], -64..65) as i8;
        if is_unsigned {
            check(trial, &gemm, size, |rng| {
                let (a, b) = (byte(rng, a, [255, 0], 0..129), weight(rng));
                ((a, a.into()), (b, b.into()))
            })?;
        } else {
            check(trial, &gemm, size, |rng| both::<i8>(weight(rng)))?;
        }
    }
    Ok(())
}

/// Whole numbers that are small enough for sums in f16.
fn small_floats<T: Element + From<i8>>(trial: &mut Trial) -> Result<()> {
    let gemm = LowpGemm::float(&trial.cpu, T::DATA_TYPE);
    sizes(&gemm).try_for_each(|size| check(trial, &gemm, size, |rng| both::<T>(rng.i8(-3..=3))))
}

pub fn f16s(trial: &mut Trial) -> Result<()> {
    small_floats::<f16>(trial)
}

pub fn bf16s(trial: &mut Trial) -> Result<()> {
    small_floats::<bf16>(trial)
}
