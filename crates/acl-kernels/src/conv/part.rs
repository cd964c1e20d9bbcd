//! The piece of a convolution that one thread computes.

use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorView, TensorViewMut};

use super::ConvShape;
use crate::Activation;
use crate::gemm::Epilogue;
use crate::image::{CHANNELS, Image, ImageMut};
use crate::matrix::MatrixMut;

/// A part of a convolution's output, and what it is computed from.
///
/// Views are `[batch, depth, height, width, channels]`, with adjacent channels, and have the
/// kernel's type of element.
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

/// A [`ConvPart`] whose images suit a shape, and whose windows have positions that do not wrap.
#[derive(Debug)]
pub(super) struct CheckedPart<'a> {
    pub(super) src: Image<'a>,
    pub(super) dst: ImageMut<'a>,
    pub(super) origin: [isize; 3],
    pub(super) first_channel: usize,
    /// One value for each channel of the whole output.
    pub(super) bias: Option<&'a [f32]>,
    pub(super) addend: Option<Image<'a>>,
    pub(super) activation: Activation,
    /// A bit for each tap that is known to fall in the padding for every output.
    pub(super) absent_taps: u64,
}

impl<'a> CheckedPart<'a> {
    /// With `element` f16, the shape, the first channel and the bias are of pairs of channels.
    pub(super) fn new(
        part: ConvPart<'a>,
        shape: &ConvShape,
        element: DataType,
        adjacent_src: bool,
    ) -> Result<Self> {
        let ConvPart { src, dst, origin, first_channel, bias, addend, activation } = part;
        let (src, dst) = (Image::of("src", &src, element)?, ImageMut::of("dst", dst, element)?);
        let addend = addend.map(|addend| Image::of("addend", &addend, element)).transpose()?;
        let part =
            Self { src, dst, origin, first_channel, bias, addend, activation, absent_taps: 0 };
        let (dims, adjacent) = (part.dst.dims, |image: &Image<'_>| image.strides[CHANNELS] == 1);
        ensure!(
            src.dims[0] == dims[0]
                && src.dims[CHANNELS] == shape.groups * shape.group_inputs
                && dims[CHANNELS] <= shape.outputs().saturating_sub(first_channel)
                && bias.is_none_or(|bias| bias.len() == shape.outputs())
                && addend.is_none_or(|addend| addend.dims == dims && adjacent(&addend))
                && (adjacent(&src) || !adjacent_src),
            "{:?} from {:?} at channel {first_channel} is no part of {shape:?}",
            *part.dst,
            *src
        );
        (0..3).try_for_each(|axis| shape.check_windows(axis, origin[axis], dims[1 + axis]))?;
        Ok(part)
    }

    /// Lends the outputs in `range` along `axis`.
    pub(super) fn narrow(
        &mut self,
        shape: &ConvShape,
        axis: usize,
        range: Range<usize>,
    ) -> CheckedPart<'_> {
        let mut part =
            CheckedPart { dst: self.dst.reborrow().narrow(axis, range.clone()), ..*self };
        match axis {
            0 => part.src = part.src.narrow(0, range.clone()),
            CHANNELS => part.first_channel += range.start,
            _ => part.origin[axis - 1] += (range.start * shape.strides[axis - 1]) as isize,
        }
        part.addend = part.addend.map(|addend| addend.narrow(axis, range));
        part
    }

    /// The bias of the first channel of `dst`, which those of the others follow. Null for none.
    #[inline(always)]
    pub(super) fn first_bias(&self) -> *const f32 {
        self.bias.map_or(std::ptr::null(), |bias| bias.as_ptr().wrapping_add(self.first_channel))
    }

    /// The output with one row for each pixel, and its epilogue, if the pixels are evenly spaced.
    pub(super) fn as_matrix(&mut self) -> Option<(MatrixMut<'_>, Epilogue<'_>)> {
        let addend = match &self.addend {
            Some(addend) => Some(addend.matrix()?),
            None => None,
        };
        let bias = self.bias.map(|bias| &bias[self.first_channel..]);
        let epilogue = Epilogue { bias, addend, activation: self.activation, accumulate: false };
        Some((self.dst.matrix()?, epilogue))
    }
}
