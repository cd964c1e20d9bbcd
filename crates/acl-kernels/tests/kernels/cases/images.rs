//! Pooling, and the transpositions between layouts.

use acl_core::{Element, Shape, Window, f16};
use acl_kernels::internal::{CopyKernel, PoolAxis, PoolAxisParams, PoolKernel};
use acl_kernels::{PoolKind, Result};

use super::convolutions::{Float, nearest};
use crate::harness::{Strides, Trial, compare};

/// What `kind` makes of the elements of a window, of whose taps `counted` count towards a mean.
fn pooled(kind: PoolKind, values: impl Iterator<Item = f64>, counted: f64) -> f64 {
    match kind {
        PoolKind::Max => {
            values.fold(f64::NEG_INFINITY, |max, x| if x.is_nan() || x > max { x } else { max })
        }
        PoolKind::Average => values.sum::<f64>() / counted,
        PoolKind::L2 => (values.map(|x| x * x).sum::<f64>() / counted).sqrt(),
        PoolKind::Norm { p } => {
            values.map(|x| x.abs().powi(p as i32)).sum::<f64>().powf(f64::from(p).recip())
        }
        _ => unreachable!("{kind:?} has no definition here"),
    }
}

pub fn pooling(trial: &mut Trial) -> Result<()> {
    let kernel = PoolKernel::select(&trial.cpu);
    let norms = [1, 2, 5].map(|p| PoolKind::Norm { p });
    let kinds = [PoolKind::Max, PoolKind::Average, PoolKind::L2].into_iter().chain(norms);
    let channels = (1..=18).chain(65..=70);
    check_pooling::<f32>(trial, kernel, Strides::Rows, SMALL, channels.zip(kinds.clone().cycle()))?;
    // Large windows take two passes, and few channels take vectors along the width.
    let channels = [1, 2, 3, 5, 67].repeat(6).into_iter();
    let kinds = kinds.clone().take(2).cycle().take(20).chain(kinds.cycle());
    check_pooling::<f32>(trial, kernel, Strides::Packed, LARGE, channels.zip(kinds))
}

pub fn half_maxima(trial: &mut Trial) -> Result<()> {
    let kernel = PoolKernel::select_half(&trial.cpu);
    let cases = (1..=9).chain([16, 21]).map(|pairs| (2 * pairs, PoolKind::Max));
    check_pooling::<f16>(trial, kernel, Strides::Packed, SMALL, cases.clone())?;
    check_pooling::<f16>(trial, kernel, Strides::Packed, LARGE, cases.take(4))
}

/// The most along each axis, of an image and of a window's taps.
type Extents = [[usize; 3]; 2];
const SMALL: Extents = [[2, 3, 7], [2, 2, 3]];
const LARGE: Extents = [[2, 5, 40], [2, 5, 9]];

/// Each case has a number of channels, and gets random windows.
fn check_pooling<T: Float>(
    trial: &mut Trial,
    kernel: PoolKernel,
    strides: Strides,
    [sizes, windows]: Extents,
    cases: impl Iterator<Item = (usize, PoolKind)>,
) -> Result<()> {
    for (channels, kind) in cases {
        let rng = &mut trial.rng;
        let size = sizes.map(|most| rng.usize(1..=most));
        let axes = [0, 1, 2].map(|axis| {
            let [taps, stride, dilation] = [windows[axis], 3, 2].map(|most| rng.usize(1..=most));
            let (pad, size) = (rng.usize(..taps) as isize, size[axis] as isize);
            let counted = if rng.bool() { 0..size } else { -pad..size + pad };
            PoolAxis::new(PoolAxisParams { taps, stride, dilation, origin: -pad, counted }).unwrap()
        });
        let part = [0, 1, 2].map(|i| trial.window(size[i].div_ceil(axes[i].stride), 1));
        let src_dims = [2, size[0], size[1], size[2], channels];
        let dst_dims = [2, part[0].len(), part[1].len(), part[2].len(), channels];
        let mut values = trial.random(src_dims.iter().product(), 0.5);
        let spoilt = trial.rng.usize(..values.len());
        values[spoilt] = f32::NAN;

        let elements = nearest::<T>(&values);
        let values = Vec::<f32>::from_iter(elements.iter().map(|&it| it.into()));
        let src = trial.input(&src_dims, strides, &elements);
        let mut dst = trial.output::<T>(&dst_dims, strides);
        kernel.run(kind, &axes, &src.view(), part.clone().map(|it| it.start), dst.view_mut())?;

        let mut expected = Vec::new();
        for index in Window::from(Shape::new(&dst_dims[..4])?).indices() {
            let (mut pixels, mut counted) = (vec![index[0]], 1);
            for (i, axis) in axes.iter().enumerate() {
                let start = axis.origin + ((part[i].start + index[1 + i]) * axis.stride) as isize;
                let taps = (0..axis.taps).map(|tap| start + (tap * axis.dilation) as isize);
                counted *= taps.clone().filter(|at| axis.counted.contains(at)).count();
                let inside = taps.filter(|at| (0..size[i] as isize).contains(at));
                let along = |pixel| inside.clone().map(move |at| pixel * size[i] + at as usize);
                pixels = pixels.into_iter().flat_map(along).collect();
            }
            expected.extend((0..channels).map(|channel| {
                let window = pixels.iter().map(|pixel| values[pixel * channels + channel].into());
                pooled(kind, window, counted.max(1) as f64)
            }));
        }
        let what = format_args!("{kind:?} of {src_dims:?} by {axes:?}");
        let got = Vec::from_iter(dst.values().into_iter().map(T::into));
        compare(what, &got, expected, crate::harness::relative(2e-7));
    }
    Ok(())
}

pub fn transposition(trial: &mut Trial) -> Result<()> {
    // These bits are signalling NaNs as floats, and must arrive unchanged.
    check_transposition(trial, |at| 0x7f80_0001 + at as u32)?;
    check_transposition(trial, |at| 0x7c01 + at as u16)?;
    check_transposition(trial, |at| (at % 251) as u8)
}

fn check_transposition<T: Element + Eq>(trial: &mut Trial, value: fn(usize) -> T) -> Result<()> {
    let kernel = CopyKernel::select(&trial.cpu);
    let thin = (2..=4).flat_map(|few| [3, 16, 17, 50].map(|many| [(few, many), (many, few)]));
    for (rows, cols) in thin.flatten().chain([(5, 9), (16, 16), (17, 33), (70, 5), (65, 67)]) {
        // Thin matrices have a path of their own when they are packed.
        for strides in [Strides::Packed, Strides::Rows] {
            let values: Vec<T> = (0..2 * rows * cols).map(value).collect();
            let src = trial.input(&[2, rows, cols], strides, &values);
            let mut dst = trial.output::<T>(&[2, cols, rows], strides);
            kernel.run(&src.view().permute(&[0, 2, 1])?, dst.view_mut())?;
            let expected = (0..values.len()).map(|at| {
                let (plane, col, row) = (at / (rows * cols), at / rows % cols, at % rows);
                value((plane * rows + row) * cols + col)
            });
            assert!(dst.values().into_iter().eq(expected), "{rows} by {cols}, {strides:?}");
        }
    }
    Ok(())
}
