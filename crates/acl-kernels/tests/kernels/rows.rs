//! Every variant of the element-wise and row-wise kernels on strided blocks of many lengths.

use acl_core::{TensorView, TensorViewMut};
use acl_kernels::internal::*;

const ROWS: usize = 19;
/// Fills the gap after each row, which no kernel may use or change.
const GAP: f32 = -7e30;

/// Rows of `len` values with one unused element after each.
#[derive(Clone)]
struct Matrix {
    values: Vec<f32>,
    len: usize,
}

impl Matrix {
    fn new(len: usize, mut value: impl FnMut(usize) -> f32) -> Self {
        let cols = (0..ROWS).flat_map(|_| 0..=len);
        Self { values: cols.map(|col| if col < len { value(col) } else { GAP }).collect(), len }
    }

    fn random(len: usize, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self::new(len, |_| rng.f32() * 4.0 - 2.0)
    }

    fn at(&self, row: usize, col: usize) -> f64 {
        self.values[row * (self.len + 1) + col].into()
    }

    fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        (0..self.len).map(move |col| self.at(row, col))
    }

    /// The first `cols` columns, stretched to the full width if that is one.
    fn block(&self, cols: usize) -> Option<Block<'_>> {
        let view = TensorView::new(&self.values, [ROWS, self.len + 1]).unwrap();
        Block::all(&view.narrow(1, 0..cols).unwrap().broadcast_to([ROWS, self.len]).unwrap()).next()
    }

    fn written(mut self, write: impl FnOnce(&mut BlockMut<'_>)) -> Self {
        let view = TensorViewMut::new(&mut self.values, [ROWS, self.len + 1]).unwrap();
        write(&mut BlockMut::all(&mut view.narrow(1, 0..self.len).unwrap()).next().unwrap());
        self
    }

    /// Compares each row with `expected` of its number.
    #[track_caller]
    fn check(&self, tolerance: f64, expected: impl Fn(usize) -> Vec<f64>) {
        for row in 0..ROWS {
            assert_eq!(self.at(row, self.len), GAP.into());
            self.row(row).zip(expected(row)).for_each(|(a, e)| assert_close(a, e, tolerance));
        }
    }
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    let close = (actual - expected).abs() <= tolerance * expected.abs().max(1.0);
    let same = actual == expected || actual.is_nan() && expected.is_nan();
    assert!(close || same, "{actual} is not {expected}");
}

fn variants_and_lengths<F>(family: &Family<F>) -> impl Iterator<Item = (Kernel<F>, usize)> {
    family.runnable().flat_map(|kernel| (1..=70).chain([333]).map(move |len| (kernel, len)))
}

#[test]
fn binary_kernels_broadcast_either_side_clamp_and_work_in_place() {
    use Arithmetic::*;
    type Case = (Arithmetic, fn(f64, f64) -> f64);
    let cases: [Case; _] = [
        (Add, |a, b| a + b),
        (Sub, |a, b| a - b),
        (Mul, |a, b| a * b),
        (Div, |a, b| a / b),
        (Max, f64::max),
        (Min, f64::min),
        (Pow, f64::powf),
        (PRelu, |a, b| if a < 0.0 { a * b } else { a }),
        (SquaredDiff, |a, b| (a - b).powi(2)),
        (AddSquare, |a, b| a + b * b),
        (Cube, |a, _| a.powi(3)),
    ];
    for (kernel, len) in variants_and_lengths(&BINARY) {
        let (a, b) = (Matrix::random(len, 1), Matrix::random(len, 2));
        for (index, (op, exact)) in cases.into_iter().enumerate() {
            let (a_cols, b_cols) = [(len, len), (1, len), (len, 1)][(len + index) % 3];
            let inputs = [a.block(a_cols).filter(|_| a_cols == 1 || len % 2 == 0), b.block(b_cols)];
            let result = a.clone().written(|dst| kernel.run_clamped(op, (-1.5, 3.0), inputs, dst));
            result.check(3e-7, |row| {
                let value = |col| exact(a.at(row, col % a_cols), b.at(row, col % b_cols));
                (0..len).map(|col| value(col).clamp(-1.5, 3.0)).collect()
            });
        }
    }
}

#[test]
fn normalize_mixes_dense_and_constant_rows() {
    for (kernel, len) in variants_and_lengths(&NORMALIZE) {
        let [x, mean, scale, offset] = [1, 2, 3, 4].map(|seed| Matrix::random(len, seed));
        let inputs = [None, mean.block(1), scale.block(len), offset.block(1)];
        x.clone().written(|dst| kernel.run(inputs, dst)).check(1e-6, |row| {
            let pairs = x.row(row).zip(scale.row(row));
            pairs.map(|(x, scale)| (x - mean.at(row, 0)) * scale + offset.at(row, 0)).collect()
        });
    }
}

#[test]
fn an_activation_in_place_leaves_the_gaps_between_rows() {
    for (kernel, len) in variants_and_lengths(&ACTIVATION) {
        let x = Matrix::random(len, 1);
        let mut y = x.clone();
        let relu = acl_kernels::Activation::Relu;
        #[allow(unsafe_code)]
        // SAFETY: the matrix has these rows.
        unsafe {
            kernel.run_in_place(&relu, y.values.as_mut_ptr(), [ROWS, len], len + 1)
        };
        y.check(0.0, |row| x.row(row).map(|x| x.max(0.0)).collect());
    }
}

#[test]
fn reductions_fold_centred_values_into_their_totals() {
    type Case = (Fold, fn(f64, f64) -> f64);
    let cases: [Case; _] = [
        (Fold::Sum, |total, x| total + x),
        (Fold::SumAbs, |total, x| total + x.abs()),
        (Fold::SumSquare, |total, x| total + x * x),
        (Fold::SumExp { beta: 2.0 }, |total, x| total + (2.0 * x).exp()),
        (Fold::Product, |total, x| total * x),
        (Fold::Max, |total, x| if x.is_nan() || x > total { x } else { total }),
        (Fold::Min, |total, x| if x.is_nan() || x < total { x } else { total }),
    ];
    for (kernel, len) in variants_and_lengths(&REDUCE) {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut x = Matrix::new(len, |_| rng.f32() * 0.2);
        x.values[len / 2] = f32::NAN;
        for (direction, count) in [(Direction::AlongRows, ROWS), (Direction::AcrossRows, len)] {
            let centers: Vec<_> = (0..count).map(|_| 1.0 + rng.f32() * 0.1).collect();
            for (fold, step) in cases {
                let mut totals = vec![-1.0; count];
                kernel.run(fold, direction, x.block(len).unwrap(), Some(&centers), &mut totals);
                for (i, total) in totals.into_iter().enumerate() {
                    let values: Vec<_> = match direction {
                        Direction::AlongRows => x.row(i).collect(),
                        Direction::AcrossRows => (0..ROWS).map(|row| x.at(row, i)).collect(),
                    };
                    let centred = values.iter().map(|x| x - f64::from(centers[i]));
                    assert_close(total.into(), centred.fold(-1.0, step), 5e-6);
                }
            }
        }
    }
}

#[test]
fn softmax_is_right_for_ordinary_and_extreme_rows() {
    const EXTREME: [f32; 4] = [1000.0, 1001.0, -1000.0, f32::NEG_INFINITY];
    for (kernel, len) in variants_and_lengths(&SOFTMAX) {
        for x in [Matrix::random(len, 1), Matrix::new(len, |col| EXTREME[col % 4])] {
            for log in [false, true] {
                let form = SoftmaxForm { beta: 1.5, log };
                let src = x.block(len).filter(|_| len % 2 == 0);
                x.clone().written(|dst| kernel.run(form, src, dst)).check(1e-6, |row| {
                    let max = x.row(row).fold(f64::MIN, f64::max);
                    let log_sum = x.row(row).map(|x| (1.5 * (x - max)).exp()).sum::<f64>().ln();
                    let logs = x.row(row).map(|x| 1.5 * (x - max) - log_sum);
                    logs.map(|y| if log { y } else { y.exp() }).collect()
                });
            }
        }
    }
}

#[test]
fn exp_sum_is_within_seven_ulp_down_to_its_cut_off() {
    for kernel in EXP_SUM.runnable() {
        let xs: Vec<_> = (0..9001).map(|i| i as f32 / -100.0).collect();
        let mut ys = xs.clone();
        let mut sum = [0.0];
        kernel.run(&mut BlockMut::row_of(&mut ys), &[0.0], &mut sum);
        for (&x, &y) in xs.iter().zip(&ys) {
            let exact = if x < -87.0 { 0.0 } else { f64::from(x).exp() };
            assert!((f64::from(y) - exact).abs() <= 7.0 * f64::from(y.next_up() - y), "{x}");
        }
        assert_close(sum[0].into(), ys.iter().map(|&y| f64::from(y)).sum(), 1e-6);
    }
}

#[test]
fn layer_norm_keeps_the_digits_of_rows_far_from_zero() {
    for (kernel, len) in variants_and_lengths(&LAYER_NORM) {
        let (scale, bias) = (Matrix::random(len, 2), Matrix::random(len, 3));
        let far = Matrix::new(len, |col| 50000.0 + [0.0, 1.0, 2.0, 3.0][col % 4]);
        let inputs = [Matrix::random(len, 1), Matrix::new(len, |_| 4321.1), far];
        // The mean of the last is an f32 only when its pattern is whole.
        for x in &inputs[..if len % 4 == 0 { 3 } else { 2 }] {
            for centered in [true, false] {
                let offsets = centered.then_some(&bias.values[..len]);
                let norm =
                    RowNorm { centered, epsilon: 1e-5, scale: &scale.values[..len], bias: offsets };
                x.clone().written(|dst| kernel.run(norm, x.block(len), dst)).check(1e-5, |row| {
                    let weight = f64::from(u8::from(centered));
                    let mean = weight * x.row(row).sum::<f64>() / len as f64;
                    let variance = x.row(row).map(|x| (x - mean).powi(2)).sum::<f64>() / len as f64;
                    let unit = |col| (x.at(row, col) - mean) / (variance + 1e-5).sqrt();
                    (0..len).map(|c| unit(c) * scale.at(0, c) + weight * bias.at(0, c)).collect()
                });
            }
        }
    }
}
