//! Convolution of one part of an output on one thread, by any of several methods.

mod cost;
mod depthwise;
mod dilated;
mod direct;
mod half;
mod indirect;
mod kernel;
mod method;
mod part;
mod shape;
mod tiled;
mod windows;

pub use self::depthwise::{ByteDepthwise, ByteImage, ByteWeights};
pub(crate) use self::depthwise::{DEPTHWISE, DEPTHWISE_BYTES, DEPTHWISE_HALF};
pub use self::kernel::ConvKernel;
pub use self::method::ConvMethod;
pub use self::part::ConvPart;
pub use self::shape::{ConvParams, ConvShape};
pub(crate) use self::tiled::{
    INPUT_TRANSFORM, INPUT_TRANSFORM_HALF, OUTPUT_TRANSFORM, OUTPUT_TRANSFORM_HALF,
};
pub use self::windows::LowpWindows;
