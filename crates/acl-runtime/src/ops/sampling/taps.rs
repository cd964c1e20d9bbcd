//! The inputs around one place along one axis.

use crate::numeric::{Convert, Real};
use crate::ops::{Interpolation, PadMode};

/// Places are kept within this, so that positions do not overflow.
const FAR: f32 = (1 << 30) as f32;

/// Up to four positions, each with its weight.
#[derive(Clone, Copy, Default)]
pub(super) struct Taps<F> {
    taps: [(usize, F); 4],
    len: usize,
}

impl<F: Real> Taps<F> {
    /// Along an axis that an image does not have.
    pub(super) const FLAT: Self = Self { taps: [(0, F::ONE); 4], len: 1 };

    /// Those of an axis of `size`, which is not zero. A constant border is zero, and is left out.
    #[inline(always)]
    pub(super) fn around(
        place: F,
        size: usize,
        interpolation: Interpolation,
        border: PadMode,
    ) -> Self {
        match Self::between(place, size).filter(|_| interpolation == Interpolation::Linear) {
            Some([below, above]) => {
                Self { taps: [below, above, (0, F::ZERO), (0, F::ZERO)], len: 2 }
            }
            None => Self::anywhere(place, size, interpolation, border),
        }
    }

    /// The linear taps of a place that has a neighbour on each side.
    #[inline(always)]
    pub(super) fn between(place: F, size: usize) -> Option<[(usize, F); 2]> {
        let below = place.cast::<i32>();
        let (fraction, at) = (place - below.cast(), below as usize);
        ((F::ZERO..F::of(FAR)).contains(&place) && at + 1 < size)
            .then(|| [(at, F::ONE - fraction), (at + 1, fraction)])
    }

    #[inline(never)]
    fn anywhere(place: F, size: usize, interpolation: Interpolation, border: PadMode) -> Self {
        let (place, mut taps) = (place.clamp(F::of(-FAR), F::of(FAR)), Self::default());
        let mut push = |position: i64, weight: F| {
            let position = match position as usize {
                inside if inside < size => inside,
                _ if border == PadMode::Constant => return,
                _ => border.source(position as isize, size).0,
            };
            taps.taps[taps.len] = (position, weight);
            taps.len += 1;
        };
        // Without SSE4, `floor` is a call.
        let whole: i64 = place.cast();
        let below = whole - i64::from(place < whole.cast());
        let fraction = place - below.cast();
        match interpolation {
            Interpolation::Nearest(rounding) => push(rounding.apply(place.cast()) as i64, F::ONE),
            Interpolation::Cubic { a } => (-1..3).for_each(|step| {
                let distance = (step as f64 - fraction.cast::<f64>()).abs();
                push(below + step, Interpolation::cubic_weight(a, distance).cast());
            }),
            Interpolation::Linear | Interpolation::Area => {
                // An area of one pixel overlaps its neighbours by the linear weights.
                push(below, F::ONE - fraction);
                push(below + 1, fraction);
            }
        }
        taps
    }

    #[inline]
    pub(super) fn as_slice(&self) -> &[(usize, F)] {
        &self.taps[..self.len]
    }
}
