//! The loop of the usual depthwise filters: 3x3 and 5x5, with a stride of one or two.
//!
//! One vector of channels slides along a band of the output with its weights in registers. Each
//! input is loaded once, and is added to every unfinished window that contains it.

use crate::block::RowStarts;
use crate::chunks::{chunks, even_chunk};
use crate::conv::shape::ConvShape;
use crate::taps::present;
use crate::vector::opaque;

/// The most rows of the output in a band. They share all but a stride of their rows of the input.
pub(super) const BAND_ROWS: usize = 2;

/// The size of the square kernel and its stride, if this loop can take the shape.
#[inline]
pub(super) fn form(shape: &ConvShape) -> Option<[usize; 2]> {
    let (size, stride) = (shape.kernel[2], shape.strides[2]);
    let suits = matches!((size, stride), (3 | 5, 1 | 2))
        && (shape.kernel, shape.strides[1]) == ([1, size, size], stride)
        && shape.dilations[1..] == [1, 1]
        && (shape.group_inputs, shape.group_outputs) == (1, 1);
    suits.then_some([size, stride])
}

/// The pixels of one plane, with adjacent channels.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) first: *mut u8,
    /// The bytes between rows, and between pixels.
    pub(super) strides: [isize; 2],
    /// Rows, and pixels in a row.
    pub(super) size: [usize; 2],
}

impl Plane {
    #[inline(always)]
    fn at(&self, [y, x]: [isize; 2]) -> *mut u8 {
        let offset = y.wrapping_mul(self.strides[0]).wrapping_add(x.wrapping_mul(self.strides[1]));
        self.first.wrapping_offset(offset)
    }
}

/// Some outputs, and the image that they read.
#[derive(Clone, Copy)]
pub(super) struct Band {
    pub(super) src: Plane,
    /// Where in `src` the first window starts.
    pub(super) origin: [isize; 2],
    pub(super) dst: Plane,
}

impl Band {
    /// The band in pieces of at most these rows and columns.
    #[inline(always)]
    pub(super) fn pieces(
        self,
        stride: usize,
        [rows, cols]: [usize; 2],
    ) -> impl Iterator<Item = Self> {
        let [height, width] = self.dst.size;
        let cols = if width <= cols { width.max(1) } else { even_chunk(width, cols) };
        chunks(0..height, rows).flat_map(move |ys| {
            chunks(0..width, cols).map(move |xs| {
                let first = [ys.start as isize, xs.start as isize];
                let dst =
                    Plane { first: self.dst.at(first), size: [ys.len(), xs.len()], ..self.dst };
                let origin = [0, 1].map(|axis| self.origin[axis] + first[axis] * stride as isize);
                Self { origin, dst, ..self }
            })
        })
    }

    /// The rows of the input that its windows span.
    #[inline(always)]
    pub(super) fn rows<const SIZE: usize, const STRIDE: usize>(&self) -> InputRows {
        let count = (self.dst.size[0] - 1) * STRIDE + SIZE;
        InputRows {
            starts: RowStarts {
                first: self.src.at([self.origin[0], 0]),
                stride: self.src.strides[0],
            },
            present: present(self.origin[0], 1, count, self.src.size[0]),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct InputRows {
    /// Column zero of each.
    pub(super) starts: RowStarts<u8>,
    /// A bit for each that is not padding.
    pub(super) present: u32,
}

/// The arithmetic of one vector of channels on a band, for a kernel of `SIZE` and `STRIDE`.
pub(super) trait Filter<const SIZE: usize, const STRIDE: usize> {
    /// The sums of one column of the band.
    type Sums: Copy;

    /// Whether the loop is written out until the windows are back in their registers. Otherwise
    /// it is shorter, and moves them.
    const IS_UNROLLED: bool = true;

    fn start(&self) -> Self::Sums;

    /// Adds the column of the input that lies `offset` bytes into the rows, or else padding. For
    /// window `age` it is column `age * STRIDE + phase`, if the window has that many.
    ///
    /// # Safety
    /// The column is within the image.
    unsafe fn add_column<const OPEN: usize>(
        &self,
        offset: Option<isize>,
        phase: usize,
        windows: &mut [Self::Sums; OPEN],
    );

    /// Writes the results to the first `count` rows of `dst`.
    ///
    /// # Safety
    /// They are a column of the band.
    unsafe fn store(&self, sums: Self::Sums, count: usize, dst: RowStarts<u8>);
}

/// Each step takes `STRIDE` more columns of the input. They begin one of the `OPEN` windows, which
/// is `SIZE` over `STRIDE` rounded up, and finish another.
///
/// # Safety
/// The filter was made for the band, whose planes may be read and written. It is not empty.
#[inline(always)]
pub(super) unsafe fn slide<
    F: Filter<SIZE, STRIDE>,
    const SIZE: usize,
    const STRIDE: usize,
    const OPEN: usize,
>(
    filter: &F,
    &Band { src, origin, dst }: &Band,
) {
    let (mut column, mut offset) = (origin[1], origin[1].wrapping_mul(src.strides[1]));
    // Both offsets are opaque, or else each row and each turn would get a pointer of its own.
    let (mut written, mut left) = (0, dst.size[1]);
    // The youngest comes first.
    let mut windows = [filter.start(); OPEN];
    macro_rules! step {
        () => {{
            unrolled!(phase in ..STRIDE => {
                let is_present = (column as usize) < src.size[1];
                // SAFETY: the column is within the image if it is present.
                unsafe { filter.add_column(is_present.then_some(offset), phase, &mut windows) };
                (column, offset) = (column + 1, opaque(offset.wrapping_add(src.strides[1])));
            });
            let oldest = windows[OPEN - 1];
            windows = each!(age in windows => if age == 0 { filter.start() } else { windows[age - 1] });
            oldest
        }};
    }
    if F::IS_UNROLLED {
        unrolled!(_turn in ..OPEN - 1 => step!());
    } else {
        for _ in 1..OPEN {
            step!();
        }
    }
    loop {
        unrolled!(_turn in ..if F::IS_UNROLLED { OPEN } else { 1 } => {
            let sums = step!();
            let to = RowStarts { first: dst.first.wrapping_offset(written), stride: dst.strides[0] };
            // SAFETY: `left` of the band's columns are still to be written.
            unsafe { filter.store(sums, dst.size[0], to) };
            (written, left) = (opaque(written + dst.strides[1]), left - 1);
            if left == 0 {
                return;
            }
        });
    }
}

/// Calls `add_tap` on each sum whose window has the input in row `y` and in this `phase`, with the
/// place of the input in that window.
#[inline(always)]
pub(super) fn add_to_windows<
    S: Copy,
    const SIZE: usize,
    const STRIDE: usize,
    const OPEN: usize,
    const ROWS: usize,
>(
    windows: &mut [[S; ROWS]; OPEN],
    [y, phase]: [usize; 2],
    add_tap: impl Fn(S, [usize; 2]) -> S,
) {
    for (age, sums) in windows.iter_mut().enumerate() {
        for (row, sum) in sums.iter_mut().enumerate() {
            let (y, x) = (y.wrapping_sub(row * STRIDE), age * STRIDE + phase);
            if y < SIZE && x < SIZE {
                *sum = add_tap(*sum, [y, x]);
            }
        }
    }
}
