//! Operators that combine the elements along some axes.

mod arg_reduce;
mod axes;
mod cum_sum;
mod engine;
mod hardmax;
mod in_top_k;
mod lines;
mod reduce;
mod top_k;

pub use arg_reduce::{ArgReduce, ArgReduceOptions};
pub(crate) use axes::Axes;
pub use cum_sum::{CumSum, CumSumOptions};
pub(crate) use engine::Reducer;
pub use hardmax::Hardmax;
pub use in_top_k::InTopK;
pub(crate) use lines::for_each_line_tile;
pub use reduce::{Reduce, ReduceOp, ReduceOptions};
pub use top_k::{TopK, TopKOptions};
