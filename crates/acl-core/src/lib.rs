//! Tensors, views, windows and errors for the acl machine-learning library.
//!
//! A [`TensorInfo`] describes elements in memory, a [`Tensor`] owns them, and a [`TensorView`]
//! or [`TensorViewMut`] borrows them, from a tensor or from your own slice. Dimensions are
//! outermost first, as in NumPy and ONNX.
//!
//! ```
//! use acl_core::TensorView;
//!
//! let data = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
//! let matrix = TensorView::new(&data, [2, 3])?;
//! let last_columns = matrix.narrow(1, 1..3)?.permute(&[1, 0])?;
//! assert_eq!(last_columns.to_vec::<f32>()?, [2.0, 5.0, 3.0, 6.0]);
//! # Ok::<(), acl_core::Error>(())
//! ```
//!
//! With the `ndarray` feature, views convert to and from that crate's with `TryFrom`, and no
//! element is copied.

mod buffer;
mod data_type;
mod error;
mod info;
mod pack;
mod padding;
mod per_axis;
mod quantization;
mod rearrange;
mod shape;
mod share;
mod tensor;
pub mod validate;
mod view;
mod window;

pub use data_type::{Bool, DataType, Element};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use info::{Layout, TensorInfo};
pub use pack::TensorPack;
pub use padding::Padding;
pub use quantization::{Granularity, Quantization};
pub use shape::{MAX_RANK, Shape};
pub use tensor::Tensor;
pub use view::{Row, RowMut, TensorView, TensorViewMut};
pub use window::{Dimension, Window};

/// What the other acl crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::buffer::{
        ALIGNMENT, Buffer, check_room, return_free_pages, return_pages, try_vec,
    };
    pub use crate::error::ResultExt;
    pub use crate::per_axis::PerAxis;
    pub use crate::quantization::{computed_quantization, unordered_quantization};
    pub use crate::share::{Chunks, Dealer, Grid, Regions, Slots, Split, Tiles};
    pub use crate::view::coalesce;
    pub use crate::{bail, ensure, for_element_type};

    /// Whether `Instant::now` works. In WebAssembly without an operating system, it panics.
    pub const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));
}
