//! The totals of a deep product, which `f32` cannot keep over thousands of passes.

use super::blocking::Step;
use crate::block::RowStarts;

/// The most sums in a stripe of a deep product.
pub(super) const CAPACITY: usize = 4096;

/// The passes that are added up in `f32` before their sums are carried.
const PASSES: usize = 32;

/// The sums of one stripe's earlier passes.
pub(super) struct Carry([f64; CAPACITY]);

impl Carry {
    /// Calls `body`, with a carry if one `is_needed`.
    #[inline(always)]
    pub(super) fn with(is_needed: bool, mut body: impl FnMut(Option<&mut Self>)) {
        // Only deep products pay for so large a frame.
        #[inline(never)]
        fn lend(body: &mut dyn FnMut(Option<&mut Carry>)) {
            body(Some(&mut Carry([0.0; CAPACITY])));
        }
        if is_needed { lend(&mut body) } else { body(None) }
    }

    /// Readies the `sums` of a step that is not the first, and says whether it should add to them.
    /// If not, they have been taken, and the last step gets them back.
    ///
    /// # Safety
    /// The step's rows and columns of `sums` may be read and written.
    pub(super) unsafe fn prepare(&mut self, step: &Step, sums: RowStarts) -> bool {
        if !step.is_last && !step.pass.is_multiple_of(PASSES) {
            return true;
        }
        let (first, cols) = (step.panel.start - step.stripe.start, step.panel.len());
        for row in 0..step.rows.len() {
            let totals = &mut self.0[row * step.stripe.len() + first..][..cols];
            // SAFETY: the caller's contract.
            let sums = unsafe { std::slice::from_raw_parts_mut(sums.at(row), cols) };
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += f64::from(*sum);
                if step.is_last {
                    *sum = std::mem::take(total) as f32;
                }
            }
        }
        step.is_last
    }
}
