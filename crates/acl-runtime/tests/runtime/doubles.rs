//! Operators on f64, to tolerances that f32 could not keep.

use acl_runtime::DataType::{F32, F64};
use acl_runtime::ops::*;
use acl_runtime::{Context, Result};

use crate::array::{Array, check, check_as, each};
use crate::halves::definitions::activations;

const TOLERANCE: f64 = 1e-13;

fn doubles(shape: &[usize], seed: u64) -> Array {
    Array::random(shape, seed).map(F64, |x| x * std::f64::consts::E)
}

fn mean(values: impl IntoIterator<Item = f64, IntoIter: ExactSizeIterator>) -> f64 {
    let values = values.into_iter();
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The mean and the variance of the slice through `index`.
fn moments(x: &Array, index: &[usize], axes: &[usize]) -> (f64, f64) {
    let slice = x.slice(index, axes);
    let centre = mean(slice.clone());
    (centre, mean(slice.iter().map(|x| (x - centre).powi(2))))
}

#[test]
fn every_activation_is_computed_in_f64() -> Result<()> {
    let mut x = doubles(&[3, 20], 1);
    x.values[..5].copy_from_slice(&[f64::NAN, f64::INFINITY, 0.0, 900.0, -900.0]);
    for function in activations() {
        let op = ElementwiseActivation::new(&Context::default(), &x.info(), function.kind)?;
        check(&op, &[&x], &[&x.map(F64, function.exact).values], TOLERANCE);
    }
    Ok(())
}

#[test]
fn softmax_runs_along_any_axis() -> Result<()> {
    let x = doubles(&[3, 70, 11], 2);
    for (axis, log) in [(0, false), (1, true), (2, false)] {
        let expected = each(&x.shape, |i| {
            let share =
                1.0 / x.slice(i, &[axis]).iter().map(|y| (0.5 * (y - x.at(i))).exp()).sum::<f64>();
            if log { share.ln() } else { share }
        });
        let options = SoftmaxOptions::new(axis as isize).beta(0.5).log(log);
        check(
            &Softmax::new(&Context::default(), &x.info(), &options)?,
            &[&x],
            &[&expected],
            TOLERANCE,
        );
    }
    Ok(())
}

#[test]
fn log_softmax_keeps_small_logarithms_and_spreads_nan() -> Result<()> {
    let (low, nan) = (f64::NEG_INFINITY, f64::NAN);
    let x = Array::new(F64, &[5, 2], &[0.0, -50.0, low, 1.0, low, low, -low, 0.0, nan, 0.0]);
    let expected = [-(-50f64).exp(), -50.0, low, 0.0, nan, nan, nan, nan, nan, nan];
    let op = Softmax::new(&Context::default(), &x.info(), &SoftmaxOptions::new(1).log(true))?;
    check_as(&op, &[&x], Clone::clone, &[&expected], |it| TOLERANCE * it.abs());
    Ok(())
}

#[test]
fn layer_norm_broadcasts_its_parameters_and_gives_statistics_in_f32() -> Result<()> {
    let (x, scale, bias) = (doubles(&[2, 3, 4, 5], 3), doubles(&[4, 1], 4), doubles(&[5], 5));
    let unit = |i: &[usize]| (moments(&x, i, &[2, 3]).1 + 0.25).sqrt().recip();
    let centre = |i: &[usize]| moments(&x, i, &[2, 3]).0;
    let y = each(&x.shape, |i| (x.at(i) - centre(i)) * unit(i) * scale.at(i) + bias.at(i));
    let [means, units] = [each(&[2, 3, 1, 1], centre), each(&[2, 3, 1, 1], unit)]
        .map(|it| Array::row(F32, &it).values);
    let options = LayerNormOptions::new(2).epsilon(0.25).statistics(true);
    let op = LayerNorm::new(
        &Context::default(),
        &x.info(),
        &scale.info(),
        Some(&bias.info()),
        &options,
    )?;
    check(&op, &[&x, &scale, &bias], &[&y, &means, &units], TOLERANCE);
    Ok(())
}

#[test]
fn slices_are_normalised_by_each_formula() -> Result<()> {
    let (x, axes) = (doubles(&[4, 3, 5], 6), [0, 2]);
    for norm in [Norm::L1, Norm::L2, Norm::MeanVariance, Norm::MeanDeviation] {
        let expected = each(&x.shape, |i| {
            let ((centre, variance), slice) = (moments(&x, i, &axes), x.slice(i, &axes));
            match norm {
                Norm::L1 => x.at(i) / slice.iter().map(|x| x.abs()).sum::<f64>(),
                Norm::L2 => x.at(i) / slice.iter().map(|x| x * x).sum::<f64>().sqrt(),
                Norm::MeanVariance => (x.at(i) - centre) / (variance + 0.5).sqrt(),
                _ => (x.at(i) - centre) / (variance.sqrt() + 0.5),
            }
        });
        let options = NormalizeOptions::new(norm, [0, 2]).epsilon(0.5);
        check(
            &Normalize::new(&Context::default(), &x.info(), &options)?,
            &[&x],
            &[&expected],
            TOLERANCE,
        );
    }
    Ok(())
}

#[test]
fn batch_norm_infers_but_does_not_train() -> Result<()> {
    let (x, terms) =
        (doubles(&[2, 3, 4], 7), [8, 9, 10, 11].map(|it| doubles(&[3], it).map(F64, f64::abs)));
    let expected = each(&x.shape, |i| {
        let [scale, bias, centre, variance] = terms.each_ref().map(|it| it.values[i[1]]);
        ((x.at(i) - centre) / (variance + 0.5).sqrt() * scale + bias).tanh()
    });
    let (options, info) =
        (BatchNormOptions::default().epsilon(0.5).activation(Activation::TANH), terms[0].info());
    let op = BatchNorm::new(&Context::default(), &x.info(), [&info; 4], &options)?;
    check(&op, &Vec::from_iter([&x].into_iter().chain(&terms)), &[&expected], TOLERANCE);
    assert!(BatchNorm::validate(&x.info(), [&info; 4], &options.training(0.9)).is_err());
    Ok(())
}

#[test]
fn max_pooling_keeps_every_digit() -> Result<()> {
    let (x, options) = (doubles(&[2, 3, 5, 4], 12), PoolOptions::default().kernel([2, 1]));
    let expected = each(&[2, 3, 4, 4], |i| x.at(i).max(x.at(&[i[0], i[1], i[2] + 1, i[3]])));
    check(&Pool::new(&Context::default(), &x.info(), &options)?, &[&x], &[&expected], 0.0);
    Ok(())
}

#[test]
fn places_and_pixels_are_interpolated_in_f64() -> Result<()> {
    // Linear interpolation gives a plane back exactly.
    let plane = |x: f64, y: f64| x / 3.0 - y / 7.0;
    let image = Array::new(F64, &[1, 1, 5, 5], &each(&[5, 5], |i| plane(i[1] as f64, i[0] as f64)));
    let (ctx, grid) = (Context::default(), doubles(&[1, 3, 4, 2], 13).map(F64, |x| x / 6.0));
    let expected =
        Vec::from_iter(grid.values.chunks(2).map(|it| plane(2.0 * it[0] + 2.0, 2.0 * it[1] + 2.0)));
    let op = GridSample::new(
        &ctx,
        &image.info(),
        &grid.info(),
        &GridSampleOptions::default().align_corners(true),
    )?;
    check(&op, &[&image, &grid], &[&expected], TOLERANCE);

    let inputs =
        [&image, &Array::new(F64, &[1, 4], &[0.1, 0.3, 3.3, 2.1]), &Array::row(F32, &[0.0])];
    let options = RoiPoolOptions::new(RoiMethod::Align { samples: 2, half_pixel: false }, [1, 1]);
    let op = RoiPool::new(&ctx, inputs.map(Array::info).each_ref(), &options)?;
    check(&op, &inputs, &[&[plane(1.7, 1.2)]], TOLERANCE);
    Ok(())
}
