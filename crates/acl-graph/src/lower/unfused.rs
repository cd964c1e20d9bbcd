//! Fused nodes in several steps, for the sizes at which one step cannot do their work.
//!
//! So a pass may fuse whatever is right for the usual sizes, without knowing the real ones.

use acl_core::{DataType, Result, Tensor};
use acl_runtime::ops::{BinaryOp, BinaryOptions, Dequantize};

use super::broadcast_parameters;
use super::dispatch::single;
use crate::ir::ports::layer::{RESIDUAL, WEIGHTS};
use crate::ir::ports::on_quantized::*;
use crate::ir::ports::{FACTOR_PARAMETERS, SRC, binary, norm, quantize};
use crate::ir::{BareLayer, Constant, Inputs, Op, Packed, QuantizedOp, ScaleGranularity};
use crate::slot::Slot;
use crate::trace::Trace;

/// The output of a node that has refused its inputs, if there is another way to it.
pub(super) fn lower(trace: &mut Trace<'_>, op: &Op, inputs: &Inputs<Slot>) -> Option<Slot> {
    trace.make_rigid();
    let bare = before_residual(op).filter(|_| inputs.has(RESIDUAL));
    let result = match op {
        Op::OnQuantized { op, to } if has_quantized_residual(inputs) => {
            return add_bytes(trace, before_residual(op)?, *to, inputs).ok();
        }
        _ if bare.is_some() => add_residual(trace, bare?, inputs),
        Op::LayerNorm(options) if options.axis == -1 && has_rows_of_one(inputs) => {
            scale_and_shift(trace, op, inputs)
        }
        Op::OnQuantized { op, to }
            if **op == Op::MatMul && broadcast_parameters::are_needed(inputs) =>
        {
            broadcast_parameters::product(trace, *to, inputs)
        }
        Op::OnQuantized { op, to } if suits_floats(op, *to, inputs) => in_floats(trace, op, inputs),
        _ => return None,
    };
    quantize(trace, op, result.ok()?, inputs).ok()
}

/// A layer without its residual and its activation.
fn before_residual(op: &Op) -> Option<BareLayer<Op>> {
    match op {
        _ if matches!(op, Op::Conv(_)) || op.is_fully_connected() => op.without_activation(),
        Op::Packed(packed) => {
            let alone = |layer| Op::Packed(Packed { layer, bare: None, ..*packed });
            Some(packed.bare.clone()?.map(alone))
        }
        Op::OnQuantized { op, .. } => {
            Some(before_residual(op)?.map(|layer| layer.on_quantized(DataType::F32)))
        }
        _ => None,
    }
}

/// For a residual that the layer's output has to be broadcast to.
fn add_residual(trace: &mut Trace<'_>, bare: BareLayer<Op>, inputs: &Inputs<Slot>) -> Result<Slot> {
    let output = single(trace, &bare.layer, &inputs.before(RESULT_SCALE).with(RESIDUAL, None))?;
    let add = Op::Binary(BinaryOptions::new(BinaryOp::Add).activation(bare.activation));
    single(trace, &add, &Inputs::of([output, inputs.required(RESIDUAL)?.clone()]))
}

fn has_quantized_residual(inputs: &Inputs<Slot>) -> bool {
    inputs.optional_info(RESIDUAL).is_some_and(|residual| residual.quantization().is_some())
}

/// [`add_residual`] for a layer that rounds its own result to bytes first.
fn add_bytes(
    trace: &mut Trace<'_>,
    bare: BareLayer<Op>,
    to: Option<DataType>,
    inputs: &Inputs<Slot>,
) -> Result<Slot> {
    let output = single(trace, &bare.layer, &Inputs::of([inputs.required(SRC)?.clone()]))?;
    let add = Op::Binary(BinaryOptions::new(BinaryOp::Add).activation(bare.activation));
    let terms = (inputs.clone().with(RESIDUAL, None).with(binary::LEFT, output))
        .with(binary::RIGHT, inputs.required(RESIDUAL)?.clone());
    single(trace, &add.on_quantized(to), &terms)
}

fn has_rows_of_one(inputs: &Inputs<Slot>) -> bool {
    inputs.optional_info(SRC).is_some_and(|src| src.shape().last() == Some(&1))
}

/// For a normalisation whose rows have to be broadcast to its scale or its bias.
fn scale_and_shift(trace: &mut Trace<'_>, op: &Op, inputs: &Inputs<Slot>) -> Result<Slot> {
    let (src, scale) = (inputs.required(SRC)?, inputs.required(norm::SCALE)?);
    let one = Constant::from(Tensor::scalar(1.0f32)?).into();
    let one = single(trace, &Op::Cast(scale.info.data_type()), &Inputs::of([one]))?;
    let normalized = single(trace, op, &Inputs::of([src.clone(), one]))?;
    let mut binary = |op: BinaryOp, left, right: &Slot| {
        single(trace, &Op::Binary(op.into()), &Inputs::of([left, right.clone()]))
    };
    let scaled = binary(BinaryOp::Mul, normalized, scale)?;
    match inputs.get(norm::BIAS) {
        Some(bias) => binary(BinaryOp::Add, scaled, bias),
        None => Ok(scaled),
    }
}

/// Whether a node on annotated integers stands for the same node on floats, and may have refused
/// because of a size. With constant weights, a matmul's depth is known when it is fused.
fn suits_floats(op: &Op, to: Option<DataType>, inputs: &Inputs<Slot>) -> bool {
    let has_fixed_depth = match op {
        Op::MatMul | Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) => {
            inputs.get(WEIGHTS).is_some_and(|weights| weights.constant().is_some())
        }
        _ => matches!(op, Op::Packed(_)),
    };
    let has_run_time_scale = FACTOR_PARAMETERS.iter().any(|&port| inputs.has(port));
    !has_fixed_depth && !has_run_time_scale && to != Some(DataType::I32)
}

/// For sums that are too long for their integers.
fn in_floats(trace: &mut Trace<'_>, op: &Op, inputs: &Inputs<Slot>) -> Result<Slot> {
    let mut floats = inputs.before(SOURCE_SCALE);
    for slot in floats.present_mut().filter(|slot| slot.info.quantization().is_some()) {
        let dequantize = Dequantize::new(trace.ctx, &slot.info, DataType::F32)?;
        *slot = trace.sized_step(dequantize, &[slot])?.swap_remove(0);
    }
    single(trace, op, &floats)
}

/// The last step of `op`, if that quantises its result.
fn quantize(trace: &mut Trace<'_>, op: &Op, result: Slot, inputs: &Inputs<Slot>) -> Result<Slot> {
    match op {
        Op::OnQuantized { to, .. } if inputs.has(RESULT_SCALE) => {
            let op = Op::Quantized(QuantizedOp::Quantize(ScaleGranularity::PerTensor, *to));
            let own = Inputs::of([result])
                .with(quantize::SCALES, inputs.get(RESULT_SCALE).cloned())
                .with(quantize::ZERO_POINTS, inputs.get(RESULT_ZERO_POINT).cloned());
            single(trace, &op, &own)
        }
        _ => Ok(result),
    }
}
