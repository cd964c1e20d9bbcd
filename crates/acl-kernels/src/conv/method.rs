//! The ways to compute a convolution.

use std::fmt;

/// A way to compute a convolution.
///
/// The transform methods, Winograd and FFT, round differently from the others. They leave a tile
/// with an infinity, a NaN or values of very different sizes to `Indirect`, so that no input reaches
/// an output that does not read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvMethod {
    /// A plain GEMM. It needs a kernel of one element.
    Gemm,
    /// A GEMM that reads each window in place, through pointers. It takes any shape.
    Indirect,
    /// Copies bands of the input with their padding, so that each row of a window is one run.
    /// It suits few channels, and needs one group and no dilation along the width.
    Direct,
    /// Vectors across the channels. It needs groups of 1, 2, 4 or 8 channels in and out.
    Depthwise,
    /// Winograd's minimal filtering, with `tile` outputs along each filtered axis. It needs one
    /// group, no stride or dilation, and one of these kernels and tiles: 3x3 with 2 or 4, 5x5
    /// with 2, and along one axis 3 with 6, 5 with 4, or 7 with 2.
    Winograd {
        /// The outputs along a side of a tile.
        tile: usize,
    },
    /// Products of 16x16 Fourier transforms. It needs one group, no stride or dilation, and a
    /// two-dimensional kernel of at most 15x15.
    Fft,
}

impl ConvMethod {
    /// Every method that some convolution can use.
    pub const ALL: &[Self] = &[
        Self::Gemm,
        Self::Indirect,
        Self::Direct,
        Self::Depthwise,
        Self::Winograd { tile: 2 },
        Self::Winograd { tile: 4 },
        Self::Winograd { tile: 6 },
        Self::Fft,
    ];
}

impl fmt::Display for ConvMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gemm => f.write_str("gemm"),
            Self::Indirect => f.write_str("indirect"),
            Self::Direct => f.write_str("direct"),
            Self::Depthwise => f.write_str("depthwise"),
            Self::Winograd { tile } => write!(f, "winograd-{tile}"),
            Self::Fft => f.write_str("fft"),
        }
    }
}
