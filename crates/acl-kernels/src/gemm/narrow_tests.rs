//! Every variant of the products of narrow elements against their definition.

use acl_core::{DataType, Element, TensorView, bf16, f16};

use super::*;
use crate::conv::{ConvShape, WordWindows};
use crate::{Caches, Isa};

/// Small caches make small products cross every kind of block.
fn small_cpu() -> CpuInfo {
    CpuInfo::host().clone().with_caches(Caches::new(8 << 10, 32 << 10, 0))
}

/// Checks a product whose rows are windows of `taps` pixels, two apart. Its sums must be exact.
///
/// `draw` gives a number with its two encodings, and `value` says what each stands for.
fn check<A: Element, B: Element>(
    gemm: &WordGemm,
    [rows, taps, granules, cols]: [usize; 4],
    mut draw: impl FnMut() -> (i32, A, B),
    value: fn(i32) -> [i32; 2],
) -> Result<()> {
    let (channels, pixels) = (granules * gemm.granule(), rows + 2 * (taps - 1));
    let depth = taps * channels;
    let a: Vec<_> = (0..pixels * channels).map(|_| draw()).collect();
    let b: Vec<_> = (0..cols * depth).map(|_| draw()).collect();

    let (layout, columns) = (gemm.layout(depth, cols), b.iter().map(|it| it.2).collect::<Vec<_>>());
    let mut packed = vec![f32::NAN; layout.storage_len()];
    gemm.pack(&bytemuck::pod_collect_to_vec(&columns), layout, &mut packed)?;
    let shape = ConvShape {
        kernel: [1, 1, taps],
        strides: [1; 3],
        dilations: [1, 1, 2],
        groups: 1,
        group_inputs: channels,
        group_outputs: cols,
    };
    // One element before the first leaves the words unaligned.
    let elements: Vec<_> = [A::default()].into_iter().chain(a.iter().map(|it| it.1)).collect();
    let src = TensorView::new(&elements[1..], [1, 1, 1, pixels, channels])?;
    let windows = WordWindows::new(gemm, &shape, &src, [1, 1, rows], 0)?;

    let (mut scratch, mut seen) = (vec![f32::NAN; gemm.scratch_len()], 0);
    gemm.multiply(
        &windows,
        Panels::nth(&packed, layout, 0),
        [0..rows, 0..cols],
        &mut scratch,
        &mut |[rows, cols], mut sums| {
            for (at, row) in rows.enumerate() {
                for (&sum, col) in sums.row::<f32>(at).iter().zip(cols.clone()) {
                    let factor = |k: usize| {
                        value(a[(row + 2 * (k / channels)) * channels + k % channels].0)[0]
                    };
                    let expected: i32 =
                        (0..depth).map(|k| factor(k) * value(b[col * depth + k].0)[1]).sum();
                    let got = if A::DATA_TYPE.is_float() {
                        f64::from(sum)
                    } else {
                        f64::from(sum.to_bits() as i32)
                    };
                    assert_eq!(
                        got,
                        f64::from(expected),
                        "{gemm} at {row}, {col} over {taps} taps of {channels}"
                    );
                    seen += 1;
                }
            }
        },
    )?;
    assert_eq!(seen, rows * cols);
    Ok(())
}

/// A number, and the same as an element of either side.
fn both<T: From<i8>>(n: i8) -> (i32, T, T) {
    (n.into(), n.into(), n.into())
}

/// Every height and width of a tile, and depths that take one pass and several.
fn sizes(gemm: &WordGemm) -> impl Iterator<Item = [usize; 4]> + use<> {
    let PanelShape { lanes, vectors } = gemm.0.shape;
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
    ])
}

#[test]
fn sums_of_bytes_are_exact() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    // Half of the bytes are at the ends of their range, where a sum of pairs could saturate.
    let mut byte =
        move || if rng.bool() { rng.i32(0..256) } else { [255, 0, 127, 128][rng.usize(..4)] };
    let bytes = |n: i32| (n, n as u8, n as i8);
    for gemm in
        GEMM_I8.runnable().map(|variant| WordGemm(GemmKernel::with_variant(variant, &small_cpu())))
    {
        for size in sizes(&gemm) {
            match gemm.elements()[0] {
                DataType::U8 => check(&gemm, size, || bytes(byte()), |n| [n, (n as i8).into()]),
                DataType::I8 => check(&gemm, size, || both::<i8>(byte() as i8), |n| [n; 2]),
                _ => check(&gemm, size, || both::<i16>(byte() as i8), |n| [n; 2]),
            }?;
        }
    }
    Ok(())
}

#[test]
fn sums_of_small_whole_halves_are_exact() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(2);
    for variant in GEMM_BF16.runnable().chain(GEMM_F16.runnable()) {
        let gemm = WordGemm(GemmKernel::with_variant(variant, &small_cpu()));
        for size in sizes(&gemm) {
            match gemm.elements()[0] {
                DataType::F16 => check(&gemm, size, || both::<f16>(rng.i8(-3..=3)), |n| [n; 2]),
                _ => check(&gemm, size, || both::<bf16>(rng.i8(-3..=3)), |n| [n; 2]),
            }?;
        }
    }
    Ok(())
}

#[test]
fn block_quantized_weights_multiply_as_their_values() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(3);
    let levels = Isa::ALL.iter().filter(|isa| CpuInfo::host().features().includes(isa.required()));
    let cases: [([usize; 3], [usize; 2]); _] = [
        ([1, 75, 70], [4, 32]),
        ([2, 16, 3], [8, 8]),
        ([5, 150, 21], [4, 16]),
        ([3, 70, 9], [8, 64]),
    ];
    for ((cpu, ([rows, depth, cols], [bits, size])), asymmetric) in levels
        .flat_map(|&isa| cases.map(|case| (small_cpu().capped(isa), case)))
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let (kernel, blocks) = (GemmKernel::select(&cpu), depth.div_ceil(size));
        let mut matrix = BlockMatrix::new(&cpu, &kernel, [depth, cols], [bits, size], asymmetric)?;
        let mut weights = Vec::new();
        for col in 0..cols {
            let codes: Vec<u8> = (0..blocks * size * bits / 8).map(|_| rng.u8(..)).collect();
            let scales: Vec<f32> =
                (0..blocks).map(|_| (rng.f32() - 0.5) / (1 << bits) as f32).collect();
            let zero_point =
                |_| if asymmetric { rng.u32(..1 << bits) } else { 1 << (bits - 1) } as f32;
            let zero_points: Vec<f32> = (0..blocks).map(zero_point).collect();
            matrix.set(
                col,
                BlockColumn {
                    codes: &codes,
                    scales: &scales,
                    zero_points: asymmetric.then_some(&zero_points),
                },
            );
            weights.extend((0..depth).map(|k| {
                let code = if bits == 8 { codes[k] } else { codes[k / 2] >> (k % 2 * 4) & 15 };
                f64::from(scales[k / size]) * (f64::from(code) - f64::from(zero_points[k / size]))
            }));
        }
        let a: Vec<f32> = (0..rows * depth).map(|_| 2.0 * rng.f32() - 1.0).collect();
        let (mut c, lhs) = (vec![f32::NAN; rows * cols], Matrix::new(&a, rows, depth)?);
        let mut scratch =
            vec![f32::NAN; kernel.scratch_len(depth, true, false).max(matrix.scratch_len())];
        let product = Product { lhs, rhs: Rhs::Blocks(&matrix), epilogue: Epilogue::default() };
        kernel.run_part(&product, [0, 0], MatrixMut::new(&mut c, rows, cols)?, &mut scratch)?;
        for (at, &got) in c.iter().enumerate() {
            let terms = a[at / cols * depth..].iter().zip(&weights[at % cols * depth..][..depth]);
            let expected: f64 = terms.map(|(&a, b)| f64::from(a) * b).sum();
            assert!(
                (f64::from(got) - expected).abs() <= 2e-7 * (depth + 4) as f64,
                "{}: {got}, not {expected}",
                cpu.isa()
            );
        }
    }
    Ok(())
}
