//! Quantised tensors in operators that compute in `f32`.

use std::sync::LazyLock;

use acl_core::{DataType, Result, TensorInfo};
use acl_kernels::internal::{Block, BlockMut, Encoding};
use acl_kernels::{CpuInfo, Isa};

use super::{Convert, convert};

/// Whether the elements are integers of 8 or 16 bits with one scale and zero point.
pub(crate) fn is_quantized(info: &TensorInfo) -> bool {
    info.data_type().is_integer() && Encoding::of(info).is_low_precision()
}

/// The type of the numbers that the elements stand for.
pub(crate) fn value_type(info: &TensorInfo) -> DataType {
    if is_quantized(info) { DataType::F32 } else { info.data_type() }
}

/// The CPU to choose inexact kernels for. A quantised result has the same bits on every machine,
/// and only the scalar kernels give that.
pub(crate) fn cpu_for<'a>(cpu: &'a CpuInfo, src: &TensorInfo) -> &'a CpuInfo {
    static SCALAR: LazyLock<CpuInfo> =
        LazyLock::new(|| CpuInfo::host().clone().capped(Isa::Scalar));
    if is_quantized(src) { &SCALAR } else { cpu }
}

/// What `function` makes of each quantised byte, by that byte's bits.
pub(crate) fn tabulate(
    from: Encoding,
    to: Encoding,
    function: impl FnOnce(&mut BlockMut<'_>),
) -> [u8; 256] {
    let (mut bytes, mut values) = (std::array::from_fn(|byte| byte as u8), [0.0f32; 256]);
    let mut all = as_row(&mut bytes, from);
    convert(all.with_affine(from.affine).as_block(), &mut BlockMut::row_of(&mut values));
    function(&mut BlockMut::row_of(&mut values));
    convert(Block::row_of(&values), &mut as_row(&mut bytes, to).with_affine(to.affine));
    bytes
}

fn as_row(bytes: &mut [u8; 256], encoding: Encoding) -> BlockMut<'_> {
    match encoding.data_type {
        DataType::I8 => BlockMut::row_of::<i8>(bytemuck::cast_slice_mut(bytes)),
        _ => BlockMut::row_of(bytes),
    }
}

/// The element that stands for zero, for an operator that moves elements as they are.
pub(crate) fn stored_zero<T: Convert>(info: &TensorInfo) -> T {
    Encoding::of(info).scale_and_zero_point().1.cast()
}

/// A contiguous tensor whose elements mean what those of `like` do.
pub(crate) fn encoded_like(shape: impl AsRef<[usize]>, like: &TensorInfo) -> Result<TensorInfo> {
    scaled_like(TensorInfo::new(shape, like.data_type())?, like)
}

/// `info` with the scale and the zero point of `like`, if that has one of each.
#[inline]
pub(crate) fn scaled_like(info: TensorInfo, like: &TensorInfo) -> Result<TensorInfo> {
    match like.quantization().filter(|it| it.as_per_tensor().is_some()) {
        Some(shared) => info.with_quantization(shared.clone()),
        None => Ok(info),
    }
}
