//! The GEMM of `f32` against its definition, summed in f64.

use acl_core::Element;
use acl_kernels::internal::{Block, Epilogue, GemmArgs, Panels, PlainGemm, Rhs, Tile};
use acl_kernels::{Activation, GemmKernel, Matrix, MatrixMut, Result};

use crate::harness::{Strides, Trial, compare};

/// Checks `lhs * rhs` with a random epilogue, whole and then a window of it. `a` and `b` are the
/// values of the two sides in row-major order.
pub fn check_gemm(
    trial: &mut Trial,
    size @ [m, k, n]: [usize; 3],
    a: &[f32],
    b: &[f64],
    rhs: Rhs<'_>,
) -> Result<()> {
    let kernel = GemmKernel::select(&trial.cpu);
    let [bias, addend, before] = [n, m * n, m * n].map(|len| trial.random(len, 1.0));
    let strides = if trial.rng.usize(..3) == 0 { Strides::Any } else { Strides::Rows };
    let lhs = trial.input(&[m, k], strides, a);
    let terms = (trial.slice(&bias), trial.input(&[m, n], Strides::Rows, &addend));
    let (activation, function): (_, fn(f64) -> f64) = match trial.rng.u8(..3) {
        0 => (Activation::Identity, |x| x),
        1 => (Activation::Relu, |x| x.clamp(0.0, f64::INFINITY)),
        _ => (Activation::Abs, f64::abs),
    };
    let [has_bias, has_addend] = [(); 2].map(|()| trial.rng.bool() && m * n > 0);
    let epilogue = Epilogue {
        bias: has_bias.then_some(&terms.0),
        addend: has_addend.then_some(terms.1.matrix()),
        activation,
        accumulate: trial.rng.u8(..4) == 0,
    };
    let args = GemmArgs { lhs: lhs.matrix(), rhs, epilogue };

    let is_adjacent = lhs.view().info().strides()[1] == 1;
    let scratch_len = kernel.scratch_len(k, is_adjacent, matches!(rhs, Rhs::Packed(_)));
    let scratch_len = match rhs {
        Rhs::Compressed(form, _) => scratch_len.max(form.scratch_len()),
        _ => scratch_len,
    };
    let window = [trial.window(m, 1), trial.window(n, kernel.layout(k, n).width())];
    let mut results = Vec::new();
    for [rows, cols] in [[0..m, 0..n], window] {
        let places = rows.clone().flat_map(|row| cols.clone().map(move |col| row * n + col));
        let mut dst = trial.output(&[rows.len(), cols.len()], Strides::Rows);
        if epilogue.accumulate {
            dst.assign(places.clone().map(|at| before[at]));
        }
        let mut scratch = trial.scratch(scratch_len);
        kernel.run_part(&args, [rows.start, cols.start], dst.matrix_mut(), &mut scratch)?;
        results.push(places.zip(dst.values()).collect::<Vec<_>>());
    }

    let whole: Vec<f32> = results[0].iter().map(|it| it.1).collect();
    let expected = (0..m * n).map(|at| {
        let (row, col) = (at / n, at % n);
        let term = |is_present: bool, value: f32| if is_present { value.into() } else { 0.0 };
        let start = if epilogue.accumulate { before[at].into() } else { term(has_bias, bias[col]) };
        let sum: f64 = (0..k).map(|i| f64::from(a[row * k + i]) * b[i * n + col]).sum();
        function(start + sum + term(has_addend, addend[at]))
    });
    compare(format_args!("{size:?}"), &whole, expected, |_| 2e-7 * (k + 4) as f64);
    let is_same = |&(at, value): &(usize, f32)| value.to_bits() == whole[at].to_bits();
    assert!(results[1].iter().all(is_same), "a window of {size:?} differs from the whole");
    Ok(())
}

/// The right-hand side is read where it lies, or packed beforehand.
fn check(trial: &mut Trial, size @ [m, k, n]: [usize; 3]) -> Result<()> {
    let (mut a, b) = (trial.random(m * k, 1.0), trial.random(k * n, 1.0));
    if m > 2 && k > 0 && trial.rng.u8(..4) == 0 {
        a[trial.rng.usize(..m * k)] = f32::NAN;
    }
    let scale = if trial.rng.u8(..4) == 0 { 0.5 } else { 1.0 };
    let exact: Vec<f64> = b.iter().map(|x| (scale * x).into()).collect();
    let b = trial.input(&[k, n], Strides::Any, &b);
    if trial.rng.bool() {
        return check_gemm(trial, size, &a, &exact, Rhs::Scaled(b.matrix(), scale));
    }
    let kernel = GemmKernel::select(&trial.cpu);
    let layout = kernel.layout(k, n);
    let mut packed = trial.scratch(layout.storage_len());
    kernel.pack_rows(b.matrix(), scale, layout, 0, &mut packed)?;
    check_gemm(trial, size, &a, &exact, Rhs::Packed(Panels::nth(&packed, layout, 0)))
}

/// Every shape of tile, every kind of block, and the windows of convolutions as rows.
pub fn tiles(trial: &mut Trial) -> Result<()> {
    let Tile { lanes, vectors, .. } = GemmKernel::select(&trial.cpu).tile();
    for m in (1..=9).chain([17, 35]) {
        for used in 1..=vectors {
            for missing in [0, trial.rng.usize(..lanes)] {
                let k = trial.rng.usize(0..11);
                check(trial, [m, k, used * lanes - missing])?;
            }
        }
    }
    let blocked = [[50, 70, 9], [7, 150, 150], [270, 5, 19], [5, 67, 64], [19, 70, 37]];
    // So many passes along the depth are carried in f64.
    check(trial, [3, 8300, 3])?;
    blocked.into_iter().chain([[0, 3, 4], [3, 4, 0]]).try_for_each(|size| check(trial, size))?;
    super::convolutions::gemm_over_windows(trial)
}

pub fn vectors(trial: &mut Trial) -> Result<()> {
    (1..=70).try_for_each(|k| {
        let len = trial.rng.usize(1..12);
        check(trial, [1, k, len]).and_then(|()| check(trial, [len, k, 1]))
    })?;
    // Long columns are added up, over several chains and blocks of sums.
    let long = [[3, 129], [11, 200], [260, 131], [9, 1030]].repeat(3);
    long.into_iter()
        .try_for_each(|[k, len]| check(trial, [1, k, len]).and_then(|()| check(trial, [len, k, 1])))
}

/// Checks a product without an epilogue, of whole numbers whose sums are exact in any order.
fn check_plain<T: Element + From<i8> + PartialEq>(
    trial: &mut Trial,
    sizes: impl IntoIterator<Item = [usize; 3]>,
    multiply: impl Fn(&mut Trial, [Matrix<'_, T>; 2], MatrixMut<'_, T>) -> Result<()>,
    exact: fn(i32) -> T,
) -> Result<()> {
    for size @ [m, k, n] in sizes {
        let [a, b] = [m * k, k * n].map(|len| Vec::from_iter((0..len).map(|_| trial.rng.i8(..))));
        let [lhs, rhs] = [(&a, [m, k]), (&b, [k, n])].map(|(values, shape)| {
            let strides = if trial.rng.usize(..4) == 0 { Strides::Any } else { Strides::Rows };
            trial.input(&shape, strides, &Vec::from_iter(values.iter().map(|&x| T::from(x))))
        });
        let (mut dst, mut result) = (trial.output::<T>(&[m, n], Strides::Rows), Ok(()));
        let views = [lhs.view(), rhs.view()];
        let sides = views.each_ref().map(|view| Block::at(view, &[]).matrix());
        dst.write(|dst| result = multiply(trial, sides, dst.matrix()));
        result?;
        let sum = |at: usize| {
            (0..k).map(|i| i32::from(a[at / n * k + i]) * i32::from(b[i * n + at % n])).sum()
        };
        assert!(dst.values() == Vec::from_iter((0..m * n).map(|at| exact(sum(at)))), "{size:?}");
    }
    Ok(())
}

/// Every height and width of a strided tile.
fn plain_tiles() -> impl Iterator<Item = [usize; 3]> {
    (1..=70).map(|n| [1 + n * 7 % 15, n % 5, n])
}

pub fn small(trial: &mut Trial) -> Result<()> {
    let kernel = GemmKernel::select(&trial.cpu);
    check_plain::<f32>(
        trial,
        plain_tiles(),
        |_, [a, b], c| kernel.multiply(a, b, c),
        |sum| sum as f32,
    )
}

/// With several passes, blocks of rows and stripes.
fn check_plain_gemm<T: Element + From<i8> + PartialEq>(
    trial: &mut Trial,
    gemm: PlainGemm<T>,
    exact: fn(i32) -> T,
) -> Result<()> {
    let blocked = [[3, 260, 9], [200, 258, 3], [7, 49, 520]];
    let multiply = |trial: &mut Trial, sides @ [a, b]: [Matrix<'_, T>; 2], c: MatrixMut<'_, T>| {
        let len = gemm.scratch_len([a.rows(), a.cols(), b.cols()]);
        gemm.run(sides, c, &mut trial.output::<T>(&[len], Strides::Packed))
    };
    check_plain(trial, plain_tiles().chain(blocked), multiply, exact)
}

pub fn doubles(trial: &mut Trial) -> Result<()> {
    check_plain_gemm(trial, GemmKernel::select(&trial.cpu).of_f64(), f64::from)
}

pub fn integers(trial: &mut Trial) -> Result<()> {
    check_plain_gemm(trial, GemmKernel::select(&trial.cpu).of_i32(), |sum| sum)
}

#[test]
fn mismatched_shapes_are_an_error() -> Result<()> {
    let (a, mut c) = (Matrix::new(&[0.0; 6], 2, 3)?, [0.0; 6]);
    let error = GemmKernel::default().multiply(a, a, MatrixMut::new(&mut c, 2, 3)?).unwrap_err();
    assert_eq!(error.to_string(), "GemmKernel: 2x3 times 2x3 does not give 2x3");
    Ok(())
}
