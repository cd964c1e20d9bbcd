//! Operators that read or write where a tensor of indices says.

mod eye;
mod gather;
mod non_zero;
mod one_hot;
mod positions;
mod reverse_sequence;
mod scatter;
mod unique;

pub use eye::EyeLike;
pub use gather::{Gather, GatherOptions};
pub use non_zero::NonZero;
pub use one_hot::{OneHot, OneHotOptions};
pub use positions::Indexing;
pub use reverse_sequence::ReverseSequence;
pub use scatter::{Scatter, ScatterOptions, ScatterReduction};
pub use unique::{Unique, UniqueOptions};
