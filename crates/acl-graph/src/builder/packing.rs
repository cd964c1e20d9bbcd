//! Nodes on codes of less than a byte.

use acl_core::DataType;
use acl_runtime::ops::{CodeFormat, GgufFormat};

use super::graph::{Graph, Value};
use crate::ir::{Op, PackingOp};

/// Nodes on codes of less than a byte.
impl Graph {
    /// See [`PackCodes`](acl_runtime::ops::PackCodes).
    pub fn pack_codes(&mut self, codes: Value, format: CodeFormat, word: DataType) -> Value {
        self.add(Op::Packing(PackingOp::Pack(format, word)), [codes])
    }

    /// See [`UnpackCodes`](acl_runtime::ops::UnpackCodes).
    pub fn unpack_codes(&mut self, words: Value, count: Value, format: CodeFormat) -> Value {
        self.add(Op::Packing(PackingOp::Unpack(format)), [words, count])
    }

    /// See [`DequantizeGguf`](acl_runtime::ops::DequantizeGguf).
    pub fn dequantize_gguf(&mut self, bytes: Value, format: GgufFormat) -> Value {
        self.add(Op::Packing(PackingOp::DequantizeGguf(format)), [bytes])
    }
}
