//! The kinds of node that deal in quantised tensors.
//!
//! As in ONNX, a value is plain integers, and its scales and zero points are other values. Only an
//! [`Annotate`](QuantizedOp::Annotate) puts them together, for the node that reads it.

use acl_core::DataType;
use acl_runtime::internal::RoundToMinifloat;
use acl_runtime::ops::{Activation, Codebook};

/// The sizes of a block matmul.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct BlockFormat {
    pub outputs: usize,
    pub inputs: usize,
    pub bits: usize,
    pub block_size: usize,
    /// Whether the source may be rounded to 8 bits.
    pub int8_activations: bool,
    pub codebook: Option<Codebook>,
}

impl BlockFormat {
    /// Evenly spaced codes, and a source that is not rounded.
    pub fn new(outputs: usize, inputs: usize, bits: usize, block_size: usize) -> Self {
        Self { outputs, inputs, bits, block_size, int8_activations: false, codebook: None }
    }
}

/// Which elements share a scale. It becomes a [`Granularity`](acl_core::Granularity) once the rank
/// and the number of scales are known, so an axis may count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ScaleGranularity {
    PerTensor,
    /// With one scale and one zero point it is per tensor, as in ONNX, and the axis is not checked.
    PerChannel {
        axis: isize,
    },
    PerBlock {
        axis: isize,
        size: usize,
    },
}

impl ScaleGranularity {
    pub(crate) fn is_per_block(self) -> bool {
        matches!(self, Self::PerBlock { .. })
    }
}

/// The first three take a tensor, its scales and its zero points. Absent ones are one and zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum QuantizedOp {
    /// A view whose info is quantised.
    Annotate(ScaleGranularity),
    /// Without a type, the result has that of the zero points, or else is `u8`.
    Quantize(ScaleGranularity, Option<DataType>),
    /// Without a type, the result has that of the scales.
    Dequantize(ScaleGranularity, Option<DataType>),
    DynamicQuantize,
    /// A fully connected layer whose weights are codes, with a scale for each block.
    BlockMatMul(BlockFormat, Activation),
    /// Rows of codes, two to a byte if they have 4 bits, as values of the type of their scales.
    DequantizeBlocks {
        bits: usize,
        block_size: usize,
    },
    /// The entries of a table that codes of 2, 4 or 8 bits select.
    LookUp,
    Round(RoundToMinifloat),
}
