//! Fourier transforms against the defining sums in f64.

use std::f64::consts::TAU;

use acl_runtime::DataType::*;
use acl_runtime::ops::*;
use acl_runtime::{Context, Operator, Result, TensorInfo};

use crate::array::{Array, check, each};

/// The whole transform of `len` points along `axis`.
fn dft(x: &Array, axis: usize, len: usize, inverse: bool) -> Array {
    let (mut shape, last) = (x.shape.clone(), x.shape.len() - 1);
    (shape[axis], shape[last]) = (len, 2);
    let (sign, scale) = if inverse { (1.0, 1.0 / len as f64) } else { (-1.0, 1.0) };
    let values = each(&shape, |i| {
        let line = x.slice(i, &[axis, last]);
        let term = |(n, number): (usize, &[f64])| {
            let (sin, cos) = (sign * TAU * (n * i[axis]) as f64 / len as f64).sin_cos();
            let (re, im) = (number[0], number.get(1).unwrap_or(&0.0));
            [re * cos - im * sin, re * sin + im * cos][i[last]]
        };
        scale * line.chunks(x.shape[last]).take(len).enumerate().map(term).sum::<f64>()
    });
    Array::new(F64, &shape, &values)
}

/// The first `len` positions along `axis`.
fn head(x: &Array, axis: usize, len: usize) -> Array {
    let mut shape = x.shape.clone();
    shape[axis] = len;
    Array::new(F64, &shape, &each(&shape, |i| x.at(i)))
}

fn fft(x: &Array, options: &FftOptions) -> Fft {
    Fft::new(&Context::default(), &x.info(), options).unwrap()
}

#[test]
fn any_length_is_transformed_either_way() {
    for len in [1, 2, 3, 8, 11, 30, 47, 64, 83] {
        for (parts, inverse) in [(1, false), (2, false), (2, true)] {
            let x = Array::random(&[2, len, parts], len as u64);
            let op = fft(&x, &FftOptions::new([-2]).inverse(inverse));
            check(&op, &[&x], &[&dft(&x, 1, len, inverse).values], 2e-5);
        }
    }
}

#[test]
fn lines_are_cut_or_padded_along_any_axis() {
    let x = Array::random(&[2, 6, 7, 53, 2], 1);
    for (axis, len) in [(0, 5), (1, 4), (1, 9), (3, 10)] {
        let op = fft(&x, &FftOptions::new([axis as isize]).lens([len]));
        check(&op, &[&x], &[&dft(&x, axis, len, false).values], 1e-5);
    }
    let empty = Array::random(&[0, 0, 1], 1);
    check(&fft(&empty, &FftOptions::new([0, 1]).lens([2, 3])), &[&empty], &[&[0.0; 12]], 0.0);
}

#[test]
fn real_images_go_to_half_a_spectrum_and_back() {
    for [rows, cols] in [[6, 40], [5, 7]] {
        let x = Array::random(&[3, rows, cols, 1], 2);
        let whole = dft(&dft(&x, 2, cols, false), 1, rows, false);
        let (options, half) = (FftOptions::new([1, 2]), head(&whole, 2, cols / 2 + 1));
        check(&fft(&x, &options), &[&x], &[&whole.values], 2e-5);
        let options = options.one_sided(true);
        check(&fft(&x, &options), &[&x], &[&half.values], 2e-5);
        let half = half.map(F32, |x| x);
        check(&fft(&half, &options.inverse(true).lens([rows, cols])), &[&half], &[&x.values], 2e-6);
    }
}

#[test]
fn narrow_floats_are_transformed_in_f32() {
    let x = Array::random(&[60, 2], 3).map(F16, |x| x);
    check(&fft(&x, &FftOptions::new([0])), &[&x], &[&dft(&x, 0, 60, false).values], 1e-3);
}

#[test]
fn bad_transforms_are_errors() -> Result<()> {
    let (src, along) = (TensorInfo::new([3, 4, 2], F32)?, FftOptions::new([1]));
    let bad = [
        FftOptions::new([]),
        FftOptions::new([-1]),
        FftOptions::new([1, -2]),
        along.clone().lens([0]),
        along.clone().lens([usize::MAX]),
        along.clone().one_sided(true),
    ];
    assert!(bad.iter().all(|options| Fft::validate(&src, options).is_err()));
    let op = Fft::new(&Context::default(), &src, &along)?;
    op.output_infos(&[TensorInfo::new([9, 4, 1], F32)?])?;
    assert_eq!(
        op.output_infos(&[TensorInfo::new([3, 5, 2], F32)?]).unwrap_err().to_string(),
        "Fft: src is f32[3, 5, 2], but it was configured for [4 points along axis 1]"
    );
    Ok(())
}

#[test]
fn complex_products_broadcast() -> Result<()> {
    let a = Array::random(&[90, 101, 2], 4);
    for shape in [&[90, 101, 2][..], &[101, 2], &[90, 1, 2], &[2]] {
        let b = Array::random(shape, 5);
        let expected = each(&a.shape, |i| {
            let [[p, q], [r, s]] = [&a, &b].map(|x| [0, 1].map(|part| x.at(&[i[0], i[1], part])));
            [p * r - q * s, p * s + q * r][i[2]]
        });
        let op = ComplexMul::new(&Context::default(), &a.info(), &b.info())?;
        check(&op, &[&a, &b], &[&expected], 1e-6);
    }
    assert!(ComplexMul::validate(&a.info(), &TensorInfo::new([101, 1], F32)?).is_err());
    Ok(())
}

#[test]
fn doubles_are_transformed_in_f64() {
    let x = Array::random(&[2, 37, 3, 2], 4).map(F64, |x| x / 3.0);
    for inverse in [false, true] {
        let op = fft(&x, &FftOptions::new([1]).inverse(inverse));
        check(&op, &[&x], &[&dft(&x, 1, 37, inverse).values], 1e-12);
    }
}

#[test]
fn each_whole_frame_is_windowed_and_transformed() {
    let cases = [(20, 5, 1, true), (7, 9, 1, true), (6, 1, 1, false), (8, 3, 2, false)];
    for (frame_len, hop, parts, one_sided) in cases.into_iter().chain([(303, 1, 1, true)]) {
        for (data_type, has_window, tolerance) in [(F32, true, 2e-5), (F64, false, 1e-10)] {
            let x = Array::random(&[2, 303, parts], 5).map(data_type, |x| x / 3.0);
            let window = has_window.then(|| Array::random(&[frame_len], 6));
            let shape = [2, (303 - frame_len) / hop + 1, frame_len, parts];
            let frames = each(&shape, |i| {
                x.at(&[i[0], i[1] * hop + i[2], i[3]])
                    * window.as_ref().map_or(1.0, |w| w.values[i[2]])
            });
            let whole = dft(&Array::new(F64, &shape, &frames), 2, frame_len, false);
            let expected = head(&whole, 2, if one_sided { frame_len / 2 + 1 } else { frame_len });

            let options = StftOptions::new(frame_len, hop).one_sided(one_sided);
            let info = window.as_ref().map(Array::info);
            let op = Stft::new(&Context::default(), &x.info(), info.as_ref(), &options).unwrap();
            check(
                &op,
                &Vec::from_iter([&x].into_iter().chain(&window)),
                &[&expected.values],
                tolerance,
            );
        }
    }
}
