//! The rows of the product families for Arm. Those of `f32` all give the same bits, since each
//! element is the same chain of fused multiply-adds.

#[cfg(test)]
mod tests;

use std::ops::Range;

use acl_core::DataType;

use super::blocks;
use super::tile::{Floats, PanelJob, panel};
use super::variants::{Order, PanelKernel, PanelShape};
use crate::assembly::{
    BF16, F16, F32, I8, I16, LANE_VECTORS, PAIRED_VECTORS, SME2_VECTORS, neon_paired_panel,
    neon_panel, sme_lanes, sme2_panel, sve_cost, sve_lanes, sve_paired_panel, sve_panel,
};
use crate::registry::Variant;
use crate::{CpuInfo, Feature, Isa};

const NEON_LANES: usize = 4;

/// `NAME = "name", level + features, routine, element in order, vectors, speed;` where the speed
/// is relative to the level's `f32` row. A kernel of f16 takes its vectors in twos.
macro_rules! rows {
    ($(
        $row:ident = $name:literal, $isa:ident $(+ $feature:ident)*, $run:expr,
        $element:ident in $order:ident, $vectors:expr, $speed:literal;
    )+) => {$(
        pub(super) const $row: Variant<PanelKernel> = Variant {
            name: $name,
            requires: Isa::$isa.required()$(.with(Feature::$feature))*,
            function: PanelKernel {
                // SAFETY: the caller has the row's features and vouches for the job.
                run: |job| unsafe { $run(job) },
                element: DataType::$element,
                order: Order::$order,
                requantizes: false,
                shape: || {
                    let together = if DataType::$element == DataType::F16 { 2 } else { 1 };
                    let lanes = together * lanes(Isa::$isa, CpuInfo::hardware());
                    PanelShape { lanes, vectors: $vectors / together }
                },
                rate: |cpu| $speed * rate(Isa::$isa, cpu),
            },
            cost: |cpu| cost(Isa::$isa, cpu) / $speed,
        };
    )+};
}

rows! {
    NEON = "neon", Neon, neon::<F32>, F32 in Plain, LANE_VECTORS, 1.0;
    SVE = "sve", Sve, sve_panel::<F32>, F32 in Plain, LANE_VECTORS, 1.0;
    SME2 = "sme2", Sme2, sme2::<F32>, F32 in Plain, SME2_VECTORS, 1.0;

    NEON_I16 = "neon", Neon, neon::<I16>, I16 in Deinterleaved, LANE_VECTORS, 1.0;
    NEON_DOT = "neon-dotprod", Neon + Dotprod, neon::<I8>, I8 in Plain, LANE_VECTORS, 4.0;
    NEON_I8MM = "neon-i8mm", Neon + I8mm, neon_paired_panel, I8 in Paired, PAIRED_VECTORS, 7.3;
    SVE_DOT = "sve", Sve, sve_panel::<I8>, I8 in Plain, LANE_VECTORS, 4.0;
    SVE_I8MM = "sve-i8mm", Sve + I8mm, sve_paired_panel, I8 in Paired, PAIRED_VECTORS, 7.3;
    SME2_I8 = "sme2", Sme2 + Dotprod, sme2::<I8>, I8 in Plain, SME2_VECTORS, 4.0;

    NEON_BF16 = "neon-bf16", Neon + Bf16, neon::<BF16>, Bf16 in Plain, LANE_VECTORS, 2.0;
    SVE_BF16 = "sve-bf16", Sve + Bf16, sve_panel::<BF16>, Bf16 in Plain, LANE_VECTORS, 2.0;
    SME2_BF16 = "sme2", Sme2 + Bf16, sme2::<BF16>, Bf16 in Plain, SME2_VECTORS, 2.0;

    NEON_F16 = "neon-fp16", Neon + Fp16, neon::<F16>, F16 in Deinterleaved, LANE_VECTORS, 2.0;
    SVE_F16 = "sve", Sve, sve_panel::<F16>, F16 in Deinterleaved, LANE_VECTORS, 2.0;
}

fn lanes(isa: Isa, cpu: &CpuInfo) -> usize {
    match isa {
        Isa::Sme2 => sme_lanes(cpu),
        Isa::Sve => sve_lanes(cpu),
        _ => NEON_LANES,
    }
}

fn cost(isa: Isa, cpu: &CpuInfo) -> f32 {
    if isa == Isa::Sve { sve_cost(cpu, false) / 2.0 } else { 1.0 / rate(isa, cpu) }
}

/// Multiply-adds of `f32` in a cycle.
fn rate(isa: Isa, cpu: &CpuInfo) -> f32 {
    let lanes = lanes(isa, cpu) as f32;
    // An outer product in each cycle is the limit. Transposing the left-hand side takes one of the
    // four tiles, and time of its own.
    if isa == Isa::Sme2 { 0.6 * lanes * lanes } else { 2.0 * lanes }
}

/// An outer product takes as long for one row as for a full tile.
const MIN_STREAMING_ROWS: usize = 3;

/// Fewer multiply-adds than this take NEON a few hundred cycles, which is about what changing
/// modes twice and reaching a unit outside the core cost.
const MIN_STREAMING_WORK: usize = 4096;

/// # Safety
/// The CPU has SME2 and what NEON needs for the element, and the job's pointers cover what its documentation says.
unsafe fn sme2<const ELEMENT: u8>(job: &PanelJob) {
    let work = job.rows * job.cols * job.segments * job.depth;
    if job.rows >= MIN_STREAMING_ROWS && work >= MIN_STREAMING_WORK {
        // SAFETY: the caller's promise is passed on.
        return unsafe { sme2_panel::<ELEMENT>(job) };
    }
    for strip in blocks(0..job.cols, NEON_LANES * LANE_VECTORS) {
        // SAFETY: the level of SME2 includes NEON, whose vectors divide the streaming ones.
        unsafe { neon::<ELEMENT>(&PanelJob { upcoming_len: 0, ..columns(job, strip) }) };
    }
}

/// # Safety
/// The CPU has what NEON needs for the element, and the job's pointers cover what its documentation says.
unsafe fn neon<const ELEMENT: u8>(job: &PanelJob) {
    let whole = job.cols - job.cols % NEON_LANES;
    // SAFETY: the caller's promise holds for any part of the job that starts at a vector.
    unsafe {
        if whole > 0 {
            neon_panel::<ELEMENT>(&columns(job, 0..whole));
        }
        // The assembly has no partial vectors, so the generic tile takes the last few columns.
        if ELEMENT == F32 && whole < job.cols {
            let token = pulp::aarch64::Neon::new_unchecked();
            panel::<_, Floats, 1, 8>(token, &columns(job, whole..job.cols));
        }
    }
}

fn columns(job: &PanelJob, range: Range<usize>) -> PanelJob {
    let term =
        |term: *const f32| if term.is_null() { term } else { term.wrapping_add(range.start) };
    PanelJob {
        cols: range.len(),
        b: job.b.wrapping_add(range.start),
        c: job.c.wrapping_add(range.start),
        start: term(job.start),
        addend: term(job.addend),
        ..*job
    }
}
