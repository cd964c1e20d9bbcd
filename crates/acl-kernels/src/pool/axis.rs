//! The windows of pooling along one axis.

use std::ops::{Deref, Range};

use acl_core::Result;
use acl_core::internal::ensure;

use crate::taps::{self, taps_within};

/// How windows move along one axis.
#[derive(Clone, Debug)]
pub struct PoolAxisParams {
    /// The taps in a window.
    pub taps: usize,
    /// The distance between windows.
    pub stride: usize,
    /// The distance between taps.
    pub dilation: usize,
    /// Where the first window starts.
    pub origin: isize,
    /// The positions that count towards the divisor of a mean.
    pub counted: Range<isize>,
}

/// [`PoolAxisParams`] with no zero in their windows, and whose positions do not overflow.
///
/// They can be read through it, but not changed:
///
/// ```compile_fail,E0594
/// fn shift(axis: &mut acl_kernels::internal::PoolAxis) {
///     axis.origin = isize::MIN;
/// }
/// ```
#[derive(Clone, Debug)]
pub struct PoolAxis(PoolAxisParams);

impl Deref for PoolAxis {
    type Target = PoolAxisParams;

    #[inline(always)]
    fn deref(&self) -> &PoolAxisParams {
        &self.0
    }
}

impl PoolAxis {
    /// Checks the windows.
    pub fn new(params: PoolAxisParams) -> Result<Self> {
        let positions = [params.origin, params.counted.start, params.counted.end];
        ensure!(
            taps::is_sliding(params.stride, params.taps, params.dilation)
                && positions.iter().all(|&position| taps::is_addressable(position, 0)),
            "{params:?} has a zero or reaches too far"
        );
        Ok(Self(params))
    }

    /// Whether the positions in the first `outputs` windows can be computed with.
    pub(super) fn reaches(&self, outputs: usize) -> bool {
        taps::is_addressable(self.origin, self.span(outputs))
    }

    /// The first position of window `output` that is in `range`, and how many of them are.
    #[inline]
    pub fn within(&self, output: usize, range: Range<isize>) -> (isize, usize) {
        let start = self.origin + (output * self.stride) as isize;
        let taps = taps_within(start, self.dilation, self.taps, range);
        (start + (taps.start * self.dilation) as isize, taps.len())
    }

    /// Of so many windows, those whose tap number `tap` is within an image of this size, and where
    /// it is in the first of them.
    #[inline]
    pub fn having(&self, tap: usize, outputs: usize, size: usize) -> (Range<usize>, usize) {
        let start = self.origin + (tap * self.dilation) as isize;
        let windows = taps_within(start, self.stride, outputs, 0..size as isize);
        (
            windows.clone(),
            start.wrapping_add(windows.start.wrapping_mul(self.stride) as isize) as usize,
        )
    }

    /// What window `output` covers of an image of this size.
    #[inline]
    pub(super) fn reach(&self, output: usize, size: usize) -> Reach {
        let (start, taps) = self.within(output, 0..size as isize);
        Reach { start, taps, counted: self.within(output, self.counted.clone()).1 as f32 }
    }

    /// The positions that so many neighbouring windows span.
    #[inline]
    pub(super) fn span(&self, outputs: usize) -> usize {
        taps::span(outputs, self.stride, self.taps, self.dilation)
    }
}

/// What one window covers along one axis.
pub(super) struct Reach {
    /// The position of its first tap within the image, and the number of those.
    pub(super) start: isize,
    pub(super) taps: usize,
    /// The taps that a mean divides by.
    pub(super) counted: f32,
}
