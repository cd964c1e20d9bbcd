//! The kernels that element-wise operators and normalisations are made of.

use acl_kernels::internal::{
    ACTIVATION, ActivationKernel, BINARY, BinaryKernel, Block, BlockMut, LAYER_NORM,
    LayerNormKernel, NORMALIZE, NormalizeKernel, SOFTMAX, SoftmaxKernel, UNARY, UnaryKernel,
};
use acl_kernels::{Activation, CpuInfo};

use super::reduce::Reducer;

/// One CPU's kernels on rows of `f32`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowKernels {
    pub activation: ActivationKernel,
    pub binary: BinaryKernel,
    pub layer_norm: LayerNormKernel,
    pub normalize: NormalizeKernel,
    pub reducer: Reducer,
    pub softmax: SoftmaxKernel,
    pub unary: UnaryKernel,
}

impl RowKernels {
    pub(crate) fn select(cpu: &CpuInfo) -> Self {
        Self {
            activation: ACTIVATION.select(cpu),
            binary: BINARY.select(cpu),
            layer_norm: LAYER_NORM.select(cpu),
            normalize: NORMALIZE.select(cpu),
            reducer: Reducer::new(cpu),
            softmax: SOFTMAX.select(cpu),
            unary: UNARY.select(cpu),
        }
    }

    /// Writes `activation((x - center) * scale + offset)`, given those four.
    pub(crate) fn normalize_and_activate(
        &self,
        terms: [Option<Block<'_>>; 4],
        activation: Activation,
        dst: &mut BlockMut<'_>,
    ) {
        self.normalize.run(terms, dst);
        if activation != Activation::Identity {
            self.activation.run(&activation, None, dst);
        }
    }
}
