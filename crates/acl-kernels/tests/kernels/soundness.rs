//! Safe calls whose sizes, positions or addresses would lead a kernel out of its views.

use acl_core::{DataType, Tensor, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::*;
use acl_kernels::{Activation, ConvMethod, CpuInfo, PoolKind, Result};

const POINTWISE: ConvParams = ConvParams {
    kernel: [1; 3],
    strides: [1; 3],
    dilations: [1; 3],
    groups: 1,
    group_inputs: 8,
    group_outputs: 8,
};

const ONE_TAP: PoolAxisParams =
    PoolAxisParams { taps: 1, stride: 1, dilation: 1, origin: 0, counted: 0..1 };

/// A stride that is allowed, but that wraps to zero in sixteen steps.
const FAR: usize = 1 << (usize::BITS - 4);

#[test]
fn an_empty_row_is_aligned_wherever_its_bytes_are() -> Result<()> {
    let (mut words, info) = ([0u32; 2], TensorInfo::new([2, 0], DataType::F32)?);
    let bytes: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut words)[1..];
    let block = Block::at(&TensorView::from_bytes(bytes, info.clone())?, &[]);
    assert!(block.row::<f32>(1).as_ptr().is_aligned());
    assert!(TensorViewMut::from_bytes(bytes, info)?.as_mut_ptr().cast::<f32>().is_aligned());
    Ok(())
}

#[test]
fn shapes_that_overflow_or_do_not_slide_cannot_be_made() {
    for params in [
        ConvParams { kernel: [1, 0, 1], ..POINTWISE },
        ConvParams { strides: [0, 1, 1], ..POINTWISE },
        ConvParams { strides: [1, 1, usize::MAX], ..POINTWISE },
        ConvParams { kernel: [1, 1, 17], dilations: [1, 1, FAR], ..POINTWISE },
        ConvParams { kernel: [1 << (usize::BITS / 2); 3], ..POINTWISE },
        ConvParams { groups: 2 * FAR, ..POINTWISE },
        ConvParams { groups: 0, ..POINTWISE },
    ] {
        assert!(ConvShape::new(params).is_err(), "{params:?}");
    }
    for params in [
        PoolAxisParams { taps: 0, ..ONE_TAP },
        PoolAxisParams { stride: 0, ..ONE_TAP },
        PoolAxisParams { taps: 17, dilation: FAR, ..ONE_TAP },
        PoolAxisParams { origin: isize::MIN, ..ONE_TAP },
        PoolAxisParams { counted: 0..isize::MAX, ..ONE_TAP },
    ] {
        assert!(PoolAxis::new(params.clone()).is_err(), "{params:?}");
    }
}

#[test]
fn windows_whose_span_would_wrap_are_not_taken_for_a_short_one() -> Result<()> {
    let gemm = LowpGemm::integer(CpuInfo::host());
    let shape = ConvShape::new(ConvParams { strides: [1, 1, FAR], ..POINTWISE })?;
    let src = Tensor::zeros(TensorInfo::new([1, 1, 1, 1, 8], gemm.elements()[0])?)?;
    let src = src.view();
    assert!(LowpWindows::new(&gemm, &shape, &src, [1, 1, 1], 0).is_ok());
    assert!(LowpWindows::new(&gemm, &shape, &src, [1, 1, 17], 0).is_err());
    Ok(())
}

#[test]
fn a_convolution_refuses_positions_that_would_wrap() -> Result<()> {
    let convolve = |method, stride: usize, left: isize| {
        let shape = ConvShape::new(ConvParams { strides: [1, 1, stride], ..POINTWISE })?;
        let (kernel, mut dst) =
            (ConvKernel::new(CpuInfo::host(), shape, method)?, [0.0f32; 17 * 8]);
        let part = ConvPart {
            src: TensorView::new(&[0.0f32; 8], [1, 1, 1, 1, 8])?,
            dst: TensorViewMut::new(&mut dst, [1, 1, 1, 17, 8])?,
            origin: [0, 0, left],
            first_channel: 0,
            bias: None,
            addend: None,
            activation: Activation::Identity,
        };
        kernel.run(&vec![0.0; kernel.packed_len()], part, &mut [0.0; 4096])
    };
    for method in [ConvMethod::Gemm, ConvMethod::Direct, ConvMethod::Depthwise] {
        convolve(method, 2, -3)?;
        for (stride, left) in [(FAR, 0), (1, isize::MIN), (1, isize::MAX)] {
            let error = convolve(method, stride, left).unwrap_err();
            assert!(error.to_string().contains("reach too far"), "{method}: {error}");
        }
    }
    Ok(())
}

#[test]
fn pooling_refuses_positions_that_would_wrap() -> Result<()> {
    let pool = |stride: usize, first: usize| {
        let (axis, mut dst) = (PoolAxis::new(PoolAxisParams { stride, ..ONE_TAP })?, [0.0f32; 17]);
        let src = TensorView::new(&[0.0f32], [1; 5])?;
        let dst = TensorViewMut::new(&mut dst, [1, 1, 1, 17, 1])?;
        let axes = [axis.clone(), axis.clone(), axis];
        PoolKernel::select(CpuInfo::host()).run(PoolKind::Max, &axes, &src, [0, 0, first], dst)
    };
    pool(2, 3)?;
    assert!(pool(FAR, 0).is_err() && pool(1, usize::MAX).is_err());
    Ok(())
}
