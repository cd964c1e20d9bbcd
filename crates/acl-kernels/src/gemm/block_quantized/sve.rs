//! The row of the table for SVE, whose tiles are generated.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::layout::{STEP, ScaleType};
use super::quantize::Header;
use super::tile::{BlockJob, BlockMicrokernel};
use crate::assembly::{BLOCK_ROWS, BLOCK_VECTORS, sve_cost, sve_lanes};
use crate::block::RowStarts;
use crate::chunks::chunks;
use crate::gemm::compressed::AHEAD;
use crate::gemm::microkernel::Word;
use crate::registry::Variant;
use crate::{CpuInfo, Isa};

/// It costs a little more than NEON's dot products would on vectors of its length.
pub(super) const SVE: Variant<BlockMicrokernel> = Variant {
    name: "sve",
    requires: Isa::Sve.required(),
    function: BlockMicrokernel {
        run: [panels::<4>, panels::<8>],
        width: || BLOCK_VECTORS * sve_lanes(CpuInfo::hardware()),
        mr: BLOCK_ROWS,
        pairs_rows: false,
    },
    cost: |cpu| sve_cost(cpu, false) / 8.0,
};

/// Some rows of a [`BlockJob`] times one of its panels.
#[repr(C)]
struct TileJob {
    cols: usize,
    blocks: usize,
    /// In a block.
    steps: usize,
    scale_type: ScaleType,
    has_zero_points: bool,
    inputs: RowStarts<Word>,
    panel: *const Word,
    sums: RowStarts,
}

/// # Safety
/// The CPU has SVE, and the job is what its documentation says.
unsafe fn panels<const BITS: usize>(job: &BlockJob) {
    let BlockJob { blocks, format, .. } = *job;
    let tall = job.rows - job.rows % BLOCK_ROWS;
    for (index, cols) in chunks(0..job.cols, format.width).enumerate() {
        let sums = RowStarts { first: job.sums.first.wrapping_add(cols.start), ..job.sums };
        let rows_from = |row: usize| TileJob {
            cols: cols.len(),
            blocks,
            steps: format.block_size / STEP,
            scale_type: format.scale_type,
            has_zero_points: format.has_zero_points,
            inputs: job.inputs.skip(row),
            panel: job.panels.wrapping_add(index * blocks * format.block_len()),
            sums: sums.skip(row),
        };
        // SAFETY: the caller's promise is passed on, and each tile lies within the job.
        unsafe {
            (0..tall).step_by(BLOCK_ROWS).for_each(|row| tile::<BITS, BLOCK_ROWS>(&rows_from(row)));
            (tall..job.rows).for_each(|row| tile::<BITS, 1>(&rows_from(row)));
        }
    }
}

/// # Safety
/// The CPU has SVE, and the job has `ROWS` rows, which are one or [`BLOCK_ROWS`].
#[unsafe(naked)]
unsafe extern "C" fn tile<const BITS: usize, const ROWS: usize>(_: &TileJob) {
    naked_asm!(
        // A landing pad for branch target identification, which other cores ignore.
        "bti c",
        include_str!("../../assembly/generated/block_gemm_sve.s"),
        bits = const BITS,
        rows = const ROWS,
        ahead = const AHEAD,
        f16 = const ScaleType::F16 as usize,
        f32 = const ScaleType::F32 as usize,
        scale = const offset_of!(Header, scale),
        offset = const offset_of!(Header, offset),
        cols = const offset_of!(TileJob, cols),
        blocks = const offset_of!(TileJob, blocks),
        steps = const offset_of!(TileJob, steps),
        scale_type = const offset_of!(TileJob, scale_type),
        has_zero_points = const offset_of!(TileJob, has_zero_points),
        inputs = const offset_of!(TileJob, inputs.first),
        inputs_stride = const offset_of!(TileJob, inputs.stride),
        panel = const offset_of!(TileJob, panel),
        sums = const offset_of!(TileJob, sums.first),
        sums_stride = const offset_of!(TileJob, sums.stride),
    )
}
