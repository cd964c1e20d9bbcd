//! Requantisation in the form that Arm's kernels take.
//!
//! Sums start from the offsets, and are converted and multiplied. Adding [`ROUNDER`] then leaves
//! the steps in the low bits, and any `f32` at all can be clamped as an integer. The low bytes are
//! packed, and the zero point is added. That avoids the slow conversion back to integers.

use super::requantize::Requantization;
use crate::block::RowStarts;
use crate::math::ROUNDER;

/// The terms of a [`Requantization`] whose stage is [plain](super::OutputStage::is_plain).
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Rounding {
    pub(crate) offsets: *const i32,
    pub(crate) multipliers: *const f32,
    /// Null for none.
    pub(crate) bias: *const f32,
    pub(crate) bytes: RowStarts<u8>,
    /// The rounder, the two bounds with it added, and the zero point in each byte.
    pub(crate) words: [u32; 4],
}

impl Requantization<'_> {
    #[inline]
    pub(crate) fn rounding(&self) -> Rounding {
        let [low, high] = self.clamp.map(|steps| (steps + ROUNDER).to_bits());
        let zero_point = u32::from_ne_bytes([self.codec.zero_point as u8; 4]);
        Rounding {
            offsets: self.offsets.as_ptr(),
            multipliers: self.multipliers.as_ptr(),
            bias: self.bias.map_or(std::ptr::null(), <[f32]>::as_ptr),
            bytes: self.dst,
            words: [ROUNDER.to_bits(), low, high, zero_point],
        }
    }
}
