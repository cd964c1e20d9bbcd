//! How one output is made from its bin of a box.

use acl_kernels::internal::MAX_CHAIN;
use arrayvec::ArrayVec;

use super::image::Image;
use super::taps::Taps;
use crate::numeric::{Convert, Number, Real};
use crate::ops::{Interpolation, PadMode};

/// What [`RoiPool`](super::RoiPool) makes of a box.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum RoiMethod {
    /// ROI align: the mean of evenly spaced bilinear samples of each bin.
    Align {
        /// The samples along each side of a bin, or zero for about one a pixel.
        samples: usize,
        /// Whether pixel centres lie at halves. Otherwise they lie at integers, and a box spans a
        /// pixel at least, as in ACL and in torchvision without `aligned`.
        half_pixel: bool,
    },
    /// ONNX's RoiAlign in its mode `max`: the largest of the four weighted terms of any sample.
    AlignMax {
        /// As for [`Align`](Self::Align).
        samples: usize,
        /// As for [`Align`](Self::Align).
        half_pixel: bool,
    },
    /// Fast R-CNN's ROI pooling: the box is rounded to pixels, both ends included, and each bin
    /// gives its largest, or zero if it has none.
    Max,
    /// TensorFlow's crop and resize. A box is `[y1, x1, y2, x2]`, where 0 is the first pixel and 1
    /// the last, and its corners are the outermost samples.
    Crop {
        /// How a sample is made.
        interpolation: Interpolation,
        /// The value of a sample outside the image.
        outside: f32,
    },
}

/// The share of a box that one output has, along one axis.
#[derive(Clone, Copy)]
pub(super) struct Bin<F> {
    /// Those of the whole box.
    pub ends: [F; 2],
    pub index: usize,
    pub count: usize,
    /// That of the image.
    pub size: usize,
}

impl<F: Real> Bin<F> {
    /// The number of samples of ROI align, and the taps of those that are not outside the image.
    fn samples(self, asked: usize, half_pixel: bool) -> (F, impl Iterator<Item = Taps<F>> + Clone) {
        let ([start, end], size) = (self.ends, F::of_size(self.size));
        let (start, len) = if half_pixel {
            (start - F::of(0.5), end - start)
        } else {
            (start, (end - start).max(F::ONE))
        };
        let len = len / F::of_size(self.count);
        let count = if asked > 0 { F::of_size(asked) } else { len.ceil().max(F::ZERO) };
        let (start, step) = (start + F::of_size(self.index) * len, len / count);
        // However large a box is, only so many samples this far apart can meet the image.
        let (first, most) = match step >= F::of(0.5) {
            true => (((-F::ONE - start) / step - F::ONE).to_size(), 2 * self.size + 6),
            false => (0, usize::MAX),
        };
        // Rounded as in torchvision and ONNX Runtime, since that decides if a sample is outside.
        let places = (first..count.to_size())
            .take(most)
            .map(move |i| start + (F::of_size(i) + F::of(0.5)) * len / count);
        let taps = places.filter(move |place| (-F::ONE..=size).contains(place)).map(move |place| {
            let place = place.clamp(F::ZERO, size - F::ONE);
            Taps::around(place, self.size, Interpolation::Linear, PadMode::Edge)
        });
        (count, taps)
    }

    /// The pixels of ROI pooling.
    fn pixels(self) -> std::ops::Range<usize> {
        let [start, end] = self.ends.map(F::round);
        let len = (end - start + F::ONE).max(F::ONE) / F::of_size(self.count);
        let edges =
            [(F::of_size(self.index) * len).floor(), (F::of_size(self.index + 1) * len).ceil()];
        let [first, end] = edges.map(|edge| (start + edge).to_size().min(self.size));
        first..end
    }

    /// The sample of a crop, unless it is outside the image.
    fn corner_aligned(self, interpolation: Interpolation) -> Option<Taps<F>> {
        let ([start, end], last) = (self.ends, F::of_size(self.size - 1));
        // Unlike a sum of steps, this cannot overshoot an end that is the image's own.
        let share = if self.count > 1 {
            F::of_size(self.index) / F::of_size(self.count - 1)
        } else {
            F::of(0.5)
        };
        let place = (start + (end - start) * share) * last;
        let is_inside = (F::ZERO..=last).contains(&place);
        is_inside.then(|| Taps::around(place, self.size, interpolation, PadMode::Edge))
    }
}

impl RoiMethod {
    /// The ends of a box along the height and along the width.
    pub(super) fn ends<F: Real>(self, corners: [F; 4]) -> [[F; 2]; 2] {
        let [first, second] = [0, 1].map(|at| [corners[at], corners[at + 2]]);
        if matches!(self, Self::Crop { .. }) { [first, second] } else { [second, first] }
    }

    /// Fills the channels of one output.
    pub(super) fn pool<F: Real>(
        self,
        image: Image<'_, F>,
        [rows, cols]: [Bin<F>; 2],
        dst: &mut [F],
    ) {
        match self {
            Self::Align { samples, half_pixel } => {
                let [(high, rows), (wide, cols)] =
                    [rows, cols].map(|bin| bin.samples(samples, half_pixel));
                // A sample has four terms.
                if F::of(4.0) * high * wide > F::of_size(MAX_CHAIN) {
                    sum_many_samples(image, rows, cols, dst);
                } else {
                    dst.fill(F::ZERO);
                    fold_samples(image, rows, cols, 0, dst, |sum, x| sum + x);
                }
                let share = F::ONE / (high * wide).max(F::ONE);
                dst.iter_mut().for_each(|sum| *sum = *sum * share);
            }
            Self::AlignMax { samples, half_pixel } => {
                let [(high, rows), (wide, cols)] =
                    [rows, cols].map(|bin| bin.samples(samples, half_pixel));
                // A sample outside the image is zero, and so is a bin without samples.
                let inside = F::of_size(rows.clone().count()) * F::of_size(cols.clone().count());
                dst.fill(if inside < (high * wide).max(F::ONE) { F::ZERO } else { F::LOWEST });
                fold_samples(image, rows, cols, 0, dst, Number::larger);
            }
            Self::Max => {
                let (rows, cols) = (rows.pixels(), cols.pixels());
                dst.fill(if rows.is_empty() || cols.is_empty() { F::ZERO } else { F::LOWEST });
                for pixel in rows.flat_map(|y| cols.clone().map(move |x| image.pixel([0, y, x]))) {
                    dst.iter_mut().zip(pixel).for_each(|(max, &x)| *max = max.larger(x));
                }
            }
            Self::Crop { interpolation, outside } => {
                match [rows, cols].map(|bin| bin.corner_aligned(interpolation)) {
                    [Some(rows), Some(cols)] => {
                        dst.fill(F::ZERO);
                        image.fold(0, [&Taps::FLAT, &rows, &cols], dst, |sum, x| sum + x);
                    }
                    _ => dst.fill(F::of(outside)),
                }
            }
        }
    }
}

/// `dst` holds the channels from `first` on.
fn fold_samples<F: Real, T: Copy>(
    image: Image<'_, F>,
    rows: impl Iterator<Item = Taps<F>>,
    mut cols: impl Iterator<Item = Taps<F>> + Clone,
    first: usize,
    dst: &mut [T],
    step: impl Fn(T, F) -> T + Copy,
) {
    // Every row has the same columns, of which the first few are kept.
    let kept: ArrayVec<Taps<F>, 4> = cols.by_ref().take(4).collect();
    for row in rows {
        for col in &kept {
            image.fold(first, [&Taps::FLAT, &row, col], dst, step);
        }
        if kept.is_full() {
            cols.clone().for_each(|col| image.fold(first, [&Taps::FLAT, &row, &col], dst, step));
        }
    }
}

/// Sums in `f64`, a block of channels at a time.
fn sum_many_samples<F: Real>(
    image: Image<'_, F>,
    rows: impl Iterator<Item = Taps<F>> + Clone,
    cols: impl Iterator<Item = Taps<F>> + Clone,
    dst: &mut [F],
) {
    const BLOCK: usize = 256;
    for (first, dst) in (0..).step_by(BLOCK).zip(dst.chunks_mut(BLOCK)) {
        let sums = &mut [0f64; BLOCK][..dst.len()];
        fold_samples(image, rows.clone(), cols.clone(), first, sums, |sum, x| {
            sum + x.cast::<f64>()
        });
        dst.iter_mut().zip(sums).for_each(|(to, sum)| *to = sum.cast());
    }
}
