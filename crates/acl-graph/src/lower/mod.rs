//! From a node and the shapes of its inputs to views and steps.

mod block_product;
mod boxes;
pub(crate) mod layers;
pub(crate) mod movement;
mod quantized;
pub(crate) mod recurrent;
mod unfused;
mod views;
pub(crate) mod vision;

use std::sync::Arc;

use acl_core::{DataType, Error, Result, TensorInfo, ensure, validate};
use acl_runtime::internal::ScaledDotProduct;
use acl_runtime::ops::*;

use crate::ir::{Constant, Node, Op, widened};
use crate::plan::trace::{Role, Slot, Trace};

/// Adds the steps of `node` to the trace, and returns at least as many tensors as it has outputs.
pub(crate) fn lower(
    trace: &mut Trace<'_>,
    node: &Node,
    inputs: &[Option<Slot>],
) -> Result<Vec<Slot>> {
    trace.node = node.name.clone();
    let (inputs, wanted) = (Inputs(inputs), node.outputs.len());
    let outputs = dispatch(trace, &node.op, inputs, wanted).or_else(|refusal| {
        unfused::lower(trace, &node.op, inputs).map(|output| vec![output]).ok_or(refusal)
    });
    let outputs = outputs.and_then(|outputs| {
        ensure!(outputs.len() >= wanted, "it has {} outputs, not {wanted}", outputs.len());
        Ok(outputs)
    });
    outputs.map_err(|error| error.within(node.place()))
}

fn dispatch(
    trace: &mut Trace<'_>,
    op: &Op,
    inputs: Inputs<'_>,
    outputs: usize,
) -> Result<Vec<Slot>> {
    let all = inputs.present();
    if let Op::Custom(operator) = op {
        return trace.shared_step(operator.0.clone(), Role::Compute, &all);
    }
    let (ctx, src) = (trace.ctx, inputs.get(0)?);
    let (x, info) = (&src.info, |at| inputs.get(at).map(|slot| &slot.info));
    let one = |slot: Result<Slot>| Ok(vec![slot?]);
    match op {
        Op::Identity => Ok(vec![src.clone()]),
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
        Op::Tile => trace.step(Tile::new(ctx, x, &sizes(&inputs.integers(1)?)?)?, &[src]),
        Op::DepthToSpace { size, order } => {
            trace.step(DepthToSpace::new(ctx, x, *size, *order)?, &all)
        }
        Op::SpaceToDepth { size, order } => {
            trace.step(SpaceToDepth::new(ctx, x, *size, *order)?, &all)
        }
        Op::Gather(indexing) => movement::gather(trace, src, inputs.get(1)?, *indexing),
        Op::Scatter(options) => {
            trace.step(Scatter::new(ctx, x, info(1)?, info(2)?, *options)?, &all)
        }
        Op::Trilu { upper } => {
            let diagonal = inputs.optional(1).map_or(Ok(0), |_| inputs.integer(1))? as i64;
            let triangle =
                if *upper { Triangle::Upper(diagonal) } else { Triangle::Lower(diagonal) };
            trace.step(Trilu::new(ctx, x, triangle)?, &[src])
        }
        Op::Range => movement::range(trace, inputs),
        Op::OneHot { axis } => {
            let options = OneHotOptions::new(inputs.size(1)?).axis(*axis);
            trace.step(OneHot::new(ctx, x, info(2)?, &options)?, &[src, inputs.get(2)?])
        }
        Op::EyeLike { diagonal, data_type } => {
            let like = TensorInfo::new(x.shape(), data_type.unwrap_or(x.data_type()))?;
            trace.step(EyeLike::new(ctx, &like, *diagonal)?, &[])
        }
        Op::NonZero => trace.step(NonZero::new(ctx, x)?, &all),
        Op::NonMaxSuppression(format) => boxes::non_max_suppression(trace, inputs, *format),
        Op::Resize { options, axes, aspect } => {
            let mut options = options.clone();
            options.axes = movement::resized_axes(inputs, axes.as_deref(), *aspect)?;
            trace.step(Resize::new(ctx, x, &options)?, &[src])
        }

        Op::Unary(op) => trace.step(ElementwiseUnary::new(ctx, x, *op)?, &all),
        Op::Activation(f) => trace.step(ElementwiseActivation::new(ctx, x, *f)?, &all),
        Op::Binary(options) => {
            let role = if op.is_commutative() { Role::Commutative } else { Role::Compute };
            trace.shared_step(
                Arc::new(ElementwiseBinary::new(ctx, x, info(1)?, *options)?),
                role,
                &all,
            )
        }
        Op::Select => trace.step(Select::new(ctx, x, info(1)?, info(2)?)?, &all),
        Op::Cast(to) => trace.step(Cast::new(ctx, x, *to)?, &all),
        Op::CastLike => cast_if_other(trace, src, info(1)?.data_type()),
        Op::Widen => cast_if_other(trace, src, widened(x.data_type())),

        Op::Reduce { op, keep_dims, empty_means_all } => {
            let mut options = ReduceOptions::new(*op).keep_dims(*keep_dims);
            let axes = inputs.optional_integers(1)?.unwrap_or_default();
            if !(axes.is_empty() && *empty_means_all) {
                options = options.axes(signed(&axes));
            }
            trace.step(Reduce::new(ctx, x, &options)?, &[src])
        }
        Op::ArgReduce(options) => trace.step(ArgReduce::new(ctx, x, options)?, &all),
        Op::TopK { axis, largest } => {
            let options = TopKOptions::new(inputs.size(1)?).axis(*axis).largest(*largest);
            trace.step(TopK::new(ctx, x, &options)?, &[src])
        }
        Op::Hardmax { axis } => trace.step(Hardmax::new(ctx, x, *axis)?, &all),
        Op::CumSum { exclusive, reverse } => {
            let options = CumSumOptions::new(inputs.integer(1)?).exclusive(*exclusive);
            trace.step(CumSum::new(ctx, x, &options.reverse(*reverse))?, &[src])
        }
        Op::Softmax { options, flatten } => softmax(trace, src, *options, *flatten),
        Op::BatchNorm(options) => {
            let parameters = [info(1)?, info(2)?, info(3)?, info(4)?];
            trace.step(BatchNorm::new(ctx, x, parameters, options)?, &all)
        }
        Op::GroupNorm(options) => {
            trace.step(GroupNorm::new(ctx, x, info(1)?, info(2)?, options)?, &all)
        }
        Op::LayerNorm(options) => {
            trace.step(LayerNorm::new(ctx, x, info(1)?, inputs.optional_info(2), options)?, &all)
        }
        Op::Lrn(options) => trace.step(Lrn::new(ctx, x, options)?, &all),

        Op::MatMul => trace.step(MatMul::new(ctx, x, info(1)?, &MatMulOptions::default())?, &all),
        Op::Einsum(equation) => {
            let infos: Vec<_> = all.iter().map(|slot| slot.info.clone()).collect();
            trace.step(Einsum::new(ctx, &infos, equation)?, &all)
        }
        Op::Recurrent(options) => recurrent::unpacked(trace, options, inputs),
        Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) => {
            layers::unpacked(trace, op, inputs)
        }
        Op::Pool(options) => trace.step(Pool::new(ctx, x, options)?, &all),
        Op::Attention(options) => {
            let options = options.packed_heads(options.packed_heads.filter(|_| x.rank() == 3));
            let mask = inputs.optional_info(3);
            trace.step(Attention::new(ctx, x, info(1)?, info(2)?, mask, &options)?, &all)
        }
        Op::ScaledDotProduct(options) => trace.step(ScaledDotProduct::new(ctx, options)?, &all),
        Op::RotaryEmbedding(options) => {
            let options = options.packed_heads(options.packed_heads.filter(|_| x.rank() == 3));
            trace.step(
                RotaryEmbedding::new(ctx, x, info(1)?, inputs.optional_info(3), &options)?,
                &all,
            )
        }

        Op::Quantized(op) => quantized::lower(trace, op, inputs),
        Op::Vision(op) => op.lower(trace, inputs),
        Op::Packed(packed) => trace.shared_step(packed.layer.0.clone(), Role::Compute, &all),
        Op::Control(_) => Err(Error::invalid("only a run can tell the shapes of its outputs")),
        Op::Custom(_) => unreachable!("it was dealt with above"),
    }
}

fn cast_if_other(trace: &mut Trace<'_>, src: &Slot, to: DataType) -> Result<Vec<Slot>> {
    if src.info.data_type() == to {
        return Ok(vec![src.clone()]);
    }
    trace.step(Cast::new(trace.ctx, &src.info, to)?, &[src])
}

fn softmax(
    trace: &mut Trace<'_>,
    src: &Slot,
    options: SoftmaxOptions,
    flatten: bool,
) -> Result<Vec<Slot>> {
    if !flatten || validate::axis(options.axis, src.info.rank())? + 1 == src.info.rank() {
        return trace.step(Softmax::new(trace.ctx, &src.info, &options)?, &[src]);
    }
    let rows = views::flatten(trace, src, options.axis)?;
    let rows = softmax(trace, &rows, SoftmaxOptions::new(1).log(options.log), false)?;
    Ok(vec![views::reshaped(trace, &rows[0], &src.info.shape())?])
}

/// The inputs of a node, some of which may be left out.
#[derive(Clone, Copy)]
struct Inputs<'a>(&'a [Option<Slot>]);

impl<'a> Inputs<'a> {
    fn present(self) -> Vec<&'a Slot> {
        self.0.iter().flatten().collect()
    }

    fn optional(self, position: usize) -> Option<&'a Slot> {
        self.0.get(position)?.as_ref()
    }

    fn optional_info(self, position: usize) -> Option<&'a TensorInfo> {
        self.optional(position).map(|slot| &slot.info)
    }

    fn get(self, position: usize) -> Result<&'a Slot> {
        self.optional(position)
            .ok_or_else(|| Error::invalid(format_args!("input {position} is missing")))
    }

    /// An input at one of the node's [`parameter_positions`](Op::parameter_positions).
    fn parameter(self, position: usize) -> Result<Constant> {
        let unknown = || Error::invalid(format_args!("input {position} is not known yet"));
        self.get(position)?.constant().ok_or_else(unknown)
    }

    fn integers(self, position: usize) -> Result<Vec<i64>> {
        let integers = self.parameter(position)?.integers();
        integers.map_err(|error| error.within(format_args!("input {position}")))
    }

    fn optional_integers(self, position: usize) -> Result<Option<Vec<i64>>> {
        self.optional(position).map(|_| self.integers(position)).transpose()
    }

    fn integer(self, position: usize) -> Result<isize> {
        let integers = signed(&self.integers(position)?);
        ensure!(integers.len() == 1, "input {position} is {integers:?}, but must be one number");
        Ok(integers[0])
    }

    fn size(self, position: usize) -> Result<usize> {
        Ok(sizes(&[self.integer(position)? as i64])?[0])
    }
}

fn signed(integers: &[i64]) -> Vec<isize> {
    integers.iter().map(|&n| n.clamp(isize::MIN as i64, isize::MAX as i64) as isize).collect()
}

fn sizes(integers: &[i64]) -> Result<Vec<usize>> {
    let sizes = integers.iter().map(|&size| usize::try_from(size)).collect::<Result<_, _>>();
    sizes.map_err(|_| Error::invalid(format_args!("sizes {integers:?} cannot be negative")))
}

/// Distinct axes, counted from the start.
fn resolve_axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut resolved = Vec::new();
    for axis in signed(axes) {
        let axis = validate::axis(axis, rank)?;
        ensure!(!resolved.contains(&axis), "axes {axes:?} name axis {axis} twice");
        resolved.push(axis);
    }
    Ok(resolved)
}
