//! How much of a node's result, in a run on assumed sizes, is the same in every run.

use acl_runtime::ops::Indexing;

use crate::ir::{Node, Op, QuantizedOp, VisionOp};

/// What is the same in every run. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Type,
    Rank,
    Shape,
    Elements,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Certainty {
    pub extent: Extent,
    /// The size of the last axis is fixed, even if the others are not. A gather by coordinates
    /// takes its rank from that.
    pub last_size: bool,
}

impl From<Extent> for Certainty {
    fn from(extent: Extent) -> Self {
        Self { extent, last_size: extent >= Extent::Shape }
    }
}

/// The certainty of each of a node's inputs, with `None` for those that are left out.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a>(pub &'a [Option<Certainty>]);

impl Inputs<'_> {
    fn least(self) -> Extent {
        self.0.iter().flatten().map(|input| input.extent).min().unwrap_or(Extent::Elements)
    }

    fn get(self, position: usize) -> Certainty {
        self.0.get(position).copied().flatten().unwrap_or(Extent::Elements.into())
    }

    fn reaches(self, position: usize, extent: Extent) -> bool {
        self.get(position).extent >= extent
    }
}

/// What the rank of a node's outputs follows from.
enum RankFrom {
    /// It is always the same.
    Nothing,
    /// The ranks of the inputs.
    Ranks,
    /// The length of the list at this position.
    List(usize),
    /// The ranks of the inputs, and so much of the input at this position.
    RanksAnd(usize, Extent),
    /// The ranks of the inputs, and the size of the last axis of the second.
    Coordinates,
    /// The sizes of the inputs.
    Sizes,
}

/// What a sample of a node shows of its inputs and its first output.
#[derive(Clone, Copy)]
pub(super) struct Observed {
    /// Whether the second input is a list with something in it.
    pub lists_axes: bool,
    /// Whether the node gives its output a last axis of size one.
    pub appends_axis: bool,
}

pub(super) fn of_outputs(node: &Node, inputs: Inputs<'_>, observed: Observed) -> Certainty {
    let mut parameters = node.op.parameter_positions().take_while(|&at| at < node.inputs.len());
    let has_fixed_parameters = parameters.all(|at| inputs.reaches(at, Extent::Elements));
    let extent = match (&node.op, inputs.least()) {
        (Op::Shape { .. }, Extent::Rank) => Extent::Shape,
        (Op::Shape { .. }, Extent::Shape) | (_, Extent::Elements) => Extent::Elements,
        (_, Extent::Shape) if has_fixed_parameters => Extent::Shape,
        _ if has_fixed_rank(rank_from(&node.op, observed), inputs) => Extent::Rank,
        _ => Extent::Type,
    };
    let last_size = match node.op {
        Op::Unsqueeze => has_fixed_parameters && observed.appends_axis,
        Op::Identity | Op::Cast(_) => inputs.get(0).last_size,
        Op::Concat { .. } => inputs.0.iter().flatten().all(|input| input.last_size),
        _ => false,
    };
    Certainty { extent, last_size: last_size || extent >= Extent::Shape }
}

fn has_fixed_rank(rule: RankFrom, inputs: Inputs<'_>) -> bool {
    let ranks = inputs.least() >= Extent::Rank;
    match rule {
        RankFrom::Nothing => true,
        RankFrom::Ranks => ranks,
        RankFrom::List(position) => inputs.reaches(position, Extent::Shape),
        RankFrom::RanksAnd(position, extent) => ranks && inputs.reaches(position, extent),
        RankFrom::Coordinates => ranks && inputs.get(1).last_size,
        RankFrom::Sizes => false,
    }
}

/// There is no default, so that a new kind of node has to say.
fn rank_from(op: &Op, observed: Observed) -> RankFrom {
    match op {
        Op::Flatten { .. }
        | Op::Shape { .. }
        | Op::Range
        | Op::EyeLike { .. }
        | Op::NonZero
        | Op::NonMaxSuppression(_) => RankFrom::Nothing,

        Op::Reshape { .. } | Op::ReshapeRows { .. } => RankFrom::List(1),
        Op::Squeeze if !observed.lists_axes => RankFrom::Sizes,
        Op::Squeeze | Op::Unsqueeze | Op::Expand | Op::Vision(VisionOp::Col2Im(_)) => {
            RankFrom::RanksAnd(1, Extent::Shape)
        }
        Op::Reduce { keep_dims: false, .. } => RankFrom::RanksAnd(1, Extent::Elements),
        Op::Gather(Indexing::Coordinates { .. }) => RankFrom::Coordinates,
        Op::Control(_) | Op::Custom(_) => RankFrom::Sizes,
        Op::Quantized(QuantizedOp::Apply { op, .. }) => rank_from(op, observed),

        Op::Identity
        | Op::Transpose(_)
        | Op::TransposeMatrices
        | Op::Slice
        | Op::Split { .. }
        | Op::Concat { .. }
        | Op::Pad(_)
        | Op::Tile
        | Op::DepthToSpace { .. }
        | Op::SpaceToDepth { .. }
        | Op::Gather(_)
        | Op::Scatter(_)
        | Op::Trilu { .. }
        | Op::OneHot { .. }
        | Op::Resize { .. }
        | Op::Unary(_)
        | Op::Activation(_)
        | Op::Binary(_)
        | Op::Select
        | Op::Cast(_)
        | Op::CastLike
        | Op::Widen
        | Op::Reduce { .. }
        | Op::ArgReduce(_)
        | Op::TopK { .. }
        | Op::Hardmax { .. }
        | Op::CumSum { .. }
        | Op::Softmax { .. }
        | Op::BatchNorm(_)
        | Op::GroupNorm(_)
        | Op::LayerNorm(_)
        | Op::Lrn(_)
        | Op::MatMul
        | Op::Einsum(_)
        | Op::Recurrent(_)
        | Op::FullyConnected(_)
        | Op::Conv(_)
        | Op::ConvTranspose(_)
        | Op::Pool(_)
        | Op::Attention(_)
        | Op::ScaledDotProduct { .. }
        | Op::RotaryEmbedding(_)
        | Op::Vision(_)
        | Op::Quantized(_)
        | Op::Packed(_) => RankFrom::Ranks,
    }
}
