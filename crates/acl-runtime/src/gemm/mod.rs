//! The one stack under matmul and convolution, for weights of every type.
//!
//! An operator keeps a [`Layer`], which sorts and checks its operands, and a [`PackedGemm`],
//! which holds its packed weights, stages the operands and reserves the workspace. What
//! differs between `f32`, block-quantised, 8-bit and 16-bit weights is a [`Method`](method::Method):
//! how it packs them, and how it computes one of the parts that the [driver] shares out.

mod batch;
mod driver;
mod float_conv;
mod float_matmul;
mod float_parts;
mod integer_blocks;
mod integer_depthwise;
mod layer;
mod lowp;
mod method;
mod output_stage;
mod packed;
mod recode;
mod selection;
mod types;
mod widened;

pub(crate) use batch::broadcast_batch;
pub(crate) use driver::{Cut, Driver, Work, gemm_threads};
pub(crate) use layer::{Bias, Layer, flops};
pub(crate) use method::{Needs, Operands, ResidualSum};
pub(crate) use packed::{GemmPlan, PackedGemm};
pub(crate) use selection::ConvChoice;
pub use selection::has_half_precision;
pub(crate) use types::{Factors, check_residual};
