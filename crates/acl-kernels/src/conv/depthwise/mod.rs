//! Convolution with vectors across the channels, for groups too small for a GEMM.

mod bytes;
#[cfg(target_arch = "aarch64")]
mod bytes_neon;
mod floats;
mod packing;
mod slide;
mod tiles;

pub(crate) use self::bytes::DEPTHWISE_BYTES;
pub use self::bytes::{ByteDepthwise, ByteImage, ByteWeights};
pub(super) use self::floats::Depthwise;
pub(crate) use self::floats::{DEPTHWISE, DEPTHWISE_HALF};
pub(super) use self::packing::{CHANNEL_BLOCK, pack, packed_len};
