//! The functions of two elements: which types they take, and how each is computed.

use acl_kernels::internal::{Arithmetic, Block, BlockMut};

use crate::engine::zip_rows;
use crate::numeric::{Integer, Number, compute_type, for_integer_type, for_number_type};
use crate::operator::prelude::*;

/// A function of two elements, `a` and `b`, of one type.
///
/// It takes every type but bool unless it says otherwise. Integers wrap on overflow unless
/// [the options](super::BinaryOptions::overflow) say so, and dividing them by zero gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`. Integers round towards zero.
    Div,
    /// The larger, or NaN if either is. Of bools too.
    Max,
    /// The smaller, or NaN if either is. Of bools too.
    Min,
    /// The remainder with the sign of `b`, as Python's `%`.
    Mod,
    /// The remainder with the sign of `a`, as C's `fmod`.
    Fmod,
    /// `a` to the power `b`, which may have another type. In f32, within 2 ULP for results from
    /// 2^-16 to 2^16, and 8 ULP beyond.
    Pow,
    /// `a`, or `a * b` where `a` is negative.
    PRelu,
    /// `(a - b)²`.
    SquaredDiff,
    /// Logical AND of bools, or bitwise AND of integers.
    And,
    /// Logical OR of bools, or bitwise OR of integers.
    Or,
    /// Logical XOR of bools, or bitwise XOR of integers.
    Xor,
    /// `a << b` of integers. A count outside the width shifts every bit out.
    ShiftLeft,
    /// `a >> b` of integers, keeping the sign. A count outside the width shifts every bit out.
    ShiftRight,
    /// `a == b`. Like every comparison, it takes any type and gives bool.
    Equal,
    /// `a != b`.
    NotEqual,
    /// `a < b`.
    Less,
    /// `a <= b`.
    LessOrEqual,
    /// `a > b`.
    Greater,
    /// `a >= b`.
    GreaterOrEqual,
}

type Inputs<'a> = [Option<Block<'a>>; 2];

impl BinaryOp {
    pub(super) fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    /// Checks the types of the inputs, and gives the one that both are converted to.
    pub(super) fn compute_type(self, a: DataType, b: DataType) -> Result<DataType> {
        use BinaryOp::*;
        ensure!(a == b || self == Pow, "a is {a} and b is {b}, but {self:?} needs one type");
        let supported = match self {
            And | Or | Xor => !a.is_float(),
            ShiftLeft | ShiftRight => a.is_integer(),
            Max | Min => true,
            _ => self.is_comparison() || ![a, b].contains(&DataType::Bool),
        };
        if !supported {
            return Err(Error::unsupported(format_args!("there is no {self:?} of {a} and {b}")));
        }
        Ok(if a == b || a.is_float() && b != DataType::F64 {
            compute_type(a)
        } else if b.is_float() {
            DataType::F64
        } else {
            DataType::I64
        })
    }

    /// Its f32 vector kernel, if it has one.
    pub(super) fn arithmetic(self) -> Option<Arithmetic> {
        Some(match self {
            Self::Add => Arithmetic::Add,
            Self::Sub => Arithmetic::Sub,
            Self::Mul => Arithmetic::Mul,
            Self::Div => Arithmetic::Div,
            Self::Max => Arithmetic::Max,
            Self::Min => Arithmetic::Min,
            Self::Pow => Arithmetic::Pow,
            Self::PRelu => Arithmetic::PRelu,
            Self::SquaredDiff => Arithmetic::SquaredDiff,
            _ => return None,
        })
    }

    /// Everything that has no vector kernel.
    pub(super) fn run_plain(self, data_type: DataType, src: Inputs<'_>, dst: &mut BlockMut<'_>) {
        use BinaryOp::*;
        match self {
            And | Or | Xor | ShiftLeft | ShiftRight => {
                for_integer_type!(data_type, T => self.on_bits::<T>(src, dst))
            }
            _ => for_number_type!(data_type, T => self.on_numbers::<T>(src, dst)),
        }
    }

    pub(super) fn can_saturate(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul)
    }

    pub(super) fn run_saturating<T: Integer>(self, src: Inputs<'_>, dst: &mut BlockMut<'_>) {
        match self {
            Self::Add => zip_rows(src, dst, T::saturating_add),
            Self::Sub => zip_rows(src, dst, T::saturating_sub),
            Self::Mul => zip_rows(src, dst, T::saturating_mul),
            _ => unreachable!("{self:?} cannot saturate"),
        }
    }

    fn on_bits<T: Integer>(self, src: Inputs<'_>, dst: &mut BlockMut<'_>) {
        match self {
            Self::And => zip_rows(src, dst, T::bitand),
            Self::Or => zip_rows(src, dst, T::bitor),
            Self::Xor => zip_rows(src, dst, T::bitxor),
            Self::ShiftLeft => zip_rows(src, dst, T::shift_left),
            Self::ShiftRight => zip_rows(src, dst, T::shift_right),
            _ => unreachable!("{self:?} does not work on bits"),
        }
    }

    fn on_numbers<T: Number>(self, src: Inputs<'_>, dst: &mut BlockMut<'_>) {
        match self {
            Self::Add => zip_rows(src, dst, T::add),
            Self::Sub => zip_rows(src, dst, T::sub),
            Self::Mul => zip_rows(src, dst, T::mul),
            Self::Div => zip_rows(src, dst, T::div),
            Self::Max => zip_rows(src, dst, T::larger),
            Self::Min => zip_rows(src, dst, T::smaller),
            Self::Mod => zip_rows(src, dst, T::modulo),
            Self::Fmod => zip_rows(src, dst, T::rem),
            Self::Pow => zip_rows(src, dst, T::pow),
            Self::PRelu => zip_rows(src, dst, |a: T, b| if a < T::ZERO { a.mul(b) } else { a }),
            Self::SquaredDiff => zip_rows(src, dst, |a: T, b| a.sub(b).square()),
            Self::Equal => zip_rows(src, dst, |a: T, b| Bool::from(a == b)),
            Self::NotEqual => zip_rows(src, dst, |a: T, b| Bool::from(a != b)),
            Self::Less => zip_rows(src, dst, |a: T, b| Bool::from(a < b)),
            Self::LessOrEqual => zip_rows(src, dst, |a: T, b| Bool::from(a <= b)),
            Self::Greater => Self::Less.on_numbers::<T>([src[1], src[0]], dst),
            Self::GreaterOrEqual => Self::LessOrEqual.on_numbers::<T>([src[1], src[0]], dst),
            _ => unreachable!("{self:?} works on bits"),
        }
    }
}
