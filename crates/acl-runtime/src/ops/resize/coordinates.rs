//! Where along one axis each output lies.
//!
//! Places that are whole or half numbers are common, and there the smallest error picks another
//! nearest input. So those that follow from sizes are exact. A scale or a region in `f32` is itself
//! rounded, and arithmetic in `f32` mostly undoes that, where more precision would keep the error.

use num_traits::NumOps;

use super::Coordinates;
use super::sampling::Sampling;
use crate::numeric::Convert;

/// Up to here, `f32` holds every half.
const SINGLE_RANGE: f64 = (1 << 23) as f64;

/// `f64::floor`, which without SSE4 is a call.
#[inline]
pub(super) fn floor(x: f64) -> f64 {
    let whole = x as i64 as f64;
    if x.abs() < 1e15 { whole - f64::from(x < whole) } else { x }
}

/// The place midway between two inputs, if `place` is within ONNX Runtime's tolerance of it.
fn tied(place: f64) -> f64 {
    let midway = floor(place) + 0.5;
    if (place - midway).abs() <= 1e-6 { midway } else { place }
}

impl Sampling {
    /// Where `output` lies among the inputs, unless it is to be extrapolated.
    #[inline]
    pub(super) fn place(&self, coordinates: Coordinates, output: usize) -> Option<f64> {
        let precise = self.snapped(self.transform::<f64>(coordinates, output));
        let is_single = |number: f64| f64::from(number as f32) == number;
        let is_given_in_single = match coordinates {
            Coordinates::AlignCorners => false,
            Coordinates::CropAndResize => {
                self.region != [0.0, 1.0] && self.region.into_iter().all(is_single)
            }
            _ => self.has_scale && is_single(self.scale),
        };
        let in_single = is_given_in_single && precise.max(output as f64) < SINGLE_RANGE;
        let place =
            if in_single { tied(self.transform::<f32>(coordinates, output)) } else { precise };
        if coordinates != Coordinates::CropAndResize {
            return Some(place);
        }
        // Rounding must not push a place on the edge out of the image.
        let last = (self.size - 1) as f64;
        let is_inside = [place, precise].iter().any(|place| (0.0..=last).contains(place));
        is_inside.then(|| place.clamp(0.0, last))
    }

    /// Where the area that `output` covers starts.
    pub(super) fn area_start(&self, output: usize) -> f64 {
        self.snapped(output as f64 / self.scale)
    }

    /// The nearest half, if only rounding in `f64` can have kept `place` from it.
    fn snapped(&self, place: f64) -> f64 {
        let half = floor(2.0 * place + 0.5) / 2.0;
        if (place - half).abs() <= 4.0 * f64::EPSILON * self.size as f64 { half } else { place }
    }

    #[inline]
    fn transform<T: Convert + NumOps + Into<f64>>(
        &self,
        coordinates: Coordinates,
        output: usize,
    ) -> f64 {
        let [x, size, len] =
            [output, self.size, self.len].map(|count| (count as i64 as f64).cast::<T>());
        let [scale, half, one] = [self.scale, 0.5, 1.0].map(f64::cast::<T>);
        let ([start, end], last) = (self.region.map(f64::cast::<T>), size - one);
        let half_pixel = (x + half) / scale - half;
        let place = match coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if self.len == 1 => {
                T::default()
            }
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => half_pixel,
            Coordinates::HalfPixelSymmetric => {
                // ONNX Runtime rounds the offset and the sum, and nothing between.
                let offset: f64 = (size * half * (one - len / (size * scale))).into();
                (offset + (x.into() + 0.5) / self.scale - 0.5).cast()
            }
            Coordinates::TensorFlowHalfPixel => (x + half) / scale,
            Coordinates::AlignCorners => x * last / (len - one),
            Coordinates::Asymmetric => x / scale,
            Coordinates::CropAndResize if self.len == 1 => half * (start + end) * last,
            Coordinates::CropAndResize => start * last + x * (end - start) * last / (len - one),
        };
        place.into()
    }
}
