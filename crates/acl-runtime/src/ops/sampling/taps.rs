//! The inputs around one place along one axis.

use crate::ops::{Interpolation, PadMode};

/// Places are kept within this, so that positions do not overflow.
const FAR: f32 = (1 << 30) as f32;

/// Up to four positions, each with its weight.
#[derive(Clone, Copy, Default)]
pub(super) struct Taps {
    taps: [(usize, f32); 4],
    len: usize,
}

impl Taps {
    /// Along an axis that an image does not have.
    pub(super) const FLAT: Self = Self { taps: [(0, 1.0); 4], len: 1 };

    /// Those of an axis of `size`, which is not zero. A constant border is zero, and is left out.
    #[inline(always)]
    pub(super) fn around(
        place: f32,
        size: usize,
        interpolation: Interpolation,
        border: PadMode,
    ) -> Self {
        match Self::between(place, size).filter(|_| interpolation == Interpolation::Linear) {
            Some([below, above]) => Self { taps: [below, above, (0, 0.0), (0, 0.0)], len: 2 },
            None => Self::anywhere(place, size, interpolation, border),
        }
    }

    /// The linear taps of a place that has a neighbour on each side.
    #[inline(always)]
    pub(super) fn between(place: f32, size: usize) -> Option<[(usize, f32); 2]> {
        let below = place as i32;
        let (fraction, at) = (place - below as f32, below as usize);
        ((0.0..FAR).contains(&place) && at + 1 < size)
            .then(|| [(at, 1.0 - fraction), (at + 1, fraction)])
    }

    #[inline(never)]
    fn anywhere(place: f32, size: usize, interpolation: Interpolation, border: PadMode) -> Self {
        let (place, mut taps) = (place.clamp(-FAR, FAR), Self::default());
        let mut push = |position: isize, weight: f32| {
            let position = match position as usize {
                inside if inside < size => inside,
                _ if border == PadMode::Constant => return,
                _ => border.source(position, size).0,
            };
            taps.taps[taps.len] = (position, weight);
            taps.len += 1;
        };
        // Without SSE4, `floor` is a call.
        let below = place as isize - isize::from(place < (place as isize) as f32);
        let fraction = place - below as f32;
        match interpolation {
            Interpolation::Nearest(rounding) => push(rounding.apply(place.into()) as isize, 1.0),
            Interpolation::Cubic { a } => (-1..3).for_each(|step| {
                let distance = (step as f64 - f64::from(fraction)).abs();
                push(below + step, Interpolation::cubic_weight(a, distance) as f32);
            }),
            Interpolation::Linear | Interpolation::Area => {
                // An area of one pixel overlaps its neighbours by the linear weights.
                push(below, 1.0 - fraction);
                push(below + 1, fraction);
            }
        }
        taps
    }

    #[inline]
    pub(super) fn as_slice(&self) -> &[(usize, f32)] {
        &self.taps[..self.len]
    }
}
