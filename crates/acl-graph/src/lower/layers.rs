//! Layers with weights, which are packed when the graph is compiled or else by each run.

use std::sync::Arc;

use acl_core::{Result, TensorInfo};
use acl_runtime::Context;
use acl_runtime::internal::SharesWeights;
use acl_runtime::ops::{
    Activation, Conv, ConvTranspose, FullyConnected, FullyConnectedOptions, Weights,
};

use crate::ir::ports::SRC;
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::{BareLayer, Configured, Inputs, Op};
use crate::slot::{Slot, Slots};
use crate::trace::{Role, Trace};

/// What a layer is configured for.
#[derive(Clone)]
pub(crate) struct LayerSpec<'a> {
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
    pub(crate) fn new(ctx: &Context, op: &Op, spec: LayerSpec<'_>) -> Result<Self> {
        let LayerSpec { src, weights, bias, residual } = spec;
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
        LayerSpec { src, bias, residual, .. }: LayerSpec<'_>,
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
        spec: LayerSpec<'_>,
    ) -> Result<Option<BareLayer<Self>>> {
        let Some(BareLayer { layer, activation }) =
            op.without_activation().filter(|_| spec.residual)
        else {
            return Ok(None);
        };
        let layer = self.sibling(ctx, &layer, LayerSpec { residual: false, ..spec })?;
        Ok(layer.map(|layer| BareLayer { layer, activation }))
    }

    pub(crate) fn configured(self) -> Configured {
        Configured(match self {
            Self::FullyConnected(layer) => Arc::new(layer),
            Self::Conv(layer) => Arc::new(layer),
            Self::ConvTranspose(layer) => Arc::new(layer),
        })
    }
}

pub(crate) fn options_of(activation: Activation, residual: bool) -> FullyConnectedOptions {
    FullyConnectedOptions::default().activation(activation).residual(residual)
}

pub(super) fn unpacked(trace: &mut Trace<'_>, op: &Op, inputs: &Inputs<Slot>) -> Result<Slots> {
    let spec = LayerSpec {
        src: inputs.info(SRC)?,
        weights: inputs.info(WEIGHTS)?.into(),
        bias: inputs.optional_info(BIAS).map(Weights::from),
        residual: inputs.has(RESIDUAL),
    };
    let layer = Layer::new(trace.ctx, op, spec)?.configured();
    trace.make_rigid();
    trace.shared_step(layer.0, Role::Compute, &inputs.all())
}
