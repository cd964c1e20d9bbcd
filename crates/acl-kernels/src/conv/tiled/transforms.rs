//! The kernels that take one tile, in all its channels, to its points and back.
#![allow(clippy::needless_range_loop, reason = "the indices transpose the tile")]

use super::jobs::{InputJob, OutputJob};
use super::scheme::Transform;
use super::{fft, outliers, winograd};
use crate::registry::{Family, half_family, portable_family};
use crate::vector::{Floats, Span, for_each_span};

pub(super) type InputFn = unsafe fn(&InputJob) -> bool;
pub(super) type OutputFn = unsafe fn(&OutputJob);

pub(crate) static INPUT_TRANSFORM: Family<InputFn> =
    portable_family!("conv_input_transform_f32", to_points(job: &InputJob) -> bool);
pub(crate) static OUTPUT_TRANSFORM: Family<OutputFn> =
    portable_family!("conv_output_transform_f32", to_outputs(job: &OutputJob));
pub(crate) static INPUT_TRANSFORM_HALF: Family<InputFn> =
    half_family!("conv_input_transform_half", to_points(job: &InputJob) -> bool);
pub(crate) static OUTPUT_TRANSFORM_HALF: Family<OutputFn> =
    half_family!("conv_output_transform_half", to_outputs(job: &OutputJob));

/// Runs `$body` on each span of the job's channels.
macro_rules! each_span {
    ($v:ident, $job:ident, |$span:ident| $body:expr) => {
        for_each_span(
            $v,
            $job.channels,
            #[inline(always)]
            |$span| {
                // SAFETY: the span is within the job's channels, and the caller vouches for the job.
                unsafe { $body }
            },
        )
    };
}

/// Returns whether the tile has [outliers].
///
/// # Safety
/// The pixels that are present may be read, and the points written.
#[inline(always)]
unsafe fn to_points<V: Floats>(v: V, job: &InputJob) -> bool {
    let (job, mut squares) = (*job, v.empty_total());
    match job.transform {
        Transform::Square { points: 4, .. } => {
            each_span!(v, job, |span| squares =
                v.add_to_total(squares, job.winograd::<V, 4, 4>(v, span)))
        }
        Transform::Square { .. } => {
            each_span!(v, job, |span| squares =
                v.add_to_total(squares, job.winograd::<V, 6, 6>(v, span)))
        }
        Transform::Line { .. } => {
            each_span!(v, job, |span| squares =
                v.add_to_total(squares, job.winograd::<V, 1, 8>(v, span)))
        }
        Transform::Fourier => each_span!(v, job, |span| fft::forward(
            v,
            #[inline(always)]
            |y, x| {
                let value = job.load(v, span, y, x);
                squares = v.add_to_total(squares, v.add_square(v.zero(), value));
                value
            },
            #[inline(always)]
            |point, value| span.store(job.points.at(point), value),
        )),
    }
    // SAFETY: the caller's promise is passed on.
    unsafe { outliers::are_in(v, &job, v.sum_squares(squares)) }
}

/// # Safety
/// The points, the bias and the addend may be read, and the outputs that exist written.
#[inline(always)]
unsafe fn to_outputs<V: Floats>(v: V, job: &OutputJob) {
    let job = *job;
    match job.transform {
        Transform::Square { points: 4, .. } => {
            each_span!(v, job, |span| job.winograd::<V, 4, 2, 4, 2>(v, span))
        }
        Transform::Square { outputs: 2, .. } => {
            each_span!(v, job, |span| job.winograd::<V, 6, 2, 6, 2>(v, span))
        }
        Transform::Square { .. } => {
            each_span!(v, job, |span| job.winograd::<V, 6, 4, 6, 4>(v, span))
        }
        Transform::Line { outputs: 2 } => {
            each_span!(v, job, |span| job.winograd::<V, 1, 1, 8, 2>(v, span))
        }
        Transform::Line { outputs: 4 } => {
            each_span!(v, job, |span| job.winograd::<V, 1, 1, 8, 4>(v, span))
        }
        Transform::Line { .. } => each_span!(v, job, |span| job.winograd::<V, 1, 1, 8, 6>(v, span)),
        Transform::Fourier => each_span!(v, job, |span| {
            let bias = job.bias(v, span);
            fft::backward(
                v,
                job.size[0],
                #[inline(always)]
                |point| span.load(job.points.at(point)),
                #[inline(always)]
                |y, x, value| job.store(v, span, [y, x], v.add(value, bias)),
            )
        }),
    }
}

impl InputJob {
    #[inline(always)]
    unsafe fn load<V: Floats>(&self, v: V, span: Span<V>, y: usize, x: usize) -> V::Lanes {
        let present = self.present[0] >> y & 1 != 0 && self.present[1] >> x & 1 != 0;
        // SAFETY: a pixel that is present may be read.
        if present { unsafe { span.load(self.src.at(y, x)) } } else { v.zero() }
    }

    /// Returns the sums of the squares of the inputs.
    #[inline(always)]
    unsafe fn winograd<V: Floats, const DOWN: usize, const ACROSS: usize>(
        &self,
        v: V,
        span: Span<V>,
    ) -> V::Lanes {
        // Two sums, so that neither is a longer chain than the transform takes.
        let (mut columns, mut squares) = ([[v.zero(); DOWN]; ACROSS], [v.zero(); 2]);
        // SAFETY: the caller vouches for the job, whose tile has this many points.
        unsafe {
            unrolled!(y in ..DOWN => {
                let mut row = [v.zero(); ACROSS];
                unrolled!(x in ..ACROSS => {
                    row[x] = self.load(v, span, y, x);
                    squares[x % 2] = v.add_square(squares[x % 2], row[x]);
                });
                let row = winograd::forward(v, row);
                unrolled!(x in ..ACROSS => columns[x][y] = row[x]);
            });
            for (x, &column) in columns.iter().enumerate() {
                let column = winograd::forward(v, column);
                unrolled!(y in ..DOWN => span.store(self.points.at(x * DOWN + y), column[y]));
            }
        }
        v.add(squares[0], squares[1])
    }
}

impl OutputJob {
    #[inline(always)]
    unsafe fn bias<V: Floats>(&self, v: V, span: Span<V>) -> V::Lanes {
        // SAFETY: the bias has the job's channels.
        if self.bias.is_null() { v.zero() } else { unsafe { span.load(self.bias) } }
    }

    #[inline(always)]
    unsafe fn store<V: Floats>(
        &self,
        v: V,
        span: Span<V>,
        [y, x]: [usize; 2],
        mut value: V::Lanes,
    ) {
        if y < self.size[0] && x < self.size[1] {
            // SAFETY: the output exists, and so does its addend.
            unsafe {
                if let Some(addend) = &self.addend {
                    value = v.add(value, span.load(addend.at(y, x)));
                }
                span.store(
                    self.dst.at(y, x),
                    v.clamp(value, v.splat(self.clamp.0), v.splat(self.clamp.1)),
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn winograd<
        V: Floats,
        const DOWN: usize,
        const ROWS: usize,
        const ACROSS: usize,
        const COLS: usize,
    >(
        &self,
        v: V,
        span: Span<V>,
    ) {
        let mut rows = [[v.zero(); ACROSS]; ROWS];
        // SAFETY: the caller vouches for the job, whose tile has this many points.
        unsafe {
            for x in 0..ACROSS {
                let mut column = [v.zero(); DOWN];
                unrolled!(y in ..DOWN => column[y] = span.load(self.points.at(x * DOWN + y)));
                let column = winograd::backward::<V, DOWN, ROWS>(v, column);
                unrolled!(y in ..ROWS => rows[y][x] = column[y]);
            }
            let bias = self.bias(v, span);
            for (y, &row) in rows.iter().enumerate() {
                let row = winograd::backward::<V, ACROSS, COLS>(v, row);
                unrolled!(x in ..COLS => self.store(v, span, [y, x], v.add(row[x], bias)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use acl_core::f16;

    use super::*;
    use crate::conv::tiled::jobs::{Pixels, Points};
    use crate::vector::ScalarHalf;

    #[test]
    fn half_precision_transforms_tiles_that_leave_their_points_room() {
        for (value, is_outlying) in [(0.01, false), (1.0, false), (500.0, false), (2000.0, true)] {
            let tile: [f32; 36] = [bytemuck::cast([f16::from_f32(value); 2]); 36];
            let mut points = [0.0; 36];
            let job = InputJob {
                transform: Transform::Square { points: 6, outputs: 4 },
                channels: 1,
                src: Pixels { first: tile.as_ptr(), strides: [6, 1] },
                present: [0b111111; 2],
                kernel: [3, 3],
                outputs: [4, 4],
                points: Points { first: points.as_mut_ptr(), stride: 1 },
            };
            // SAFETY: there is a word for each pixel and for each point.
            assert_eq!(unsafe { to_points(ScalarHalf, &job) }, is_outlying, "{value}");
        }
    }
}
