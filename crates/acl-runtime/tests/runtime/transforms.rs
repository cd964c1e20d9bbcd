//! When a convolution transforms its weights, and what becomes of that at other sizes.

use acl_runtime::ops::*;
use acl_runtime::{Caches, Context, CpuInfo, DataType, Isa, TensorInfo, TensorView};
use allocation_counter::measure;

use crate::array::{Array, check};
use crate::outliers::run;
use crate::spatial::Case;

/// One thread of a CPU on which transforms pay.
fn context() -> Context {
    let widest = if cfg!(target_arch = "aarch64") { Isa::Neon } else { Isa::Avx512 };
    let cpu = CpuInfo::host().clone().capped(widest);
    let cpu = cpu.with_caches(Caches::new(32 << 10, 1 << 20, 32 << 20));
    Context::builder().threads(1).cpu(cpu).build().unwrap()
}

fn large_image(channels: usize) -> TensorInfo {
    TensorInfo::new([1, channels, 224, 224], DataType::F32).unwrap()
}

fn is_transform(method: ConvMethod) -> bool {
    matches!(method, ConvMethod::Winograd { .. } | ConvMethod::Fft)
}

#[test]
fn transformed_weights_take_at_most_four_and_a_half_times_the_room_or_4_mib() {
    let (ctx, one) = (context(), TensorView::new(&[1.0f32], [1]).unwrap());
    for (channels, side) in [(512, 5), (256, 3), (64, 7), (48, 7), (128, 9), (128, 11)] {
        let weights = one.broadcast_to([channels, channels, side, side]).unwrap();
        let (src, limit) = (large_image(channels), 18 * weights.info().element_count() as i64);
        let (mut conv, mut transposed) = (None, None);
        let doubling = ConvTransposeOptions::default().sliding(Sliding::default().strides([2, 2]));
        let held = [
            measure(|| {
                conv = Conv::new(&ctx, &src, weights.clone(), None, &Default::default()).ok()
            }),
            measure(|| transposed = ConvTranspose::new(&ctx, &src, weights, None, &doubling).ok()),
        ];
        assert!(conv.is_some() && transposed.is_some());
        // Large buffers reserve addresses, but no memory, to start on a huge page.
        for (held, buffers) in held.map(|it| it.bytes_current).into_iter().zip([1, 4]) {
            let held = held - buffers * (2 << 20) - (1 << 19);
            assert!(held <= limit.max(4 << 20), "{channels} channels of {side}: {held} bytes");
        }
    }
}

#[test]
fn a_transform_gives_way_to_plain_weights_on_tiny_images() {
    let ctx = context();
    for (channels, side) in [(40, 7), (70, 3)] {
        let (dims, shape) = ([channels, channels, side, side], [1, channels, 1, 2]);
        let (case, weights) = (Case::new(&shape, &dims, side / 2), Array::random(&dims, 2));
        let (tensor, options) = (weights.tensor(0), ConvOptions::default().sliding(case.sliding()));
        let conv = Conv::new(&ctx, &large_image(channels), tensor.view(), None, &options).unwrap();
        assert!(is_transform(conv.method()));

        let src = Array::random(&shape, 1);
        let plain_bytes = 4 * weights.values.len() as i64;
        assert!(measure(|| drop(run(&ctx, &conv, &src))).bytes_current >= plain_bytes);
        assert_eq!(measure(|| drop(run(&ctx, &conv, &src))).bytes_current, 0);
        let no_bias = Array::row(DataType::F32, &vec![0.0; channels]);
        check(&conv, &[&src], &[&case.convolve(&src, &weights, &no_bias).values], 2e-5);
    }
}

#[test]
fn weights_that_a_transform_would_turn_into_nan_are_left_as_they_are() {
    let ctx = context();
    for extreme in [f64::INFINITY, 3e38] {
        let mut weights = Array::new(DataType::F32, &[32, 32, 3, 3], &[0.0; 32 * 32 * 9]);
        weights.values[4] = extreme;
        let (tensor, options) = (weights.tensor(0), ConvOptions::default());
        let conv = Conv::new(&ctx, &large_image(32), tensor.view(), None, &options).unwrap();
        let got = run(&ctx, &conv, &Array::new(DataType::F32, &[1, 32, 18, 18], &[1.0; 32 * 324]));
        assert_eq!(got[..256], [f64::from(extreme as f32); 256]);
    }
}
