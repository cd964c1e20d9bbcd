//! The microkernel of half precision over any vectors. It gives the bits that Arm's assembly does.

use acl_core::DataType;

use super::microkernel::{GemmJob, Microkernel, Tile};
use crate::Features;
use crate::registry::Variant;
use crate::vector::{Halves, ScalarHalf, for_each_span};

pub(super) const SCALAR: Variant<Microkernel> = Variant {
    name: "scalar",
    requires: Features::NONE,
    function: Microkernel {
        // SAFETY: the caller vouches for the job.
        run: |job| unsafe { panel::<_, 1>(ScalarHalf, job) },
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

/// Runs a job of any width, in tiles of `MR` rows by one vector.
///
/// # Safety
/// The job's pointers cover what its documentation says.
#[inline(always)]
pub(super) unsafe fn panel<V: Halves, const MR: usize>(v: V, job: &GemmJob) {
    let [low, high] = [v.splat(job.low), v.splat(job.high)];
    for first in (0..job.rows).step_by(MR) {
        // A short tile repeats its last row, and stores it once.
        let rows: [usize; MR] = std::array::from_fn(|i| (first + i).min(job.rows - 1));
        for_each_span(
            v,
            job.cols,
            #[inline(always)]
            // SAFETY: the caller's contract, by which the rows of `b` have whole vectors.
            |span| unsafe {
                let mut sums = [v.zero(); MR];
                if !job.start.first.is_null() {
                    sums = each!(i in rows => span.load(job.start.at(rows[i]).cast()));
                }
                for segment in 0..job.segments {
                    let runs = each!(i in rows => *job.a.add(segment * job.rows + rows[i]));
                    for k in 0..job.depth {
                        let even = job.b.at(segment * job.depth + k).add(span.start());
                        let odd = even.offset(job.b.stride / 2);
                        let weights = [v.load(even.cast()), v.load(odd.cast())];
                        sums = each!(i in rows => {
                            let factors = v.splat_pair(v.load_words(runs[i].add(k).cast(), 1));
                            let sum = v.mul_add(factors[0], weights[0], sums[i]);
                            v.mul_add(factors[1], weights[1], sum)
                        });
                    }
                }
                for (row, mut sum) in (first..job.rows).zip(sums) {
                    if !job.addend.first.is_null() {
                        sum = v.add(sum, span.load(job.addend.at(row).cast()));
                    }
                    span.store(job.c.at(row).cast(), v.clamp(sum, low, high));
                }
            },
        );
    }
}
