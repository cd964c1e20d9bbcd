//! The kinds of node. Their inputs are named in [`ports`](super::ports).

use std::sync::Arc;

use acl_core::DataType;
use acl_runtime::Operator;
use acl_runtime::internal::{CacheUpdateMode, ScaledDotProductOptions};
use acl_runtime::ops::*;

use super::control::Control;
use super::packing::PackingOp;
use super::quantized::QuantizedOp;
use super::random::RandomOp;
use super::vision::VisionOp;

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
    /// Its outputs are those of the operator.
    Unique(UniqueOptions),
    ReverseSequence {
        time_axis: usize,
    },
    /// Its outputs are those of the operator. Inputs that are given replace the options' limits.
    NonMaxSuppression(NonMaxSuppressionOptions),
    Resize(ResizeOptions),
    /// The options' axes are replaced by those that follow from `axes` and the inputs.
    DynamicResize {
        options: ResizeOptions,
        axes: Option<Vec<i64>>,
        aspect: Aspect,
    },

    Unary(UnaryOp),
    Activation(Activation),
    Binary(BinaryOptions),
    /// An activation of the first input, times the second.
    Gate(Activation),
    /// `x + gain * sin(frequency * x)²`, of those three inputs.
    Snake,
    Select,
    Cast(DataType),
    CastLike,
    /// The same bits as another type of their size.
    BitCast(DataType),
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
        running: Running,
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
    Determinant,
    /// An LSTM has both first states, or neither.
    Recurrent(RecurrentOptions),
    FullyConnected(Activation),
    Conv(ConvOptions),
    ConvTranspose(ConvTransposeOptions),
    Pool(PoolOptions),
    /// Its outputs are those of the operator, with no gaps.
    Attention(AttentionOptions),
    /// Attention that was recognised in matmuls and a softmax, of `q`, `kᵀ`, `v` and the masks.
    ScaledDotProduct(ScaledDotProductOptions),
    RotaryEmbedding(RotaryEmbeddingOptions, RotaryTables),
    /// Adds a bias to `[batch, length, heads * size]`, and gives `[batch, heads, length, size]`.
    /// A tensor that has four axes already stays as it is.
    SplitHeads(usize),
    /// Repeats each head of `[batch, heads, length, size]` so many times, side by side.
    RepeatHeads(usize),
    /// The result is as long as the cache, or as its last input says if that is more.
    CacheUpdate {
        axis: isize,
        mode: CacheUpdateMode,
    },
    Packing(PackingOp),
    Random(RandomOp),
    Vision(VisionOp),
    Quantized(QuantizedOp),
    /// A node of one step, on up to four annotated inputs, whose result has another type. Without
    /// one, it has that of the result's zero point.
    OnQuantized {
        op: Box<Op>,
        to: Option<DataType>,
    },

    Packed(Packed),
    Control(Control),
    /// An If whose bodies have become the nodes that follow it. It has no outputs. Planning goes on
    /// into the first `then` nodes if its condition holds, and else into the `otherwise` after them.
    Branch {
        then: usize,
        otherwise: usize,
    },
    /// Ends the first body of a branch: planning passes over so many nodes.
    Skip(usize),
    /// A user's operator, or another that takes its node's inputs as they are.
    Custom(Configured),
}

/// The axis of the positions in attention's `[batch, heads, length, size]`.
pub(crate) const CACHE_AXIS: isize = 2;

/// The form of a rotary embedding's cosines and sines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RotaryTables {
    /// They have a column for each pair.
    OfPairs,
    /// The same, and their width tells how much is rotated and the size of a head, unless the
    /// options do.
    TellingSize,
    /// They are `[batch, 1, length, size]`, as in a graph that spells the rotation out.
    OfElements,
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
    /// It is there if the layer takes a residual.
    pub(crate) bare: Option<BareLayer<Configured>>,
    /// Whether each row of its result follows from the same row of its source.
    pub(crate) is_fully_connected: bool,
}

/// A layer up to its residual, and the activation that follows that.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BareLayer<L> {
    pub layer: L,
    pub activation: Activation,
}

impl<L> BareLayer<L> {
    pub(crate) fn map<M>(self, f: impl FnOnce(L) -> M) -> BareLayer<M> {
        BareLayer { layer: f(self.layer), activation: self.activation }
    }
}

/// An operator that all plans share. It equals only itself.
#[derive(Clone, Debug)]
pub struct Configured(pub(crate) Arc<dyn Operator>);

impl PartialEq for Configured {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl From<Arc<dyn Operator>> for Op {
    fn from(operator: Arc<dyn Operator>) -> Self {
        Self::Custom(Configured(operator))
    }
}

impl Op {
    /// This node as the inner one of an [`OnQuantized`](Self::OnQuantized).
    pub fn on_quantized(self, to: impl Into<Option<DataType>>) -> Self {
        Self::OnQuantized { op: Box::new(self), to: to.into() }
    }

    /// The last step, of a node that can have one fused.
    pub(crate) fn activation_mut(&mut self) -> Option<&mut Activation> {
        match self {
            Self::FullyConnected(activation) => Some(activation),
            Self::Quantized(QuantizedOp::BlockMatMul(_, activation)) => Some(activation),
            Self::Conv(options) => Some(&mut options.activation),
            Self::ConvTranspose(options) => Some(&mut options.activation),
            Self::Binary(options) => Some(&mut options.activation),
            Self::BatchNorm(options) => Some(&mut options.activation),
            Self::OnQuantized { op, to: Some(DataType::F32) } => op.activation_mut(),
            _ => None,
        }
    }

    /// The node without its last step, and that step.
    pub(crate) fn without_activation(&self) -> Option<BareLayer<Self>> {
        let mut layer = self.clone();
        let activation = std::mem::replace(layer.activation_mut()?, Activation::Identity);
        Some(BareLayer { layer, activation })
    }

    /// Whether it is a fully connected layer that is not packed yet, with weights of any form.
    pub(crate) fn is_fully_connected(&self) -> bool {
        matches!(self, Self::FullyConnected(_) | Self::Quantized(QuantizedOp::BlockMatMul(..)))
    }

    pub(crate) fn is_commutative(&self) -> bool {
        matches!(self, Self::Binary(options) if matches!(options.op, BinaryOp::Add | BinaryOp::Mul))
    }
}
