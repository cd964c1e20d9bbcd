//! Activations for Arm's first 64-bit cores, whose divider would take most of a SiLU's time.

use std::arch::aarch64::{float32x4_t, vrecpeq_f32, vrecpsq_f32};

use pulp::aarch64::Neon;

use super::activation::{Activation, ActivationFn, activate};
use super::zip::Zip;
use crate::math::times_logistic_by;
use crate::registry::{Variant, entry_point};
use crate::vector::Lanewise;
use crate::{CoreModel, CpuInfo, Isa};

pub(super) const NEWTON: Variant<ActivationFn> = Variant {
    name: "neon-newton",
    requires: Isa::Neon.required(),
    function: entry_point!(Neon, without_division(function: &Activation, args: &Zip<'_, 1>)),
    cost: |cpu| if divides_slowly(cpu) { 0.2 } else { 0.3 },
};

fn divides_slowly(cpu: &CpuInfo) -> bool {
    use CoreModel::*;
    matches!(cpu.cores(), [CortexA73 | CortexA72 | CortexA57 | CortexA53 | CortexA35, ..])
}

#[inline(always)]
fn without_division(v: Neon, function: &Activation, args: &Zip<'_, 1>) {
    match *function {
        Activation::SILU => args.run(
            v,
            #[inline(always)]
            |[x]| times_logistic_by(v, x, x, quotient),
        ),
        Activation::Logistic => args.run(
            v,
            #[inline(always)]
            |[x]| times_logistic_by(v, v.splat(1.0), x, quotient),
        ),
        _ => activate(v, function, args),
    }
}

/// Newton's method doubles the eight bits of the inverse's estimate, and then those of the quotient.
#[inline(always)]
fn quotient(v: Neon, a: float32x4_t, b: float32x4_t) -> float32x4_t {
    // SAFETY: the token proves that the CPU has NEON.
    let inverse = unsafe {
        let rough = vrecpeq_f32(b);
        v.mul(rough, vrecpsq_f32(b, rough))
    };
    let estimate = v.mul(a, inverse);
    v.mul_add(v.mul_add(v.neg(b), estimate, a), inverse, estimate)
}
