//! The sizes of a convolution, checked so that kernels can compute with them.

use std::fmt;
use std::ops::Deref;

use acl_core::internal::ensure;
use acl_core::{Result, Shape};

use crate::taps;

/// What a convolution is, whatever the size of its images. Axes are depth, height and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvParams {
    /// The taps along each axis.
    pub kernel: [usize; 3],
    /// The distance between windows.
    pub strides: [usize; 3],
    /// The distance between taps.
    pub dilations: [usize; 3],
    /// The number of independent groups of channels.
    pub groups: usize,
    /// The input channels of one group.
    pub group_inputs: usize,
    /// The output channels of one group.
    pub group_outputs: usize,
}

/// [`ConvParams`] with no zero in their windows, and whose products do not overflow.
///
/// They can be read through it, but not changed:
///
/// ```compile_fail,E0594
/// fn stretch(shape: &mut acl_kernels::internal::ConvShape) {
///     shape.strides[2] = usize::MAX;
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ConvShape(ConvParams);

impl ConvShape {
    /// Checks the windows, and that the weights and the channels could be those of tensors.
    pub fn new(params: ConvParams) -> Result<Self> {
        let ConvParams { kernel, strides, dilations, groups, group_inputs, group_outputs } = params;
        let slides = |axis: usize| taps::is_sliding(strides[axis], kernel[axis], dilations[axis]);
        ensure!(groups > 0 && (0..3).all(slides), "{params:?} has a zero or too long a window");
        Shape::new([groups, group_outputs, kernel[0], kernel[1], kernel[2], group_inputs])?;
        Ok(Self(params))
    }

    /// The output channels of all groups.
    pub fn outputs(&self) -> usize {
        self.groups * self.group_outputs
    }

    /// The elements of one kernel, for one input channel.
    pub fn taps(&self) -> usize {
        self.kernel.iter().product()
    }

    /// The inputs along `axis` that `outputs` neighbouring windows span, for at least one. It
    /// saturates, at a length that no tensor has.
    pub fn span(&self, axis: usize, outputs: usize) -> usize {
        taps::span(outputs, self.strides[axis], self.kernel[axis], self.dilations[axis])
    }

    /// Checks that the positions of `outputs` windows along `axis`, from `origin` on, do not wrap.
    pub(super) fn check_windows(&self, axis: usize, origin: isize, outputs: usize) -> Result<()> {
        ensure!(
            taps::is_addressable(origin, self.span(axis, outputs)),
            "{outputs} windows of {self:?} from {origin} on reach too far"
        );
        Ok(())
    }

    /// Where tap `index` lies in the kernel.
    pub(super) fn tap(&self, index: usize) -> [usize; 3] {
        let [_, height, width] = self.kernel;
        [index / (height * width), index / width % height, index % width]
    }
}

impl Deref for ConvShape {
    type Target = ConvParams;

    #[inline(always)]
    fn deref(&self) -> &ConvParams {
        &self.0
    }
}

impl fmt::Debug for ConvShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
