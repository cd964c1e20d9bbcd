//! Conversions between all pairs of element types, by the rules of ONNX's Cast.

use acl_core::{Bool, Element, bf16, f16, for_element_type};
use acl_kernels::internal::{Block, BlockMut};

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
                match wide {
                    Wide::Single(x) => Self::from_f32(x),
                    _ => Self::from_f32(round_to_odd(f64::narrow(wide))),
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
pub(crate) fn convert(src: Block<'_>, dst: &mut BlockMut<'_>) {
    let to = dst.as_block().data_type();
    for_element_type!(src.data_type(), S => for_element_type!(to, D => convert_as::<S, D>(src, dst)))
}

fn convert_as<S: Convert, D: Convert>(src: Block<'_>, dst: &mut BlockMut<'_>) {
    let dense = dst.as_block().has_dense_rows();
    for row in 0..src.shape()[0] {
        if dense && src.has_dense_rows() {
            dst.row::<D>(row).iter_mut().zip(src.row::<S>(row)).for_each(|(y, x)| *y = x.cast());
        } else if dense && src.has_constant_rows() {
            dst.row::<D>(row).fill(src.elements::<S>(row).next().unwrap_or_default().cast());
        } else {
            dst.elements::<D>(row).zip(src.elements::<S>(row)).for_each(|(y, x)| *y = x.cast());
        }
    }
}
