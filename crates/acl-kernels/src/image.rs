//! Batches of volumes with channels last: the one form that convolution and pooling kernels know.

use std::ops::Range;

use acl_core::{DataType, Result, TensorView, validate};

use crate::gemm::Matrix;

/// The axis of the channels in `[batch, depth, height, width, channels]`.
pub(crate) const CHANNELS: usize = 4;

/// The address and the geometry of a view of rank five.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Image {
    pub(crate) first: *mut f32,
    pub(crate) dims: [usize; 5],
    pub(crate) strides: [isize; 5],
}

impl Image {
    pub(crate) fn new(name: &str, view: &TensorView<'_>) -> Result<Self> {
        validate::data_type(name, view.info(), &[DataType::F32])?;
        validate::rank(name, view.info(), 5)?;
        let (shape, strides) = (view.shape(), view.info().strides());
        Ok(Self {
            first: view.as_ptr().cast_mut().cast(),
            dims: std::array::from_fn(|axis| shape[axis]),
            strides: std::array::from_fn(|axis| if shape[axis] > 1 { strides[axis] } else { 1 }),
        })
    }

    /// The address of a pixel's first channel, which is valid if the pixel exists.
    #[inline(always)]
    pub(crate) fn pixel(&self, batch: usize, [z, y, x]: [isize; 3]) -> *mut f32 {
        let steps = [batch as isize, z, y, x].into_iter().zip(self.strides);
        self.first
            .wrapping_offset(steps.fold(0isize, |sum, (i, s)| sum.wrapping_add(i.wrapping_mul(s))))
    }

    /// Whether `index` is within spatial axis `axis`, of which there are three.
    #[inline(always)]
    pub(crate) fn contains(&self, axis: usize, index: isize) -> bool {
        (index as usize) < self.dims[1 + axis]
    }

    pub(crate) fn narrow(mut self, axis: usize, range: Range<usize>) -> Self {
        assert!(range.end <= self.dims[axis]);
        self.first = self.first.wrapping_offset(range.start as isize * self.strides[axis]);
        self.dims[axis] = range.len();
        self
    }

    pub(crate) fn swap_height_and_width(&mut self) {
        self.dims.swap(2, 3);
        self.strides.swap(2, 3);
    }

    pub(crate) fn pixels(&self) -> usize {
        self.dims[..CHANNELS].iter().product()
    }

    /// The distance between pixels in row-major order, if it is the same for all.
    pub(crate) fn pixel_stride(&self) -> Option<isize> {
        let mut axes = (0..CHANNELS).rev().filter(|&axis| self.dims[axis] > 1);
        let Some(inner) = axes.next() else { return Some(0) };
        let mut span = self.strides[inner] * self.dims[inner] as isize;
        let even = axes.all(|axis| {
            let continues = self.strides[axis] == span;
            span = span.wrapping_mul(self.dims[axis] as isize);
            continues
        });
        even.then_some(self.strides[inner])
    }

    /// One row for each pixel.
    ///
    /// # Safety
    /// The image may be read for `'a`.
    pub(crate) unsafe fn matrix<'a>(&self) -> Option<Matrix<'a>> {
        let (shape, stride) = ([self.pixels(), self.dims[CHANNELS]], self.pixel_stride()?);
        // SAFETY: the matrix names the image's elements.
        Some(unsafe { Matrix::from_raw(self.first, shape, [stride, self.strides[CHANNELS]]) })
    }
}

/// A bit for each of `count` columns, `spacing` apart from `first` on, that is within `width`.
#[inline(always)]
pub(crate) fn present(first: isize, spacing: usize, count: usize, width: usize) -> u32 {
    let columns = taps_within(first, spacing, count, 0..width as isize);
    (1 << columns.end) - (1 << columns.start)
}

/// Of `taps` positions, `spacing` apart from `first` on, those that are within `range`.
#[inline(always)]
pub(crate) fn taps_within(
    first: isize,
    spacing: usize,
    taps: usize,
    range: Range<isize>,
) -> Range<usize> {
    let below = |limit: isize| {
        let distance = (limit - first).max(0) as usize;
        if spacing == 1 { distance } else { distance.div_ceil(spacing) }.min(taps)
    };
    below(range.start)..below(range.end)
}
