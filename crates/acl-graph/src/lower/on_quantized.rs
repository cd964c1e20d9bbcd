//! Nodes that compute on annotated integers, and give a result of another type.

use std::sync::Arc;

use acl_core::{DataType, Result, TensorInfo, ensure};
use acl_runtime::Context;

use super::quantized::{self, ScalesAndZeroPoints, plain};
use super::run_time_scales::WithRunTimeScales;
use crate::ir::ports::layer::WEIGHTS;
use crate::ir::ports::on_quantized::*;
use crate::ir::ports::{FACTOR_PARAMETERS, SRC};
use crate::ir::{Inputs, QuantizedOp, ScaleGranularity};
use crate::slot::{Slot, Slots};
use crate::trace::{Licence, Recording, Role, Trace};

/// Takes over the one step that `lower_inner` makes of the inner node, in a trace of its own.
pub(super) fn lower(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    to: Option<DataType>,
    lower_inner: impl FnOnce(&mut Trace<'_>, &Inputs<Slot>) -> Result<Slots>,
) -> Result<Slot> {
    trace.make_rigid();
    let bound = with_annotated_weights(trace, inputs)?;
    let inputs = bound.as_ref().unwrap_or(inputs);
    let mut recording = Recording::default();
    let mut inner = Trace::new(trace.ctx, trace.node, Licence::default(), &mut recording, None);
    let usual = lower_inner(&mut inner, &inputs.before(SOURCE_SCALE))?.remove(0).info;
    let result = result_info(trace.ctx, inputs, &usual, to)?;
    let Some(step) = recording.steps.pop().filter(|_| recording.steps.is_empty()) else {
        ensure!(result.is_empty(), "it cannot be applied to quantised tensors");
        return plain(&trace.allocate(result)?);
    };
    let run_time = || FACTOR_PARAMETERS.iter().filter_map(|&port| inputs.get(port));
    for Slot { info, .. } in run_time() {
        ensure!(info.element_count() == 1, "a factor cannot have scales or zero points of {info}");
    }
    let (mut operator, given) = (step.operator, FACTOR_PARAMETERS.map(|port| inputs.has(port)));
    if given.contains(&true) {
        operator = Arc::new(WithRunTimeScales { operator, given });
    }
    let reads: Vec<_> = step.reads.iter().chain(run_time()).collect();
    plain(&trace.step_into(operator, Role::Compute, &reads, &[result])?[0])
}

/// The inputs of a matmul, if it has constant lists with a scale or a zero point for each column.
fn with_annotated_weights(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
) -> Result<Option<Inputs<Slot>>> {
    let lists = [WEIGHT_SCALE, WEIGHT_ZERO_POINT].map(|port| inputs.get(port));
    let given = || lists.iter().flatten();
    if !given().all(|list| list.is_constant() && list.info.rank() <= 1)
        || given().all(|list| list.info.element_count() == 1)
    {
        return Ok(None);
    }
    let parts = [inputs.get(WEIGHTS)].into_iter().chain(lists).map(|part| part.cloned()).collect();
    let annotate = QuantizedOp::Annotate(ScaleGranularity::PerChannel { axis: -1 });
    let weights = quantized::lower(trace, annotate, &parts)?.swap_remove(0);
    Ok(Some(inputs.before(WEIGHT_SCALE).with(WEIGHTS, weights)))
}

/// The inner node's `usual` result, with the type and the quantisation that this node gives it.
fn result_info(
    ctx: &Context,
    inputs: &Inputs<Slot>,
    usual: &TensorInfo,
    to: Option<DataType>,
) -> Result<TensorInfo> {
    let of_zero_point = inputs.optional_info(RESULT_ZERO_POINT).map(TensorInfo::data_type);
    let to = to.or(of_zero_point).unwrap_or(DataType::U8);
    let result = usual.dense_like(usual.shape(), to)?.reinterpret(to)?;
    let Some(scale) = inputs.optional_info(RESULT_SCALE) else { return Ok(result) };
    let count = scale.element_count();
    ensure!(count == 1, "the result must have one scale, not {count}");
    let parameters = ScalesAndZeroPoints::read(ctx, inputs, RESULT_SCALE, RESULT_ZERO_POINT)?;
    result
        .with_quantization(parameters.quantization(ScaleGranularity::PerTensor, inputs.info(SRC)?)?)
}
