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
pub(super) struct Slide {
    pub(super) taps: usize,
    pub(super) stride: usize,
    pub(super) dilation: usize,
    /// The explicit padding, or what `Same` comes to for an input.
    pub(super) pads: [usize; 2],
}

impl Slide {
    /// The inputs from the first tap of a window to its last.
    pub(super) fn extent(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }
}

impl Sliding {
    /// Checks the lists for `spatial` axes, which are the last of the three in `kernel`.
    pub(super) fn slides(&self, spatial: usize, kernel: [usize; 3]) -> Result<[Slide; 3]> {
        let strides = per_axis("strides", &self.strides, spatial, 1)?;
        let dilations = per_axis("dilations", &self.dilations, spatial, 1)?;
        per_axis("the kernel's sizes", &kernel[3 - spatial..], spatial, 1)?;
        let (before, after) = match &self.pads {
            Pads::Explicit(pads) => {
                ensure!(
                    pads.len() == 2 * spatial,
                    "{spatial} spatial axes need {} pads, not {pads:?}",
                    2 * spatial
                );
                (
                    per_axis("pads", &pads[..spatial], spatial, 0)?,
                    per_axis("pads", &pads[spatial..], spatial, 0)?,
                )
            }
            _ => ([0; 3], [0; 3]),
        };
        Ok(std::array::from_fn(|i| Slide {
            taps: kernel[i],
            stride: strides[i],
            dilation: dilations[i],
            pads: [before[i], after[i]],
        }))
    }

    /// The slides over an input of `size`, and the number of windows along each axis.
    pub(super) fn resolve(
        &self,
        spatial: usize,
        kernel: [usize; 3],
        size: [usize; 3],
    ) -> Result<([Slide; 3], [usize; 3])> {
        self.resolve_with(spatial, kernel, size, |slide, excess| {
            (self.ceil_mode && excess < slide.stride).then_some(1)
        })
    }

    /// Likewise for pooling, whose window may be larger than the padded input. ONNX Runtime then
    /// rounds the count towards zero, in either mode, and exported models rely on that.
    pub(super) fn resolve_for_pooling(
        &self,
        spatial: usize,
        kernel: [usize; 3],
        size: [usize; 3],
    ) -> Result<([Slide; 3], [usize; 3])> {
        self.resolve_with(spatial, kernel, size, |slide, excess| {
            1usize.checked_sub(excess / slide.stride)
        })
    }

    /// `oversized` counts the windows that are longer than the padded input by so much, or refuses.
    fn resolve_with(
        &self,
        spatial: usize,
        kernel: [usize; 3],
        size: [usize; 3],
        oversized: impl Fn(&Slide, usize) -> Option<usize>,
    ) -> Result<([Slide; 3], [usize; 3])> {
        let mut slides = self.slides(spatial, kernel)?;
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
                None => oversized(slide, extent - padded),
            };
            let Some(count) = count else {
                bail!("a window spans {extent} elements, but src has {padded} with its padding")
            };
            let may_hang = self.ceil_mode || extent > padded;
            let last_is_outside = count > 0 && (count - 1) * stride >= size + slide.pads[0];
            *windows = count - usize::from(may_hang && last_is_outside);
        }
        Ok((slides, windows))
    }

    /// Divides `total` padding between the two ends.
    pub(super) fn share(&self, total: usize) -> [usize; 2] {
        let before = if self.pads == Pads::SameUpper { total / 2 } else { total.div_ceil(2) };
        [before, total - before]
    }
}

/// Depth, height and width from a list for the last `spatial` of them. `least` is the default.
pub(super) fn per_axis(
    name: &str,
    list: &[usize],
    spatial: usize,
    least: usize,
) -> Result<[usize; 3]> {
    ensure!(
        list.is_empty() || list.len() == spatial,
        "{name} are {list:?}, but src has {spatial} spatial axes"
    );
    ensure!(
        list.iter().all(|n| (least..=LIMIT).contains(n)),
        "{name} are {list:?}, but must be from {least} to {LIMIT}"
    );
    let mut values = [least; 3];
    values[3 - list.len()..].copy_from_slice(list);
    Ok(values)
}
