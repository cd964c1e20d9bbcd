//! Element types, as values ([`DataType`]) and as Rust types ([`Element`]).

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};

/// A Rust type that a tensor can hold. Every bit pattern of it is a valid value.
pub trait Element:
    bytemuck::Pod + Default + PartialEq + fmt::Debug + Send + Sync + sealed::Sealed
{
    /// The matching [`DataType`].
    const DATA_TYPE: DataType;
}

mod sealed {
    pub trait Sealed {}
}

/// A boolean element: one byte, true when it is not zero.
///
/// Rust's `bool` cannot serve, because a tensor may be laid over arbitrary bytes.
#[derive(Clone, Copy, Default, Eq)]
#[repr(transparent)]
pub struct Bool(u8);

// SAFETY: `Bool` is a transparent wrapper of `u8` that accepts every value.
#[allow(unsafe_code)]
unsafe impl bytemuck::Zeroable for Bool {}
// SAFETY: as for `Zeroable`.
#[allow(unsafe_code)]
unsafe impl bytemuck::Pod for Bool {}

impl From<bool> for Bool {
    #[inline]
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    #[inline]
    fn from(value: Bool) -> Self {
        value.0 != 0
    }
}

impl PartialEq for Bool {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        bool::from(*self) == bool::from(*other)
    }
}

impl fmt::Debug for Bool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bool::from(*self).fmt(f)
    }
}

macro_rules! data_types {
    ($($variant:ident $element:ty, $name:literal, $doc:literal;)+) => {
        /// The type of a tensor's elements.
        ///
        /// Quantisation is not part of it: see [`Quantization`](crate::Quantization).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DataType {
            $(#[doc = $doc] $variant,)+
        }

        impl DataType {
            /// Every data type.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The size of one element in bytes.
            #[inline]
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$element>(),)+
                }
            }

            /// The lower-case name, such as `f32`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        $(
            impl sealed::Sealed for $element {}
            impl Element for $element {
                const DATA_TYPE: DataType = DataType::$variant;
            }
        )+
    };
}

data_types! {
    Bool Bool, "bool", "One byte, true when it is not zero.";
    U8 u8, "u8", "Unsigned 8-bit integer.";
    I8 i8, "i8", "Signed 8-bit integer.";
    U16 u16, "u16", "Unsigned 16-bit integer.";
    I16 i16, "i16", "Signed 16-bit integer.";
    U32 u32, "u32", "Unsigned 32-bit integer.";
    I32 i32, "i32", "Signed 32-bit integer.";
    U64 u64, "u64", "Unsigned 64-bit integer.";
    I64 i64, "i64", "Signed 64-bit integer.";
    F16 f16, "f16", "IEEE half precision.";
    Bf16 bf16, "bf16", "The upper 16 bits of an `f32`.";
    F32 f32, "f32", "IEEE single precision.";
    F64 f64, "f64", "IEEE double precision.";
}

impl DataType {
    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether this is a signed or unsigned integer type.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The values of a type that can be quantised.
    #[inline]
    pub fn quantized_range(self) -> Option<RangeInclusive<i32>> {
        Some(match self {
            Self::U8 => 0..=u8::MAX.into(),
            Self::I8 => i8::MIN.into()..=i8::MAX.into(),
            Self::U16 => 0..=u16::MAX.into(),
            Self::I16 => i16::MIN.into()..=i16::MAX.into(),
            Self::I32 => i32::MIN..=i32::MAX,
            _ => return None,
        })
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Evaluates `$body` with `$T` naming the [`Element`] type of a [`DataType`].
#[doc(hidden)]
#[macro_export]
macro_rules! for_element_type {
    ($data_type:expr, $T:ident => $body:expr) => {
        $crate::for_element_type!(@arms $data_type, $T, $body;
            Bool $crate::Bool, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64,
            F16 $crate::f16, Bf16 $crate::bf16, F32 f32, F64 f64)
    };
    (@arms $data_type:expr, $T:ident, $body:expr; $($variant:ident $element:ty),+) => {
        match $data_type {
            $($crate::DataType::$variant => {
                type $T = $element;
                $body
            })+
            #[allow(unreachable_patterns)]
            _ => unreachable!("every data type is listed"),
        }
    };
}
