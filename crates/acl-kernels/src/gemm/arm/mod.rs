//! The rows of the GEMM tables for Arm. Those of `f32` all give the same bits, since each
//! element is the same chain of fused multiply-adds.

mod packing;
mod routines;
#[cfg(test)]
mod tests;

use std::ops::Range;

use acl_core::DataType;

use self::packing::{DEINTERLEAVED, LONG, PAIRED, PLAIN};
use self::routines::{
    in_order_panel, neon_long_panel, neon_paired_panel, neon_panel, sme2_panel, sve_paired_panel,
    sve_panel,
};
use super::half;
use super::microkernel::{GemmJob, Microkernel, Tile, Word};
use super::tile::{FmaF32, panel};
use crate::assembly::{
    BF16, F16, F32, HALF, I8, LANE_ROWS, LANE_VECTORS, LONG_ROWS, SME2_VECTORS, sme_lanes,
    sve_cost, sve_lanes,
};
use crate::block::RowStarts;
use crate::chunks::chunks;
use crate::lowp::{Requantization, Rounding};
use crate::registry::Variant;
use crate::vector::NeonHalf;
use crate::{CpuInfo, Feature, Isa};

const NEON_LANES: usize = 4;

/// `NAME = "name", level + features, routine, element in packing, tile, speed;` where the speed
/// is relative to the level's `f32` row. A function of the CPU may follow it, to scale the cost.
macro_rules! rows {
    ($(
        $row:ident = $name:literal, $isa:ident $(+ $feature:ident)*, $run:expr,
        $element:ident in $packing:ident, $tile:ident, $speed:literal $(, $factor:ident)?;
    )+) => {$(
        pub(super) const $row: Variant<Microkernel> = Variant {
            name: $name,
            requires: Isa::$isa.required()$(.with(Feature::$feature))*,
            function: Microkernel {
                // SAFETY: the caller has the row's features and vouches for the job.
                run: |job| unsafe { $run(job, rounding(job).as_ref()) },
                element: DataType::$element,
                tile: || $tile(lanes(Isa::$isa, CpuInfo::hardware())),
                kr: $packing.words * size_of::<Word>() / DataType::$element.size(),
                pack_rhs: $packing.rhs,
                pack_lhs: $packing.lhs,
                excess: $packing.excess,
                requantizes: |stage| Isa::$isa != Isa::Sme2 && stage.is_plain(),
                rate: |cpu| $speed * rate(Isa::$isa, cpu),
            },
            cost: |cpu| cost(Isa::$isa, cpu) / $speed $(* $factor(cpu))?,
        };
    )+};
}

rows! {
    NEON = "neon", Neon, neon_floats::<F32, false>, F32 in PLAIN, by_lane, 1.0;
    SVE = "sve", Sve, sve_panel::<F32>, F32 in PLAIN, by_lane, 1.0;
    SME2 = "sme2", Sme2, sme2::<F32>, F32 in PLAIN, outer, 1.0;

    NEON_I8 = "neon", Neon, neon_long_panel, I8 in LONG, long, 2.0;
    NEON_DOT = "neon-dotprod", Neon + Dotprod, neon_panel::<I8>, I8 in PLAIN, by_lane, 4.0;
    NEON_I8MM = "neon-i8mm", Neon + I8mm, neon_paired_panel, I8 in PAIRED, by_lane, 7.3;
    SVE_DOT = "sve", Sve, sve_panel::<I8>, I8 in PLAIN, by_lane, 4.0;
    SVE_I8MM = "sve-i8mm", Sve + I8mm, sve_paired_panel, I8 in PAIRED, by_lane, 7.3;
    SME2_I8 = "sme2", Sme2 + Dotprod, sme2::<I8>, I8 in PLAIN, outer, 4.0;

    NEON_BF16 = "neon-bf16", Neon + Bf16, neon_panel::<BF16>, Bf16 in PLAIN, by_lane, 2.0;
    SVE_BF16 = "sve-bf16", Sve + Bf16, sve_panel::<BF16>, Bf16 in PLAIN, by_lane, 2.0;
    SME2_BF16 = "sme2", Sme2 + Bf16, sme2::<BF16>, Bf16 in PLAIN, outer, 2.0;

    NEON_F16 = "neon-fp16", Neon + Fp16, neon_panel::<F16>, F16 in DEINTERLEAVED, in_twos, 2.0;
    SVE_F16 = "sve", Sve, sve_panel::<F16>, F16 in DEINTERLEAVED, in_twos, 2.0;

    NEON_HALF = "neon-fp16", Neon + Fp16, neon_floats::<HALF, false>, F16 in PLAIN, by_lane, 1.0;
    SVE_HALF = "sve", Sve, sve_panel::<HALF>, F16 in PLAIN, by_lane, 1.0;

    IN_ORDER = "neon-in-order", Neon, neon_floats::<F32, true>, F32 in PLAIN, by_lane, 1.0, in_order;
    IN_ORDER_DOT = "neon-dotprod-in-order", Neon + Dotprod, in_order_panel::<I8>,
        I8 in PLAIN, by_lane, 4.0, in_order;
    IN_ORDER_HALF = "neon-fp16-in-order", Neon + Fp16, neon_floats::<HALF, true>,
        F16 in PLAIN, by_lane, 1.0, in_order;
}

/// Makes a row beat its twin if any core runs in order. Threads move among a phone's cores, and
/// the little ones gain far more than the big ones can lose.
fn in_order(cpu: &CpuInfo) -> f32 {
    if cpu.cores().iter().any(|core| core.is_in_order()) { 0.99 } else { 1.01 }
}

fn by_lane(lanes: usize) -> Tile {
    Tile { mr: LANE_ROWS, lanes, vectors: LANE_VECTORS }
}

fn long(lanes: usize) -> Tile {
    Tile { mr: LONG_ROWS, ..by_lane(lanes) }
}

/// Sums of f16 that are widened in the end take their vectors in twos.
fn in_twos(lanes: usize) -> Tile {
    Tile { mr: LANE_ROWS, lanes: 2 * lanes, vectors: LANE_VECTORS / 2 }
}

fn outer(lanes: usize) -> Tile {
    Tile { mr: lanes, lanes, vectors: SME2_VECTORS }
}

/// # Safety
/// The job's requantisation is null or valid.
#[inline(always)]
unsafe fn rounding(job: &GemmJob) -> Option<Rounding> {
    // SAFETY: the caller's contract.
    unsafe { job.requantization.as_ref() }.map(Requantization::rounding)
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
/// The CPU has SME2 and what NEON needs for the element, and the job is valid.
unsafe fn sme2<const ELEMENT: u8>(job: &GemmJob, _: Option<&Rounding>) {
    let work = job.rows * job.cols * job.segments * job.depth;
    if job.rows >= MIN_STREAMING_ROWS && work >= MIN_STREAMING_WORK {
        // SAFETY: the caller's promise is passed on.
        return unsafe { sme2_panel::<ELEMENT>(job, None) };
    }
    for strip in chunks(0..job.cols, NEON_LANES * LANE_VECTORS) {
        let job = GemmJob { upcoming_len: 0, ..columns(job, strip) };
        // SAFETY: the level of SME2 includes NEON, whose vectors divide the streaming ones.
        unsafe {
            if ELEMENT == F32 {
                neon_floats::<F32, false>(&job, None)
            } else {
                neon_panel::<ELEMENT>(&job, None)
            }
        };
    }
}

/// Runs a job of `F32` or `HALF`, which may have any width.
///
/// # Safety
/// The CPU has NEON and what that needs for the element, and the job is valid.
unsafe fn neon_floats<const ELEMENT: u8, const IS_IN_ORDER: bool>(
    job: &GemmJob,
    _: Option<&Rounding>,
) {
    let routine = if IS_IN_ORDER { in_order_panel::<ELEMENT> } else { neon_panel::<ELEMENT> };
    let whole = job.cols - job.cols % NEON_LANES;
    // SAFETY: the caller's promise holds for any part of the job that starts at a vector.
    unsafe {
        if whole == job.cols {
            return routine(job, None);
        } else if whole > 0 {
            routine(&columns(job, 0..whole), None);
        }
        // The assembly has no partial vectors, so a generic tile takes the last few columns.
        let rest = columns(job, whole..job.cols);
        if ELEMENT == HALF {
            last_halves(&rest);
        } else {
            panel::<_, FmaF32, 1, 8>(pulp::aarch64::Neon::new_unchecked(), &rest);
        }
    }
}

/// # Safety
/// The job is valid.
#[target_feature(enable = "fp16")]
unsafe fn last_halves(job: &GemmJob) {
    // SAFETY: the function has the feature, and the caller vouches for the job.
    unsafe { half::panel::<_, 8>(NeonHalf::new_unchecked(), job) }
}

fn columns(job: &GemmJob, range: Range<usize>) -> GemmJob {
    let moved = |matrix: RowStarts<Word>| match matrix.first.is_null() {
        true => matrix,
        false => RowStarts { first: matrix.first.wrapping_add(range.start), ..matrix },
    };
    let [b, c, start, addend] = [job.b, job.c, job.start, job.addend].map(moved);
    GemmJob { cols: range.len(), b, c, start, addend, ..*job }
}
