//! Every method against the definition of a convolution, summed in f64.

use std::ops::Range;

use acl_core::{DataType, Element, Shape, TensorView, Window, f16};
use acl_kernels::internal::{ConvKernel, ConvParams, ConvPart, ConvShape};
use acl_kernels::{Activation, ConvMethod, CpuInfo, GemmKernel, Result};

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

/// An element of images.
pub trait Float: Element + Into<f32> {
    /// The bounds that docs/numerics.md states, for plain methods and for transforms. They are for
    /// inputs and weights within ±1, and grow by the root of the depth.
    const ERRORS: [f64; 2];

    fn nearest(x: f32) -> Self;
    fn kernel(cpu: &CpuInfo, shape: ConvShape, method: ConvMethod) -> ConvKernel;
}

impl Float for f32 {
    const ERRORS: [f64; 2] = [1e-6, 4e-6];

    fn nearest(x: f32) -> Self {
        x
    }

    fn kernel(cpu: &CpuInfo, shape: ConvShape, method: ConvMethod) -> ConvKernel {
        ConvKernel::new(cpu, shape, method).unwrap()
    }
}

impl Float for f16 {
    const ERRORS: [f64; 2] = [5e-3, 2e-2];

    fn nearest(x: f32) -> Self {
        f16::from_f32(x)
    }

    fn kernel(cpu: &CpuInfo, shape: ConvShape, method: ConvMethod) -> ConvKernel {
        ConvKernel::half(cpu, shape, method).unwrap()
    }
}

pub fn nearest<T: Float>(values: &[f32]) -> Vec<T> {
    values.iter().map(|&x| T::nearest(x)).collect()
}

/// Checks outputs of `[batch, depth, height, width]`, with a pad of up to two taps before each axis,
/// whole and then a window of them.
fn check<T: Float>(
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
    let (activation, [floor, ceiling]) = [
        (Activation::Identity, [f64::MIN, f64::MAX]),
        (Activation::Relu, [0.0, f64::MAX]),
        (Activation::Clamp { min: -0.5, max: 1.25 }, [-0.5, 1.25]),
    ][rng.usize(..3)];
    let (has_bias, has_addend) = (rng.usize(..3) > 0, rng.bool());
    let [mut src, weights, bias, addend] = [&src_dims[..], &weight_dims, &dst_dims[4..], &dst_dims]
        .map(|dims| trial.random(dims.iter().product(), 1.0))
        .map(|values| Vec::from_iter(nearest::<T>(&values).into_iter().map(T::into)));
    // It must reach the outputs that read it, and no others.
    if !src.is_empty() && trial.rng.usize(..3) == 0 {
        let at = trial.rng.usize(..src.len());
        src[at] = f32::NAN;
    }

    let sums = definition(&shape, (&src, src_dims), &weights, origin, dst_dims)?;
    let term = |is_used: bool, value: f32| if is_used { f64::from(value) } else { 0.0 };
    let terms = addend.iter().zip(bias.iter().cycle());
    let terms = terms.map(|(&a, &b)| term(has_addend, a) + term(has_bias, b));
    let finish = |(sum, term): (f64, f64)| (sum + term).clamp(floor, ceiling);
    let expected: Vec<f64> = sums.into_iter().zip(terms).map(finish).collect();

    let kernel = T::kernel(&trial.cpu, shape, method);
    let mut packed = trial.scratch(kernel.packed_len());
    kernel.pack(&trial.input::<f32>(&weight_dims, Strides::Any, &weights).view(), &mut packed)?;
    let (pixels, bias) = (Strides::RowsOf(size_of::<f32>() / size_of::<T>()), trial.slice(&bias));
    let strides = if kernel.needs_adjacent_channels() { pixels } else { Strides::Any };
    let src = trial.input(&src_dims, strides, &nearest::<T>(&src));
    let addend = trial.input(&dst_dims, pixels, &nearest::<T>(&addend));
    let window: [_; 5] = std::array::from_fn(|i| trial.window(dst_dims[i], kernel.steps()[i]));
    let mut compute = |part: &[Range<usize>; 5]| -> Result<Vec<f32>> {
        let mut dst = trial.output::<T>(&part.clone().map(|range| range.len()), pixels);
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
        Ok(dst.values().into_iter().map(T::into).collect())
    };

    let is_transformed = matches!(method, ConvMethod::Winograd { .. } | ConvMethod::Fft);
    let unit = T::ERRORS[usize::from(is_transformed)];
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
                check::<f32>(trial, shape, method, outputs)?;
            }
        }
    }
    check::<f32>(trial, shape([1, 5, 5], 1, 3, 5), ConvMethod::Direct, [1, 1, 18, 3])?;
    check::<f32>(trial, shape([1, 5, 5], 1, 2, 3), ConvMethod::Indirect, [1, 1, 17, 17])?;
    check::<f32>(trial, shape([1, 2, 1], 1, 150, 70), ConvMethod::Indirect, [1, 1, 2, 2])?;
    for (kernel, dilations, outputs) in [
        ([1, 3, 3], [1, 6, 7], [1, 1, 7, 6]),
        ([2, 1, 2], [2, 1, 9], [2, 2, 2, 5]),
        ([1, 1, 2], [1, 1, 20], [1, 1, 11, 50]),
    ] {
        let dilated = ConvParams { dilations, ..shape(kernel, 1, 96, 3) };
        check::<f32>(trial, dilated, ConvMethod::Indirect, outputs)?;
    }
    check::<f32>(trial, shape([1; 3], 1, 9, 70), ConvMethod::Gemm, [2, 1, 3, 3])?;
    check::<f32>(trial, shape([1; 3], 2, 0, 3), ConvMethod::Gemm, [1, 1, 2, 2])
}

/// Outputs of so many vectors of half precision on the trial's CPU. The last may be partly filled.
fn half_vectors(trial: &mut Trial, count: usize) -> usize {
    let words = GemmKernel::select(&trial.cpu).tile().lanes;
    let missing = if trial.rng.bool() { trial.rng.usize(..words) } else { 0 };
    2 * (count * words - missing)
}

pub fn half_gemm_over_windows(trial: &mut Trial) -> Result<()> {
    // Every height and width of a tile, and each tail of the depth.
    for (vectors, rows) in (1..=5).flat_map(|vectors| (1..=6).map(move |rows| (vectors, rows))) {
        let pointwise = shape([1; 3], 1, 2 * (rows + vectors), half_vectors(trial, vectors));
        check::<f16>(trial, pointwise, ConvMethod::Gemm, [1, 1, 1, rows])?;
    }
    // Each count of words in a last vector of NEON's, in more than one of its tiles.
    for outputs in [2, 12, 38] {
        check::<f16>(trial, shape([1, 2, 2], 1, 6, outputs), ConvMethod::Indirect, [1, 1, 3, 6])?;
    }
    let outputs = half_vectors(trial, 1);
    for (inputs, method) in
        [(3, ConvMethod::Direct), (4, ConvMethod::Direct), (6, ConvMethod::Indirect)]
    {
        let strided = ConvParams { strides: [1, 2, 2], ..shape([1, 3, 3], 1, inputs, outputs) };
        check::<f16>(trial, strided, method, [2, 1, 4, 5])?;
    }
    check::<f16>(trial, shape([1, 3, 1], 2, 18, outputs), ConvMethod::Indirect, [1, 1, 3, 2])?;
    check::<f16>(trial, shape([1, 2, 1], 1, 150, outputs), ConvMethod::Indirect, [1, 1, 2, 2])
}

/// Checks filters of each width for these sizes and counts of groups.
fn depthwise_of<T: Float>(trial: &mut Trial, groupings: &[(usize, usize)]) -> Result<()> {
    let windows =
        [(3, 1, 1), (3, 2, 1), (5, 1, 1), (5, 2, 1), (7, 1, 1), (7, 2, 1), (2, 3, 2), (12, 1, 1)];
    for (taps, stride, dilation) in windows {
        for &(group, groups) in groupings {
            let plain = shape([1, 3, taps], groups, group, group);
            let shape =
                ConvParams { strides: [1, stride, stride], dilations: [1, 1, dilation], ..plain };
            let outputs = [1, 1, 2, trial.rng.usize(5..15)];
            check::<T>(trial, shape, ConvMethod::Depthwise, outputs)?;
        }
    }
    // Square filters slide, over bands with padding and without, and in several strips.
    for (size, stride) in [(3, 1), (3, 2), (5, 1), (5, 2)] {
        let square =
            ConvParams { strides: [1, stride, stride], ..shape([1, size, size], 10, 1, 1) };
        for outputs in [[1, 1, 7, trial.rng.usize(1..9)], [2, 1, 4, 6], [1, 1, 1, 35]] {
            check::<T>(trial, square, ConvMethod::Depthwise, outputs)?;
        }
    }
    check::<T>(trial, shape([1, 3, 3], 70, 1, 1), ConvMethod::Depthwise, [1, 1, 5, 3])?;
    check::<T>(trial, shape([3; 3], 6, 1, 1), ConvMethod::Depthwise, [2, 2, 2, 16])
}

pub fn depthwise(trial: &mut Trial) -> Result<()> {
    let channels = trial.rng.usize(17..40);
    depthwise_of::<f32>(trial, &[(1, channels), (2, 3), (4, 5), (8, 3)])
}

pub fn half_depthwise(trial: &mut Trial) -> Result<()> {
    let channels = 2 * trial.rng.usize(5..12);
    depthwise_of::<f16>(trial, &[(1, channels)])
}

/// A filter of one weight of one leaves only the activation.
pub fn half_activations(trial: &mut Trial) -> Result<()> {
    fn logistic(x: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }
    type Definition = fn(f64) -> f64;
    let functions: [(Activation, Definition); _] = [
        (Activation::SILU, |x| x * logistic(x)),
        (Activation::HardSwish, |x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
        (Activation::Logistic, logistic),
    ];
    let specials = [f16::INFINITY, f16::NEG_INFINITY, f16::NAN, f16::MIN];
    let finite = (trial.rng.u16(..31)..=u16::MAX).step_by(31).map(f16::from_bits);
    let inputs = Vec::from_iter(specials.into_iter().chain(finite).take(2 * 1046));
    let dims @ [.., channels] = [1, 1, 1, 2, 1046];
    let kernel = f16::kernel(
        &trial.cpu,
        ConvShape::new(shape([1; 3], channels, 1, 1))?,
        ConvMethod::Depthwise,
    );
    let mut packed = trial.scratch(kernel.packed_len());
    kernel.pack(&TensorView::new(&vec![1.0f32; channels], [channels, 1, 1, 1, 1])?, &mut packed)?;
    for (activation, definition) in functions {
        let (src, mut dst) = (
            trial.input(&dims, Strides::RowsOf(2), &inputs),
            trial.output::<f16>(&dims, Strides::RowsOf(2)),
        );
        let (origin, bias, addend) = ([0; 3], None, None);
        let part = ConvPart {
            src: src.view(),
            dst: dst.view_mut(),
            origin,
            first_channel: 0,
            bias,
            addend,
            activation,
        };
        kernel.run(&packed, part, &mut trial.scratch(kernel.scratch_len(2)))?;
        for (x, got) in inputs.iter().map(|x| x.to_f64()).zip(dst.values()) {
            let tolerance = |exact: f64| 2e-3 * exact.abs().max(x.abs().min(1.0)) + 1e-7;
            compare(
                format_args!("{activation:?} of {x}"),
                &[got.into()],
                [definition(x)],
                tolerance,
            );
        }
    }
    Ok(())
}

/// Each transform is tested on channels that fill a vector and leave a tail, with few on the other
/// side to keep the product small.
fn transformed<T: Float>(trial: &mut Trial, channels: impl Fn(usize) -> [usize; 2]) -> Result<()> {
    let along_one_axis =
        [(3, 6), (5, 4), (7, 2)].map(|(taps, tile)| [(1, taps, tile), (taps, 1, tile)]);
    for &(height, width, tile) in
        [(3, 3, 2), (3, 3, 4), (5, 5, 2)].iter().chain(along_one_axis.as_flattened())
    {
        let [inputs, outputs] = channels(trial.rng.usize(17..24));
        let shape = shape([1, height, width], 1, inputs, outputs);
        check::<T>(trial, shape, ConvMethod::Winograd { tile }, [1, 1, 7, 9])?;
    }
    let ([inputs, outputs], method) = (channels(70), ConvMethod::Winograd { tile: 4 });
    check::<T>(trial, shape([1, 3, 3], 1, inputs, outputs), method, [2, 1, 5, 13])?;
    if T::DATA_TYPE == DataType::F16 {
        return Ok(());
    }
    let [inputs, outputs] = channels(5);
    check::<T>(trial, shape([1, 7, 9], 1, inputs, outputs), ConvMethod::Fft, [1, 1, 11, 9])
}

pub fn many_inputs_transformed(trial: &mut Trial) -> Result<()> {
    transformed::<f32>(trial, |many| [many, 2])
}

pub fn many_outputs_transformed(trial: &mut Trial) -> Result<()> {
    transformed::<f32>(trial, |many| [2, many])
}

pub fn half_transformed(trial: &mut Trial) -> Result<()> {
    let outputs = half_vectors(trial, 1);
    transformed::<f16>(trial, |many| [many / 4 * 2, outputs])?;
    let wide = shape([1, 3, 3], 1, 2, 9 * outputs);
    check::<f16>(trial, wide, ConvMethod::Winograd { tile: 2 }, [1, 1, 3, 3])
}
