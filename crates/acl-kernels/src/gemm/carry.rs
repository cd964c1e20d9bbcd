//! The totals of a deep GEMM, which `f32` cannot keep over thousands of passes.

use super::blocking::{Call, DEEP_SUMS};
use crate::block::RowStarts;

/// The passes that are added up in `f32` before their sums are carried.
const PASSES: usize = 32;

/// The sums of one stripe's earlier passes.
pub(super) struct Carry([f64; DEEP_SUMS]);

impl Carry {
    /// Calls `body`, with a carry if one `is_needed`.
    #[inline(always)]
    pub(super) fn with(is_needed: bool, mut body: impl FnMut(Option<&mut Self>)) {
        // Only deep GEMMs pay for so large a frame.
        #[inline(never)]
        fn lend(body: &mut dyn FnMut(Option<&mut Carry>)) {
            body(Some(&mut Carry([0.0; DEEP_SUMS])));
        }
        if is_needed { lend(&mut body) } else { body(None) }
    }

    /// Readies the `sums` of a call that is not the first, and says whether it should add to them.
    /// If not, they have been taken, and the last call gets them back.
    ///
    /// # Safety
    /// The call's rows and columns of `sums` may be read and written.
    pub(super) unsafe fn prepare(&mut self, call: &Call, sums: RowStarts) -> bool {
        if !call.is_last && !call.pass.is_multiple_of(PASSES) {
            return true;
        }
        let (first, cols) = (call.panel.start - call.stripe.start, call.panel.len());
        for row in 0..call.rows.len() {
            let totals = &mut self.0[row * call.stripe.len() + first..][..cols];
            // SAFETY: the caller's contract.
            let sums = unsafe { std::slice::from_raw_parts_mut(sums.at(row), cols) };
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += f64::from(*sum);
                if call.is_last {
                    *sum = std::mem::take(total) as f32;
                }
            }
        }
        call.is_last
    }
}
