use acl_core::*;

#[test]
fn shapes_have_limits() {
    assert_eq!(Shape::new([1; 9]).unwrap_err().to_string(), "rank 9 is above the limit of 8");
    assert!(Shape::new([usize::MAX, 2]).is_err());
    assert!(Shape::new([0, 1 << 40, 1 << 40]).is_err(), "its strides would overflow");
    assert_eq!(Shape::default().element_count(), 1);
}

#[test]
fn broadcasting_aligns_the_last_axes() -> Result<()> {
    assert_eq!(Shape::new([5, 1, 3])?.broadcast(&Shape::new([0, 1])?)?, [5, 0, 3]);
    assert!(Shape::new([2])?.broadcast(&Shape::new([3])?).is_err());
    Ok(())
}

#[test]
fn padding_surrounds_each_plane() -> Result<()> {
    let padding = Padding { top: 1, bottom: 2, left: 3, right: 4 };
    let info = TensorInfo::new([2, 5, 6], DataType::F16)?.with_padding(padding)?;
    assert_eq!(info.padded_shape(), [2, 8, 13]);
    assert_eq!((info.strides(), info.offset(), info.storage_bytes()), (&[104, 13, 1][..], 16, 416));
    assert_eq!(info.valid_region(), Window::new(&[(0..2).into(), (1..6).into(), (3..9).into()])?);
    assert!(TensorInfo::new([4], DataType::U8)?.with_padding(padding).is_err());
    Ok(())
}

#[test]
fn a_result_follows_the_memory_order_of_its_source() -> Result<()> {
    let src = TensorInfo::new([1, 8, 4, 4], DataType::F32)?.with_memory_order(&[0, 2, 3, 1])?;
    assert!(src.is_dense() && !src.is_contiguous());
    assert_eq!(src.dense_like([2, 3, 5, 7], DataType::U8)?.strides(), [105, 1, 21, 3]);
    Ok(())
}

#[test]
fn dynamic_axes_admit_any_size() -> Result<()> {
    let declared = TensorInfo::new([1, 3], DataType::F32)?.with_dynamic_axes(&[0])?;
    validate::matches("src", &TensorInfo::new([9, 3], DataType::F32)?, &declared)?;
    let error = validate::matches("src", &TensorInfo::new([1, 4], DataType::F32)?, &declared);
    assert_eq!(error.unwrap_err().to_string(), "src is f32[1, 4], but must be f32[?, 3]");
    Ok(())
}

#[test]
fn quantisation_must_suit_the_tensor() -> Result<()> {
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert!(Quantization::per_tensor(scale, 0).is_err());
    }
    let info = || TensorInfo::new([3, 10], DataType::I8).unwrap();
    assert!(info().with_quantization(Quantization::per_tensor(1.0, 128)?).is_err());
    let with = |granularity, count| {
        info().with_quantization(Quantization::new(granularity, vec![0.5; count], vec![0; count])?)
    };
    assert!(with(Granularity::PerChannel { axis: 0 }, 10).is_err());
    assert!(with(Granularity::PerBlock { axis: 1, size: 4 }, 9).is_ok());
    assert!(with(Granularity::PerBlock { axis: 2, size: 4 }, 9).is_err());
    Ok(())
}

#[test]
fn scales_follow_their_channels_through_views() -> Result<()> {
    let parameters = |axis, channels: std::ops::Range<i32>| {
        let scales = channels.clone().map(|channel| channel as f32 + 0.5).collect();
        Quantization::new(Granularity::PerChannel { axis }, scales, channels.collect())
    };
    let info = TensorInfo::new([2, 6, 3], DataType::I8)?.with_quantization(parameters(1, 0..6)?)?;
    let kept = [
        (info.narrow(1, 1..5)?.narrow(1, 2..4)?, 1, 3..5),
        (info.narrow(1, 9..9)?, 1, 0..0),
        (info.step_along(2, 2, 3, -1)?, 1, 0..6),
        (info.window(&Window::from(Shape::new([1, 4, 2])?))?, 1, 0..4),
        (info.select(0, 1)?.permute(&[1, 0])?, 1, 0..6),
        (info.reshape([1, 2, 6, 3, 1])?, 2, 0..6),
        (info.broadcast_to([4, 2, 6, 3])?, 2, 0..6),
    ];
    for (view, axis, channels) in kept {
        assert_eq!(view.quantization(), Some(&parameters(axis, channels)?), "{view}");
    }
    let plain = [info.reshape([6, 6])?, info.step_along(1, 0, 3, 2)?, info.select(1, 0)?];
    assert!(plain.iter().all(|view| view.quantization().is_none()));

    let whole = info.with_quantization(Quantization::per_tensor(0.5, 3)?)?;
    assert_eq!(whole.reshape([36])?.narrow(0, 1..2)?.quantization(), whole.quantization());
    Ok(())
}

#[test]
fn tensors_are_aligned() -> Result<()> {
    for len in [0, 1, 3 << 20] {
        let tensor = Tensor::zeros(TensorInfo::new([len], DataType::U8)?)?;
        assert!(tensor.as_bytes().as_ptr().addr().is_multiple_of(64));
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "Miri stops at an allocation that fails")]
fn an_allocation_may_fail() -> Result<()> {
    let error = Tensor::zeros(TensorInfo::new([1 << 55], DataType::F64)?).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    Ok(())
}
