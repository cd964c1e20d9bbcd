//! Every method and variant against the definition of a convolution, summed in f64.

use acl_core::{Shape, TensorViewMut, Window};

use super::*;
use crate::gemm::GEMM;
use crate::{Activation, Caches};

fn shape(kernel: [usize; 3], groups: usize, inputs: usize, outputs: usize) -> ConvShape {
    ConvShape {
        kernel,
        strides: [1; 3],
        dilations: [1; 3],
        groups,
        group_inputs: inputs,
        group_outputs: outputs,
    }
}

/// The method on each variant of the families that it uses.
fn variants(shape: ConvShape, method: ConvMethod) -> Result<Vec<ConvKernel>> {
    let cpu = CpuInfo::host().clone().with_caches(Caches::new(8 << 10, 32 << 10, 0));
    let base = ConvKernel::new(&cpu, shape, method)?;
    let with_engine = |engine| ConvKernel { engine, ..base.clone() };
    let with_gemm =
        |gemm| ConvKernel { gemm: GemmKernel::with_variant(gemm, &cpu), ..base.clone() };
    Ok(match &base.engine {
        Engine::Depthwise(_) => DEPTHWISE
            .runnable()
            .map(|band| with_engine(Engine::Depthwise(Depthwise(band))))
            .collect(),
        Engine::Tiled(tiled) => {
            let transforms = INPUT_TRANSFORM.runnable().zip(OUTPUT_TRANSFORM.runnable());
            let kernels = transforms.map(|(input, output)| {
                let mut tiled = tiled.clone();
                (tiled.input, tiled.output) = (input, output);
                with_engine(Engine::Tiled(tiled))
            });
            kernels.chain(GEMM.runnable().map(with_gemm)).collect()
        }
        _ => GEMM.runnable().map(with_gemm).collect(),
    })
}

/// Checks outputs of `[batch, depth, height, width]`, with a pad of up to two before each axis.
fn check(shape: ConvShape, method: ConvMethod, outputs: [usize; 4], seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let [batch, depth, height, width] = outputs;
    let origin = [0, 1, 2].map(|axis| -(rng.usize(..shape.kernel[axis].min(3)) as isize));
    let size = [0, 1, 2]
        .map(|axis| (shape.span(axis, outputs[1 + axis]) - rng.usize(..shape.kernel[axis])).max(1));
    let src_dims = [batch, size[0], size[1], size[2], shape.groups * shape.group_inputs];
    let dst_dims = [batch, depth, height, width, shape.outputs()];
    let weight_dims =
        [shape.outputs(), shape.kernel[0], shape.kernel[1], shape.kernel[2], shape.group_inputs];
    let mut random = |dims: &[usize]| {
        (0..dims.iter().product()).map(|_| rng.f32() * 2.0 - 1.0).collect::<Vec<_>>()
    };
    let (src, weights) = (random(&src_dims), random(&weight_dims));
    let (bias, addend) = (random(&dst_dims[4..]), random(&dst_dims));
    let (activation, floor) =
        [(Activation::Identity, f64::MIN), (Activation::Relu, 0.0)][seed as usize % 2];
    let fused = !seed.is_multiple_of(3);

    let expected =
        Window::from(Shape::new(dst_dims)?).indices().zip(&addend).map(|(index, &addend)| {
            let (output, mut sum) = (index[4], 0.0);
            for tap in 0..shape.taps() {
                let [kz, ky, kx] = shape.kernel;
                let offsets = [tap / (ky * kx) % kz, tap / kx % ky, tap % kx];
                let at = [0, 1, 2].map(|i| {
                    origin[i]
                        + (index[1 + i] * shape.strides[i] + offsets[i] * shape.dilations[i])
                            as isize
                });
                if (0..3).all(|i| (0..size[i] as isize).contains(&at[i])) {
                    let pixel = (0..3).fold(index[0], |pixel, i| pixel * size[i] + at[i] as usize);
                    let inputs = &src
                        [pixel * src_dims[4] + output / shape.group_outputs * shape.group_inputs..];
                    let kernel = &weights[(output * shape.taps() + tap) * shape.group_inputs..]
                        [..shape.group_inputs];
                    sum += kernel
                        .iter()
                        .zip(inputs)
                        .map(|(&w, &x)| f64::from(w) * f64::from(x))
                        .sum::<f64>();
                }
            }
            (sum + if fused { f64::from(bias[output]) + f64::from(addend) } else { 0.0 }).max(floor)
        });
    let expected: Vec<f64> = expected.collect();

    // These are the bounds that docs/numerics.md states, for inputs and weights within ±1.
    let unit =
        if matches!(method, ConvMethod::Winograd { .. } | ConvMethod::Fft) { 4e-6 } else { 1e-6 };
    let tolerance = unit * ((shape.taps() * shape.group_inputs + 2) as f64).sqrt();
    for kernel in variants(shape, method)? {
        let mut packed = vec![f32::NAN; kernel.packed_len()];
        kernel.pack(&TensorView::new(&weights, weight_dims)?, &mut packed)?;
        let mut dst = vec![f32::NAN; expected.len()];
        let part = ConvPart {
            src: TensorView::new(&src, src_dims)?,
            dst: TensorViewMut::new(&mut dst, dst_dims)?,
            origin,
            first_channel: 0,
            bias: fused.then_some(&bias),
            addend: fused.then_some(TensorView::new(&addend, dst_dims)?),
            activation,
        };
        kernel.run(&packed, part, &mut vec![f32::NAN; kernel.scratch_len(width)])?;
        for (index, (&got, &expected)) in dst.iter().zip(&expected).enumerate() {
            assert!(
                (f64::from(got) - expected).abs() <= tolerance,
                "{kernel:?} at {index}: {got} for {expected}"
            );
        }
    }
    Ok(())
}

#[test]
fn products_over_windows_match_the_definition() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(4);
    for seed in 0..24 {
        let mut shape = shape(
            [rng.usize(1..3), rng.usize(1..4), rng.usize(1..4)],
            rng.usize(1..3),
            rng.usize(1..6),
            rng.usize(1..20),
        );
        shape.strides = [(); 3].map(|()| rng.usize(1..3));
        shape.dilations = [(); 3].map(|()| rng.usize(1..3));
        let outputs = [2, 2, 3, 5].map(|most| rng.usize(1..=most));
        for method in
            [ConvMethod::Indirect, ConvMethod::Direct].into_iter().filter(|&m| shape.allows(m))
        {
            check(shape, method, outputs, seed)?;
        }
    }
    check(shape([1, 5, 5], 1, 3, 5), ConvMethod::Direct, [1, 1, 18, 3], 1)?;
    check(shape([1, 5, 5], 1, 2, 3), ConvMethod::Indirect, [1, 1, 17, 17], 2)?;
    check(shape([1, 2, 1], 1, 150, 70), ConvMethod::Indirect, [1, 1, 2, 2], 4)?;
    check(shape([1; 3], 1, 9, 70), ConvMethod::Gemm, [2, 1, 3, 3], 5)?;
    check(shape([1; 3], 2, 0, 3), ConvMethod::Gemm, [1, 1, 2, 2], 7)
}

#[test]
fn depthwise_matches_the_definition() -> Result<()> {
    let cases =
        [(3, 1, 1), (3, 2, 1), (5, 1, 1), (5, 2, 1), (7, 1, 1), (7, 2, 1), (2, 3, 2), (12, 1, 1)];
    for (seed, (taps, stride, dilation)) in (0..).zip(cases) {
        for (group, groups) in [(1, 19), (2, 3), (4, 5), (8, 3)] {
            let plain = shape([1, 3, taps], groups, group, group);
            let shape =
                ConvShape { strides: [1, stride, stride], dilations: [1, 1, dilation], ..plain };
            check(shape, ConvMethod::Depthwise, [1, 1, 2, 7 + seed as usize], seed + group as u64)?;
        }
    }
    check(shape([3; 3], 5, 1, 1), ConvMethod::Depthwise, [2, 2, 2, 16], 1)
}

#[test]
fn transforms_match_the_definition() -> Result<()> {
    let cases = [
        (3, 3, 2),
        (3, 3, 4),
        (5, 5, 2),
        (1, 3, 6),
        (3, 1, 6),
        (1, 5, 4),
        (5, 1, 4),
        (1, 7, 2),
        (7, 1, 2),
    ];
    for (seed, (height, width, tile)) in (0..).zip(cases) {
        check(
            shape([1, height, width], 1, 17, 6),
            ConvMethod::Winograd { tile },
            [1, 1, 7, 9],
            seed,
        )?;
    }
    check(shape([1, 3, 3], 1, 3, 70), ConvMethod::Winograd { tile: 4 }, [2, 1, 5, 21], 1)?;
    check(shape([1, 7, 9], 1, 5, 3), ConvMethod::Fft, [1, 1, 11, 9], 1)
}

#[test]
fn large_maps_take_winograd_and_small_deep_ones_do_not() {
    // SME2 and very long SVE multiply so fast that no transform pays.
    let widest = if cfg!(target_arch = "aarch64") { crate::Isa::Neon } else { crate::Isa::Avx512 };
    let caches = Caches::new(32 << 10, 1 << 20, 32 << 20);
    let cpu = CpuInfo::host().clone().capped(widest).with_caches(caches);
    let choice = |channels, side| {
        ConvKernel::choose_method(
            &cpu,
            &shape([1, 3, 3], 1, channels, channels),
            [1, 1, side, side],
            true,
        )
    };
    assert_eq!(choice(64, 56), ConvMethod::Winograd { tile: 4 });
    assert_eq!(choice(512, 1), ConvMethod::Indirect);
}
