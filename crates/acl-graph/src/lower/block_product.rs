//! Linear layers whose weights are codes of 4 or 8 bits, laid out as in ONNX Runtime's MatMulNBits.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView};
use acl_runtime::ops::{BlockWeights, FullyConnected, FullyConnectedOptions, Weights};
use acl_runtime::{Context, Operator};

use super::Inputs;
use crate::ir::{BLOCK_WEIGHTS, BlockFormat};
use crate::plan::trace::{Slot, Trace};

impl BlockFormat {
    /// Packs a layer. The tensors may have any shape with the right number of elements.
    pub(crate) fn layer(
        self,
        ctx: &Context,
        src: &TensorInfo,
        [codes, scales]: [TensorView<'_>; 2],
        [bias, zero_points]: [Option<TensorView<'_>>; 2],
    ) -> Result<FullyConnected> {
        let (Self { outputs, inputs, .. }, mut unpacked) = (self, Vec::new());
        let blocks = inputs.div_ceil(self.block_size);
        let zero_points = match zero_points {
            // Each output's zero points start at a byte.
            Some(packed) if self.bits == 4 && packed.info().data_type() == DataType::U8 => {
                let bytes = packed.reshape([outputs, blocks.div_ceil(2)])?.to_vec::<u8>()?;
                unpacked.extend(bytes.into_iter().flat_map(|byte| [byte & 15, byte >> 4]));
                Some(
                    TensorView::new(&unpacked, [outputs, blocks.next_multiple_of(2)])?
                        .narrow(1, 0..blocks)?,
                )
            }
            other => other.map(|view| view.reshape([outputs, blocks])).transpose()?,
        };
        let codes = codes.reshape([outputs, blocks, self.block_size / 8 * self.bits])?;
        let weights =
            BlockWeights::new(inputs, self.bits, codes, scales.reshape([outputs, blocks])?);
        let (weights, bias) = (weights.zero_points(zero_points), bias.map(Weights::from));
        FullyConnected::from_blocks(ctx, src, &weights, bias, &FullyConnectedOptions::default())
    }
}

pub(super) fn lower(
    trace: &mut Trace<'_>,
    format: BlockFormat,
    inputs: Inputs<'_>,
) -> Result<Vec<Slot>> {
    let [codes, bias, scales, zero_points] = BLOCK_WEIGHTS;
    let optional = [bias, zero_points].map(|at| inputs.optional(at));
    let required = [inputs.get(0)?, inputs.get(codes)?, inputs.get(scales)?];
    let reads: Vec<_> = required.into_iter().chain(optional.into_iter().flatten()).collect();
    trace.step(Unpacked { format, given: optional.map(|slot| slot.is_some()) }, &reads)
}

/// A layer whose weights are not constant, so that each run packs them.
#[derive(Debug)]
struct Unpacked {
    format: BlockFormat,
    /// Whether a bias and zero points follow the source, the codes and the scales.
    given: [bool; 2],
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
        let (inputs, mut rest) = (pack.inputs, pack.inputs[3..].iter().cloned());
        let optional = self.given.map(|given| if given { rest.next() } else { None });
        let layer = self.format.layer(
            ctx,
            inputs[0].info(),
            [inputs[1].clone(), inputs[2].clone()],
            optional,
        )?;
        layer.execute(ctx, TensorPack::new(&inputs[..1], pack.outputs))
    }
}
