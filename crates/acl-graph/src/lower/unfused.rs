//! Fused nodes in several steps, for the sizes at which one step cannot do their work.
//!
//! So a pass may fuse whatever is right for the usual sizes, without knowing the real ones.

use acl_core::{DataType, Result, Tensor};
use acl_runtime::ops::{Activation, BinaryOp, BinaryOptions, Dequantize};

use super::{Inputs, dispatch};
use crate::ir::{
    BIAS, Constant, Op, Packed, QuantizedOp, RESIDUAL, RESULT_PARAMETERS, SOURCE_PARAMETERS,
    Sharing, WEIGHTS,
};
use crate::plan::trace::{Slot, Trace};

/// The output of a node that has refused its inputs, if there is another way to it.
pub(super) fn lower(trace: &mut Trace<'_>, op: &Op, inputs: Inputs<'_>) -> Option<Slot> {
    let result = match (op, before_residual(op).zip(inputs.optional(RESIDUAL))) {
        (_, Some((parts, residual))) => add_residual(trace, parts, residual, inputs),
        (Op::LayerNorm(options), _) if options.axis == -1 && has_rows_of_one(inputs) => {
            scale_and_shift(trace, op, inputs)
        }
        (Op::Quantized(QuantizedOp::Apply { op, to }), _) if suits_floats(op, *to, inputs) => {
            in_floats(trace, op, inputs)
        }
        _ => return None,
    };
    quantize(trace, op, result.ok()?, inputs).ok()
}

fn single(trace: &mut Trace<'_>, op: &Op, inputs: &[Option<Slot>]) -> Result<Slot> {
    Ok(dispatch(trace, op, Inputs(inputs), 1)?.swap_remove(0))
}

/// A layer without its residual and its activation, and that activation.
fn before_residual(op: &Op) -> Option<(Op, Activation)> {
    match op {
        Op::Conv(_) | Op::FullyConnected(_) => op.without_activation(),
        Op::Packed(Packed { bare, .. }) => {
            let (layer, activation) = bare.clone()?;
            Some((Op::Packed(Packed { layer, bare: None }), activation))
        }
        Op::Quantized(QuantizedOp::Apply { op, .. }) => {
            let (bare, activation) = before_residual(op)?;
            Some((QuantizedOp::apply(bare, DataType::F32), activation))
        }
        _ => None,
    }
}

/// For a residual that the layer's output has to be broadcast to.
fn add_residual(
    trace: &mut Trace<'_>,
    (bare, activation): (Op, Activation),
    residual: &Slot,
    inputs: Inputs<'_>,
) -> Result<Slot> {
    let mut own = inputs.0[..inputs.0.len().min(RESULT_PARAMETERS)].to_vec();
    own[RESIDUAL] = None;
    let terms = [Some(single(trace, &bare, &own)?), Some(residual.clone())];
    single(trace, &Op::Binary(BinaryOptions::new(BinaryOp::Add).activation(activation)), &terms)
}

fn has_rows_of_one(inputs: Inputs<'_>) -> bool {
    inputs.optional_info(0).is_some_and(|src| src.shape().last() == Some(&1))
}

/// For a normalisation whose rows have to be broadcast to its scale or its bias.
fn scale_and_shift(trace: &mut Trace<'_>, norm: &Op, inputs: Inputs<'_>) -> Result<Slot> {
    let (src, scale) = (inputs.get(0)?, inputs.get(WEIGHTS)?);
    let one = Some(Constant::from(Tensor::scalar(1.0f32)?).into());
    let one = single(trace, &Op::Cast(scale.info.data_type()), &[one])?;
    let normalized = single(trace, norm, &[Some(src.clone()), Some(one)])?;
    let steps = [(BinaryOp::Mul, Some(scale)), (BinaryOp::Add, inputs.optional(BIAS))];
    steps.into_iter().try_fold(normalized, |result, (op, operand)| match operand {
        Some(_) => single(trace, &Op::Binary(op.into()), &[Some(result), operand.cloned()]),
        None => Ok(result),
    })
}

/// Whether a node on annotated integers stands for the same node on floats, and may have refused
/// because of a size. With constant weights, a product's depth is known when it is fused.
fn suits_floats(op: &Op, to: Option<DataType>, inputs: Inputs<'_>) -> bool {
    let has_fixed_depth = match op {
        Op::MatMul | Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) => {
            inputs.optional(WEIGHTS).is_some_and(|weights| weights.constant().is_some())
        }
        _ => matches!(op, Op::Packed(_)),
    };
    let has_run_time_scale = (0..2).any(|at| inputs.optional(SOURCE_PARAMETERS + at).is_some());
    !has_fixed_depth && !has_run_time_scale && to != Some(DataType::I32)
}

/// For sums that are too long for their integers.
fn in_floats(trace: &mut Trace<'_>, op: &Op, inputs: Inputs<'_>) -> Result<Slot> {
    let mut floats = inputs.0[..inputs.0.len().min(SOURCE_PARAMETERS)].to_vec();
    for slot in floats.iter_mut().flatten().filter(|slot| slot.info.quantization().is_some()) {
        let dequantize = Dequantize::new(trace.ctx, &slot.info, DataType::F32)?;
        *slot = trace.step(dequantize, &[slot])?.swap_remove(0);
    }
    single(trace, op, &floats)
}

/// The last step of `op`, if that quantises its result.
fn quantize(trace: &mut Trace<'_>, op: &Op, result: Slot, inputs: Inputs<'_>) -> Result<Slot> {
    let [scale, zero_point] = [0, 1].map(|at| inputs.optional(RESULT_PARAMETERS + at).cloned());
    match op {
        Op::Quantized(QuantizedOp::Apply { to, .. }) if scale.is_some() => {
            let quantize = Op::Quantized(QuantizedOp::Quantize(Sharing::default(), *to));
            single(trace, &quantize, &[Some(result), scale, zero_point])
        }
        _ => Ok(result),
    }
}
