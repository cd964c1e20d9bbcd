//! Operators whose every output depends on one element of each input, all on one broadcast engine.

mod activation;
mod binary;
mod binary_op;
mod cast;
mod engine;
mod operands;
mod select;
mod unary;

pub use acl_kernels::Activation;
pub use activation::ElementwiseActivation;
pub use binary::{BinaryOptions, ElementwiseBinary};
pub use binary_op::BinaryOp;
pub use cast::Cast;
pub(crate) use cast::cast;
pub(crate) use engine::{Map, map_rows, scalar, zip_rows};
pub(crate) use operands::{Operands, expect_float, expect_output};
pub use select::Select;
pub use unary::{ElementwiseUnary, UnaryOp};
