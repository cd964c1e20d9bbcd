//! The kinds of node on codes of less than a byte.

use acl_core::DataType;
use acl_runtime::ops::{CodeFormat, GgufFormat};

/// What such a node computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum PackingOp {
    /// Into words of this type.
    Pack(CodeFormat, DataType),
    Unpack(CodeFormat),
    DequantizeGguf(GgufFormat),
}
