//! How a window moves: strides, dilations and padding.

use crate::operator::prelude::*;

/// No stride, dilation, pad or kernel is larger, so positions never overflow.
const LIMIT: usize = 1 << (usize::BITS / 2 - 2);

/// The zeros around each spatial axis.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pads {
    /// None: only windows that fit.
    #[default]
    Valid,
    /// The amounts before each axis and then those after, as in ONNX. In two dimensions that is
    /// top, left, bottom, right.
    Explicit(Vec<usize>),
    /// Enough for `ceil(size / stride)` windows, with an odd element after the axis.
    SameUpper,
    /// The same, with an odd element before the axis.
    SameLower,
}

impl<const N: usize> From<[usize; N]> for Pads {
    fn from(amounts: [usize; N]) -> Self {
        Self::Explicit(amounts.into())
    }
}

options! {
    /// The movement of the window of a convolution or a pooling. Lists have an item for each
    /// spatial axis, outermost first, and an empty one means ones.
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    pub struct Sliding {
        /// The distance between windows.
        pub strides: Vec<usize> = Vec::new(),
        /// The distance between the taps of a window.
        pub dilations: Vec<usize> = Vec::new(),
        /// The zeros around the input.
        pub pads: Pads = Pads::Valid,
        /// Whether a last window may hang over the end of the padding, if it starts before the end
        /// of the input.
        pub ceil_mode: bool = false,
    }
}

/// A window's movement along one of depth, height and width.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slide {
    pub(crate) taps: usize,
    pub(crate) stride: usize,
    pub(crate) dilation: usize,
    /// The explicit padding, or what `Same` comes to for an input.
    pub(crate) pads: [usize; 2],
}

impl Slide {
    /// The inputs from the first tap of a window to its last.
    pub(crate) fn extent(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }
}

/// What windows are for, which decides the count of those that are longer than the padded input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Convolution,
    /// ONNX Runtime rounds the count towards zero, in either mode, and exported models rely on that.
    Pooling,
}

impl Sliding {
    /// Checks the lists for `spatial` axes, which are the last of the three in `kernel`.
    pub(crate) fn slides(&self, spatial: usize, kernel: [usize; 3]) -> Result<[Slide; 3]> {
        let strides = per_axis("strides", &self.strides, spatial, 1)?;
        let dilations = per_axis("dilations", &self.dilations, spatial, 1)?;
        per_axis("the kernel's sizes", &kernel[3 - spatial..], spatial, 1)?;
        let mut ends = [[0; 3]; 2];
        if let Pads::Explicit(pads) = &self.pads {
            let count = 2 * spatial;
            ensure!(pads.len() == count, "{spatial} spatial axes need {count} pads, not {pads:?}");
            for (end, pads) in ends.iter_mut().zip(pads.chunks(spatial)) {
                *end = per_axis("pads", pads, spatial, 0)?;
            }
        }
        Ok(std::array::from_fn(|i| Slide {
            taps: kernel[i],
            stride: strides[i],
            dilation: dilations[i],
            pads: ends.map(|end| end[i]),
        }))
    }

    /// The number of windows along each axis of an input of `size`. It settles `Same` pads.
    pub(crate) fn windows(
        &self,
        slides: &mut [Slide; 3],
        size: [usize; 3],
        purpose: Purpose,
    ) -> Result<[usize; 3]> {
        let mut windows = [0; 3];
        for ((slide, size), windows) in slides.iter_mut().zip(size).zip(&mut windows) {
            let (extent, stride) = (slide.extent(), slide.stride);
            if matches!(self.pads, Pads::SameUpper | Pads::SameLower) {
                *windows = size.div_ceil(stride);
                slide.pads =
                    self.share((windows.saturating_sub(1) * stride + extent).saturating_sub(size));
                continue;
            }
            let padded = size + slide.pads[0] + slide.pads[1];
            let count = match padded.checked_sub(extent) {
                Some(room) if self.ceil_mode => Some(room.div_ceil(stride) + 1),
                Some(room) => Some(room / stride + 1),
                None if purpose == Purpose::Pooling => {
                    1usize.checked_sub((extent - padded) / stride)
                }
                None => (self.ceil_mode && extent - padded < stride).then_some(1),
            };
            let Some(count) = count else {
                bail!("a window spans {extent} elements, but src has {padded} with its padding")
            };
            let may_hang = self.ceil_mode || extent > padded;
            let last_is_outside = count > 0 && (count - 1) * stride >= size + slide.pads[0];
            *windows = count - usize::from(may_hang && last_is_outside);
        }
        Ok(windows)
    }

    /// Divides `total` padding between the two ends.
    pub(crate) fn share(&self, total: usize) -> [usize; 2] {
        let before = if self.pads == Pads::SameUpper { total / 2 } else { total.div_ceil(2) };
        [before, total - before]
    }
}

/// Depth, height and width from a list for the last `axes` of them. `min` is the default.
pub(crate) fn per_axis(name: &str, list: &[usize], axes: usize, min: usize) -> Result<[usize; 3]> {
    let has_all = list.is_empty() || list.len() == axes;
    ensure!(has_all, "{name} are {list:?}, but src has {axes} spatial axes");
    let in_range = list.iter().all(|n| (min..=LIMIT).contains(n));
    ensure!(in_range, "{name} are {list:?}, but must be from {min} to {LIMIT}");
    let mut values = [min; 3];
    values[3 - list.len()..].copy_from_slice(list);
    Ok(values)
}
