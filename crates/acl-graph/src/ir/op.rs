//! The kinds of node. Inputs are in the order of the ONNX operator of the same name.

use std::sync::Arc;

use acl_core::DataType;
use acl_runtime::Operator;
use acl_runtime::internal::ScaledDotProductOptions;
use acl_runtime::ops::*;

use super::{Control, QuantizedOp};
pub use crate::lower::vision::VisionOp;

/// The position of a layer's weights, or of a normalisation's scale, among its inputs.
pub(crate) const WEIGHTS: usize = 1;
/// The position of a layer's bias.
pub(crate) const BIAS: usize = 2;
/// The position of what a convolution or a fully connected layer adds before its activation.
pub(crate) const RESIDUAL: usize = 3;

/// What a node computes.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Op {
    Identity,
    Reshape {
        allow_zero: bool,
    },
    /// Moves a `Reshape` that keeps rows of `columns` before the layer that makes them. The list
    /// is read for an input with such rows, and the real input's rows stay as they are.
    ReshapeRows {
        allow_zero: bool,
        columns: usize,
    },
    Flatten {
        axis: isize,
    },
    Squeeze,
    Unsqueeze,
    /// Without an order, it reverses the axes.
    Transpose(Option<Vec<usize>>),
    /// Swaps the last two axes, if there are two.
    TransposeMatrices,
    Expand,
    Slice,
    Split {
        axis: isize,
    },
    Shape {
        start: isize,
        end: isize,
    },

    Concat {
        axis: isize,
    },
    Pad(PadMode),
    Tile,
    DepthToSpace {
        size: usize,
        order: BlockOrder,
    },
    SpaceToDepth {
        size: usize,
        order: BlockOrder,
    },
    Gather(Indexing),
    Scatter(ScatterOptions),
    Trilu {
        upper: bool,
    },
    Range,
    OneHot {
        axis: isize,
    },
    /// Without a type, it has that of its input.
    EyeLike {
        diagonal: i64,
        data_type: Option<DataType>,
    },
    /// Its outputs are room for all coordinates, and the count of those that are found.
    NonZero,
    /// Its outputs are room for all indices, and the count of those that are found.
    NonMaxSuppression(BoxFormat),
    /// The options' axes are replaced by those that follow from `axes` and the inputs.
    Resize {
        options: ResizeOptions,
        axes: Option<Vec<i64>>,
        aspect: Aspect,
    },

    Unary(UnaryOp),
    Activation(Activation),
    Binary(BinaryOptions),
    Select,
    Cast(DataType),
    CastLike,
    /// Casts f16 and bf16 to f32, and leaves other types as they are.
    Widen,

    Reduce {
        op: ReduceOp,
        keep_dims: bool,
        empty_means_all: bool,
    },
    ArgReduce(ArgReduceOptions),
    TopK {
        axis: isize,
        largest: bool,
    },
    Hardmax {
        axis: isize,
    },
    CumSum {
        exclusive: bool,
        reverse: bool,
    },
    /// With `flatten`, the axis and all after it count as one.
    Softmax {
        options: SoftmaxOptions,
        flatten: bool,
    },
    BatchNorm(BatchNormOptions),
    GroupNorm(GroupNormOptions),
    LayerNorm(LayerNormOptions),
    Lrn(LrnOptions),

    MatMul,
    Einsum(String),
    /// An LSTM has both first states, or neither.
    Recurrent(RecurrentOptions),
    FullyConnected(Activation),
    Conv(ConvOptions),
    ConvTranspose(ConvTransposeOptions),
    Pool(PoolOptions),
    /// Its outputs are those of the operator, with no gaps.
    Attention(AttentionOptions),
    /// Attention that was recognised in products and a softmax, of `q`, `kᵀ`, `v` and the masks.
    ScaledDotProduct(ScaledDotProductOptions),
    RotaryEmbedding(RotaryEmbeddingOptions),
    Vision(VisionOp),
    Quantized(QuantizedOp),

    Packed(Packed),
    Control(Control),
    /// A user's operator, or another that takes its node's inputs as they are.
    Custom(Configured),
}

/// The type that [`Op::Widen`] gives.
pub(crate) fn widened(from: DataType) -> DataType {
    if matches!(from, DataType::F16 | DataType::Bf16) { DataType::F32 } else { from }
}

/// What a resize to given sizes does to the proportions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// It changes them.
    Stretch,
    /// It keeps them, with the largest scale that exceeds no size.
    NotLarger,
    /// It keeps them, with the smallest scale that reaches every size.
    NotSmaller,
}

/// A layer that holds its weights and bias.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed {
    pub(crate) layer: Configured,
    /// If it takes a residual: the layer up to that, and the activation that follows.
    pub(crate) bare: Option<(Configured, Activation)>,
}

/// An operator that all plans share. It equals only itself.
#[derive(Clone, Debug)]
pub struct Configured(pub(crate) Arc<dyn Operator>);

impl PartialEq for Configured {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Op {
    /// The inputs whose elements, and not only their shapes, decide the steps.
    pub(crate) fn parameter_positions(&self) -> std::ops::Range<usize> {
        match self {
            Self::Reshape { .. }
            | Self::ReshapeRows { .. }
            | Self::Squeeze
            | Self::Unsqueeze
            | Self::Expand
            | Self::Slice
            | Self::Split { .. }
            | Self::Reduce { .. }
            | Self::CumSum { .. }
            | Self::Pad(_)
            | Self::Tile
            | Self::TopK { .. }
            | Self::Trilu { .. }
            | Self::Resize { .. } => 1..usize::MAX,
            Self::Range => 0..3,
            Self::OneHot { .. } => 1..2,
            Self::NonMaxSuppression(_) => 2..5,
            Self::Quantized(op) => op.parameter_positions(),
            Self::Vision(op) => op.parameter_positions(),
            _ => 0..0,
        }
    }

    /// The last step, of a node that can have one fused.
    pub(crate) fn activation_mut(&mut self) -> Option<&mut Activation> {
        match self {
            Self::FullyConnected(activation) => Some(activation),
            Self::Conv(options) => Some(&mut options.activation),
            Self::ConvTranspose(options) => Some(&mut options.activation),
            Self::Binary(options) => Some(&mut options.activation),
            Self::BatchNorm(options) => Some(&mut options.activation),
            _ => None,
        }
    }

    /// The node without its last step, and that step.
    pub(crate) fn without_activation(&self) -> Option<(Self, Activation)> {
        let mut bare = self.clone();
        let activation = std::mem::replace(bare.activation_mut()?, Activation::Identity);
        Some((bare, activation))
    }

    pub(crate) fn is_commutative(&self) -> bool {
        matches!(self, Self::Binary(options) if matches!(options.op, BinaryOp::Add | BinaryOp::Mul))
    }
}
