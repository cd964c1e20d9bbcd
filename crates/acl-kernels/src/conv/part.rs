//! The piece of a convolution that one thread computes.

use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{Result, TensorView, TensorViewMut};

use super::ConvShape;
use crate::Activation;
use crate::gemm::{Epilogue, Matrix, MatrixMut};
use crate::image::{CHANNELS, Image};

/// A part of a convolution's output, and what it is computed from.
///
/// Views are `[batch, depth, height, width, channels]`, with adjacent channels.
#[derive(Debug)]
pub struct ConvPart<'a> {
    /// The part's images, with all their channels. Whatever lies outside them is zero.
    pub src: TensorView<'a>,
    /// The output.
    pub dst: TensorViewMut<'a>,
    /// Where in `src` the window of the first output starts.
    pub origin: [isize; 3],
    /// The output channel that `dst` starts at: a multiple of the kernel's channel step.
    pub first_channel: usize,
    /// One value for each channel of the whole output.
    pub bias: Option<&'a [f32]>,
    /// Of the shape of `dst`, and added before the activation.
    pub addend: Option<TensorView<'a>>,
    /// The last step.
    pub activation: Activation,
}

/// A [`ConvPart`] that was checked, and is still borrowed: `src`, `addend` and one `bias` for
/// each channel of `dst` may be read, and `dst` written.
#[derive(Clone, Copy, Debug)]
pub struct RawPart {
    pub(super) src: Image,
    pub(super) dst: Image,
    pub(super) origin: [isize; 3],
    pub(super) first_channel: usize,
    /// Null for none.
    pub(super) bias: *const f32,
    pub(super) addend: Option<Image>,
    pub(super) activation: Activation,
    /// A bit for each tap that is known to fall in the padding for every output.
    pub(super) absent_taps: u64,
}

impl RawPart {
    pub(super) fn new(part: &ConvPart<'_>, shape: &ConvShape, adjacent_src: bool) -> Result<Self> {
        let (src, dst) = (Image::new("src", &part.src)?, Image::new("dst", &part.dst.view())?);
        let addend = part.addend.as_ref().map(|addend| Image::new("addend", addend)).transpose()?;
        let adjacent = |image: &Image| image.strides[CHANNELS] == 1;
        ensure!(
            src.dims[0] == dst.dims[0]
                && src.dims[CHANNELS] == shape.groups * shape.group_inputs
                && dst.dims[CHANNELS] <= shape.outputs().saturating_sub(part.first_channel)
                && part.bias.is_none_or(|bias| bias.len() == shape.outputs())
                && addend.is_none_or(|addend| addend.dims == dst.dims && adjacent(&addend))
                && (adjacent(&src) || !adjacent_src)
                && adjacent(&dst),
            "{part:?} is no part of {shape:?}"
        );
        let bias = part
            .bias
            .map_or(std::ptr::null(), |bias| bias.as_ptr().wrapping_add(part.first_channel));
        let ConvPart { origin, first_channel, activation, .. } = *part;
        Ok(Self { src, dst, origin, first_channel, bias, addend, activation, absent_taps: 0 })
    }

    /// The outputs in `range` along `axis`.
    pub(super) fn narrow(mut self, shape: &ConvShape, axis: usize, range: Range<usize>) -> Self {
        match axis {
            0 => self.src = self.src.narrow(0, range.clone()),
            CHANNELS => {
                self.first_channel += range.start;
                if !self.bias.is_null() {
                    self.bias = self.bias.wrapping_add(range.start);
                }
            }
            _ => self.origin[axis - 1] += (range.start * shape.strides[axis - 1]) as isize,
        }
        self.addend = self.addend.map(|addend| addend.narrow(axis, range.clone()));
        self.dst = self.dst.narrow(axis, range);
        self
    }

    /// The output with one row for each pixel, and its epilogue, if the pixels are evenly spaced.
    ///
    /// # Safety
    /// The part stays borrowed for `'a`, and nothing else accesses its output.
    pub(super) unsafe fn as_product<'a>(&self) -> Option<(MatrixMut<'a>, Epilogue<'a>)> {
        let shape = [self.dst.pixels(), self.dst.dims[CHANNELS]];
        // SAFETY: the matrices name the part's own elements.
        unsafe {
            let addend = match &self.addend {
                Some(addend) => Some(addend.matrix()?),
                None => None,
            };
            let bias = (!self.bias.is_null()).then(|| Matrix::from_raw(self.bias, shape, [0, 1]));
            let epilogue =
                Epilogue { bias, addend, activation: self.activation, accumulate: false };
            Some((MatrixMut::from_raw(self.dst.first, shape, self.dst.pixel_stride()?), epilogue))
        }
    }
}
