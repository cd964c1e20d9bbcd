//! Arithmetic on two arguments, with a clamp on the result.

use super::zip::{Zip, zip};
use crate::block::{Block, BlockMut};
use crate::math;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::Vector;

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
pub static BINARY: Family<BinaryFn> =
    portable_family!("binary_f32", combine(op: Arithmetic, clamp: (f32, f32), args: &Zip<'_, 2>));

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
fn combine<V: Vector>(v: V, op: Arithmetic, clamp: (f32, f32), args: &Zip<'_, 2>) {
    use Arithmetic::*;
    // Memory bounds these loops, so a clamp that does nothing is not worth a second set of them.
    let (min, max) = (v.splat(clamp.0), v.splat(clamp.1));
    match op {
        Add => zip!(v, args, |a, b| v.clamp(v.add(a, b), min, max)),
        Sub => zip!(v, args, |a, b| v.clamp(v.sub(a, b), min, max)),
        Mul => zip!(v, args, |a, b| v.clamp(v.mul(a, b), min, max)),
        Div => zip!(v, args, |a, b| v.clamp(v.div(a, b), min, max)),
        Max => zip!(v, args, |a, b| v.clamp(v.max(a, b), min, max)),
        Min => zip!(v, args, |a, b| v.clamp(v.min(a, b), min, max)),
        Pow => zip!(v, args, |a, b| v.clamp(math::pow(v, a, b), min, max)),
        PRelu => zip!(v, args, |a, b| v.clamp(math::leaky_relu(v, a, b), min, max)),
        SquaredDiff => zip!(v, args, |a, b| v.clamp(v.mul(v.sub(a, b), v.sub(a, b)), min, max)),
        AddSquare => zip!(v, args, |a, b| v.clamp(v.mul_add(b, b, a), min, max)),
        Cube => zip!(v, args, |a, _b| v.clamp(v.mul(v.mul(a, a), a), min, max)),
    }
}
