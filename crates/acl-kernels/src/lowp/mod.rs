//! Low precision: the kernels that go between `f32` and f16, bf16 or quantised integers.
//!
//! Nothing here fuses a multiplication with an addition where that would round differently, so
//! every variant gives the same bits.

mod add;
mod codec;
mod convert;
mod output;
mod requantize;
#[cfg(target_arch = "aarch64")]
mod rounding;
mod stage;

pub use self::add::{ADD_BYTES, AddBytesKernel, ByteSum};
pub(crate) use self::codec::{Codec, F16Codec, Integers};
pub use self::convert::{CONVERT, ConvertKernel};
pub(crate) use self::output::OUTPUT_STAGE;
pub use self::output::OutputKernel;
pub(crate) use self::requantize::{Lanes, Requantization};
#[cfg(target_arch = "aarch64")]
pub(crate) use self::rounding::Rounding;
pub use self::stage::{Addend, IntegerTerms, OutputStage};
