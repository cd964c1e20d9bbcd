//! Operators whose every output depends on one element of each input, all on one broadcast engine.

mod activation;
mod activation_f64;
mod add_mul_add;
mod binary;
mod binary_op;
mod cast;
pub(crate) mod gate;
mod policies;
mod scaled_mul;
mod select;
pub(crate) mod snake;
mod unary;

pub use acl_kernels::Activation;
pub use activation::ElementwiseActivation;
pub(crate) use activation_f64::activate_f64;
pub use add_mul_add::{AddMulAdd, AddMulAddOptions};
pub use binary::{BinaryOptions, ElementwiseBinary};
pub use binary_op::BinaryOp;
pub use cast::{Cast, CastOptions};
pub use policies::{Overflow, Rounding};
pub use scaled_mul::{ScaledMul, ScaledMulOptions};
pub use select::Select;
pub use unary::{ElementwiseUnary, UnaryOp};
