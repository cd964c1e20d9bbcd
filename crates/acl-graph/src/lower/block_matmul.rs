//! Linear layers whose weights are codes of 4 or 8 bits, laid out as in ONNX Runtime's MatMulNBits.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView};
use acl_runtime::ops::{BlockWeights, FullyConnected, FullyConnectedOptions, Weights};
use acl_runtime::{Context, Operator};

use crate::ir::ports::block_matmul::{BIAS, CODES, SCALES, ZERO_POINTS};
use crate::ir::ports::{Port, SRC};
use crate::ir::{BlockFormat, Inputs};
use crate::slot::Slot;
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
) -> Result<FullyConnected> {
    let BlockFormat { outputs, inputs, bits, block_size } = format;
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
    let weights = BlockWeights::new(inputs, bits, codes, scales).zero_points(zero_points);
    let bias = parts.get(BIAS).cloned().map(Weights::from);
    FullyConnected::from_blocks(ctx, src, &weights, bias, &FullyConnectedOptions::default())
}

pub(super) fn lower(
    trace: &mut Trace<'_>,
    format: BlockFormat,
    inputs: &Inputs<Slot>,
) -> Result<Vec<Slot>> {
    inputs.required(CODES)?;
    inputs.required(SCALES)?;
    trace.step(Unpacked { format, given: inputs.map(|_| ()) }, &inputs.all())
}

/// A layer whose weights are not constant, so that each run packs them.
#[derive(Debug)]
struct Unpacked {
    format: BlockFormat,
    /// Which of the node's inputs are there. The step's inputs are those, without the gaps.
    given: Inputs<()>,
}

impl Operator for Unpacked {
    fn name(&self) -> &str {
        "FullyConnected"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let weights = TensorInfo::new([self.format.outputs, self.format.inputs], DataType::F32)?;
        Ok(vec![FullyConnected::validate(
            &inputs[0],
            &weights,
            None,
            &FullyConnectedOptions::default(),
        )?])
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        let inputs = self.given.refilled(pack.inputs.iter().cloned());
        let src = inputs.required(SRC)?;
        let layer = packed_layer(ctx, self.format, src.info(), &inputs)?;
        layer.execute(ctx, TensorPack::new(std::slice::from_ref(src), pack.outputs))
    }
}
