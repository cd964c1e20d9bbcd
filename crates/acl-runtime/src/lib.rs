//! Threaded machine-learning operators and schedulers for CPUs.
//!
//! Every operator in [`ops`] has the same three steps. `validate` checks infos and describes the
//! result. `new` picks kernels and packs weights. `run` takes views, allocates nothing once warm,
//! and may be called from many threads at once.
//!
//! ```
//! use acl_runtime::ops::TensorCopy;
//! use acl_runtime::{Context, Tensor, TensorView};
//!
//! let ctx = Context::builder().threads(2).build()?;
//! let src = TensorView::new(&[1, 2, 3, 4, 5, 6u8], [2, 3])?.permute(&[1, 0])?;
//! let mut dst = Tensor::zeros(TensorCopy::validate(src.info())?)?;
//! TensorCopy::new(&ctx, src.info())?.run(&ctx, src, dst.view_mut())?;
//! assert_eq!(dst.as_slice::<u8>()?, [1, 4, 2, 5, 3, 6]);
//! # Ok::<(), acl_runtime::Error>(())
//! ```

mod about;
mod context;
mod engine;
mod gemm;
mod image_axes;
mod numeric;
mod operator;
pub mod ops;
mod parallel;
pub mod scheduler;
mod spares;
mod staging;
mod weights;
mod workspace;

pub use about::{VERSION, build_information};
pub use acl_core::{
    Bool, DataType, Dimension, Element, Error, ErrorKind, Granularity, Layout, MAX_RANK, Padding,
    Quantization, Result, Row, RowMut, Shape, Tensor, TensorInfo, TensorPack, TensorView,
    TensorViewMut, Window, bf16, f16, validate,
};
pub use acl_kernels::{Caches, CoreModel, CpuInfo, Feature, Features, Isa, UnknownIsa};
pub use context::{Context, ContextBuilder};
pub use operator::{Alias, Operator};

/// What the other acl crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use acl_kernels::internal::{Encoding, MaskRule, prefetch};

    pub use crate::context::hold_threads;
    pub use crate::gemm::has_half_precision;
    pub use crate::operator::Prepared;
    pub use crate::ops::attention::cache_update::{CacheUpdate, CacheUpdateMode};
    pub use crate::ops::attention::formula::ScoreStep;
    pub use crate::ops::attention::scaled_dot_product::{
        ScaledDotProduct, ScaledDotProductOptions,
    };
    pub use crate::ops::attention::sizes::SWAP_HEADS;
    pub use crate::ops::elementwise::gate::Gate;
    pub use crate::ops::elementwise::snake::Snake;
    pub use crate::ops::movement::range::AnyRange;
    pub use crate::ops::quantization::blocks::DequantizeBlocks;
    pub use crate::ops::quantization::look_up::LookUp;
    pub use crate::ops::quantization::minifloat::RoundToMinifloat;
    pub use crate::ops::spatial::conv_chain::ConvChain;
    pub use crate::scheduler::fork::ForkSafeMutex;
    pub use crate::spares::{ScratchBuffer, Spares};
    pub use crate::weights::SharesWeights;
}
