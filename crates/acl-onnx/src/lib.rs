//! Loads ONNX models as [`Graph`]s.
//!
//! ```no_run
//! use acl_onnx::{Context, TensorView};
//!
//! let model = acl_onnx::load("resnet50.onnx")?.compile(&Context::default())?;
//! let image = vec![0.0f32; 3 * 224 * 224];
//! let outputs = model.run(&[("input", TensorView::new(&image, [1, 3, 224, 224])?)])?;
//! let logits: &[f32] = outputs[0].as_slice()?;
//! # Ok::<(), acl_onnx::Error>(())
//! ```
//!
//! It reads opsets from 7 on, external data, symbolic dimensions and model-local functions.
//! An initializer is a constant even if it is also listed as an input. [`LoadOptions`] add
//! operators of your own, and external data from memory. [`SingleNode`] makes a graph of one
//! operator, without a file.

mod attributes;
mod decode;
mod import;
mod limits;
mod node;
mod operators;
mod options;
mod order;
mod proto;
mod tensors;
#[cfg(test)]
mod tests;

use std::io::Cursor;
use std::path::Path;

use acl_core::internal::ResultExt;
// One dependency is enough: everything that graphs and the runtime offer is here too.
pub use acl_graph::*;
use decode::{Source, open_file};
pub use import::{AttributeValue, NodeInfo, SingleNode};
pub use options::LoadOptions;

/// What the other acl crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::decode::refuse_placeholder;
    pub use crate::import::{Declared, Description, describe};
}

/// Reads a model file, and any external data in its folder.
///
/// A model with nodes that acl lacks gets one [`ErrorKind::Unsupported`] error that lists them.
pub fn load(path: impl AsRef<Path>) -> Result<Graph> {
    load_with(path, &LoadOptions::default())
}

/// Like [`load`], with options.
pub fn load_with(path: impl AsRef<Path>, options: &LoadOptions<'_>) -> Result<Graph> {
    let path = path.as_ref();
    let load = || import::model(Source::new(open_file(path)?)?, Some(path), options);
    load().within(path.display())
}

/// Like [`load`], for a model in memory that has no external data.
pub fn from_bytes(bytes: &[u8]) -> Result<Graph> {
    from_bytes_with(bytes, &LoadOptions::default())
}

/// Like [`from_bytes`], with options, which may supply [external data](LoadOptions::external_data).
pub fn from_bytes_with(bytes: &[u8], options: &LoadOptions<'_>) -> Result<Graph> {
    import::model(Source::new(Cursor::new(bytes))?, None, options)
}
