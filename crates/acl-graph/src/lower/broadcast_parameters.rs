//! Integer matmuls whose scales and zero points differ from row to row, or from batch to batch.

use acl_core::{DataType, Result, ensure};
use acl_runtime::ops::BinaryOp;

use super::dispatch::single;
use crate::ir::ports::on_quantized::*;
use crate::ir::ports::{FACTOR_PARAMETERS, Port, mat_mul};
use crate::ir::{Inputs, Op};
use crate::slot::Slot;
use crate::trace::Trace;

/// Whether a scale or a zero point of the factors is more than one number.
pub(super) fn are_needed(inputs: &Inputs<Slot>) -> bool {
    let is_several = |&port| inputs.optional_info(port).is_some_and(|it| it.element_count() != 1);
    FACTOR_PARAMETERS.iter().any(is_several)
}

/// The sums in `i32`, or if they are not `to` stay so, their values.
pub(super) fn product(
    trace: &mut Trace<'_>,
    to: Option<DataType>,
    inputs: &Inputs<Slot>,
) -> Result<Slot> {
    let mut centred = |factor: Port, zero_point: Port| {
        let factor = inputs.required(factor)?.clone();
        ensure!(factor.info.quantization().is_none(), "a factor has two sets of parameters");
        let factor = cast(trace, factor, DataType::I32)?;
        combined(trace, factor, BinaryOp::Sub, inputs, zero_point)
    };
    let factors =
        [centred(mat_mul::LEFT, SOURCE_ZERO_POINT)?, centred(mat_mul::RIGHT, WEIGHT_ZERO_POINT)?];
    let sums = single(trace, &Op::MatMul, &Inputs::of(factors))?;
    if to == Some(DataType::I32) {
        return Ok(sums);
    }
    let values = cast(trace, sums, DataType::F32)?;
    let values = combined(trace, values, BinaryOp::Mul, inputs, WEIGHT_SCALE)?;
    combined(trace, values, BinaryOp::Mul, inputs, SOURCE_SCALE)
}

fn cast(trace: &mut Trace<'_>, src: Slot, to: DataType) -> Result<Slot> {
    single(trace, &Op::Cast(to), &Inputs::of([src]))
}

/// `op` of a tensor and the parameter at `port`, if that is there.
fn combined(
    trace: &mut Trace<'_>,
    tensor: Slot,
    op: BinaryOp,
    inputs: &Inputs<Slot>,
    port: Port,
) -> Result<Slot> {
    let Some(given) = inputs.get(port) else { return Ok(tensor) };
    let mut parameter = cast(trace, given.clone(), tensor.info.data_type())?;
    let is_of_source = port.position() < WEIGHT_SCALE.position();
    if parameter.info.element_count() == 1 {
        parameter.info = parameter.info.reshape([])?;
    } else if is_of_source && parameter.info.rank() == 1 {
        // A list has one for each row.
        parameter.info = parameter.info.insert_axis(1)?;
    }
    let parameter = parameter.broadcast_to(tensor.info.shape())?;
    single(trace, &Op::Binary(op.into()), &Inputs::of([tensor, parameter]))
}
