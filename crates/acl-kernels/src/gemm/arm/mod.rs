//! The rows of the product family for Arm. All give the same bits, since each element is the same
//! chain of fused multiply-adds.

#[cfg(test)]
mod tests;

use std::ops::Range;

use super::blocks;
use super::tile::{PanelJob, panel};
use super::variants::{PanelKernel, PanelShape};
use crate::assembly::{
    LANE_VECTORS, SME2_VECTORS, neon_panel, sme_lanes, sme2_panel, sve_cost, sve_lanes, sve_panel,
};
use crate::registry::Variant;
use crate::{CpuInfo, Isa};

const NEON_LANES: usize = 4;

pub(super) const NEON: Variant<PanelKernel> = Variant {
    name: Isa::Neon.name(),
    requires: Isa::Neon.required(),
    function: PanelKernel {
        run: neon,
        shape: || PanelShape { lanes: NEON_LANES, vectors: LANE_VECTORS },
        rate: |_| 2.0 * NEON_LANES as f32,
    },
    cost: |_| 0.5 / NEON_LANES as f32,
};

pub(super) const SVE: Variant<PanelKernel> = Variant {
    name: Isa::Sve.name(),
    requires: Isa::Sve.required(),
    function: PanelKernel {
        // SAFETY: the caller has SVE and vouches for the job.
        run: |job| unsafe { sve_panel(job) },
        shape: || PanelShape { lanes: sve_lanes(CpuInfo::hardware()), vectors: LANE_VECTORS },
        rate: |cpu| 2.0 * sve_lanes(cpu) as f32,
    },
    cost: |cpu| sve_cost(cpu, false) / 2.0,
};

pub(super) const SME2: Variant<PanelKernel> = Variant {
    name: Isa::Sme2.name(),
    requires: Isa::Sme2.required(),
    function: PanelKernel {
        run: sme2,
        shape: || PanelShape { lanes: sme_lanes(CpuInfo::hardware()), vectors: SME2_VECTORS },
        rate: sme2_rate,
    },
    cost: |cpu| 1.0 / sme2_rate(cpu),
};

/// An outer product in each cycle is the limit. Transposing the left-hand side takes one of the
/// four tiles, and time of its own.
fn sme2_rate(cpu: &CpuInfo) -> f32 {
    0.6 * sme_lanes(cpu).pow(2) as f32
}

/// An outer product takes as long for one row as for a full tile.
const MIN_STREAMING_ROWS: usize = 3;

/// Fewer multiply-adds than this take NEON a few hundred cycles, which is about what changing
/// modes twice and reaching a unit outside the core cost.
const MIN_STREAMING_WORK: usize = 4096;

/// # Safety
/// The CPU has SME2, and the job's pointers cover what its documentation says.
unsafe fn sme2(job: &PanelJob) {
    let work = job.rows * job.cols * job.segments * job.depth;
    if job.rows >= MIN_STREAMING_ROWS && work >= MIN_STREAMING_WORK {
        // SAFETY: the caller's promise is passed on.
        return unsafe { sme2_panel(job) };
    }
    for strip in blocks(0..job.cols, NEON_LANES * LANE_VECTORS) {
        // SAFETY: the level of SME2 includes NEON, whose vectors divide the streaming ones.
        unsafe { neon(&PanelJob { upcoming_len: 0, ..columns(job, strip) }) };
    }
}

/// # Safety
/// The CPU has NEON, and the job's pointers cover what its documentation says.
unsafe fn neon(job: &PanelJob) {
    let whole = job.cols - job.cols % NEON_LANES;
    // SAFETY: the caller's promise holds for any part of the job that starts at a vector.
    unsafe {
        if whole > 0 {
            neon_panel(&columns(job, 0..whole));
        }
        // The assembly has no partial vectors, so the generic tile takes the last few columns.
        if whole < job.cols {
            let token = pulp::aarch64::Neon::new_unchecked();
            panel::<_, 1, 8>(token, &columns(job, whole..job.cols));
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
