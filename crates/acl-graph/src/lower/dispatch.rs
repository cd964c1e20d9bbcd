//! The steps of each kind of node.

use acl_core::{DataType, Error, Result, TensorInfo, validate};
use acl_runtime::internal::{Gate, ScaledDotProduct, Snake};
use acl_runtime::ops::*;
use smallvec::smallvec;

use super::lists::signed;
use super::{
    attention, boxes, layers, movement, on_quantized, packing, quantized, random, recurrent,
    resize, views, vision,
};
use crate::ir::ports::{self, SRC};
use crate::ir::{Inputs, Op, widened};
use crate::slot::{Slot, Slots};
use crate::trace::{Role, Trace};

/// Lowers a node that has so many `outputs`.
pub(super) fn dispatch(
    trace: &mut Trace<'_>,
    op: &Op,
    inputs: &Inputs<Slot>,
    outputs: usize,
) -> Result<Slots> {
    let all = inputs.all();
    if let Op::Custom(operator) = op {
        return trace.shared_step(operator.0.clone(), Role::Compute, &all);
    }
    let (ctx, src) = (trace.ctx, inputs.required(SRC)?);
    let x = &src.info;
    let one = |slot: Result<Slot>| Ok(smallvec![slot?]);
    match op {
        Op::Identity => Ok(smallvec![src.clone()]),
        Op::Reshape { allow_zero } => one(views::reshape(trace, inputs, *allow_zero)),
        Op::ReshapeRows { allow_zero, columns } => {
            one(views::reshape_rows(trace, inputs, *allow_zero, *columns))
        }
        Op::Flatten { axis } => one(views::flatten(trace, src, *axis)),
        Op::Squeeze => one(views::squeeze(inputs)),
        Op::Unsqueeze => one(views::unsqueeze(inputs)),
        Op::Transpose(order) => one(views::transpose(src, order.as_deref())),
        Op::TransposeMatrices => one(views::transpose_matrices(src)),
        Op::Expand => one(views::expand(inputs)),
        Op::Slice => one(views::slice(inputs)),
        Op::Split { axis } => views::split(inputs, *axis, outputs),
        Op::Shape { start, end } => one(views::shape(src, *start, *end)),

        Op::Concat { axis } => one(movement::concat(trace, &all, *axis)),
        Op::Pad(mode) => movement::pad(trace, inputs, *mode),
        Op::Tile => trace
            .parametric_step(|| Tile::new(ctx, x, &inputs.sizes(ports::tile::REPEATS)?), &[src]),
        Op::DepthToSpace { size, order } => {
            trace.step(|| DepthToSpace::new(ctx, x, *size, *order), &all)
        }
        Op::SpaceToDepth { size, order } => {
            trace.step(|| SpaceToDepth::new(ctx, x, *size, *order), &all)
        }
        Op::Gather(indexing) => movement::gather(trace, inputs, *indexing),
        Op::Scatter(options) => {
            let indices = inputs.info(ports::scatter::INDICES)?;
            let updates = inputs.info(ports::scatter::UPDATES)?;
            trace.step(|| Scatter::new(ctx, x, indices, updates, *options), &all)
        }
        Op::Trilu { upper } => {
            let diagonal = inputs.optional_integer(ports::trilu::DIAGONAL)?.unwrap_or(0) as i64;
            let triangle =
                if *upper { Triangle::Upper(diagonal) } else { Triangle::Lower(diagonal) };
            trace.parametric_step(|| Trilu::new(ctx, x, triangle), &[src])
        }
        Op::Range => movement::range(trace, inputs),
        Op::OneHot { axis } => {
            let options = OneHotOptions::new(inputs.size(ports::one_hot::DEPTH)?).axis(*axis);
            let values = inputs.required(ports::one_hot::VALUES)?;
            trace.sized_step(OneHot::new(ctx, x, &values.info, &options)?, &[src, values])
        }
        Op::EyeLike { diagonal, data_type } => {
            let like = TensorInfo::new(x.shape(), data_type.unwrap_or(x.data_type()))?;
            trace.sized_step(EyeLike::new(ctx, &like, *diagonal)?, &[])
        }
        Op::NonZero => trace.step(|| NonZero::new(ctx, x), &all),
        Op::Unique(options) => trace.step(|| Unique::new(ctx, x, options), &all),
        Op::ReverseSequence { time_axis } => {
            let lengths = inputs.info(ports::reverse_sequence::LENGTHS)?;
            trace.step(|| ReverseSequence::new(ctx, x, lengths, *time_axis), &all)
        }
        Op::NonMaxSuppression(options) => boxes::non_max_suppression(trace, inputs, *options),
        Op::Resize(options) => trace.sized_step(Resize::new(ctx, x, options)?, &all),
        Op::DynamicResize { options, axes, aspect } => {
            let mut options = options.clone();
            options.axes = resize::resized_axes(inputs, axes.as_deref(), *aspect)?;
            trace.sized_step(Resize::new(ctx, x, &options)?, &[src])
        }

        Op::Unary(op) => trace.step(|| ElementwiseUnary::new(ctx, x, *op), &all),
        Op::Activation(f) => trace.step(|| ElementwiseActivation::new(ctx, x, *f), &all),
        Op::Binary(options) => {
            let role = if op.is_commutative() { Role::Commutative } else { Role::Compute };
            let right = inputs.info(ports::binary::RIGHT)?;
            let operator = trace.operator(|| ElementwiseBinary::new(ctx, x, right, *options))?;
            trace.shared_step(operator, role, &all)
        }
        Op::Gate(function) => trace.step(|| Ok(Gate::new(ctx, *function)), &all),
        Op::Snake => trace.step(|| Ok(Snake::new(ctx)), &all),
        Op::Select => {
            let if_true = inputs.info(ports::select::IF_TRUE)?;
            let if_false = inputs.info(ports::select::IF_FALSE)?;
            trace.step(|| Select::new(ctx, x, if_true, if_false), &all)
        }
        Op::Cast(to) => trace.step(|| Cast::new(ctx, x, *to), &all),
        Op::CastLike => cast_if_other(trace, src, inputs.info(ports::cast_like::LIKE)?.data_type()),
        Op::BitCast(to) => Ok(smallvec![src.viewed(x.reinterpret(*to)?)]),
        Op::Widen => cast_if_other(trace, src, widened(x.data_type())),

        Op::Reduce { op, keep_dims, empty_means_all } => {
            let configure = || {
                let mut options = ReduceOptions::new(*op).keep_dims(*keep_dims);
                let axes = inputs.optional_integers(ports::reduce::AXES)?.unwrap_or_default();
                if !(axes.is_empty() && *empty_means_all) {
                    options = options.axes(signed(&axes).into_vec());
                }
                Reduce::new(ctx, x, &options)
            };
            trace.parametric_step(configure, &[src])
        }
        Op::ArgReduce(options) => trace.step(|| ArgReduce::new(ctx, x, options), &all),
        Op::TopK { axis, largest } => {
            let k = inputs.size(ports::top_k::K)?;
            let options = TopKOptions::new(k).axis(*axis).largest(*largest);
            trace.parametric_step(|| TopK::new(ctx, x, &options), &[src])
        }
        Op::Hardmax { axis } => trace.step(|| Hardmax::new(ctx, x, *axis), &all),
        Op::CumSum { running, exclusive, reverse } => {
            let axis = inputs.integer(ports::cum_sum::AXIS)?;
            let options =
                CumSumOptions::new(axis).running(*running).exclusive(*exclusive).reverse(*reverse);
            trace.parametric_step(|| CumSum::new(ctx, x, &options), &[src])
        }
        Op::Softmax { options, flatten } => softmax(trace, src, *options, *flatten),
        Op::BatchNorm(options) => {
            use ports::norm::{BIAS, MEAN, SCALE, VARIANCE};
            let [scale, bias, mean, variance] =
                [SCALE, BIAS, MEAN, VARIANCE].map(|port| inputs.info(port));
            trace.step(|| BatchNorm::new(ctx, x, [scale?, bias?, mean?, variance?], options), &all)
        }
        Op::GroupNorm(options) => {
            let (scale, bias) = (inputs.info(ports::norm::SCALE)?, inputs.info(ports::norm::BIAS)?);
            trace.step(|| GroupNorm::new(ctx, x, scale, bias, options), &all)
        }
        Op::LayerNorm(options) => {
            let scale = inputs.info(ports::norm::SCALE)?;
            let bias = inputs.optional_info(ports::norm::BIAS);
            trace.step(|| LayerNorm::new(ctx, x, scale, bias, options), &all)
        }
        Op::Lrn(options) => trace.step(|| Lrn::new(ctx, x, options), &all),

        Op::MatMul => {
            let right = inputs.info(ports::mat_mul::RIGHT)?;
            trace.step(|| MatMul::new(ctx, x, right, &MatMulOptions::default()), &all)
        }
        Op::Einsum(equation) => {
            let infos: Vec<_> = all.iter().map(|slot| slot.info.clone()).collect();
            trace.sized_step(Einsum::new(ctx, &infos, equation)?, &all)
        }
        Op::Determinant => trace.step(|| Determinant::new(ctx, x), &all),
        Op::Recurrent(options) => recurrent::unpacked(trace, options, inputs),
        Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) => {
            layers::unpacked(trace, op, inputs)
        }
        Op::Pool(options) => trace.sized_step(Pool::new(ctx, x, options)?, &all),
        Op::Attention(options) => attention::attention(trace, options, inputs),
        Op::ScaledDotProduct(options) => trace.step(|| ScaledDotProduct::new(ctx, options), &all),
        Op::RotaryEmbedding(options, tables) => {
            attention::rotary_embedding(trace, inputs, *options, *tables)
        }
        Op::SplitHeads(count) => one(attention::split_heads(trace, inputs, *count)),
        Op::RepeatHeads(times) => one(attention::repeat_heads(trace, src, *times)),
        Op::CacheUpdate { axis, mode } => attention::update_cache(trace, inputs, *axis, *mode),

        Op::Quantized(op) => quantized::lower(trace, *op, inputs),
        Op::OnQuantized { op, to } => {
            one(on_quantized::lower(trace, inputs, *to, |trace, own| dispatch(trace, op, own, 1)))
        }
        Op::Packing(op) => packing::lower(trace, *op, inputs),
        Op::Random(op) => random::lower(trace, op, src),
        Op::Vision(op) => vision::lower(trace, op, inputs),
        Op::Packed(packed) => trace.shared_step(packed.layer.0.clone(), Role::Compute, &all),
        Op::Control(_) | Op::Branch { .. } | Op::Skip(_) => {
            Err(Error::invalid("only a run can tell what follows it"))
        }
        Op::Custom(_) => unreachable!("it was dealt with above"),
    }
}

/// Lowers a node of one output.
pub(super) fn single(trace: &mut Trace<'_>, op: &Op, inputs: &Inputs<Slot>) -> Result<Slot> {
    Ok(dispatch(trace, op, inputs, 1)?.swap_remove(0))
}

fn cast_if_other(trace: &mut Trace<'_>, src: &Slot, to: DataType) -> Result<Slots> {
    if src.info.data_type() == to {
        return Ok(smallvec![src.clone()]);
    }
    let ctx = trace.ctx;
    trace.step(|| Cast::new(ctx, &src.info, to), &[src])
}

fn softmax(
    trace: &mut Trace<'_>,
    src: &Slot,
    options: SoftmaxOptions,
    flatten: bool,
) -> Result<Slots> {
    if !flatten || validate::axis(options.axis, src.info.rank())? + 1 == src.info.rank() {
        let ctx = trace.ctx;
        return trace.step(|| Softmax::new(ctx, &src.info, &options), &[src]);
    }
    let rows = views::flatten(trace, src, options.axis)?;
    let rows = softmax(trace, &rows, SoftmaxOptions::new(1).log(options.log), false)?;
    Ok(smallvec![views::reshaped(trace, &rows[0], &src.info.shape())?])
}
