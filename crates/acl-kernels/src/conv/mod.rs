//! Convolution of one part of an output on one thread, by any of several methods.

mod cost;
mod depthwise;
mod depthwise_bytes;
mod dilated;
mod direct;
mod indirect;
mod kernel;
mod method;
mod part;
mod shape;
mod tiled;
mod windows;

pub(crate) use self::depthwise::DEPTHWISE;
pub(crate) use self::depthwise_bytes::DEPTHWISE_BYTES;
pub use self::depthwise_bytes::{ByteDepthwise, ByteImage};
pub use self::kernel::ConvKernel;
pub use self::method::ConvMethod;
pub use self::part::ConvPart;
pub use self::shape::{ConvParams, ConvShape};
pub(crate) use self::tiled::{INPUT_TRANSFORM, OUTPUT_TRANSFORM};
pub use self::windows::LowpWindows;
