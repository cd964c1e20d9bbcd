//! Finding the tiles that a transform would get wrong.
//!
//! A transform mixes all of a tile's inputs, and they cancel in the outputs that do not read them
//! only up to rounding. So a tile has *outliers* if it holds a NaN or an infinity, or if it has far
//! more energy (the sum of squares over pixels and channels) than one of its windows.

use std::ops::Range;

use super::fft::SIDE;
use super::jobs::InputJob;
use crate::vector::{Floats, for_each_span};

/// The most that a tile's mean square may exceed a window's by. Rounding errors grow by its root.
const CONTRAST: f32 = 256.0;

/// Whether the job's tile, which has this `energy`, has outliers.
///
/// # Safety
/// The pixels that are present may be read.
#[inline(always)]
pub(super) unsafe fn are_in<V: Floats>(v: V, job: &InputJob, energy: f32) -> bool {
    if energy == 0.0 || !energy.is_finite() {
        return energy != 0.0;
    }
    let [down, across] = [0, 1].map(|axis| Axis::of(job, axis));
    // The least energy that a window may have for each of its pixels.
    let floor = energy / (CONTRAST * (down.present.len() * across.present.len()) as f32);

    // Each window holds one of a few pixels, and nearly always those have enough on their own.
    let mut weakest = if down.has_no_empty_window() && across.has_no_empty_window() {
        f32::INFINITY
    } else {
        0.0
    };
    for y in down.anchors() {
        for x in across.anchors() {
            // SAFETY: anchors are present.
            weakest = weakest.min(unsafe { pixel_energy(v, job, y, x) });
        }
    }
    if weakest >= floor * (down.taps * across.taps) as f32 {
        return false;
    }

    let mut energies = [[0.0; SIDE]; SIDE];
    for y in down.present.clone() {
        for x in across.present.clone() {
            // SAFETY: the pixel is present.
            energies[y][x] = unsafe { pixel_energy(v, job, y, x) };
        }
    }
    has_weak_window(&energies, [down, across], floor, job.channels)
}

#[inline(always)]
unsafe fn pixel_energy<V: Floats>(v: V, job: &InputJob, y: usize, x: usize) -> f32 {
    let (pixel, mut squares) = (job.src.at(y, x), v.zero());
    for_each_span(
        v,
        job.channels,
        #[inline(always)]
        |span| {
            // SAFETY: the caller vouches for the pixel.
            let value = unsafe { span.load(pixel) };
            squares = v.add_square(squares, value);
        },
    );
    v.sum_squares(v.add_to_total(v.empty_total(), squares))
}

/// Whether a window's pixels have less than `floor` on average. A window of zeros has no scale of
/// its own, and is taken for one of ones, so that sparse data of ordinary size is transformed.
#[cold]
fn has_weak_window(
    energies: &[[f32; SIDE]; SIDE],
    [down, across]: [Axis; 2],
    floor: f32,
    channels: usize,
) -> bool {
    down.windows().any(|rows| {
        let mut columns = [0.0f32; SIDE];
        for row in &energies[rows.clone()] {
            columns.iter_mut().zip(row).for_each(|(sum, energy)| *sum += energy);
        }
        across.windows().any(|cols| match columns[cols.clone()].iter().sum::<f32>() {
            0.0 => (channels as f32) < floor,
            energy => energy < floor * (rows.len() * cols.len()) as f32,
        })
    })
}

/// A tile along one axis. Window `i` starts at pixel `i`.
struct Axis {
    /// The pixels that are not padding, of which there are some.
    present: Range<usize>,
    taps: usize,
    windows: usize,
}

impl Axis {
    #[inline(always)]
    fn of(job: &InputJob, axis: usize) -> Self {
        let bits = job.present[axis];
        let present = bits.trailing_zeros() as usize..(u32::BITS - bits.leading_zeros()) as usize;
        Self { present, taps: job.kernel[axis], windows: job.outputs[axis] }
    }

    #[inline(always)]
    fn has_no_empty_window(&self) -> bool {
        self.present.start < self.taps && self.windows <= self.present.end
    }

    /// Pixels that are present, and of which each window that is not empty holds one.
    #[inline(always)]
    fn anchors(&self) -> impl Iterator<Item = usize> {
        let (first, last) = (self.present.start, self.present.end - 1);
        let shared = move |start: usize| (start + self.taps - 1).max(first).min(last);
        std::iter::successors(Some(0), |start| Some(start + self.taps))
            .take_while(|&start| start < self.windows)
            .map(shared)
    }

    /// The pixels of each window that are present.
    fn windows(&self) -> impl Iterator<Item = Range<usize>> {
        let within = |pixel: usize| pixel.clamp(self.present.start, self.present.end);
        (0..self.windows).map(move |start| within(start)..within(start + self.taps))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conv::tiled::jobs::{Pixels, Points};
    use crate::conv::tiled::scheme::Transform;

    const CHANNELS: usize = 32;

    /// Of a tile of 6x6 pixels whose first row and last two columns are padding.
    fn has_outliers(mut value: impl FnMut(usize, usize) -> f32) -> bool {
        let is_present = |y, x| y > 0 && x < 4;
        let mut element = |y, x| if is_present(y, x) { value(y, x) } else { 0.0 };
        let tile: Vec<_> =
            (0..36 * CHANNELS).map(|at| element(at / CHANNELS / 6, at / CHANNELS % 6)).collect();
        let job = InputJob {
            transform: Transform::Square { points: 6, outputs: 4 },
            channels: CHANNELS,
            src: Pixels { first: tile.as_ptr(), strides: [6, 1].map(|n| n * CHANNELS as isize) },
            present: [0b111110, 0b001111],
            kernel: [3, 3],
            outputs: [4, 3],
            points: Points { first: std::ptr::null_mut(), stride: 0 },
        };
        // SAFETY: all pixels may be read.
        unsafe { are_in(pulp::Scalar, &job, tile.iter().map(|x| x * x).sum()) }
    }

    #[test]
    fn ordinary_data_of_any_scale_is_transformed() {
        let mut rng = fastrand::Rng::with_seed(1);
        for scale in [1e-12, 1.0, 255.0, 1e12] {
            assert!(!has_outliers(|_, _| scale * (rng.f32() - 0.8).max(0.0)), "{scale}");
            assert!(!has_outliers(|y, x| if (y + x) % 2 == 0 { scale } else { 0.0 }), "{scale}");
            assert!(!has_outliers(|y, _| if y < 3 { scale } else { 10.0 * scale }), "{scale}");
        }
        assert!(!has_outliers(|y, _| if y == 5 { 3.0 } else { 0.0 }));
    }

    #[test]
    fn a_pixel_that_dwarfs_a_window_is_found_anywhere() {
        for (at, background) in (0..20).flat_map(|at| [0.0, 1e-9, 1.0].map(|it| (at, it))) {
            let value = |y, x| if (y, x) == (1 + at / 4, at % 4) { 1e3 } else { background };
            assert!(has_outliers(value), "{at} among {background}");
        }
    }
}
