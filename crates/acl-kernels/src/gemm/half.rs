//! The microkernel of half precision in plain Rust. It gives the bits that Arm's do.

use acl_core::DataType;

use super::microkernel::{GemmJob, Microkernel, Tile, Word};
use crate::Features;
use crate::block::RowStarts;
use crate::registry::Variant;
use crate::vector::{Floats, ScalarHalf};

pub(super) const SCALAR: Variant<Microkernel> = Variant {
    name: "scalar",
    requires: Features::NONE,
    function: Microkernel {
        run: panel,
        element: DataType::F16,
        tile: || Tile { mr: 1, lanes: 1, vectors: 4 },
        kr: 2,
        pack_rhs: None,
        pack_lhs: None,
        excess: |_| 0,
        requantizes: |_| false,
        rate: |_| 0.1,
    },
    cost: |_| 10.0,
};

/// # Safety
/// The job's pointers cover what its documentation says.
unsafe fn panel(job: &GemmJob) {
    let v = ScalarHalf;
    for (row, col) in (0..job.rows).flat_map(|row| (0..job.cols).map(move |col| (row, col))) {
        // SAFETY: the caller's contract.
        unsafe {
            let term = |matrix: RowStarts<Word>| {
                (!matrix.first.is_null()).then(|| v.load(matrix.at(row).add(col).cast()))
            };
            let mut sum = term(job.start).unwrap_or(v.zero());
            for k in 0..job.segments * job.depth {
                let run = *job.a.add(k / job.depth * job.rows + row);
                let weights = job.b.at(k).add(col);
                for (half, factor) in (0..).zip(v.load(run.add(k % job.depth).cast())) {
                    let weights = v.load(weights.offset(half * job.b.stride / 2).cast());
                    sum = v.mul_add([factor; 2], weights, sum);
                }
            }
            let sum = term(job.addend).map_or(sum, |addend| v.add(sum, addend));
            let sum = v.clamp(sum, v.splat(job.low), v.splat(job.high));
            v.store(job.c.at(row).add(col).cast(), sum);
        }
    }
}
