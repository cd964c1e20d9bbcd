//! Right-hand sides of 4- or 8-bit codes, with a scale for each block of each column.
//!
//! One packed [layout] serves any number of rows. [`FloatBlockGemm`] multiplies it by `f32`, and
//! [`IntegerBlockGemm`] first rounds each block of a row to bytes, for integer dot products.

mod codebook;
mod floats;
mod integer;
mod layout;
#[cfg(target_arch = "aarch64")]
mod neon;
mod quantize;
#[cfg(target_arch = "aarch64")]
mod sve;
mod tile;
mod variants;
#[cfg(target_arch = "wasm32")]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use self::codebook::Codebook;
pub use self::floats::FloatBlockGemm;
pub(crate) use self::floats::{BLOCK_EXPAND, BLOCK_GEMV};
pub use self::integer::{IntegerBlockArgs, IntegerBlockGemm};
pub use self::layout::{QuantizedLayout, QuantizedMatrix};
pub(crate) use self::quantize::BLOCK_QUANTIZE;
pub(crate) use self::variants::BLOCK_GEMM;
