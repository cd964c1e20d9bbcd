//! Weights of 4 or 8 bits with a scale for each short run, as language models have them.

use acl_core::internal::Buffer;
use acl_kernels::GemmKernel;
use acl_kernels::internal::{QuantizedColumn, QuantizedFormat, QuantizedLayout};

use crate::gemm::{Layer, PackedGemm};
use crate::operator::prelude::*;

/// Weights of `[outputs, inputs]` for [`FullyConnected::from_blocks`](super::FullyConnected::from_blocks):
/// `weight = scale * (code - zero_point)`, with a scale and a zero point for each block of inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BlockWeights<'a> {
    /// The inputs of the layer. The last block may be padded beyond them.
    pub inputs: usize,
    /// The bits of a code: 4 or 8.
    pub bits: usize,
    /// `u8` of `[outputs, blocks, bytes in a block]`. The low half of a byte comes first, and a block
    /// has a multiple of 8 codes.
    pub codes: TensorView<'a>,
    /// Floats of `[outputs, blocks]`. They must be finite, but may be zero or negative, as
    /// symmetric quantisers make them.
    pub scales: TensorView<'a>,
    /// Floats or `u8` of `[outputs, blocks]`. The default is the middle of the range: 8 or 128.
    pub zero_points: Option<TensorView<'a>>,
}

impl<'a> BlockWeights<'a> {
    /// Weights with the default zero points.
    pub fn new(inputs: usize, bits: usize, codes: TensorView<'a>, scales: TensorView<'a>) -> Self {
        Self { inputs, bits, codes, scales, zero_points: None }
    }

    /// Sets [`zero_points`](field@Self::zero_points).
    #[must_use]
    pub fn zero_points(self, zero_points: impl Into<Option<TensorView<'a>>>) -> Self {
        Self { zero_points: zero_points.into(), ..self }
    }

    /// Checks the shapes and types, and describes the weights that the codes stand for.
    pub fn info(&self) -> Result<TensorInfo> {
        validate::data_type("the codes", self.codes.info(), &[DataType::U8])?;
        validate::rank("the codes", self.codes.info(), 3)?;
        ensure!(matches!(self.bits, 4 | 8), "codes must have 4 or 8 bits, not {}", self.bits);
        let (dims, size) = (self.codes.shape(), self.block_size());
        let (blocks, inputs) = (dims[1], self.inputs);
        ensure!(
            size > 0 && blocks == inputs.div_ceil(size),
            "the codes have {blocks} blocks of {size}, which is not what {inputs} inputs need"
        );
        expect_float("the scales", self.scales.info())?;
        validate::shape("the scales", self.scales.info(), &dims[..2])?;
        if let Some(zero_points) = self.zero_points.as_ref().map(TensorView::info) {
            if zero_points.data_type() != DataType::U8 {
                expect_float("the zero points", zero_points)?;
            }
            validate::shape("the zero points", zero_points, &dims[..2])?;
        }
        TensorInfo::new([dims[0], self.inputs], DataType::F32)
    }

    fn block_size(&self) -> usize {
        self.codes.shape()[2].saturating_mul(8 / self.bits)
    }

    /// Packs the weights of `layer`, whose info is valid.
    pub(super) fn pack(&self, ctx: &Context, layer: &Layer) -> Result<PackedGemm> {
        let values = |view: &TensorView<'_>| match Staging::F32.copy_of(ctx, view)? {
            Some(copy) => copy.to_vec::<f32>(),
            None => view.to_vec(),
        };
        let mut scales = values(&self.scales)?;
        let zero_points = self.zero_points.as_ref().map(values).transpose()?;
        ensure!(scales.iter().all(|scale| scale.is_finite()), "a block's scale is not finite");
        let range = 0.0..=((1 << self.bits) - 1) as f32;
        let is_byte =
            self.zero_points.as_ref().is_some_and(|it| it.info().data_type() == DataType::U8);
        let allowed = |zero: &f32| if is_byte { range.contains(zero) } else { zero.is_finite() };
        let are_allowed = zero_points.iter().flatten().all(allowed);
        ensure!(are_allowed, "a zero point is outside the range of {} bits", self.bits);
        scales.iter_mut().for_each(|scale| *scale *= layer.scale);

        let (outputs, blocks) = (self.codes.shape()[0], self.codes.shape()[1]);
        let (block_size, has_zero_points) = (self.block_size(), zero_points.is_some());
        let format = QuantizedFormat { bits: self.bits, block_size, has_zero_points };
        let tile = GemmKernel::select(ctx.cpu()).tile();
        let layout = QuantizedLayout::new(ctx.cpu(), tile, [self.inputs, outputs], format)?;
        let mut packed = Buffer::zeroed(layout.storage_len())?;
        for output in 0..outputs {
            let own = output * blocks..(output + 1) * blocks;
            let column = QuantizedColumn {
                codes: &self.codes.select(0, output)?.to_vec()?,
                scales: &scales[own.clone()],
                zero_points: zero_points.as_ref().map(|all| &all[own]),
            };
            layout.pack_column(output, column, &mut packed);
        }
        Ok(PackedGemm::block_quantized(ctx, layer, layout, packed))
    }
}
