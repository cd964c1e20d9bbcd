//! Convolution in a transformed domain, where it needs fewer multiplications.
//!
//! Each tile of the input becomes some points. At each point, the tiles times the transformed
//! weights are one GEMM over the channels, and the points of the results turn back
//! into outputs. Tiles go through all three steps in batches that stay in L2.
//!
//! A tile with [outliers] is computed from the definition instead.

mod batch;
mod fft;
mod jobs;
mod outliers;
mod pipeline;
mod scheme;
mod tiling;
mod transforms;
mod weights;
mod winograd;

pub(super) use self::pipeline::Tiled;
pub(super) use self::scheme::Scheme;
pub(crate) use self::transforms::{
    INPUT_TRANSFORM, INPUT_TRANSFORM_HALF, OUTPUT_TRANSFORM, OUTPUT_TRANSFORM_HALF,
};
