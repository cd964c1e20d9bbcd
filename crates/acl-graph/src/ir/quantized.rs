//! The kinds of node that deal in quantised tensors.
//!
//! As in ONNX, a value is plain integers, and its scales and zero points are other values. Only an
//! [`Annotate`](QuantizedOp::Annotate) puts them together, for the node that reads it.

use std::ops::Range;

use acl_core::DataType;

use super::{BIAS, Op, WEIGHTS};

/// The positions of a scale and a zero point of the source that may change from run to run.
pub const SOURCE_PARAMETERS: usize = 4;
/// The positions of the scale and the zero point of the result.
pub const RESULT_PARAMETERS: usize = 6;

/// The positions of a block product's codes, bias, scales and packed zero points.
pub const BLOCK_WEIGHTS: [usize; 4] = [WEIGHTS, BIAS, 4, 5];

/// The sizes of a block product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct BlockFormat {
    pub outputs: usize,
    pub inputs: usize,
    pub bits: usize,
    pub block_size: usize,
}

/// Which elements share a scale, if there are several scales.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    /// The axis of the channels or the blocks.
    pub axis: isize,
    /// Zero for channels.
    pub block_size: usize,
}

/// The first three take a tensor, its scales and its zero points. Absent ones are one and zero.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum QuantizedOp {
    /// A view whose info is quantised.
    Annotate(Sharing),
    /// Without a type, the result has that of the zero points, or else is `u8`.
    Quantize(Sharing, Option<DataType>),
    /// Without a type, the result has that of the scales.
    Dequantize(Sharing, Option<DataType>),
    DynamicQuantize,
    /// A node of one step, on up to four annotated inputs, whose result has another type. Without
    /// one, it has that of the zero point at [`RESULT_PARAMETERS`].
    Apply {
        op: Box<Op>,
        to: Option<DataType>,
    },
    /// A linear layer whose weights are codes: see [`BLOCK_WEIGHTS`].
    BlockProduct(BlockFormat),
}

impl QuantizedOp {
    /// See [`Op::parameter_positions`].
    pub(crate) fn parameter_positions(&self) -> Range<usize> {
        match self {
            Self::Annotate(_) | Self::Quantize(..) | Self::Dequantize(..) => 1..3,
            Self::Apply { .. } => RESULT_PARAMETERS..RESULT_PARAMETERS + 2,
            Self::DynamicQuantize | Self::BlockProduct(_) => 0..0,
        }
    }

    /// The node that applies `op`.
    pub fn apply(op: Op, to: impl Into<Option<DataType>>) -> Op {
        Op::Quantized(Self::Apply { op: Box::new(op), to: to.into() })
    }
}
