//! What the shapes of each kind of node follow from.
//!
//! No match here has a default arm, so that a new kind of node has to say.

use acl_runtime::ops::Indexing;

use self::RankFrom::*;
use super::op::Op;
use super::packing::PackingOp;
use super::ports::*;
use super::quantized::QuantizedOp;
use super::vision::VisionOp;

#[derive(Clone, Copy)]
pub(crate) struct ShapeRule {
    /// The inputs whose elements, and not only their shapes, decide the steps. Planning waits for
    /// them, and lowering may read no others.
    pub parameters: &'static [Port],
    pub rank: RankFrom,
}

/// What the rank of a node's outputs follows from.
#[derive(Clone, Copy)]
pub(crate) enum RankFrom {
    /// It is always the same.
    Nothing,
    /// The ranks of the inputs.
    Ranks,
    /// The length of this list alone.
    Length(Port),
    /// The ranks of the inputs, and the length of this list.
    RanksAndLength(Port),
    /// The same if the list has any axes. If it has none, the sizes of the inputs.
    RanksAndLengthOrSizes(Port),
    /// The ranks of the inputs, and the elements of this one.
    RanksAndElements(Port),
    /// The ranks of the inputs, and the size of this one's last axis.
    RanksAndLastSize(Port),
    /// The sizes of the inputs.
    Sizes,
}

/// The rule of most nodes, whose shapes follow from those of their inputs.
const PLAIN: ShapeRule = rule(&[], Ranks);

const fn rule(parameters: &'static [Port], rank: RankFrom) -> ShapeRule {
    ShapeRule { parameters, rank }
}

impl ShapeRule {
    pub(crate) fn of(op: &Op) -> Self {
        match op {
            Op::Reshape { .. } | Op::ReshapeRows { .. } => {
                rule(&[reshape::SHAPE], Length(reshape::SHAPE))
            }
            Op::Squeeze => rule(&[squeeze::AXES], RanksAndLengthOrSizes(squeeze::AXES)),
            Op::Unsqueeze => rule(&[squeeze::AXES], RanksAndLength(squeeze::AXES)),
            Op::Expand => rule(&[expand::SHAPE], RanksAndLength(expand::SHAPE)),
            Op::Slice => rule(&[slice::STARTS, slice::ENDS, slice::AXES, slice::STEPS], Ranks),
            Op::Split { .. } => rule(&[split::SIZES], Ranks),
            Op::Pad(_) => rule(&[pad::PADS, pad::VALUE, pad::AXES], Ranks),
            Op::Tile => rule(&[tile::REPEATS], Ranks),
            Op::Gather(Indexing::Coordinates { .. }) => {
                rule(&[], RanksAndLastSize(gather::INDICES))
            }
            Op::Trilu { .. } => rule(&[trilu::DIAGONAL], Ranks),
            Op::Range => rule(&[range::START, range::LIMIT, range::STEP], Nothing),
            Op::OneHot { .. } => rule(&[one_hot::DEPTH], Ranks),
            Op::NonMaxSuppression(_) => {
                rule(&[nms::MAX_PER_CLASS, nms::IOU_THRESHOLD, nms::SCORE_THRESHOLD], Nothing)
            }
            Op::DynamicResize { .. } => {
                rule(&[resize::REGION, resize::SCALES, resize::SIZES], Ranks)
            }
            Op::Reduce { keep_dims: true, .. } => rule(&[reduce::AXES], Ranks),
            Op::Reduce { keep_dims: false, .. } => {
                rule(&[reduce::AXES], RanksAndElements(reduce::AXES))
            }
            Op::TopK { .. } => rule(&[top_k::K], Ranks),
            Op::CumSum { .. } => rule(&[cum_sum::AXIS], Ranks),
            Op::CacheUpdate { .. } => rule(&[cache_update::LENGTH], Ranks),
            Op::Branch { .. } => rule(&[if_else::CONDITION], Nothing),
            Op::Packing(PackingOp::Unpack(_)) => rule(&[unpack::COUNT], Ranks),
            Op::Vision(op) => Self::of_vision(op),
            Op::Quantized(op) => Self::of_quantized(op),
            Op::OnQuantized { op, .. } => rule(
                &[on_quantized::RESULT_SCALE, on_quantized::RESULT_ZERO_POINT],
                Self::of(op).rank,
            ),

            Op::Flatten { .. }
            | Op::Shape { .. }
            | Op::EyeLike { .. }
            | Op::NonZero
            | Op::Unique(_)
            | Op::SplitHeads(_)
            | Op::Skip(_) => rule(&[], Nothing),
            Op::Control(_) | Op::Custom(_) => rule(&[], Sizes),

            Op::Identity
            | Op::Transpose(_)
            | Op::TransposeMatrices
            | Op::Concat { .. }
            | Op::DepthToSpace { .. }
            | Op::SpaceToDepth { .. }
            | Op::Gather(_)
            | Op::Scatter(_)
            | Op::ReverseSequence { .. }
            | Op::Resize(_)
            | Op::Unary(_)
            | Op::Activation(_)
            | Op::Binary(_)
            | Op::Gate(_)
            | Op::Snake
            | Op::Select
            | Op::Cast(_)
            | Op::CastLike
            | Op::BitCast(_)
            | Op::Widen
            | Op::ArgReduce(_)
            | Op::Hardmax { .. }
            | Op::Softmax { .. }
            | Op::BatchNorm(_)
            | Op::GroupNorm(_)
            | Op::LayerNorm(_)
            | Op::Lrn(_)
            | Op::MatMul
            | Op::Einsum(_)
            | Op::Determinant
            | Op::Recurrent(_)
            | Op::FullyConnected(_)
            | Op::Conv(_)
            | Op::ConvTranspose(_)
            | Op::Pool(_)
            | Op::Attention(_)
            | Op::ScaledDotProduct(_)
            | Op::RotaryEmbedding(..)
            | Op::RepeatHeads(_)
            | Op::Packing(PackingOp::Pack(..) | PackingOp::DequantizeGguf(_))
            | Op::Random(_)
            | Op::Packed(_) => PLAIN,
        }
    }

    fn of_vision(op: &VisionOp) -> Self {
        match op {
            VisionOp::Col2Im(_) => {
                rule(&[col2im::IMAGE_SIZE, col2im::KERNEL], RanksAndLength(col2im::IMAGE_SIZE))
            }
            VisionOp::AffineGrid { .. } => rule(&[affine_grid::SIZE], Length(affine_grid::SIZE)),
            VisionOp::DeformedWindows(_) => rule(&[deform::KERNEL], Ranks),
            VisionOp::MelWeights(_) => rule(
                &[mel::BANDS, mel::DFT_LENGTH, mel::SAMPLE_RATE, mel::LOWEST, mel::HIGHEST],
                Nothing,
            ),
            VisionOp::Dft(_) => rule(&[dft::LENGTH, dft::AXIS], Ranks),
            VisionOp::Stft { .. } => rule(&[stft::HOP, stft::FRAME_LENGTH], Nothing),
            VisionOp::MaxUnpool(_) => rule(&[max_unpool::SHAPE], Ranks),
            VisionOp::GridSample(_)
            | VisionOp::Normalize(_)
            | VisionOp::PoolWithoutOverhang(_)
            | VisionOp::RoiAlign(_) => PLAIN,
        }
    }

    fn of_quantized(op: &QuantizedOp) -> Self {
        match op {
            QuantizedOp::Annotate(_) | QuantizedOp::Quantize(..) | QuantizedOp::Dequantize(..) => {
                rule(&[quantize::SCALES, quantize::ZERO_POINTS], Ranks)
            }
            QuantizedOp::DynamicQuantize
            | QuantizedOp::LookUp
            | QuantizedOp::Round(_)
            | QuantizedOp::BlockMatMul(..)
            | QuantizedOp::DequantizeBlocks { .. } => PLAIN,
        }
    }
}
