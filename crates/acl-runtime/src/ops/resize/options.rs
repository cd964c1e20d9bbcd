//! The options of Resize.

use crate::operator::prelude::*;
use crate::ops::Rounding;

/// How an output is made from the inputs around its place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Interpolation {
    /// One input.
    Nearest(Rounding),
    /// Two along each axis.
    Linear,
    /// Four along each axis, by Keys' kernel.
    Cubic {
        /// The kernel's slope at a distance of one: -0.75 in PyTorch, and -0.5 in Pillow.
        a: f32,
    },
    /// The mean of the inputs that the output covers, each by the share of it that is covered.
    /// The coordinates make no difference.
    Area,
}

impl Interpolation {
    /// Keys' kernel.
    #[inline]
    pub(crate) fn cubic_weight(a: f32, distance: f64) -> f64 {
        match (f64::from(a), distance) {
            (a, d @ ..1.0) => (d - 1.0) * ((a + 2.0) * d * d - d - 1.0),
            (_, 2.0..) => 0.0,
            (a, d) => a * (d - 1.0) * (d - 2.0) * (d - 2.0),
        }
    }
}

/// Where among `size` inputs output `x` of `len` lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coordinates {
    /// `(x + 0.5) / scale - 0.5`.
    #[default]
    HalfPixel,
    /// The same, but centred when `size * scale` is not whole.
    HalfPixelSymmetric,
    /// The same as `HalfPixel`, but a lone output lies at zero.
    PytorchHalfPixel,
    /// `(x + 0.5) / scale`.
    TensorFlowHalfPixel,
    /// `x * (size - 1) / (len - 1)`.
    AlignCorners,
    /// `x / scale`.
    Asymmetric,
    /// Corners aligned with those of each axis's [`region`](ResizeAxis::region).
    CropAndResize,
}

options! {
    /// What becomes of one axis.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct ResizeAxis {
        /// The axis, counted from the end if it is negative.
        pub axis: isize,
        /// The number of outputs. The default is `floor(size * scale)`.
        pub len: Option<usize>,
        /// Outputs for each input. The default is `len / size`, exactly.
        ///
        /// A scale that is an `f32` is divided by in `f32`, as in ONNX Runtime. So `1f32 / 3.0`,
        /// which is a little over a third, still takes every third input.
        pub scale: Option<f64> = None,
        /// For [`Coordinates::CropAndResize`], the first and last place, as shares of `size - 1`.
        pub region: [f64; 2] = [0.0, 1.0],
    }

    /// Gives `axis` this many outputs.
    pub fn to_len(axis: isize, len: usize);
}

impl ResizeAxis {
    /// Scales `axis` by a factor.
    pub fn by_scale(axis: isize, scale: f64) -> Self {
        Self { len: None, ..Self::to_len(axis, 0).scale(scale) }
    }
}

options! {
    /// Options of [`Resize`](super::Resize).
    #[derive(Clone, Debug, PartialEq)]
    pub struct ResizeOptions {
        /// The axes that change.
        pub axes: Vec<ResizeAxis>,
        /// How an output is made.
        pub interpolation: Interpolation,
        /// The rounding to the nearest input along axes that shrink, if it is another. ONNX's opset
        /// 10 rounds up there, and down elsewhere.
        pub shrink_rounding: Option<Rounding> = None,
        /// Where an output lies.
        pub coordinates: Coordinates = Coordinates::HalfPixel,
        /// Whether shrinking widens the kernel, so that every input counts.
        pub antialias: bool = false,
        /// Whether inputs beyond the ends get no weight, rather than repeat the edge.
        pub exclude_outside: bool = false,
        /// Whether inputs beyond the ends are the [`extrapolation`](Self::extrapolation), rather
        /// than repeat the edge.
        pub constant_border: bool = false,
        /// What [`Coordinates::CropAndResize`] and a constant border give beyond the ends.
        pub extrapolation: f32 = 0.0,
    }

    /// Half-pixel coordinates, without antialiasing.
    pub fn new(axes: impl Into<Vec<ResizeAxis>>, interpolation: Interpolation);
}
