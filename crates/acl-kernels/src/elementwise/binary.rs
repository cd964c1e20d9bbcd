//! Arithmetic on two arguments, with a clamp on the result.

use super::formulas as f;
use super::zip::{Zip, ZipLoops};
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, scalable_family};

/// A function of two f32, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`.
    Div,
    /// The larger, or NaN if either is.
    Max,
    /// The smaller, or NaN if either is.
    Min,
    /// `a` to the power `b`.
    Pow,
    /// `a`, or `a * b` where `a` is negative.
    PRelu,
    /// `(a - b)²`.
    SquaredDiff,
    /// `a + b²`.
    AddSquare,
    /// `a³`, a power that exported networks are full of.
    Cube,
}

type BinaryFn = unsafe fn(Arithmetic, (f32, f32), &Zip<'_, 2>);

/// A variant of [`BINARY`].
pub type BinaryKernel = Kernel<BinaryFn>;

/// Every [`Arithmetic`].
pub static BINARY: Family<BinaryFn> = scalable_family!(
    "binary_f32", [Sve, Sve2],
    combine(op: Arithmetic, clamp: (f32, f32), args: &Zip<'_, 2>)
);

impl BinaryKernel {
    /// Writes `op` of the inputs to `dst`. Their rows may be constant.
    pub fn run(self, op: Arithmetic, inputs: [Option<Block<'_>>; 2], dst: &mut BlockMut<'_>) {
        self.run_clamped(op, (f32::NEG_INFINITY, f32::INFINITY), inputs, dst);
    }

    /// [`run`](Self::run) with the results kept within bounds that are not NaN.
    pub fn run_clamped(
        self,
        op: Arithmetic,
        clamp: (f32, f32),
        inputs: [Option<Block<'_>>; 2],
        dst: &mut BlockMut<'_>,
    ) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(op, clamp, &Zip::new(dst, inputs)) }
    }
}

#[inline(always)]
fn combine(v: impl ZipLoops, op: Arithmetic, clamp: (f32, f32), args: &Zip<'_, 2>) {
    use Arithmetic::*;
    let bounds = clamp.into();
    match op {
        Add => v.zip(f::Add, args, bounds),
        Sub => v.zip(f::Sub, args, bounds),
        Mul => v.zip(f::Mul, args, bounds),
        Div => v.zip(f::Div, args, bounds),
        Max => v.zip(f::Max, args, bounds),
        Min => v.zip(f::Min, args, bounds),
        Pow => v.zip(f::Pow, args, bounds),
        PRelu => v.zip(f::PRelu, args, bounds),
        SquaredDiff => v.zip(f::SquaredDiff, args, bounds),
        AddSquare => v.zip(f::AddSquare, args, bounds),
        Cube => v.zip(f::Cube, args, bounds),
    }
}
