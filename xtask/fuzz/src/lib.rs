//! What the fuzz targets share.

mod allocator;
pub mod mutation;
#[path = "../../../crates/acl-onnx/src/proto.rs"]
#[allow(dead_code, reason = "only the importer reads raw data")]
mod proto;

use std::sync::LazyLock;

use acl_runtime::Context;

/// It has one thread, so that an input covers the same code each time.
pub static CONTEXT: LazyLock<Context> =
    LazyLock::new(|| Context::builder().threads(1).build().unwrap());
