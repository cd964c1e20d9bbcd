//! Conversions between all pairs of element types, by the rules of ONNX's Cast, and between
//! quantised elements and the real numbers that they stand for.

use std::sync::LazyLock;

use acl_core::{Bool, DataType, Element, bf16, f16, for_element_type};
use acl_kernels::CpuInfo;
use acl_kernels::internal::{Block, BlockMut, CONVERT, ConvertKernel, CopyKernel};

use super::{TileBuffer, tile_shape, tiles};

/// Any element's exact value. The variant is known wherever this is used, so it compiles away.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Wide {
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
}

/// An element type's way to and from [`Wide`].
pub(crate) trait Convert: Element {
    fn widen(self) -> Wide;

    /// Integers wrap. Floats round to the nearest float, or towards zero to an integer, saturating,
    /// with NaN giving zero. Anything but zero is true.
    fn narrow(wide: Wide) -> Self;

    #[inline]
    fn cast<T: Convert>(self) -> T {
        T::narrow(self.widen())
    }
}

macro_rules! primitives {
    ($($variant:ident: $($type:ty),+;)+) => {$($(
        impl Convert for $type {
            #[inline(always)]
            fn widen(self) -> Wide {
                Wide::$variant(self.into())
            }

            #[inline(always)]
            fn narrow(wide: Wide) -> Self {
                match wide {
                    Wide::Signed(x) => x as Self,
                    Wide::Unsigned(x) => x as Self,
                    Wide::Single(x) => x as Self,
                    Wide::Double(x) => x as Self,
                }
            }
        }
    )+)+};
}

primitives! {
    Signed: i8, i16, i32, i64;
    Unsigned: u8, u16, u32, u64;
    Single: f32;
    Double: f64;
}

macro_rules! halves {
    ($($type:ty),+) => {$(
        impl Convert for $type {
            #[inline]
            fn widen(self) -> Wide {
                Wide::Single(self.to_f32())
            }

            #[inline]
            fn narrow(wide: Wide) -> Self {
                // One copy serves the other types.
                #[inline(never)]
                fn from_double(x: f64) -> $type {
                    <$type>::from_f32(round_to_odd(x))
                }
                match wide {
                    Wide::Single(x) => Self::from_f32(x),
                    _ => from_double(f64::narrow(wide)),
                }
            }
        }
    )+};
}

halves!(f16, bf16);

/// The f32 next to `x` whose last bit is set, unless `x` is an f32. Rounding that again to a
/// shorter type gives what rounding `x` directly would.
fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    if f64::from(nearest) == x || x.is_nan() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > x.abs());
    f32::from_bits(towards_zero | 1)
}

impl Convert for Bool {
    #[inline(always)]
    fn widen(self) -> Wide {
        Wide::Unsigned(bool::from(self).into())
    }

    #[inline(always)]
    fn narrow(wide: Wide) -> Self {
        Self::from(match wide {
            Wide::Signed(x) => x != 0,
            Wide::Unsigned(x) => x != 0,
            Wide::Single(x) => x != 0.0,
            Wide::Double(x) => x != 0.0,
        })
    }
}

/// Copies between blocks of one shape, whatever their types and strides.
///
/// A quantised block has real values if the other block has too, and is plain integers otherwise.
pub(crate) fn convert(src: Block<'_>, dst: &mut BlockMut<'_>) {
    // Every variant gives the same bits, so a context's choice of CPU makes no difference.
    static KERNEL: LazyLock<ConvertKernel> = LazyLock::new(|| CONVERT.select(CpuInfo::host()));
    static COPY: LazyLock<CopyKernel> = LazyLock::new(|| CopyKernel::select(CpuInfo::host()));
    let (from, to) = (src.encoding(), dst.as_block().encoding());
    let are_real = [from, to].iter().all(|it| it.affine.is_some() || it.data_type.is_float());
    if ConvertKernel::accepts(&src, &dst.as_block()) {
        KERNEL.run(src, dst);
    } else if are_real && from != to && from.affine.or(to.affine).is_some() {
        convert_in_steps(*KERNEL, src, dst);
    } else if from.data_type == to.data_type {
        match from.data_type.size() {
            1 => copy_as::<u8>(src, dst),
            2 => copy_as::<u16>(src, dst),
            4 if !src.has_dense_rows() && COPY.transposes(src, dst) => {}
            4 => copy_as::<u32>(src, dst),
            _ => copy_as::<u64>(src, dst),
        }
    } else if src.has_dense_rows() && dst.as_block().has_dense_rows() {
        let cast: fn(&[u8], &mut [u8]) = for_element_type!(from.data_type, S => for_element_type!(to.data_type, D => cast_row::<S, D>));
        (0..src.shape()[0]).for_each(|row| cast(src.row_bytes(row), dst.row_bytes(row)));
    } else {
        convert_scattered(src, dst);
    }
}

impl TileBuffer {
    /// The elements of `src` as dense rows of `data_type`.
    pub(crate) fn load(&mut self, src: Block<'_>, data_type: DataType) -> Block<'_> {
        let mut copy = self.blank(data_type, src.shape());
        convert(src, &mut copy);
        copy.into_block()
    }
}

/// Gathers and scatters tiles by their size of element alone, which leaves each of the many pairs
/// of types only one short loop.
#[inline(never)]
fn convert_scattered(src: Block<'_>, dst: &mut BlockMut<'_>) {
    let (mut before, mut after) = (TileBuffer::default(), TileBuffer::default());
    let scattered = !src.has_dense_rows() && !src.has_constant_rows();
    for ranges in tiles(src.shape(), tile_shape(src.shape(), TileBuffer::CAPACITY, scattered)) {
        let (src, mut dst) = (src.part(&ranges), dst.part(&ranges));
        let src = if src.has_dense_rows() { src } else { before.load(src, src.data_type()) };
        if dst.as_block().has_dense_rows() {
            convert(src, &mut dst);
        } else {
            convert(after.load(src, dst.as_block().data_type()), &mut dst);
        }
    }
}

/// Takes each tile through dense rows of its own type, of `f32`, and of the type of `dst`.
#[inline(never)]
fn convert_in_steps(kernel: ConvertKernel, src: Block<'_>, dst: &mut BlockMut<'_>) {
    let (from, to) = (src.encoding(), dst.as_block().encoding());
    let (mut stored, mut wide) = (TileBuffer::default(), TileBuffer::default());
    let tile = tile_shape(src.shape(), TileBuffer::CAPACITY, !src.has_dense_rows());
    for ranges in tiles(src.shape(), tile) {
        let (src, mut dst) = (src.part(&ranges), dst.part(&ranges));
        let mut values = wide.blank(DataType::F32, src.shape());
        match from.affine {
            Some(_) if from.is_low_precision() => {
                let dense =
                    if src.has_dense_rows() { src } else { stored.load(src, from.data_type) };
                kernel.run(dense.with_affine(from.affine), &mut values);
            }
            Some((scale, zero_point)) => (0..src.shape()[0]).for_each(|row| {
                let pairs = values.row::<f32>(row).iter_mut().zip(src.elements::<i32>(row));
                pairs.for_each(|(y, x)| *y = (i64::from(x) - i64::from(zero_point)) as f32 * scale);
            }),
            None => convert(src, &mut values),
        }
        let values = values.into_block();
        match to.affine {
            Some(_) if to.is_low_precision() && !dst.as_block().has_dense_rows() => {
                let mut dense = stored.blank(to.data_type, src.shape());
                kernel.run(values, &mut dense.with_affine(to.affine));
                convert(dense.as_block(), &mut dst);
            }
            Some((scale, zero_point)) if !to.is_low_precision() => {
                (0..src.shape()[0]).for_each(|row| {
                    for (y, x) in dst.elements::<i32>(row).zip(values.row::<f32>(row)) {
                        *y = ((x / scale).round_ties_even() as i32).saturating_add(zero_point);
                    }
                })
            }
            _ => convert(values, &mut dst),
        }
    }
}

fn cast_row<S: Convert, D: Convert>(src: &[u8], dst: &mut [u8]) {
    let pairs =
        bytemuck::cast_slice_mut::<_, D>(dst).iter_mut().zip(bytemuck::cast_slice::<_, S>(src));
    pairs.for_each(|(y, x)| *y = x.cast());
}

/// Copies elements of the size of `T`.
fn copy_as<T: Element>(src: Block<'_>, dst: &mut BlockMut<'_>) {
    let (src, mut dst) = (src.reinterpret(T::DATA_TYPE), dst.reinterpret(T::DATA_TYPE));
    let dense = dst.as_block().has_dense_rows();
    for row in 0..src.shape()[0] {
        if dense && src.has_dense_rows() {
            dst.row::<T>(row).copy_from_slice(src.row(row));
        } else if dense && src.has_constant_rows() {
            dst.row::<T>(row).fill(src.elements(row).next().unwrap_or_default());
        } else {
            dst.elements::<T>(row).zip(src.elements(row)).for_each(|(y, x)| *y = x);
        }
    }
}
