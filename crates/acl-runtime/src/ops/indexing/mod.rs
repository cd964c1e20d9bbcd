//! Operators that read or write where a tensor of indices says.

mod gather;
mod positions;
mod scatter;

pub use gather::Gather;
pub(crate) use gather::take_slices;
pub use positions::Indexing;
pub use scatter::{Scatter, ScatterReduction};
