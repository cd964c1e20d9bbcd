//! Operators that combine the elements along some axes.

mod arg_reduce;
mod cum_sum;
mod hardmax;
mod in_top_k;
mod reduce;
mod top_k;

pub use arg_reduce::{ArgReduce, ArgReduceOptions};
pub use cum_sum::{CumSum, CumSumOptions, Running};
pub use hardmax::Hardmax;
pub use in_top_k::InTopK;
pub use reduce::{Reduce, ReduceOp, ReduceOptions};
pub use top_k::{TopK, TopKOptions};
