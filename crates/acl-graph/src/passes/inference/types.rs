//! The types of a node's outputs, in any run that succeeds.
//!
//! They hold whatever is known of the shapes, so that one node of unknown rank hides little from
//! the passes.

use acl_core::{DataType, TensorInfo};
use acl_runtime::ops::{BinaryOp, ElementwiseBinary, ElementwiseUnary};

use super::sample::Sample;
use crate::ir::ports::{self, Port, SRC};
use crate::ir::{Draw, Inputs, Op, PackingOp, QuantizedOp, RandomOp, VisionOp, widened};

type TypeOf<'a> = &'a dyn Fn(Port) -> Option<DataType>;

/// That of output number `at`.
pub(super) fn output_type(op: &Op, at: usize, of: TypeOf<'_>) -> Option<DataType> {
    match (op, at) {
        (_, 0) => first_type(op, of),
        (Op::Split { .. }, _) => of(SRC),
        (Op::Recurrent(_) | Op::Attention(_), _) => first_type(op, of),
        (Op::TopK { .. } | Op::NonZero | Op::Unique(_), _) => Some(DataType::I64),
        (Op::Quantized(QuantizedOp::DynamicQuantize), 1) => Some(DataType::F32),
        (Op::Quantized(QuantizedOp::DynamicQuantize), _) => Some(DataType::U8),
        _ => None,
    }
}

/// That of the first output, if it follows from those inputs of which anything is known.
pub(super) fn type_despite_gaps(op: &Op, inputs: &Inputs<Option<Sample>>) -> Option<DataType> {
    let type_of = |sample: &Sample| sample.slot.info.data_type();
    match op {
        Op::Cast(to) | Op::BitCast(to) => Some(*to),
        Op::Shape { .. } => Some(DataType::I64),
        Op::Binary(options) if options.op == BinaryOp::Pow => None,
        // All their inputs have one type.
        Op::Binary(_) | Op::Concat { .. } => {
            let shared = inputs.present().flatten().map(type_of).find(|it| it.is_float());
            first_type(op, &|_| shared)
        }
        _ => None,
    }
}

fn first_type(op: &Op, of: TypeOf<'_>) -> Option<DataType> {
    let scalar = |port| TensorInfo::new([], of(port)?).ok();
    match *op {
        Op::Cast(to) | Op::BitCast(to) => Some(to),
        Op::CastLike => of(ports::cast_like::LIKE),
        Op::Widen => of(SRC).map(widened),
        Op::Select => of(ports::select::IF_TRUE),
        Op::OneHot { .. } => of(ports::one_hot::VALUES),
        Op::EyeLike { data_type, .. } => data_type.or(of(SRC)),
        Op::Shape { .. } | Op::ArgReduce(_) | Op::NonZero | Op::Unique(_) => Some(DataType::I64),
        Op::Random(RandomOp { draw: Draw::Like(options), .. }) => options.data_type.or(of(SRC)),
        Op::Random(RandomOp { draw: Draw::Classes(_), .. }) => Some(DataType::I64),
        Op::Packing(PackingOp::Pack(_, to)) | Op::Vision(VisionOp::MelWeights(to)) => Some(to),
        Op::Packing(PackingOp::Unpack(_)) => Some(DataType::U8),
        Op::Packing(PackingOp::DequantizeGguf(_)) => Some(DataType::F32),
        Op::Unary(op) => Some(ElementwiseUnary::validate(&scalar(SRC)?, op).ok()?.data_type()),
        Op::Binary(options) => {
            let (a, b) = (scalar(SRC)?, scalar(ports::binary::RIGHT)?);
            Some(ElementwiseBinary::validate(&a, &b, options).ok()?.data_type())
        }
        Op::OnQuantized { to, .. } => {
            to.or(of(ports::on_quantized::RESULT_ZERO_POINT)).or(Some(DataType::U8))
        }
        Op::Quantized(op) => quantized_type(op, of),
        // Sums of bytes are wider than they are.
        Op::MatMul
        | Op::Einsum(_)
        | Op::FullyConnected(_)
        | Op::Conv(_)
        | Op::ConvTranspose(_)
        | Op::Recurrent(_) => of(SRC).filter(|it| it.size() > 1),

        Op::Identity
        | Op::Reshape { .. }
        | Op::ReshapeRows { .. }
        | Op::Flatten { .. }
        | Op::Squeeze
        | Op::Unsqueeze
        | Op::Transpose(_)
        | Op::TransposeMatrices
        | Op::Expand
        | Op::Slice
        | Op::Split { .. }
        | Op::Concat { .. }
        | Op::Pad(_)
        | Op::Tile
        | Op::DepthToSpace { .. }
        | Op::SpaceToDepth { .. }
        | Op::Gather(_)
        | Op::Scatter(_)
        | Op::ReverseSequence { .. }
        | Op::Trilu { .. }
        | Op::Range
        | Op::Resize(_)
        | Op::DynamicResize { .. }
        | Op::Activation(_)
        | Op::Gate(_)
        | Op::Snake
        | Op::Reduce { .. }
        | Op::TopK { .. }
        | Op::Hardmax { .. }
        | Op::CumSum { .. }
        | Op::Softmax { .. }
        | Op::BatchNorm(_)
        | Op::GroupNorm(_)
        | Op::LayerNorm(_)
        | Op::Lrn(_)
        | Op::Determinant
        | Op::Pool(_)
        | Op::Attention(_)
        | Op::ScaledDotProduct(_)
        | Op::RotaryEmbedding(..)
        | Op::SplitHeads(_)
        | Op::RepeatHeads(_)
        | Op::CacheUpdate { .. }
        | Op::Vision(_) => of(SRC),

        Op::NonMaxSuppression(_)
        | Op::Packed(_)
        | Op::Control(_)
        | Op::Branch { .. }
        | Op::Skip(_)
        | Op::Custom(_) => None,
    }
}

fn quantized_type(op: QuantizedOp, of: TypeOf<'_>) -> Option<DataType> {
    use ports::quantize::{SCALES, ZERO_POINTS};
    match op {
        QuantizedOp::Annotate(_) | QuantizedOp::BlockMatMul(..) => of(SRC),
        QuantizedOp::Quantize(_, to) => of(ZERO_POINTS).or(to).or(Some(DataType::U8)),
        QuantizedOp::Dequantize(_, to) => to.or(of(SCALES)).or(Some(DataType::F32)),
        QuantizedOp::DequantizeBlocks { .. } => of(SCALES),
        QuantizedOp::DynamicQuantize => Some(DataType::U8),
        QuantizedOp::LookUp => of(ports::look_up::TABLE),
        QuantizedOp::Round(_) => Some(DataType::F32),
    }
}
