//! The order of a depthwise filter's weights.

use crate::conv::shape::ConvShape;
use crate::image::{CHANNELS, Image};
use crate::vector::MAX_LANES;

/// Weights are packed as `[channel / CHANNEL_BLOCK][input in group][tap][channel % CHANNEL_BLOCK]`,
/// where channels are counted in words.
pub(in crate::conv) const CHANNEL_BLOCK: usize = MAX_LANES;

pub(in crate::conv) fn packed_len(shape: &ConvShape) -> usize {
    shape
        .outputs()
        .next_multiple_of(CHANNEL_BLOCK)
        .saturating_mul(shape.taps() * shape.group_inputs)
}

/// Packs `block` channels to a block.
///
/// # Safety
/// `weights` has the convolution's shape.
pub(in crate::conv) unsafe fn pack(
    shape: &ConvShape,
    block: usize,
    weights: &Image<'_>,
    packed: &mut [f32],
) {
    let (taps, inputs) = (shape.taps(), shape.group_inputs);
    for (index, lanes) in packed.chunks_exact_mut(block).enumerate() {
        let (first, input) = (index / (taps * inputs) * block, index / taps % inputs);
        let tap = shape.tap(index % taps).map(|i| i as isize);
        for (channel, lane) in (first..).zip(lanes) {
            let weight = weights
                .pixel(channel, tap)
                .wrapping_offset(input as isize * weights.strides[CHANNELS]);
            // SAFETY: the weight exists if the channel does.
            *lane = if channel < shape.outputs() { unsafe { *weight } } else { 0.0 };
        }
    }
}

/// The place of a square filter's weight at `[y, x]`, for single channels from `channel` on.
#[inline(always)]
pub(super) fn locate<const SIZE: usize>(
    packed: *const f32,
    channel: usize,
    [y, x]: [usize; 2],
) -> *const f32 {
    let within = channel % CHANNEL_BLOCK;
    packed.wrapping_add((channel - within) * SIZE * SIZE + within + (y * SIZE + x) * CHANNEL_BLOCK)
}
