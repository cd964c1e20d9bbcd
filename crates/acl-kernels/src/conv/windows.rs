//! The windows of a convolution as the rows of a GEMM, read in place through pointers.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use acl_core::internal::ensure;
use acl_core::{Result, TensorInfo, TensorView, validate};

use super::{ConvParams, ConvShape};
use crate::block::RowStarts;
use crate::gemm::{AdjacentRows, LowpGemm, MAX_KC, RowSource, Table, Word};
use crate::image::{CHANNELS, Geometry, Image};
use crate::taps::taps_within;

/// The most that [`Located`] moves its pointers by.
pub(super) const MAX_SHIFT: usize = 4096;

/// What a tap in the padding points to. Nothing writes it, but as atomics it takes no room in a binary.
static ZEROS: [AtomicU32; MAX_SHIFT + MAX_KC] = [const { AtomicU32::new(0) }; _];

/// The windows of a part, in row-major order of its pixels.
pub(super) struct Windows<'a> {
    pub(super) shape: ConvShape,
    /// The channels of one group, which are adjacent.
    pub(super) src: Image<'a, Word>,
    pub(super) outputs: [usize; 5],
    pub(super) origin: [isize; 3],
    /// The neighbouring taps in a segment: one, or a whole row of the kernel if the source has
    /// its padding in it and no gaps between pixels.
    pub(super) run: usize,
    /// A bit for each tap that need not be multiplied. It has none unless `run` is one.
    pub(super) absent_taps: u64,
}

impl<'a> Windows<'a> {
    /// The same rows, if each window is one pixel and those are evenly spaced.
    pub(super) fn as_matrix(&self) -> Option<AdjacentRows<'a>> {
        if self.shape.taps() > 1 {
            return None;
        }
        let mut pixels = self.src;
        for axis in 1..CHANNELS {
            let start = usize::try_from(self.origin[axis - 1]).ok()?;
            let end = start + self.outputs[axis];
            let are_neighbours = self.shape.strides[axis - 1] == 1 || self.outputs[axis] == 1;
            if !are_neighbours || end > pixels.dims[axis] {
                return None;
            }
            pixels = pixels.narrow(axis, start..end);
        }
        let starts = RowStarts::new(pixels.pixel(0, [0; 3]), pixels.pixel_stride()?);
        // SAFETY: each row is the channels of one pixel, which are adjacent.
        Some(unsafe { AdjacentRows::from_raw(starts, [pixels.pixels(), pixels.dims[CHANNELS]]) })
    }
}

// SAFETY: each pointer is to a pixel that exists or to `ZEROS`. Where `run` is above one, the
// maker of the windows has checked that the following pixels are there too.
unsafe impl RowSource for Windows<'_> {
    fn rows(&self) -> usize {
        self.outputs[..CHANNELS].iter().product()
    }

    fn segments(&self) -> usize {
        self.shape.taps() / self.run
    }

    fn depth(&self) -> usize {
        self.src.dims[CHANNELS] * self.run
    }

    fn skipped(&self) -> u64 {
        self.absent_taps
    }

    fn locate(&self, rows: Range<usize>, segments: Range<usize>, k: usize, table: &mut Table) {
        let ConvParams { strides, dilations, .. } = &*self.shape;
        let [_, depth, height, width, _] = self.outputs;
        let step = self.src.strides[3].wrapping_mul(strides[2] as isize);
        for (segment, mut table) in segments.zip(table.chunks_exact_mut(rows.len())) {
            let tap = self.shape.tap(segment * self.run);
            let (line, mut x) = (rows.start / width, rows.start % width);
            let (mut batch, mut z, mut y) =
                (line / height / depth, line / height % depth, line % height);
            // One line of the output at a time, along which only the column changes.
            while !table.is_empty() {
                let at: [isize; 3] = std::array::from_fn(|axis| {
                    self.origin[axis]
                        + ([z, y, x][axis] * strides[axis] + tap[axis] * dilations[axis]) as isize
                });
                let (pointers, rest) = table.split_at_mut(table.len().min(width - x));
                let inside = self.src.contains(0, at[0]) && self.src.contains(1, at[1]);
                let columns = if inside { 0..self.src.dims[3] as isize } else { 0..0 };
                let present = taps_within(at[2], strides[2], pointers.len(), columns);
                let mut pixel = self.src.pixel(batch, at).wrapping_add(k);
                for pointer in &mut *pointers {
                    pointer.write(pixel);
                    pixel = pixel.wrapping_offset(step);
                }
                let zeros = MaybeUninit::new(ZEROS.as_ptr().cast());
                pointers[..present.start].fill(zeros);
                pointers[present.end..].fill(zeros);
                (table, x, y) = (rest, 0, y + 1);
                if y == height {
                    (y, z) = (0, z + 1);
                }
                if z == depth {
                    (z, batch) = (0, batch + 1);
                }
            }
        }
    }
}

/// The windows of a first group, located once, as those of a group `shift` channels further on.
pub(super) struct Located<'a> {
    /// As [`Windows::locate`] filled it for `rows` rows, from the start of each segment.
    pub(super) table: &'a Table,
    pub(super) rows: usize,
    pub(super) depth: usize,
    /// With the depth, no more than [`MAX_SHIFT`].
    pub(super) shift: usize,
}

// SAFETY: the maker has checked that each pixel has the group's channels, as `ZEROS` has.
unsafe impl RowSource for Located<'_> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn segments(&self) -> usize {
        self.table.len() / self.rows
    }

    fn depth(&self) -> usize {
        self.depth
    }

    fn locate(&self, rows: Range<usize>, segments: Range<usize>, k: usize, table: &mut Table) {
        for (segment, table) in segments.zip(table.chunks_exact_mut(rows.len())) {
            for (to, from) in table.iter_mut().zip(&self.table[segment * self.rows..][rows.clone()])
            {
                // SAFETY: the table was filled.
                to.write(unsafe { from.assume_init() }.wrapping_add(self.shift + k));
            }
        }
    }
}

/// The windows of one group of low-precision elements, which lie wholly within their images.
pub struct LowpWindows<'a> {
    windows: Windows<'a>,
    /// The same, if each window is one of evenly spaced pixels.
    pixels: Option<AdjacentRows<'a>>,
}

impl<'a> LowpWindows<'a> {
    /// Whether `gemm` can read `[batch, depth, height, width, channels]` where they lie. Each
    /// group's channels must be padded to KR.
    pub fn can_read(gemm: &LowpGemm, shape: &ConvShape, src: &TensorInfo) -> bool {
        let whole_words = |axis: usize| {
            src.shape()[axis] <= 1 || src.strides()[axis] % gemm.per_word() as isize == 0
        };
        let channels = shape.group_inputs.next_multiple_of(gemm.kr()).checked_mul(shape.groups);
        src.rank() == 5
            && src.data_type() == gemm.elements()[0]
            && Some(src.shape()[CHANNELS]) == channels
            && (src.is_empty() || src.strides()[CHANNELS] == 1 && (0..CHANNELS).all(whole_words))
    }

    /// The windows of `group` for outputs of that depth, height and width. The first starts at the
    /// first pixel, so `src` includes any padding.
    pub fn new(
        gemm: &LowpGemm,
        shape: &ConvShape,
        src: &TensorView<'a>,
        outputs: [usize; 3],
        group: usize,
    ) -> Result<Self> {
        let (info, per_word) = (src.info(), gemm.per_word());
        validate::rank("src", info, 5)?;
        let mut dims: [usize; 5] = std::array::from_fn(|axis| info.shape()[axis]);
        let covered =
            |axis: usize| outputs[axis] > 0 && shape.span(axis, outputs[axis]) <= dims[1 + axis];
        ensure!(
            Self::can_read(gemm, shape, info) && (0..3).all(covered) && group < shape.groups,
            "{info} does not hold the windows of {shape:?}"
        );
        let words = dims[CHANNELS] / shape.groups / per_word;
        dims[CHANNELS] /= per_word;
        let mut strides = std::array::from_fn(|axis| info.strides()[axis] / per_word as isize);
        strides[CHANNELS] = 1;
        // SAFETY: the words are the view's elements, and kernels read them unaligned.
        let src = unsafe { Image::from_raw(src.as_ptr().cast(), Geometry { dims, strides }) }
            .narrow(CHANNELS, group * words..(group + 1) * words);

        let has_no_gaps = shape.dilations[2] == 1 && strides[3] == words as isize;
        let windows = Windows {
            shape: *shape,
            src,
            outputs: [dims[0], outputs[0], outputs[1], outputs[2], 0],
            origin: [0; 3],
            run: if has_no_gaps { shape.kernel[2] } else { 1 },
            absent_taps: 0,
        };
        Ok(Self { pixels: windows.as_matrix(), windows })
    }

    /// The windows as the left-hand side of a GEMM.
    pub fn rows(&self) -> &dyn RowSource {
        self.pixels.as_ref().map_or(&self.windows as &dyn RowSource, |pixels| pixels)
    }
}
