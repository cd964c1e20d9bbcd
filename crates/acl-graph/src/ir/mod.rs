//! The graph as it is built and optimised: nodes in an order in which they can run.

mod constant;
mod control;
mod elements;
mod inputs;
mod node;
mod op;
mod packing;
pub mod ports;
mod program;
mod quantized;
mod random;
mod shape_rule;
mod usage;
mod vision;

pub use constant::Constant;
pub(crate) use constant::{List, check_parameter_size};
pub use control::{Control, Flow};
pub(crate) use elements::{Elements, INLINE_BYTES};
pub use inputs::Inputs;
pub(crate) use node::{Node, ValueId};
pub use op::{Aspect, Configured, Op, Packed, RotaryTables};
pub(crate) use op::{BareLayer, CACHE_AXIS, widened};
pub use packing::PackingOp;
pub(crate) use program::Program;
pub use quantized::{BlockFormat, QuantizedOp, ScaleGranularity};
pub(crate) use random::Draw;
pub use random::RandomOp;
pub(crate) use shape_rule::{RankFrom, ShapeRule};
pub(crate) use usage::Usage;
pub use vision::VisionOp;
