//! The kinds of node that resample or transform images and signals.

use acl_core::DataType;
use acl_runtime::ops::{
    DeformedWindowsOptions, FftOptions, GridSampleOptions, NormalizeOptions, PoolOptions,
    RoiPoolOptions, Sliding,
};

/// What such a node computes.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum VisionOp {
    AffineGrid {
        align_corners: bool,
    },
    Col2Im(Sliding),
    /// An input gives the kernel.
    DeformedWindows(DeformedWindowsOptions),
    /// Inputs that are given replace the options' lengths and axes.
    Dft(FftOptions),
    GridSample(GridSampleOptions),
    /// The pooling that it undoes decides the size, unless an input gives the shape.
    MaxUnpool(PoolOptions),
    MelWeights(DataType),
    Normalize(NormalizeOptions),
    /// A pooling that is refused for shapes at which `ceil_mode` adds a window.
    PoolWithoutOverhang(PoolOptions),
    RoiAlign(RoiPoolOptions),
    /// Without a frame length, a frame is as long as the window, or else as the signal.
    Stft {
        one_sided: bool,
    },
}
