//! Operators that move elements without arithmetic, all on one strided-copy engine.

mod batch_space;
mod concat;
mod copy;
mod depth_space;
mod fill;
mod pad;
pub(crate) mod range;
mod rearrange;
mod slice;
mod tile;
mod trilu;

pub use concat::Concat;
pub use copy::TensorCopy;
pub use depth_space::{BlockOrder, DepthToSpace, SpaceToDepth};
pub use fill::Fill;
pub use pad::{Pad, PadMode, PadOptions};
pub use range::Range;
pub use rearrange::{Rearrange, Rearrangement};
pub use slice::AxisSlice;
pub use tile::Tile;
pub use trilu::{Triangle, Trilu};
