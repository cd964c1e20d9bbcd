//! How operators serve every element type with few copies of their code.
//!
//! An operator computes in one type. Operands of another type, or with rows that are not dense,
//! pass through a small buffer that stays in L1, and are converted on the way.

mod convert;
mod number;
mod quantized;
mod real;
mod tile_buffer;

pub(crate) use convert::{Convert, Wide, convert};
pub(crate) use number::{Integer, Number, compute_type, for_integer_type, for_number_type};
pub(crate) use quantized::{
    cpu_for, encoded_like, is_quantized, scaled_like, stored_zero, tabulate, value_type,
};
pub(crate) use real::Real;
pub(crate) use tile_buffer::{TileBuffer, tile_shape, tiles};
