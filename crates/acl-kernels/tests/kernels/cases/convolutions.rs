//! Every method against the definition of a convolution, summed in f64.

use std::ops::Range;

use acl_core::{Shape, TensorView, Window};
use acl_kernels::internal::{ConvKernel, ConvParams, ConvPart, ConvShape};
use acl_kernels::{Activation, ConvMethod, Result};

use crate::harness::{Strides, Trial, compare};

pub fn shape(kernel: [usize; 3], groups: usize, inputs: usize, outputs: usize) -> ConvParams {
    let (strides, dilations) = ([1; 3], [1; 3]);
    ConvParams { kernel, strides, dilations, groups, group_inputs: inputs, group_outputs: outputs }
}

pub fn narrowed<'a>(view: TensorView<'a>, part: &[Range<usize>]) -> Result<TensorView<'a>> {
    part.iter().enumerate().try_fold(view, |view, (axis, range)| view.narrow(axis, range.clone()))
}

/// The sums of products, for row-major operands.
pub fn definition(
    shape: &ConvShape,
    (src, src_dims): (&[f32], [usize; 5]),
    weights: &[f32],
    origin: [isize; 3],
    dst_dims: [usize; 5],
) -> Result<Vec<f64>> {
    let (inputs, [_, height, width]) = (shape.group_inputs, shape.kernel);
    let mut sums = vec![0.0; dst_dims.iter().product()];
    let pixels = Window::from(Shape::new(&dst_dims[..4])?);
    for (index, sums) in pixels.indices().zip(sums.chunks_mut(shape.outputs())) {
        for tap in 0..shape.taps() {
            let offsets = [tap / (height * width), tap / width % height, tap % width];
            let pixel = (0..3).try_fold(index[0], |pixel, i| {
                let at = index[1 + i] * shape.strides[i] + offsets[i] * shape.dilations[i];
                let at = at.checked_add_signed(origin[i]).filter(|&at| at < src_dims[1 + i])?;
                Some(pixel * src_dims[1 + i] + at)
            });
            let Some(pixel) = pixel else { continue };
            for (output, sum) in sums.iter_mut().enumerate() {
                let xs = &src[pixel * src_dims[4] + output / shape.group_outputs * inputs..];
                let ws = &weights[(output * shape.taps() + tap) * inputs..][..inputs];
                *sum += ws.iter().zip(xs).map(|(&w, &x)| f64::from(w) * f64::from(x)).sum::<f64>();
            }
        }
    }
    Ok(sums)
}

/// Checks outputs of `[batch, depth, height, width]`, with a pad of up to two taps before each axis,
/// whole and then a window of them.
fn check(
    trial: &mut Trial,
    shape: ConvParams,
    method: ConvMethod,
    outputs: [usize; 4],
) -> Result<()> {
    let shape = ConvShape::new(shape)?;
    let (rng, [batch, depth, height, width]) = (&mut trial.rng, outputs);
    let mut pad =
        |axis: usize| rng.usize(..=(shape.kernel[axis].min(3) - 1) * shape.dilations[axis]);
    let origin = [0, 1, 2].map(|axis| -(pad(axis) as isize));
    let size = [0, 1, 2].map(|axis| shape.span(axis, outputs[1 + axis]) - pad(axis));
    let src_dims = [batch, size[0], size[1], size[2], shape.groups * shape.group_inputs];
    let dst_dims = [batch, depth, height, width, shape.outputs()];
    let weight_dims = [&[shape.outputs()], &shape.kernel[..], &[shape.group_inputs]].concat();
    let activations = [(Activation::Identity, f64::MIN), (Activation::Relu, 0.0)];
    let (activation, floor) = activations[rng.usize(..2)];
    let (has_bias, has_addend) = (rng.usize(..3) > 0, rng.bool());
    let [mut src, weights, bias, addend] = [&src_dims[..], &weight_dims, &dst_dims[4..], &dst_dims]
        .map(|dims| trial.random(dims.iter().product(), 1.0));
    // It must reach the outputs that read it, and no others.
    if !src.is_empty() && trial.rng.usize(..3) == 0 {
        let at = trial.rng.usize(..src.len());
        src[at] = f32::NAN;
    }

    let sums = definition(&shape, (&src, src_dims), &weights, origin, dst_dims)?;
    let term = |is_used: bool, value: f32| if is_used { f64::from(value) } else { 0.0 };
    let terms = addend.iter().zip(bias.iter().cycle());
    let terms = terms.map(|(&a, &b)| term(has_addend, a) + term(has_bias, b));
    let finish = |(sum, term): (f64, f64)| (sum + term).clamp(floor, f64::MAX);
    let expected: Vec<f64> = sums.into_iter().zip(terms).map(finish).collect();

    let kernel = ConvKernel::new(&trial.cpu, shape, method)?;
    let mut packed = trial.scratch(kernel.packed_len());
    kernel.pack(&trial.input(&weight_dims, Strides::Any, &weights).view(), &mut packed)?;
    let strides = if kernel.needs_adjacent_channels() { Strides::Rows } else { Strides::Any };
    let (src, bias) = (trial.input(&src_dims, strides, &src), trial.slice(&bias));
    let addend = trial.input(&dst_dims, Strides::Rows, &addend);
    let window: [_; 5] = std::array::from_fn(|i| trial.window(dst_dims[i], kernel.steps()[i]));
    let mut compute = |part: &[Range<usize>; 5]| -> Result<Vec<f32>> {
        let mut dst = trial.output(&part.clone().map(|range| range.len()), Strides::Rows);
        let job = ConvPart {
            src: src.view().narrow(0, part[0].clone())?,
            dst: dst.view_mut(),
            origin: [0, 1, 2].map(|i| origin[i] + (part[1 + i].start * shape.strides[i]) as isize),
            first_channel: part[4].start,
            bias: has_bias.then_some(&bias),
            addend: has_addend.then_some(narrowed(addend.view(), part)?),
            activation,
        };
        kernel.run(&packed, job, &mut trial.scratch(kernel.scratch_len(part[3].len())))?;
        Ok(dst.values())
    };

    // These are the bounds that docs/numerics.md states, for inputs and weights within ±1.
    let is_transformed = matches!(method, ConvMethod::Winograd { .. } | ConvMethod::Fft);
    let unit = if is_transformed { 4e-6 } else { 1e-6 };
    let tolerance = unit * ((shape.taps() * shape.group_inputs + 2) as f64).sqrt();
    let whole = compute(&dst_dims.map(|len| 0..len))?;
    let what = format_args!("{method} on {shape:?} giving {outputs:?}");
    compare(what, &whole, expected, |_| tolerance);
    let of_whole = narrowed(TensorView::new(&whole, dst_dims)?, &window)?.to_vec::<f32>()?;
    let is_same = |(a, b): (&f32, &f32)| a == b || a.is_nan() && b.is_nan();
    let agrees = compute(&window)?.iter().zip(&of_whole).all(is_same);
    assert!(agrees, "{what}: {window:?} differs from the whole");
    Ok(())
}

pub fn gemm_over_windows(trial: &mut Trial) -> Result<()> {
    for _ in 0..10 {
        let mut up_to = |most: usize| trial.rng.usize(1..=most);
        let mut shape = shape([2, 3, 3].map(&mut up_to), up_to(2), up_to(5), up_to(19));
        [shape.strides, shape.dilations] = [[2; 3]; 2].map(|most| most.map(&mut up_to));
        let outputs = [2, 2, 3, 5].map(up_to);
        for method in [ConvMethod::Indirect, ConvMethod::Direct] {
            if ConvShape::new(shape)?.allows(method) {
                check(trial, shape, method, outputs)?;
            }
        }
    }
    check(trial, shape([1, 5, 5], 1, 3, 5), ConvMethod::Direct, [1, 1, 18, 3])?;
    check(trial, shape([1, 5, 5], 1, 2, 3), ConvMethod::Indirect, [1, 1, 17, 17])?;
    check(trial, shape([1, 2, 1], 1, 150, 70), ConvMethod::Indirect, [1, 1, 2, 2])?;
    for (kernel, dilations, outputs) in [
        ([1, 3, 3], [1, 6, 7], [1, 1, 7, 6]),
        ([2, 1, 2], [2, 1, 9], [2, 2, 2, 5]),
        ([1, 1, 2], [1, 1, 20], [1, 1, 11, 50]),
    ] {
        let dilated = ConvParams { dilations, ..shape(kernel, 1, 96, 3) };
        check(trial, dilated, ConvMethod::Indirect, outputs)?;
    }
    check(trial, shape([1; 3], 1, 9, 70), ConvMethod::Gemm, [2, 1, 3, 3])?;
    check(trial, shape([1; 3], 2, 0, 3), ConvMethod::Gemm, [1, 1, 2, 2])
}

pub fn depthwise(trial: &mut Trial) -> Result<()> {
    let windows =
        [(3, 1, 1), (3, 2, 1), (5, 1, 1), (5, 2, 1), (7, 1, 1), (7, 2, 1), (2, 3, 2), (12, 1, 1)];
    for (taps, stride, dilation) in windows {
        for (group, groups) in [(1, trial.rng.usize(17..40)), (2, 3), (4, 5), (8, 3)] {
            let plain = shape([1, 3, taps], groups, group, group);
            let shape =
                ConvParams { strides: [1, stride, stride], dilations: [1, 1, dilation], ..plain };
            let outputs = [1, 1, 2, trial.rng.usize(5..15)];
            check(trial, shape, ConvMethod::Depthwise, outputs)?;
        }
    }
    check(trial, shape([1, 3, 3], 70, 1, 1), ConvMethod::Depthwise, [1, 1, 5, 3])?;
    check(trial, shape([3; 3], 5, 1, 1), ConvMethod::Depthwise, [2, 2, 2, 16])
}

/// Each transform is tested on channels that fill a vector and leave a tail, with few on the other
/// side to keep the product small.
fn transformed(trial: &mut Trial, channels: fn(usize) -> [usize; 2]) -> Result<()> {
    let along_one_axis =
        [(3, 6), (5, 4), (7, 2)].map(|(taps, tile)| [(1, taps, tile), (taps, 1, tile)]);
    for &(height, width, tile) in
        [(3, 3, 2), (3, 3, 4), (5, 5, 2)].iter().chain(along_one_axis.as_flattened())
    {
        let [inputs, outputs] = channels(trial.rng.usize(17..24));
        let shape = shape([1, height, width], 1, inputs, outputs);
        check(trial, shape, ConvMethod::Winograd { tile }, [1, 1, 7, 9])?;
    }
    let ([inputs, outputs], method) = (channels(70), ConvMethod::Winograd { tile: 4 });
    check(trial, shape([1, 3, 3], 1, inputs, outputs), method, [2, 1, 5, 13])?;
    let [inputs, outputs] = channels(5);
    check(trial, shape([1, 7, 9], 1, inputs, outputs), ConvMethod::Fft, [1, 1, 11, 9])
}

pub fn many_inputs_transformed(trial: &mut Trial) -> Result<()> {
    transformed(trial, |many| [many, 2])
}

pub fn many_outputs_transformed(trial: &mut Trial) -> Result<()> {
    transformed(trial, |many| [2, many])
}
