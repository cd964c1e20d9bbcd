//! Matrix products, all on one engine.

mod block_weights;
mod cut;
mod einsum;
mod engine;
mod exact;
mod fully_connected;
mod gemm;
mod mat_mul;
mod multiplier;

pub use block_weights::BlockWeights;
pub(crate) use cut::{cut_product, product_threads};
pub use einsum::Einsum;
pub use fully_connected::{FullyConnected, FullyConnectedOptions};
pub use gemm::{Gemm, GemmOptions};
pub use mat_mul::{MatMul, MatMulOptions};
