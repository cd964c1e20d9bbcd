//! Layers with weights, which are packed when the graph is compiled or else by each run.

use std::sync::Arc;

use acl_core::{Result, TensorInfo};
use acl_runtime::Context;
use acl_runtime::internal::SharesWeights;
use acl_runtime::ops::{
    Activation, Conv, ConvTranspose, FullyConnected, FullyConnectedOptions, Weights,
};

use super::Inputs;
use crate::ir::{BIAS, Configured, Op, RESIDUAL, WEIGHTS};
use crate::plan::trace::{Role, Slot, Trace};

/// What a layer is configured for.
#[derive(Clone)]
pub(crate) struct Operands<'a> {
    pub src: &'a TensorInfo,
    pub weights: Weights<'a>,
    pub bias: Option<Weights<'a>>,
    pub residual: bool,
}

/// The operator of a node of the same name. Clones share their packed weights.
#[derive(Clone)]
pub(crate) enum Layer {
    FullyConnected(FullyConnected),
    Conv(Conv),
    ConvTranspose(ConvTranspose),
}

impl Layer {
    pub(crate) fn new(ctx: &Context, op: &Op, operands: Operands<'_>) -> Result<Self> {
        let Operands { src, weights, bias, residual } = operands;
        match op {
            Op::FullyConnected(activation) => {
                FullyConnected::new(ctx, src, weights, bias, &options_of(*activation, residual))
                    .map(Self::FullyConnected)
            }
            Op::Conv(options) => {
                Conv::new(ctx, src, weights, bias, &options.clone().residual(residual))
                    .map(Self::Conv)
            }
            Op::ConvTranspose(options) => {
                ConvTranspose::new(ctx, src, weights, bias, options).map(Self::ConvTranspose)
            }
            _ => unreachable!("only layers are configured with weights"),
        }
    }

    /// Like [`new`](Self::new) for the constant weights of this layer, if their packing suits.
    pub(crate) fn sibling(
        &self,
        ctx: &Context,
        op: &Op,
        Operands { src, bias, residual, .. }: Operands<'_>,
    ) -> Result<Option<Self>> {
        Ok(match (self, op) {
            (Self::FullyConnected(own), Op::FullyConnected(activation)) => own
                .sibling(ctx, src, bias, &options_of(*activation, residual))?
                .map(Self::FullyConnected),
            (Self::Conv(own), Op::Conv(options)) => {
                own.sibling(ctx, src, bias, &options.clone().residual(residual))?.map(Self::Conv)
            }
            (Self::ConvTranspose(own), Op::ConvTranspose(options)) => {
                own.sibling(ctx, src, bias, options)?.map(Self::ConvTranspose)
            }
            _ => None,
        })
    }

    /// Of a packed layer with a residual, what comes before the residual and what comes after.
    pub(crate) fn bare(
        &self,
        ctx: &Context,
        op: &Op,
        operands: Operands<'_>,
    ) -> Result<Option<(Self, Activation)>> {
        let Some((bare, activation)) = op.without_activation().filter(|_| operands.residual) else {
            return Ok(None);
        };
        let bare = self.sibling(ctx, &bare, Operands { residual: false, ..operands })?;
        Ok(bare.map(|bare| (bare, activation)))
    }

    pub(crate) fn configured(self) -> Configured {
        Configured(match self {
            Self::FullyConnected(layer) => Arc::new(layer),
            Self::Conv(layer) => Arc::new(layer),
            Self::ConvTranspose(layer) => Arc::new(layer),
        })
    }
}

fn options_of(activation: Activation, residual: bool) -> FullyConnectedOptions {
    FullyConnectedOptions::default().activation(activation).residual(residual)
}

pub(super) fn unpacked(trace: &mut Trace<'_>, op: &Op, inputs: Inputs<'_>) -> Result<Vec<Slot>> {
    let operands = Operands {
        src: &inputs.get(0)?.info,
        weights: (&inputs.get(WEIGHTS)?.info).into(),
        bias: inputs.optional_info(BIAS).map(Weights::from),
        residual: inputs.optional(RESIDUAL).is_some(),
    };
    let layer = Layer::new(trace.ctx, op, operands)?.configured();
    trace.shared_step(layer.0, Role::Compute, &inputs.present())
}
