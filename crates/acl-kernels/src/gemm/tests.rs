//! Every variant against the definition of a product, summed in f64.

use acl_core::TensorView;

use super::*;
use crate::Caches;

fn random(rng: &mut fastrand::Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

/// Small caches make small products cross every kind of block.
fn kernels() -> impl Iterator<Item = GemmKernel> {
    let cpu = CpuInfo::host().clone().with_caches(Caches::new(8 << 10, 32 << 10, 0));
    GEMM.runnable().map(move |variant| GemmKernel::with_variant(variant, &cpu))
}

fn matrix(data: &[f32], rows: usize, cols: usize, column_major: bool) -> Result<Matrix<'_>> {
    Ok(if column_major {
        Matrix::new(data, cols, rows)?.transposed()
    } else {
        Matrix::new(data, rows, cols)?
    })
}

fn get(matrix: Matrix<'_>, row: usize, col: usize) -> f64 {
    assert!(row < matrix.rows && col < matrix.cols);
    // SAFETY: the element exists.
    f64::from(unsafe { *matrix.at(row, col) })
}

fn check(kernel: &GemmKernel, rng: &mut fastrand::Rng, [m, k, n]: [usize; 3]) -> Result<()> {
    let (a, b) = (random(rng, m * k), random(rng, k * n));
    let (bias, addend, before) = (random(rng, n), random(rng, m * n), random(rng, m * n));
    let (lhs, b) = (matrix(&a, m, k, rng.u8(..4) == 0)?, matrix(&b, k, n, rng.bool())?);
    let scale = if rng.u8(..4) == 0 { 0.5 } else { 1.0 };
    let packed = kernel.pack(b, scale)?;
    let rhs = if rng.bool() { Rhs::Packed(packed.panels()) } else { Rhs::Scaled(b, scale) };
    let bias = Matrix::from_view(&TensorView::new(&bias, [n])?.broadcast_to([m, n])?)?;
    let (activation, function): (_, fn(f64) -> f64) = match rng.u8(..3) {
        0 => (Activation::Identity, |x| x),
        1 => (Activation::Relu, |x| x.max(0.0)),
        _ => (Activation::Abs, f64::abs),
    };
    let epilogue = Epilogue {
        bias: rng.bool().then_some(bias),
        addend: rng.bool().then_some(Matrix::new(&addend, m, n)?),
        activation,
        accumulate: rng.u8(..4) == 0,
    };

    let mut c = if epilogue.accumulate { before.clone() } else { vec![f32::NAN; m * n] };
    let mut scratch = vec![f32::NAN; kernel.scratch_len(k, false, false)];
    let product = Product { lhs, rhs, epilogue };
    kernel.run_part(&product, [0, 0], MatrixMut::new(&mut c, m, n)?, &mut scratch)?;

    for (row, col) in (0..m).flat_map(|row| (0..n).map(move |col| (row, col))) {
        let term = |term: Option<Matrix<'_>>| term.map_or(0.0, |term| get(term, row, col));
        let start =
            if epilogue.accumulate { before[row * n + col].into() } else { term(epilogue.bias) };
        let sum: f64 = (0..k).map(|i| get(lhs, row, i) * get(b, i, col)).sum();
        let expected = function(start + f64::from(scale) * sum + term(epilogue.addend));
        let error = (f64::from(c[row * n + col]) - expected).abs();
        assert!(
            error <= 2e-7 * (k + 4) as f64,
            "{} {m}x{k}x{n} at {row},{col}: {error}",
            kernel.name()
        );
    }
    Ok(())
}

#[test]
fn every_tile_matches_the_definition() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for kernel in kernels() {
        let PanelShape { lanes, vectors } = kernel.shape;
        for m in (1..=9).chain([17, 35]) {
            for n in (1..=vectors).flat_map(|used| [used * lanes, used * lanes - lanes / 2]) {
                let k = rng.usize(0..11);
                check(&kernel, &mut rng, [m, k, n])?;
            }
        }
    }
    Ok(())
}

#[test]
fn blocked_products_match_the_definition() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(2);
    for kernel in kernels() {
        for shape in [[50, 70, 9], [7, 150, 150], [270, 5, 19], [0, 3, 4], [3, 4, 0]] {
            check(&kernel, &mut rng, shape)?;
        }
    }
    Ok(())
}

#[test]
fn one_row_or_column_matches_the_definition() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(3);
    for gemv in GEMV.runnable() {
        let kernel = GemmKernel { gemv, ..GemmKernel::default() };
        for _ in 0..40 {
            let (k, len) = (rng.usize(1..70), rng.usize(1..12));
            check(&kernel, &mut rng, [1, k, len])?;
            check(&kernel, &mut rng, [len, k, 1])?;
        }
    }
    Ok(())
}

#[test]
fn a_clamp_keeps_nan() -> Result<()> {
    for kernel in kernels() {
        let (a, b, mut c) = ([f32::NAN, -1.0], [1.0; 2], [0.0; 4]);
        let epilogue = Epilogue { activation: Activation::Relu, ..Epilogue::default() };
        let packed = kernel.pack(Matrix::new(&b, 1, 2)?, 1.0)?;
        let product =
            Product { lhs: Matrix::new(&a, 2, 1)?, rhs: Rhs::Packed(packed.panels()), epilogue };
        kernel.run_part(&product, [0, 0], MatrixMut::new(&mut c, 2, 2)?, &mut [])?;
        assert!(c[0].is_nan() && c[1].is_nan() && c[2..] == [0.0; 2], "{}: {c:?}", kernel.name());
    }
    Ok(())
}

#[test]
fn mismatched_shapes_are_an_error() -> Result<()> {
    let (a, mut c) = (Matrix::new(&[0.0; 6], 2, 3)?, [0.0; 6]);
    let error = GemmKernel::default().multiply(a, a, MatrixMut::new(&mut c, 2, 3)?).unwrap_err();
    assert_eq!(error.to_string(), "GemmKernel: 2x3 times 2x3 does not give 2x3");
    Ok(())
}
