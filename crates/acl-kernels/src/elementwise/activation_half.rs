//! Activations of half precision, on rows whose words are pairs of f16.

use std::f32::consts::LOG2_E;

use acl_core::f16;

use super::{ACTIVATION, Activation, ActivationKernel};
use crate::block::{BlockMut, RowStarts};
use crate::cpu::CpuInfo;
use crate::lowp::{CONVERT, ConvertKernel};
use crate::registry::{Family, Kernel, half_family};
use crate::vector::{Halves, for_each_group};

/// Returns whether it has the function.
type HalfFn = unsafe fn(&Activation, RowStarts, [usize; 2]) -> bool;

/// The activations of mobile networks, within 0.2% of their input.
pub(crate) static ACTIVATION_HALF: Family<HalfFn> = half_family!(
    "activation_half",
    activate(function: &Activation, starts: RowStarts, shape: [usize; 2]) -> bool
);

/// Applies any [`Activation`] in half precision, by way of `f32` if it must.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HalfActivation {
    native: Kernel<HalfFn>,
    wide: ActivationKernel,
    convert: ConvertKernel,
}

impl HalfActivation {
    pub(crate) fn select(cpu: &CpuInfo) -> Self {
        let native = ACTIVATION_HALF.select(cpu);
        Self { native, wide: ACTIVATION.select(cpu), convert: CONVERT.select(cpu) }
    }

    /// # Safety
    /// The words of rows of this shape may be read and written.
    pub(crate) unsafe fn run_in_place(
        &self,
        function: &Activation,
        starts: RowStarts,
        shape: [usize; 2],
    ) {
        // SAFETY: a `Kernel` has its features, and the caller vouches for the rows.
        if unsafe { self.native.function()(function, starts, shape) } {
            return;
        }
        let mut wide = [0.0f32; 256];
        for row in (0..shape[0]).map(|row| starts.at(row).cast::<f16>()) {
            // SAFETY: the caller's contract.
            let row = unsafe { std::slice::from_raw_parts_mut(row, 2 * shape[1]) };
            for piece in row.chunks_mut(wide.len()) {
                let mut wide = BlockMut::row_of(&mut wide[..piece.len()]);
                let mut halves = BlockMut::row_of(piece);
                self.convert.run(halves.as_block(), &mut wide);
                self.wide.run(function, None, &mut wide);
                self.convert.run(wide.as_block(), &mut halves);
            }
        }
    }
}

/// # Safety
/// The words of rows of this shape may be read and written.
#[inline(always)]
unsafe fn activate<V: Halves>(
    v: V,
    function: &Activation,
    starts: RowStarts,
    [rows, words]: [usize; 2],
) -> bool {
    macro_rules! map {
        (|$x:ident| $result:expr) => {
            for row in (0..rows).map(|row| starts.at(row)) {
                // SAFETY: the spans are within the row.
                for_each_group!(v: V, words, |spans| unsafe {
                    let inputs = each!(i in spans => spans[i].load(row));
                    let results = each!(i in spans => {
                        let $x = inputs[i];
                        $result
                    });
                    each!(i in spans => spans[i].store(row, results[i]))
                });
            }
        };
    }
    match *function {
        Activation::SILU => map!(|x| v.div(x, one_plus_exp_of_minus(v, x))),
        Activation::HardSwish => map!(|x| {
            let gate = v.mul(v.add(x, v.splat(3.0)), v.splat(1.0 / 6.0));
            v.mul(x, v.clamp(gate, v.zero(), v.splat(1.0)))
        }),
        _ => return false,
    }
    true
}

/// `1 + e^-x`, which is infinite below about -10.7.
#[inline(always)]
fn one_plus_exp_of_minus<V: Halves>(v: V, x: V::Lanes) -> V::Lanes {
    // At these ends, the exponent of 2^n is that of infinity, and that of zero.
    let x = v.clamp(x, v.splat(-11.0), v.splat(10.25));
    // From 1,024 on, f16 counts in ones. So the sum's low bits are `n` plus the exponent's bias.
    let (rounder, one) = (v.splat(1536.0 + 15.0), v.splat(1.0));
    let biased = v.mul_add(x, v.splat(-LOG2_E), rounder);
    let r = v.mul_add(x, v.splat(-LOG2_E), v.sub(rounder, biased));
    // 2^r for `|r| <= 1/2`.
    let tail = v.mul_add(r, v.mul_add(r, v.splat(0.0552), v.splat(0.2426)), v.splat(0.6933));
    v.mul_add(v.mul_add(r, tail, one), v.low_bits_as_exponent(biased), one)
}
