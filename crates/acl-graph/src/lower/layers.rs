//! Layers with weights, which are packed when the graph is compiled or else by each run.

use std::sync::Arc;

use acl_core::{Result, Shape, TensorInfo};
use acl_runtime::ops::{Conv, ConvTranspose, FullyConnected, FullyConnectedOptions, Weights};
use acl_runtime::{Context, Operator};

use super::Inputs;
use crate::ir::{BIAS, Op, RESIDUAL, WEIGHTS};
use crate::plan::trace::{Role, Slot, Trace};

/// What a layer is configured for.
pub(crate) struct Operands<'a> {
    pub src: &'a TensorInfo,
    pub weights: Weights<'a>,
    pub bias: Option<Weights<'a>>,
    pub residual: bool,
}

pub(crate) fn configure(
    ctx: &Context,
    op: &Op,
    operands: Operands<'_>,
) -> Result<Arc<dyn Operator>> {
    let Operands { src, weights, bias, residual } = operands;
    Ok(match op {
        Op::FullyConnected(activation) => {
            let options =
                FullyConnectedOptions::default().activation(*activation).residual(residual);
            Arc::new(FullyConnected::new(ctx, src, weights, bias, &options)?)
        }
        Op::Conv(options) => {
            Arc::new(Conv::new(ctx, src, weights, bias, &options.clone().residual(residual))?)
        }
        Op::ConvTranspose(options) => {
            Arc::new(ConvTranspose::new(ctx, src, weights, bias, options)?)
        }
        _ => unreachable!("only layers are configured with weights"),
    })
}

/// The weights have an axis for each of the input's that is no batch axis, and one more.
pub(crate) fn feature_axes(weights: &TensorInfo) -> usize {
    weights.rank().saturating_sub(1)
}

pub(super) fn unpacked(trace: &mut Trace<'_>, op: &Op, inputs: Inputs<'_>) -> Result<Vec<Slot>> {
    let weights = &inputs.get(WEIGHTS)?.info;
    let operands = Operands {
        src: &inputs.get(0)?.info,
        weights: weights.into(),
        bias: inputs.optional_info(BIAS).map(Weights::from),
        residual: inputs.optional(RESIDUAL).is_some(),
    };
    step(trace, configure(trace.ctx, op, operands)?, feature_axes(weights), inputs)
}

pub(super) fn step(
    trace: &mut Trace<'_>,
    layer: Arc<dyn Operator>,
    feature_axes: usize,
    inputs: Inputs<'_>,
) -> Result<Vec<Slot>> {
    let mut src = inputs.get(0)?.clone();
    // The addition that was fused would have stretched a batch of one to the residual's.
    if let Some(residual) = inputs.optional_info(RESIDUAL) {
        let batch = |dims: Shape| Shape::new(&dims[..dims.rank().saturating_sub(feature_axes)]);
        let (dims, own) = (src.info.shape(), batch(src.info.shape())?);
        let common = own.broadcast(&batch(residual.shape())?)?;
        src = src.broadcast_to([&common, &dims[own.rank()..]].concat())?;
    }
    let mut operands = inputs.present();
    operands[0] = &src;
    trace.shared_step(layer, Role::Compute, &operands)
}
