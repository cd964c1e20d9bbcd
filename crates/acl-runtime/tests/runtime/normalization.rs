//! Softmax and the normalisations against references in f64.

use acl_runtime::Context;
use acl_runtime::DataType::*;
use acl_runtime::ops::*;

use crate::array::{Array, check, each, for_each_seed, indices, random_shape};

/// The mean and the variance.
fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64)
}

fn inverse_std(variance: f64) -> f64 {
    (variance + 1e-5).powf(-0.5)
}

#[track_caller]
fn check_softmax(x: &Array, options: SoftmaxOptions, expected: &[f64], tolerance: f64) {
    let op = Softmax::new(&Context::default(), &x.info(), &options).unwrap();
    check(&op, &[x], &[expected], tolerance);
}

fn check_softmax_along(x: &Array, axis: usize) {
    let logs = each(&x.shape, |index| {
        let sum: f64 = x.slice(index, &[axis]).iter().map(|x| (1.5 * x).exp()).sum();
        1.5 * x.at(index) - sum.ln()
    });
    let options = SoftmaxOptions::new(axis as isize).beta(1.5);
    check_softmax(x, options.log(true), &logs, 1e-6);
    check_softmax(x, options, &logs.iter().map(|y| y.exp()).collect::<Vec<_>>(), 4e-7);
}

#[test]
fn softmax_along_any_axis() {
    for shape in [[2, 21, 3, 70], [30, 20, 1, 18], [2, 0, 3, 1]] {
        (0..4).for_each(|axis| check_softmax_along(&Array::random(&shape, 1), axis));
    }
}

#[test]
fn softmax_of_random_shapes() {
    for_each_seed(30, |rng| {
        let rank = rng.usize(1..6);
        check_softmax_along(&Array::random(&random_shape(rng, rank, 1000), 1), rng.usize(..rank));
    });
}

#[test]
fn a_nan_spreads_over_its_softmax() {
    let options = SoftmaxOptions::new(-1);
    check_softmax(&Array::row(F32, &[f64::NAN, 1.0]), options, &[f64::NAN; 2], 0.0);
}

#[test]
fn layer_and_rms_norm_over_any_trailing_axes() {
    let (ctx, x) = (Context::default(), Array::random(&[3, 4, 21], 1));
    for (axis, scale) in [(2, &[21][..]), (1, &[4, 21]), (0, &[3, 4, 21]), (2, &[4, 1]), (1, &[21])]
    {
        let (scale, bias) = (Array::random(scale, 2), Array::random(scale, 3));
        let axes: Vec<_> = (axis..3).collect();
        let stats = |index: &[usize]| moments(&x.slice(index, &axes));
        let norm = |options: LayerNormOptions| {
            LayerNorm::new(&ctx, &x.info(), &scale.info(), None, &options).unwrap()
        };

        let y = each(&x.shape, |i| {
            (x.at(i) - stats(i).0) * inverse_std(stats(i).1) * scale.at(i) + bias.at(i)
        });
        let options = LayerNormOptions::new(axis as isize);
        check(&norm(options), &[&x, &scale, &bias], &[&y], 1e-6);
        let outer = [&x.shape[..axis], &vec![1; 3 - axis]].concat();
        let (mean, unit) =
            (each(&outer, |i| stats(i).0), each(&outer, |i| inverse_std(stats(i).1)));
        check(&norm(options.statistics(true)), &[&x, &scale, &bias], &[&y, &mean, &unit], 1e-6);

        let y = each(&x.shape, |i| {
            x.at(i) * inverse_std(stats(i).0.powi(2) + stats(i).1) * scale.at(i)
        });
        check(&norm(LayerNormOptions::rms(axis as isize)), &[&x, &scale], &[&y], 1e-6);
    }
}

#[test]
fn group_norm_takes_parameters_by_channel_or_by_group() {
    let x = Array::random(&[2, 6, 5, 7], 1);
    let cases = [
        (GroupNormOptions::new(2), 6),
        (GroupNormOptions::new(3), 3),
        (GroupNormOptions::instance(), 6),
    ];
    for (options, len) in cases {
        let (scale, bias) = (Array::random(&[len], 2), Array::random(&[len], 3));
        let group_len = 6 / options.groups.unwrap_or(6);
        let y = each(&x.shape, |i| {
            let group = x.values.chunks(group_len * 35).nth((i[0] * 6 + i[1]) / group_len).unwrap();
            let ((mean, variance), at) = (moments(group), [i[1] * len / 6]);
            (x.at(i) - mean) * inverse_std(variance) * scale.at(&at) + bias.at(&at)
        });
        let op =
            GroupNorm::new(&Context::default(), &x.info(), &scale.info(), &bias.info(), &options);
        check(&op.unwrap(), &[&x, &scale, &bias], &[&y], 2e-6);
    }
}

#[test]
fn batch_norm_in_inference_and_training() {
    let x = Array::random(&[2, 19, 3, 4], 1);
    let [scale, bias, mean] = [2, 3, 4].map(|seed| Array::random(&[19], seed));
    let variance = Array::random(&[19], 5).map(F32, |x| x + 2.5);
    let inputs = [&x, &scale, &bias, &mean, &variance];
    let op = |options| BatchNorm::new(&Context::default(), &x.info(), [&scale.info(); 4], &options);
    let normalized = |stats: &dyn Fn(usize) -> (f64, f64)| {
        each(&x.shape, |i| {
            let (mean, variance) = stats(i[1]);
            (x.at(i) - mean) * inverse_std(variance) * scale.values[i[1]] + bias.values[i[1]]
        })
    };
    let y = normalized(&|channel| (mean.values[channel], variance.values[channel]));
    check(&op(BatchNormOptions::default()).unwrap(), &inputs, &[&y], 1e-6);

    let batch = |channel| moments(&x.slice(&[0, channel, 0, 0], &[0, 2, 3]));
    let new_mean = each(&[19], |i| 0.75 * mean.at(i) + 0.25 * batch(i[0]).0);
    let new_variance = each(&[19], |i| 0.75 * variance.at(i) + 0.25 * batch(i[0]).1);
    let training = op(BatchNormOptions::default().training(0.75)).unwrap();
    check(&training, &inputs, &[&normalized(&batch), &new_mean, &new_variance], 2e-6);
}

#[test]
fn lrn_sums_the_neighbours_that_exist() {
    let (few, many) = (Array::random(&[2, 7, 3, 5], 1), Array::random(&[1, 300, 2], 2));
    let short = [1, 4, 5, 99, usize::MAX].map(|size| (&few, size));
    for (x, size) in short.into_iter().chain([(&many, 130), (&many, 401)]) {
        let y = each(&x.shape, |i| {
            let window = i[1].saturating_sub((size - 1) / 2)..(i[1] + size / 2 + 1).min(x.shape[1]);
            let sum: f64 = x.slice(i, &[1])[window].iter().map(|x| x * x).sum();
            x.at(i) / (2.0 + 0.5 / size as f64 * sum).powf(0.75)
        });
        let options = LrnOptions::new(size).alpha(0.5).bias(2.0);
        check(&Lrn::new(&Context::default(), &x.info(), &options).unwrap(), &[x], &[&y], 5e-7);
    }
}

#[test]
fn slices_are_normalised_along_any_axes() {
    let x = Array::random(&[3, 5, 2, 19], 11);
    for axes in [&[3][..], &[1], &[2, 3], &[0, 2, 3]] {
        for (norm, epsilon) in [
            (Norm::L1, 0.0),
            (Norm::L2, 6.0),
            (Norm::MeanVariance, 0.25),
            (Norm::MeanDeviation, 0.25),
        ] {
            let expected = each(&x.shape, |i| {
                let slice = x.slice(i, axes);
                let sum = |f: &dyn Fn(f64) -> f64| slice.iter().map(|&x| f(x)).sum::<f64>();
                let (count, x) = (slice.len() as f64, x.at(i));
                let mean = sum(&|x| x) / count;
                let variance = sum(&|x| (x - mean).powi(2)) / count;
                let unit = match norm {
                    Norm::L1 => x / sum(&f64::abs),
                    Norm::L2 => x / sum(&|x| x * x).max(epsilon).sqrt(),
                    Norm::MeanVariance => (x - mean) / (variance + epsilon).sqrt(),
                    _ => (x - mean) / (variance.sqrt() + epsilon),
                };
                3.0 * unit - 1.0
            });
            let axes: Vec<_> = axes.iter().map(|&axis| axis as isize).collect();
            let options = NormalizeOptions::new(norm, axes).epsilon(epsilon as f32);
            let op =
                Normalize::new(&Context::default(), &x.info(), &options.scale(3.0).offset(-1.0));
            check(&op.unwrap(), &[&x], &[&expected], 2e-6);
        }
    }
}

#[test]
fn l2_norms_survive_squares_beyond_f32() {
    let x = Array::new(F32, &[4, 2], &[3e30, 4e30, 3e-30, -4e-30, 0.0, 0.0, 3.0, 4.0]);
    let op = Normalize::new(&Context::default(), &x.info(), &NormalizeOptions::new(Norm::L2, [-1]));
    check(&op.unwrap(), &[&x], &[&[0.6, 0.8, 0.6, -0.8, 0.0, 0.0, 0.6, 0.8]], 1e-6);
}

#[test]
fn lrn_sums_within_a_map() {
    let x = Array::random(&[2, 3, 4, 18], 12);
    for (window, reach, count) in [(LrnWindow::Row, 0, 3.0), (LrnWindow::Square, 1, 9.0)] {
        let expected = each(&x.shape, |i| {
            let near = |j: &Vec<usize>| j[0].abs_diff(i[2]) <= reach && j[1].abs_diff(i[3]) <= 1;
            let squares =
                indices(&[4, 18]).filter(near).map(|j| x.at(&[i[0], i[1], j[0], j[1]]).powi(2));
            x.at(i) / (1.0 + 2.0 * squares.sum::<f64>() / count).powf(0.75)
        });
        let op =
            Lrn::new(&Context::default(), &x.info(), &LrnOptions::new(3).window(window).alpha(2.0));
        check(&op.unwrap(), &[&x], &[&expected], 1e-6);
    }
    let matrix = Array::random(&[2, 3], 0).info();
    assert!(Lrn::validate(&matrix, &LrnOptions::new(3).window(LrnWindow::Row)).is_err());
}
