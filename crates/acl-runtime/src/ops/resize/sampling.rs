//! Which inputs along one axis make each output, and with what weights.

use acl_core::Result;
use acl_core::internal::ensure;

use super::coordinates::floor;
use super::{Interpolation, ResizeAxis, ResizeOptions};

/// The position of an input that lies beyond the ends.
pub(super) const OUTSIDE: usize = usize::MAX;

/// The resizing of one axis from `size` to `len`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sampling {
    pub(super) axis: usize,
    pub(super) size: usize,
    pub(super) len: usize,
    pub(super) scale: f64,
    /// Whether the scale was given, rather than made of the sizes.
    pub(super) has_scale: bool,
    pub(super) region: [f64; 2],
}

impl Sampling {
    pub(super) fn new(axis: usize, size: usize, target: &ResizeAxis) -> Result<Self> {
        let (len, scale) = match (target.len, target.scale) {
            (Some(0), _) => (0, 1.0),
            (Some(len), None) => (len, len as f64 / size as f64),
            (len, scale) => {
                let scale = scale.unwrap_or(1.0);
                (len.unwrap_or((size as f64 * scale) as usize), scale)
            }
        };
        ensure!(size > 0 || len == 0, "an empty axis cannot be resized to {len}");
        let is_usable = scale.is_finite() && scale > 0.0;
        ensure!(is_usable, "a scale must be positive and finite, not {scale}");
        let region = target.region;
        ensure!(region.iter().all(|x| x.is_finite()), "the region {region:?} is not finite");
        let has_scale = target.scale.is_some();
        Ok(Self { axis, size, len, scale, has_scale, region })
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.len == self.size && self.scale == 1.0 && self.region == [0.0, 1.0]
    }

    /// The inputs for each output.
    pub(super) fn taps(&self, options: &ResizeOptions) -> usize {
        let radius = match options.interpolation {
            Interpolation::Nearest(_) => return 1,
            // It may cover a part of one more input at each end.
            Interpolation::Area => return (2.0 * (0.5 / self.scale + 0.5).ceil()) as usize,
            Interpolation::Linear => 1.0,
            Interpolation::Cubic { .. } => 2.0,
        };
        (2.0 * (radius / self.sharpness(options)).ceil()) as usize
    }

    /// The factor on distances, which is below one where the kernel is widened.
    fn sharpness(&self, options: &ResizeOptions) -> f64 {
        if options.antialias { self.scale.min(1.0) } else { 1.0 }
    }

    /// Fills in [`taps`](Self::taps) positions and weights for each output.
    pub(super) fn tabulate(
        &self,
        options: &ResizeOptions,
        positions: &mut [usize],
        weights: &mut [f32],
    ) {
        let (taps, last) = (self.taps(options), (self.size - 1) as f64);
        let rows = positions.chunks_exact_mut(taps).zip(weights.chunks_exact_mut(taps));
        for (output, (positions, weights)) in rows.enumerate() {
            let place = match options.interpolation {
                Interpolation::Area => Some(last.min(self.area_start(output))),
                _ => self.place(options.coordinates, output),
            };
            let Some(place) = place else {
                positions.fill(OUTSIDE);
                weights.fill(0.0);
                weights[0] = 1.0;
                continue;
            };
            if options.interpolation == Interpolation::Linear
                && taps == 2
                && (0.0..last).contains(&place)
            {
                let (below, fraction) = (floor(place), place - floor(place));
                positions.copy_from_slice(&[0, 1].map(|tap| below as i64 as usize + tap));
                weights.copy_from_slice(&[1.0 - fraction, fraction].map(|weight| weight as f32));
                continue;
            }
            // An area starts at its place, and ends with the last input at the latest.
            let end = self.area_start(output + 1).min(last + 1.0);
            let (first, furthest) = match options.interpolation {
                Interpolation::Nearest(rounding) => {
                    let other = options.shrink_rounding.filter(|_| self.scale < 1.0);
                    (other.unwrap_or(rounding).apply(place), f64::INFINITY)
                }
                Interpolation::Area => (place.floor(), end.ceil() - 1.0),
                _ => (place.floor() + 1.0 - (taps / 2) as f64, f64::INFINITY),
            };
            let weight = |tap: usize| {
                let input = first + tap as f64;
                let distance = (input - place).abs() * self.sharpness(options);
                match options.interpolation {
                    Interpolation::Nearest(_) => 1.0,
                    _ if options.exclude_outside && !(0.0..=last).contains(&input) => 0.0,
                    Interpolation::Linear => (1.0 - distance).max(0.0),
                    Interpolation::Cubic { a } => Interpolation::cubic_weight(a, distance),
                    Interpolation::Area => (end.min(input + 1.0) - place.max(input)).max(0.0),
                }
            };
            let total: f64 = (0..taps).map(weight).sum();
            for tap in 0..taps {
                let input = furthest.min(first + tap as f64);
                let is_border = options.constant_border && !(0.0..=last).contains(&input);
                positions[tap] = if is_border { OUTSIDE } else { input.clamp(0.0, last) as usize };
                weights[tap] = (weight(tap) / total) as f32;
            }
        }
    }
}
