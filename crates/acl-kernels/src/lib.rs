//! SIMD machine-learning kernels for CPUs, chosen at run time.
//!
//! A default build runs on any x86-64 or Armv8 core. Each family of kernels is a table of variants,
//! and the cheapest one that the [`CpuInfo`] allows is used.

#![allow(unsafe_code, reason = "kernels are intrinsics over raw pointers")]

#[macro_use]
mod vector;

#[cfg(target_arch = "aarch64")]
mod assembly;
mod attention;
mod block;
mod chunks;
mod conv;
mod copy;
mod cpu;
mod elementwise;
mod encoding;
mod gemm;
mod image;
mod lowp;
mod math;
mod matrix;
mod pool;
mod prefetch;
mod registry;
mod rowwise;
mod taps;

pub use acl_core::{
    DataType, Error, ErrorKind, Result, Shape, TensorInfo, TensorView, TensorViewMut,
};
pub use conv::ConvMethod;
pub use cpu::{Caches, CoreModel, CpuInfo, Feature, Features, Isa, UnknownIsa};
pub use elementwise::{Activation, MathFunction};
pub use gemm::{Codebook, GemmKernel, PackedMatrix, measure_peak_gflops};
pub use matrix::{Matrix, MatrixMut};
pub use pool::PoolKind;
pub use registry::{KernelFamily, VariantInfo};
pub use rowwise::softmax;

/// Every family of kernels in this build.
pub fn families() -> &'static [&'static dyn KernelFamily] {
    static FAMILIES: &[&dyn KernelFamily] = &[
        // One family a line.
        &gemm::GEMM,
        &gemm::GEMV,
        &gemm::GEMM_SMALL,
        &gemm::GEMM_F64,
        &gemm::GEMM_I32,
        &gemm::GEMM_I8,
        &gemm::GEMM_BF16,
        &gemm::GEMM_F16,
        &gemm::GEMM_HALF,
        &gemm::BLOCK_GEMV,
        &gemm::BLOCK_EXPAND,
        &gemm::BLOCK_QUANTIZE,
        &gemm::BLOCK_GEMM,
        &gemm::WIDENED_GEMV,
        &gemm::WIDENED_EXPAND,
        &lowp::OUTPUT_STAGE,
        &lowp::CONVERT,
        &lowp::ADD_BYTES,
        &conv::DEPTHWISE,
        &conv::DEPTHWISE_HALF,
        &conv::DEPTHWISE_BYTES,
        &conv::INPUT_TRANSFORM,
        &conv::OUTPUT_TRANSFORM,
        &conv::INPUT_TRANSFORM_HALF,
        &conv::OUTPUT_TRANSFORM_HALF,
        &pool::POOL,
        &pool::MAX_POOL_HALF,
        &copy::TRANSPOSE,
        &elementwise::ACTIVATION,
        &elementwise::ACTIVATION_HALF,
        &elementwise::BINARY,
        &elementwise::BINARY_HALF,
        &elementwise::MASK,
        &elementwise::NORMALIZE,
        &elementwise::UNARY,
        &rowwise::EXP_SUM,
        &rowwise::LAYER_NORM,
        &rowwise::REDUCE,
        &rowwise::SOFTMAX,
        &attention::CACHE_PRODUCTS,
    ];
    FAMILIES
}

/// What the workspace's other crates need. No part of the stable API.
#[doc(hidden)]
pub mod internal {
    pub use crate::attention::{CACHE_PRODUCTS, CacheKernel};
    pub use crate::block::{Block, BlockMut};
    pub use crate::conv::{
        ByteDepthwise, ByteImage, ByteWeights, ConvKernel, ConvParams, ConvPart, ConvShape,
        LowpWindows,
    };
    pub use crate::copy::CopyKernel;
    pub use crate::elementwise::{
        ACTIVATION, ActivationKernel, Arithmetic, BINARY, BINARY_HALF, BinaryKernel,
        HalfArithmetic, HalfBinaryKernel, MASK, Mask, MaskKernel, MaskRule, NORMALIZE,
        NormalizeKernel, UNARY, UnaryKernel,
    };
    pub use crate::encoding::Encoding;
    pub use crate::gemm::{
        AdjacentRows, Compression, Epilogue, FloatBlockGemm, GemmArgs, IntegerBlockArgs,
        IntegerBlockGemm, LowpArgs, LowpGemm, PanelLayout, Panels, PlainGemm, QuantizedLayout,
        QuantizedMatrix, Rhs, RowSource, Tile, WeightBuffer, WidenedGemm, Word,
    };
    pub use crate::image::has_paired_channels;
    pub use crate::lowp::{
        ADD_BYTES, AddBytesKernel, Addend, ByteSum, CONVERT, ConvertKernel, IntegerTerms,
        OutputKernel, OutputStage,
    };
    pub use crate::math::MAX_CHAIN;
    pub use crate::pool::{PoolAxis, PoolAxisParams, PoolKernel};
    pub use crate::prefetch::prefetch;
    pub use crate::registry::{Family, Kernel, Variant};
    pub use crate::rowwise::{
        Direction, EXP_SUM, ExpSumKernel, Fold, LAYER_NORM, LayerNormKernel, REDUCE, ReduceKernel,
        RowNorm, SOFTMAX, SoftmaxForm, SoftmaxKernel,
    };
    pub use crate::vector::{Lanewise, MAX_LANES, Vector};
}
