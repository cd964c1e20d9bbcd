//! Element types that no [`DataType`] stands for: integers of 2 or 4 bits, and floats of 4 or 8.
//!
//! In the graph such integers are bytes, and such floats are `f32`. A constant keeps its codes, and
//! a node decodes them, so that the optimiser can take the codes instead.

use std::ops::RangeInclusive;

use acl_core::{DataType, Result, Shape, Tensor};
use acl_graph::Value;
use acl_graph::internal::RoundToMinifloat;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SmallType {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float(Minifloat),
    /// E8M0: the exponent of an `f32`, alone.
    PowerOfTwo,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Minifloat {
    exponent_bits: u32,
    mantissa_bits: u32,
    specials: Specials,
}

/// The codes that are no numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Specials {
    None,
    /// Those with the top exponent are infinite or NaN.
    Ieee,
    /// Those with all bits but the sign set are NaN.
    TopIsNan,
    /// What would be minus zero is NaN. These formats have a bias that is larger by one.
    NegativeZeroIsNan,
}

/// A value of a small type.
#[derive(Clone, Copy)]
pub(crate) struct Small {
    pub kind: SmallType,
    /// Of a constant: the list of its bytes, and its shape.
    pub stored: Option<(Value, Shape)>,
}

impl SmallType {
    /// The one that ONNX gives this number.
    pub(crate) fn of(code: i64) -> Option<Self> {
        let float = |exponent_bits, mantissa_bits, specials| {
            Self::Float(Minifloat { exponent_bits, mantissa_bits, specials })
        };
        Some(match code {
            17 => float(4, 3, Specials::TopIsNan),
            18 => float(4, 3, Specials::NegativeZeroIsNan),
            19 => float(5, 2, Specials::Ieee),
            20 => float(5, 2, Specials::NegativeZeroIsNan),
            21 | 22 => Self::Integer { bits: 4, is_signed: code == 22 },
            23 => float(2, 1, Specials::None),
            24 => Self::PowerOfTwo,
            25 | 26 => Self::Integer { bits: 2, is_signed: code == 26 },
            _ => return None,
        })
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Float(format) => 1 + format.exponent_bits + format.mantissa_bits,
            Self::PowerOfTwo => 8,
        }
    }

    /// The type that it has in the graph.
    pub(crate) fn carrier(self) -> DataType {
        match self {
            Self::Integer { is_signed: true, .. } => DataType::I8,
            Self::Integer { .. } => DataType::U8,
            _ => DataType::F32,
        }
    }

    /// That of an integer type.
    pub(crate) fn range(self) -> Option<RangeInclusive<i8>> {
        let Self::Integer { bits, is_signed } = self else { return None };
        let least = if is_signed { -1 << (bits - 1) } else { 0 };
        Some(least..=least + (1 << bits) - 1)
    }

    /// The value of each code.
    pub(crate) fn table(self) -> Result<Tensor> {
        let (codes, dims) = (0..1u32 << self.bits(), [1 << self.bits()]);
        let floats = match self {
            Self::Integer { is_signed: false, .. } => {
                return Tensor::from_slice(&Vec::from_iter(codes.map(|code| code as u8)), dims);
            }
            Self::Integer { bits, .. } => {
                let extended = |code: u32| (code as i8) << (8 - bits) >> (8 - bits);
                return Tensor::from_slice(&Vec::from_iter(codes.map(extended)), dims);
            }
            Self::Float(format) => Vec::from_iter(codes.map(|code| format.value(code))),
            Self::PowerOfTwo => {
                let powers = (-127..=127).map(|exponent| 2f64.powi(exponent) as f32);
                powers.chain([f32::NAN]).collect()
            }
        };
        Tensor::from_slice(&floats, dims)
    }
}

impl Minifloat {
    /// The bit of the sign.
    fn sign(self) -> u32 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    fn value(self, code: u32) -> f32 {
        let (magnitude, one) = (code % self.sign(), 1 << self.mantissa_bits);
        let (exponent, mantissa) = (magnitude / one, magnitude % one);
        let is_top = exponent + 1 == 1 << self.exponent_bits;
        let bias = (1 << (self.exponent_bits - 1))
            - i32::from(self.specials != Specials::NegativeZeroIsNan);
        let value = match self.specials {
            Specials::Ieee if is_top && mantissa == 0 => f32::INFINITY,
            Specials::Ieee if is_top => f32::NAN,
            Specials::TopIsNan if magnitude + 1 == self.sign() => f32::NAN,
            Specials::NegativeZeroIsNan if code == self.sign() => f32::NAN,
            _ => {
                let fraction = (mantissa + one * exponent.min(1)) as f32 / one as f32;
                fraction * 2f32.powi(exponent.max(1) as i32 - bias)
            }
        };
        if code < self.sign() { value } else { -value }
    }

    /// With `saturate`, numbers beyond the range become its ends.
    pub(crate) fn rounding(self, saturate: bool) -> RoundToMinifloat {
        let magnitudes = (0..self.sign()).map(|code| self.value(code));
        let max = magnitudes.filter(|it| it.is_finite()).fold(0.0, f32::max);
        let (overflow, nan) = match self.specials {
            Specials::None => (max, -0.0),
            _ if saturate => (max, f32::NAN),
            Specials::Ieee => (f32::INFINITY, f32::NAN),
            _ => (f32::NAN, f32::NAN),
        };
        RoundToMinifloat {
            mantissa_bits: self.mantissa_bits,
            min_normal: self.value(1 << self.mantissa_bits),
            max,
            overflow,
            nan,
            has_negative_zero: self.specials != Specials::NegativeZeroIsNan,
        }
    }
}
