//! Operators on codes of less than a byte that are packed without gaps.

mod codes;
mod gguf;
mod gguf_formats;

pub use codes::{CodeFormat, PackCodes, UnpackCodes};
pub use gguf::DequantizeGguf;
pub use gguf_formats::GgufFormat;
