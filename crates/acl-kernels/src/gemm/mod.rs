//! Matrix multiplication on one thread, for matmul, convolution and attention.
//!
//! A [microkernel] multiplies rows by one panel of the right-hand side, and [blocking] orders its
//! calls for the caches. [`GemmKernel`] drives them for `f32` and for [compressed] weights, and
//! [`LowpGemm`] for 8- and 16-bit elements. [`IntegerBlockGemm`] multiplies block-quantised weights
//! in integers, and [`PlainGemm`] has `f64` and `i32`.

#[cfg(target_arch = "aarch64")]
mod arm;
mod block_quantized;
mod blocking;
#[cfg(target_arch = "x86_64")]
mod byte_pairs;
mod carry;
mod compressed;
mod epilogue;
mod gemv;
mod half;
mod kernel;
mod lowp;
mod matmul;
mod microkernel;
mod pack;
mod panels;
mod peak;
mod plain;
mod rows;
mod slices;
mod strided;
mod tile;
mod variants;
#[cfg(target_arch = "wasm32")]
mod wasm;
mod weight_buffer;
mod widened;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use self::block_quantized::{BLOCK_EXPAND, BLOCK_GEMM, BLOCK_GEMV, BLOCK_QUANTIZE};
pub use self::block_quantized::{
    Codebook, FloatBlockGemm, IntegerBlockArgs, IntegerBlockGemm, QuantizedLayout, QuantizedMatrix,
};
pub(crate) use self::blocking::MAX_MC;
pub use self::compressed::Compression;
pub use self::epilogue::Epilogue;
pub(crate) use self::epilogue::bounds;
pub(crate) use self::gemv::GEMV;
pub use self::kernel::GemmKernel;
pub use self::lowp::{LowpArgs, LowpGemm};
pub use self::matmul::{GemmArgs, Rhs};
pub(crate) use self::microkernel::GemmJob;
pub use self::microkernel::{Tile, Word};
pub use self::pack::PackedMatrix;
pub use self::panels::{PanelLayout, Panels};
pub use self::peak::measure_peak_gflops;
pub use self::plain::PlainGemm;
pub use self::rows::{AdjacentRows, RowSource};
pub(crate) use self::rows::{MAX_KC, Table};
pub(crate) use self::strided::{GEMM_F64, GEMM_I32, GEMM_SMALL};
pub(crate) use self::variants::{GEMM, GEMM_BF16, GEMM_F16, GEMM_HALF, GEMM_I8};
pub use self::weight_buffer::WeightBuffer;
pub use self::widened::WidenedGemm;
pub(crate) use self::widened::{WIDENED_EXPAND, WIDENED_GEMV};
