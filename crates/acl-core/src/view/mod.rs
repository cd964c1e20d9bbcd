//! Borrowed tensors.
//!
//! A view holds a pointer and a lifetime rather than a slice, because disjoint views may
//! interleave in memory: two halves of the channels, say.
#![allow(unsafe_code)]

mod coalesce;
mod exclusive;
#[cfg(feature = "ndarray")]
mod ndarray;
mod raw;
mod rows;
mod shared;

pub use coalesce::coalesce;
pub use exclusive::TensorViewMut;
pub(crate) use raw::RawView;
pub use rows::{Row, RowMut};
pub use shared::TensorView;
