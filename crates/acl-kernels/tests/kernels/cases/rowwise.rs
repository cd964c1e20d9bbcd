//! Kernels that combine the elements of a row or a column.

use acl_core::f16;
use acl_kernels::Result;
use acl_kernels::internal::*;

use super::row_shapes;
use crate::harness::{Strides, Trial, compare, relative};

/// A matrix whose rows all repeat `pattern`.
fn repeating([rows, cols]: [usize; 2], pattern: &[f32]) -> Vec<f32> {
    (0..rows * cols).map(|at| pattern[at % cols % pattern.len()]).collect()
}

/// What `kernel` makes of `values`, in place or not.
fn transformed(
    trial: &mut Trial,
    shape: [usize; 2],
    values: &[f32],
    kernel: impl FnOnce(Option<Block<'_>>, &mut BlockMut<'_>),
) -> Vec<f32> {
    let mut src = trial.input(&shape, Strides::Rows, values);
    if trial.rng.bool() {
        src.write(|dst| kernel(None, dst));
        return src.values();
    }
    let mut dst = trial.output(&shape, Strides::Rows);
    dst.write(|dst| kernel(Some(src.block()), dst));
    dst.values()
}

fn rows_of(values: &[f32], cols: usize) -> impl Iterator<Item = Vec<f64>> {
    values.chunks(cols).map(|row| row.iter().map(|&x| x.into()).collect())
}

pub fn reduce(trial: &mut Trial) -> Result<()> {
    type Definition = (Fold, fn(f64, f64) -> f64);
    let definitions: [Definition; _] = [
        (Fold::Sum, |total, x| total + x),
        (Fold::SumAbs, |total, x| total + x.abs()),
        (Fold::SumSquare, |total, x| total + x * x),
        (Fold::SumExp { beta: 2.0 }, |total, x| total + (2.0 * x).exp()),
        (Fold::Product, |total, x| total * x),
        (Fold::Max, |total, x| if x.is_nan() || x > total { x } else { total }),
        (Fold::Min, |total, x| if x.is_nan() || x < total { x } else { total }),
    ];
    let kernel = REDUCE.select(&trial.cpu);
    for shape @ [rows, cols] in row_shapes(trial) {
        // With or without centres the terms are near -1, so that a product stays in range.
        let is_centred = trial.rng.usize(..4) > 0;
        let middle = if is_centred { 0.1 } else { -0.95 };
        let mut values: Vec<_> =
            trial.random(rows * cols, 0.1).iter().map(|x| x + middle).collect();
        if rows > 1 {
            values[trial.rng.usize(..rows * cols)] = f32::NAN;
        }
        let src = trial.input(&shape, Strides::Rows, &values);
        for (direction, [count, len], [between, within]) in [
            (Direction::AlongRows, [rows, cols], [cols, 1]),
            (Direction::AcrossRows, [cols, rows], [1, cols]),
        ] {
            let centers: Vec<_> = (0..count).map(|_| 1.0 + trial.rng.f32() * 0.1).collect();
            let centers = is_centred.then(|| trial.slice(&centers));
            for (fold, step) in definitions {
                let mut totals = trial.slice(&vec![-1.0; count]);
                kernel.run(fold, direction, src.block(), centers.as_deref(), &mut totals);
                let expected = (0..count).map(|i| {
                    let center = centers.as_ref().map_or(0.0, |centers| centers[i].into());
                    let terms = (0..len).map(|j| f64::from(values[i * between + j * within]));
                    terms.map(|x| x - center).fold(-1.0, step)
                });
                let what = format_args!("{fold:?} {direction:?} of {shape:?}");
                compare(what, &totals, expected, relative(5e-6));
            }
        }

        let halves = Vec::from_iter(values.into_iter().map(f16::from_f32));
        let (src, mut totals) =
            (trial.input(&shape, Strides::Rows, &halves), trial.slice(&vec![-1.0; cols]));
        kernel.run(Fold::Sum, Direction::AcrossRows, src.block(), None, &mut totals);
        let sum = |col| halves[col..].iter().step_by(cols).fold(-1.0, |sum, x| sum + x.to_f64());
        compare(format_args!("f16 of {shape:?}"), &totals, (0..cols).map(sum), relative(5e-6));
    }
    Ok(())
}

pub fn softmax(trial: &mut Trial) -> Result<()> {
    const EXTREME: [f32; 4] = [1000.0, 1001.0, -1000.0, f32::NEG_INFINITY];
    let kernel = SOFTMAX.select(&trial.cpu);
    for shape @ [rows, cols] in row_shapes(trial) {
        let random = trial.random(rows * cols, 2.0);
        for (values, beta) in [(random, 1.5), (repeating([1, cols], &EXTREME), 1.0)] {
            for log in [false, true] {
                let (form, shape) = (SoftmaxForm { beta, log }, [values.len() / cols, shape[1]]);
                let got = transformed(trial, shape, &values, |src, dst| kernel.run(form, src, dst));
                let expected = rows_of(&values, cols).flat_map(|row| {
                    let max = row.iter().copied().fold(f64::MIN, f64::max);
                    let shifted = move |x: f64| f64::from(beta) * (x - max);
                    let log_sum = row.iter().map(|&x| shifted(x).exp()).sum::<f64>().ln();
                    let logs = row.into_iter().map(move |x| shifted(x) - log_sum);
                    logs.map(|y| if log { y } else { y.exp() })
                });
                compare(format_args!("{form:?} of {shape:?}"), &got, expected, relative(1e-6));
            }
        }
    }
    // Many rows that are shorter than any vector.
    let (form, shape) = (SoftmaxForm { beta: 1.0, log: false }, [4096, 3]);
    let got = transformed(trial, shape, &[1.0; 4096 * 3], |src, dst| kernel.run(form, src, dst));
    assert!(got == [1.0 / 3.0; 4096 * 3], "short rows of ones");
    Ok(())
}

pub fn exp_sum(trial: &mut Trial) -> Result<()> {
    let kernel = EXP_SUM.select(&trial.cpu);
    for shape @ [rows, cols] in row_shapes(trial) {
        // Multiples of 2^-12, so that subtracting a maximum is exact.
        let mut draw = |limit: i32| trial.rng.i32(-(limit << 12)..=0) as f32 / 4096.0;
        let values: Vec<_> = (0..rows * cols).map(|_| draw(90)).collect();
        let maxima: Vec<_> = (0..rows).map(|_| -draw(2)).collect();
        let (maxima, mut sums) = (trial.slice(&maxima), trial.slice(&vec![0.5; rows]));
        let mut block = trial.input(&shape, Strides::Rows, &values);
        block.write(|rows| kernel.run(rows, &maxima, &mut sums));

        let (got, what) = (block.values(), format_args!("{shape:?}"));
        let shifted = values.iter().enumerate().map(|(at, x)| f64::from(x - maxima[at / cols]));
        let expected = shifted.map(|x| if x < -87.0 { 0.0 } else { x.exp() });
        compare(what, &got, expected, |exact| 7.0 * crate::accuracy::ulp(exact));
        let totals = rows_of(&got, cols).map(|row| 0.5 + row.iter().sum::<f64>());
        compare(what, &sums, totals, relative(1e-6));
    }
    Ok(())
}

pub fn layer_norm(trial: &mut Trial) -> Result<()> {
    let kernel = LAYER_NORM.select(&trial.cpu);
    for [rows, cols] in row_shapes(trial).into_iter().chain([[1, 256]]) {
        let [scale, bias] = [(); 2].map(|()| trial.random(cols, 2.0));
        let (scale, bias) = (trial.slice(&scale), trial.slice(&bias));
        let mut inputs = vec![trial.random(rows * cols, 2.0), vec![4321.1; cols]];
        // The mean of this one is an f32 only when its pattern is whole.
        if cols % 4 == 0 {
            inputs.push(repeating([1, cols], &[50000.0, 50001.0, 50002.0, 50003.0]));
        }
        for (values, centered) in inputs.iter().flat_map(|it| [(it, true), (it, false)]) {
            let bias = trial.rng.bool().then_some(&bias[..]);
            let norm = RowNorm { centered, epsilon: 1e-5, scale: &scale, bias };
            let shape = [values.len() / cols, cols];
            let got = transformed(trial, shape, values, |src, dst| kernel.run(norm, src, dst));
            let expected = rows_of(values, cols).flat_map(|row| {
                let mean = if centered { row.iter().sum::<f64>() / cols as f64 } else { 0.0 };
                let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / cols as f64;
                (0..cols).map(move |col| {
                    let unit = (row[col] - mean) / (variance + 1e-5).sqrt();
                    unit * f64::from(norm.scale[col]) + bias.map_or(0.0, |it| f64::from(it[col]))
                })
            });
            compare(format_args!("{shape:?}, centred: {centered}"), &got, expected, relative(1e-5));
        }
    }
    Ok(())
}
