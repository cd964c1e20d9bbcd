//! Matrix multiplication, and determinants.

mod block_weights;
mod determinant;
mod einsum;
mod exact;
mod fully_connected;
mod gemm;
mod mat_mul;

pub use acl_kernels::Codebook;
pub use block_weights::BlockWeights;
pub use determinant::Determinant;
pub use einsum::Einsum;
pub use fully_connected::{FullyConnected, FullyConnectedOptions};
pub use gemm::{Gemm, GemmOptions};
pub use mat_mul::{MatMul, MatMulOptions};
