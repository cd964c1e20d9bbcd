//! The operators. Each has `validate`, `new` and `run`, and implements [`Operator`](crate::Operator).
//!
//! # Real types
//!
//! An operator that takes *floats* takes `f32`, f16 and bf16, and computes in `f32`. It also takes
//! integers of 8 or 16 bits whose info has one scale and zero point. A result that is quantised gets
//! the scale and zero point of `dst`'s info; `validate` proposes those of the input.
//!
//! # The types of a product
//!
//! [`Conv`], [`ConvTranspose`], [`FullyConnected`], [`Gemm`] and [`MatMul`] take these.
//!
//! | Source | Weights | Bias | Usual result |
//! |---|---|---|---|
//! | `f32`, f16 or bf16 | any of those | any of those | the source's type |
//! | `u8` or `i8`, plain or quantised per tensor | `u8` or `i8`, also per output channel | `i32`, in steps of both scales; or floats | the exact sums, as `i32` |
//!
//! `validate` describes the usual result, but `dst` may instead be of any float type, or be
//! quantised per tensor to 8 or 16 bits. So may a residual. The activation of a quantised result
//! must be a clamp.
//!
//! ```
//! use acl_runtime::ops::FullyConnected;
//! use acl_runtime::{Context, Quantization, TensorView, TensorViewMut};
//!
//! let ctx = Context::default();
//! let src = TensorView::new(&[130u8, 124], [1, 2])?.with_quantization(Quantization::per_tensor(0.5, 128)?)?;
//! let weights = TensorView::new(&[1i8, 1, 10, -10], [2, 2])?;
//! let weights = weights.with_quantization(Quantization::symmetric(0, vec![2.0, 0.25])?)?;
//! let layer = FullyConnected::new(&ctx, src.info(), weights, None, &Default::default())?;
//!
//! let mut result = [0u8; 2];
//! let dst = TensorViewMut::new(&mut result, [1, 2])?.with_quantization(Quantization::per_tensor(0.5, 10)?)?;
//! layer.run(&ctx, src, dst)?;
//! assert_eq!(result, [6, 25]); // -2 and 7.5
//! # Ok::<(), acl_runtime::Error>(())
//! ```

pub(crate) mod attention;
mod boxes;
pub(crate) mod elementwise;
mod fourier;
mod indexing;
mod matmul;
pub(crate) mod movement;
mod normalization;
mod packing;
pub(crate) mod quantization;
mod random;
mod recurrent;
mod reduction;
mod resize;
mod sampling;
pub(crate) mod spatial;

pub use attention::*;
pub use boxes::*;
pub use elementwise::*;
pub use fourier::*;
pub use indexing::*;
pub use matmul::*;
pub use movement::*;
pub use normalization::*;
pub use packing::*;
pub use quantization::*;
pub use random::*;
pub use recurrent::*;
pub use reduction::*;
pub use resize::*;
pub use sampling::*;
pub use spatial::*;

pub use crate::weights::Weights;
