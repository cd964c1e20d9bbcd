//! Linear layers whose weights are codes of 4 or 8 bits, laid out as in ONNX Runtime's MatMulNBits.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView};
use acl_runtime::ops::{Activation, BlockWeights, FullyConnected, FullyConnectedOptions, Weights};
use acl_runtime::{Context, Operator};

use super::layers::options_of;
use crate::ir::ports::block_matmul::{BIAS, CODES, RESIDUAL, SCALES, ZERO_POINTS};
use crate::ir::ports::{Port, SRC};
use crate::ir::{BlockFormat, Inputs};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

/// The inputs that can be packed.
pub(crate) const WEIGHT_PORTS: [Port; 4] = [CODES, SCALES, ZERO_POINTS, BIAS];

/// Packs a layer from the tensors at [`WEIGHT_PORTS`], which may have any shape with the right
/// number of elements.
pub(crate) fn packed_layer(
    ctx: &Context,
    format: BlockFormat,
    src: &TensorInfo,
    parts: &Inputs<TensorView<'_>>,
    options: &FullyConnectedOptions,
) -> Result<FullyConnected> {
    let BlockFormat { outputs, inputs, bits, block_size, int8_activations, codebook } = format;
    let blocks = inputs.div_ceil(block_size);
    let unpacked: Vec<u8>;
    let zero_points = match parts.get(ZERO_POINTS) {
        // Each output's zero points start at a byte.
        Some(packed) if bits == 4 && packed.info().data_type() == DataType::U8 => {
            let bytes = packed.reshape([outputs, blocks.div_ceil(2)])?.to_vec::<u8>()?;
            unpacked = bytes.into_iter().flat_map(|byte| [byte & 15, byte >> 4]).collect();
            let padded = TensorView::new(&unpacked, [outputs, blocks.next_multiple_of(2)])?;
            Some(padded.narrow(1, 0..blocks)?)
        }
        other => other.map(|view| view.reshape([outputs, blocks])).transpose()?,
    };
    let codes = parts.required(CODES)?.reshape([outputs, blocks, block_size / 8 * bits])?;
    let scales = parts.required(SCALES)?.reshape([outputs, blocks])?;
    let weights = BlockWeights::new(inputs, bits, codes, scales)
        .zero_points(zero_points)
        .int8_activations(int8_activations)
        .codebook(codebook);
    let bias = parts.get(BIAS).cloned().map(Weights::from);
    FullyConnected::from_blocks(ctx, src, &weights, bias, options)
}

pub(super) fn lower(
    trace: &mut Trace<'_>,
    format: BlockFormat,
    activation: Activation,
    inputs: &Inputs<Slot>,
) -> Result<Slots> {
    inputs.required(CODES)?;
    inputs.required(SCALES)?;
    let options = options_of(activation, inputs.has(RESIDUAL));
    trace.sized_step(Unpacked { format, options, given: inputs.map(|_| ()) }, &inputs.all())
}

/// A layer whose weights are not constant, so that each run packs them.
#[derive(Debug)]
struct Unpacked {
    format: BlockFormat,
    options: FullyConnectedOptions,
    /// Which of the node's inputs are there. The step's inputs are those, without the gaps.
    given: Inputs<()>,
}

impl Operator for Unpacked {
    fn name(&self) -> &str {
        "FullyConnected"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let weights = TensorInfo::new([self.format.outputs, self.format.inputs], DataType::F32)?;
        let dst = FullyConnected::validate(&inputs[0], &weights, None, &self.options)?;
        let given = self.given.refilled(inputs.iter());
        given.get(RESIDUAL).map(|residual| residual.broadcast_to(dst.shape())).transpose()?;
        Ok(vec![dst])
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        let inputs = self.given.refilled(pack.inputs.iter().cloned());
        let src = inputs.required(SRC)?;
        let layer = packed_layer(ctx, self.format, src.info(), &inputs, &self.options)?;
        let reads = Vec::from_iter([src].into_iter().chain(inputs.get(RESIDUAL)).cloned());
        layer.execute(ctx, TensorPack::new(&reads, pack.outputs))
    }
}
