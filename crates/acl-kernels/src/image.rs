//! Batches of volumes with channels last: the one form that convolution and pooling kernels know.

use std::marker::PhantomData;
use std::ops::{Deref, Range};

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut, validate};
use bytemuck::Pod;

use crate::matrix::{Matrix, MatrixMut};

/// The axis of the channels in `[batch, depth, height, width, channels]`.
pub(crate) const CHANNELS: usize = 4;

/// Whether the last axis of `info` is adjacent pairs, which lie a whole number of pairs apart.
pub fn has_paired_channels(info: &TensorInfo) -> bool {
    let (shape, strides) = (info.shape(), info.strides());
    let mut axes = shape.iter().zip(strides.iter()).rev();
    let has_pairs = axes.next().is_some_and(|(channels, &stride)| channels % 2 == 0 && stride == 1);
    info.is_empty() || has_pairs && axes.all(|(&len, stride)| len == 1 || stride % 2 == 0)
}

/// The dimensions and strides of an image, to which images dereference.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub(crate) dims: [usize; 5],
    pub(crate) strides: [isize; 5],
}

impl Geometry {
    /// That of `f32`, or of the words that pairs of f16 channels make.
    fn of(name: &str, info: &TensorInfo, element: DataType) -> Result<Self> {
        validate::data_type(name, info, &[element])?;
        validate::rank(name, info, 5)?;
        let (shape, strides) = (info.shape(), info.strides());
        let mut geometry = Self {
            dims: std::array::from_fn(|axis| shape[axis]),
            strides: std::array::from_fn(|axis| if shape[axis] > 1 { strides[axis] } else { 1 }),
        };
        if element == DataType::F16 {
            ensure!(has_paired_channels(info), "the channels of {name} do not make whole words");
            geometry.dims[CHANNELS] /= 2;
            geometry.strides[..CHANNELS].iter_mut().for_each(|stride| *stride /= 2);
        }
        Ok(geometry)
    }

    /// Whether `index` is within spatial axis `axis`, of which there are three.
    #[inline(always)]
    pub(crate) fn contains(&self, axis: usize, index: isize) -> bool {
        (index as usize) < self.dims[1 + axis]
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
}

/// A view of rank five, to read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Image<'a, T = f32> {
    // Every element may be read for `'a`.
    first: *const T,
    geometry: Geometry,
    borrow: PhantomData<&'a [T]>,
}

impl<'a> Image<'a> {
    pub(crate) fn new(name: &str, view: &TensorView<'a>) -> Result<Self> {
        Self::of(name, view, DataType::F32)
    }

    /// For f16, each pair of channels is one `f32`, which need not be aligned.
    pub(crate) fn of(name: &str, view: &TensorView<'a>, element: DataType) -> Result<Self> {
        let geometry = Geometry::of(name, view.info(), element)?;
        // SAFETY: the view may read these elements for `'a`.
        Ok(unsafe { Self::from_raw(view.as_ptr().cast(), geometry) })
    }

    /// One row for each pixel, if they are evenly spaced.
    pub(crate) fn matrix(&self) -> Option<Matrix<'a>> {
        let (shape, stride) = ([self.pixels(), self.dims[CHANNELS]], self.pixel_stride()?);
        // SAFETY: the matrix names the image's elements.
        Some(unsafe { Matrix::from_raw(self.first, shape, [stride, self.strides[CHANNELS]]) })
    }
}

impl<'a, T> Image<'a, T> {
    /// The same bits as other elements of the same size.
    pub(crate) fn cast<U: Pod>(self) -> Image<'a, U> {
        const { assert!(size_of::<U>() == size_of::<T>()) };
        Image { first: self.first.cast(), geometry: self.geometry, borrow: PhantomData }
    }

    /// # Safety
    /// Every element may be read for `'a`.
    pub(crate) unsafe fn from_raw(first: *const T, geometry: Geometry) -> Self {
        Self { first, geometry, borrow: PhantomData }
    }

    /// The address of a pixel's first channel, which is valid if the pixel exists.
    #[inline(always)]
    pub(crate) fn pixel(&self, batch: usize, [z, y, x]: [isize; 3]) -> *const T {
        let steps = [batch as isize, z, y, x].into_iter().zip(self.strides);
        self.first
            .wrapping_offset(steps.fold(0isize, |sum, (i, s)| sum.wrapping_add(i.wrapping_mul(s))))
    }

    pub(crate) fn narrow(mut self, axis: usize, range: Range<usize>) -> Self {
        assert!(range.end <= self.dims[axis]);
        self.first = self.first.wrapping_offset(range.start as isize * self.strides[axis]);
        self.geometry.dims[axis] = range.len();
        self
    }

    pub(crate) fn swap_height_and_width(&mut self) {
        self.geometry.dims.swap(2, 3);
        self.geometry.strides.swap(2, 3);
    }
}

impl<T> Deref for Image<'_, T> {
    type Target = Geometry;

    #[inline(always)]
    fn deref(&self) -> &Geometry {
        &self.geometry
    }
}

/// A view of rank five with adjacent channels, to write.
#[derive(Debug)]
pub(crate) struct ImageMut<'a>(Image<'a>, PhantomData<&'a mut [f32]>);

impl<'a> ImageMut<'a> {
    pub(crate) fn new(name: &str, view: TensorViewMut<'a>) -> Result<Self> {
        Self::of(name, view, DataType::F32)
    }

    /// See [`Image::of`].
    pub(crate) fn of(name: &str, mut view: TensorViewMut<'a>, element: DataType) -> Result<Self> {
        let geometry = Geometry::of(name, view.info(), element)?;
        ensure!(geometry.strides[CHANNELS] == 1, "{name}'s channels are not adjacent");
        // SAFETY: the view, which is consumed, had the only access to its elements for `'a`.
        Ok(Self(unsafe { Image::from_raw(view.as_mut_ptr().cast(), geometry) }, PhantomData))
    }

    /// Lends the elements.
    pub(crate) fn reborrow(&mut self) -> ImageMut<'_> {
        ImageMut(self.0, PhantomData)
    }

    /// See [`Image::pixel`].
    #[inline(always)]
    pub(crate) fn pixel(&mut self, batch: usize, at: [isize; 3]) -> *mut f32 {
        self.0.pixel(batch, at).cast_mut()
    }

    pub(crate) fn narrow(self, axis: usize, range: Range<usize>) -> Self {
        Self(self.0.narrow(axis, range), PhantomData)
    }

    pub(crate) fn swap_height_and_width(&mut self) {
        self.0.swap_height_and_width();
    }

    /// See [`Image::matrix`].
    pub(crate) fn matrix(&mut self) -> Option<MatrixMut<'_>> {
        let (shape, stride) = ([self.pixels(), self.dims[CHANNELS]], self.pixel_stride()?);
        // SAFETY: the matrix names the image's distinct elements, which are borrowed exclusively.
        Some(unsafe { MatrixMut::from_raw(self.0.first.cast_mut(), shape, stride) })
    }
}

impl Deref for ImageMut<'_> {
    type Target = Geometry;

    #[inline(always)]
    fn deref(&self) -> &Geometry {
        &self.0.geometry
    }
}
