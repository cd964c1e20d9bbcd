//! Weights of 4 or 8 bits with a scale for each short run, as language models have them.

use acl_kernels::Codebook;
use acl_kernels::internal::QuantizedMatrix;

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
    /// Whether the layer rounds its source to 8 bits, with a scale for each block of each row, and
    /// multiplies in integers. That is several times as fast for many rows, and moves each input by
    /// up to 1/254 of the largest in its block. The default is false, but
    /// [fast-math](crate::ContextBuilder::fast_math) implies it.
    pub int8_activations: bool,
    /// What 4-bit codes stand for, in the place of `code - zero_point`. With one, there are no zero
    /// points, and the source is never rounded.
    pub codebook: Option<Codebook>,
}

impl<'a> BlockWeights<'a> {
    /// Weights with the default zero points.
    pub fn new(inputs: usize, bits: usize, codes: TensorView<'a>, scales: TensorView<'a>) -> Self {
        Self {
            inputs,
            bits,
            codes,
            scales,
            zero_points: None,
            int8_activations: false,
            codebook: None,
        }
    }

    /// Sets [`zero_points`](field@Self::zero_points).
    #[must_use]
    pub fn zero_points(self, zero_points: impl Into<Option<TensorView<'a>>>) -> Self {
        Self { zero_points: zero_points.into(), ..self }
    }

    /// Sets [`int8_activations`](field@Self::int8_activations).
    #[must_use]
    pub fn int8_activations(self, int8_activations: bool) -> Self {
        Self { int8_activations, ..self }
    }

    /// Sets [`codebook`](field@Self::codebook).
    #[must_use]
    pub fn codebook(self, codebook: impl Into<Option<Codebook>>) -> Self {
        Self { codebook: codebook.into(), ..self }
    }

    /// Checks the shapes and types, and describes the weights that the codes stand for.
    pub fn info(&self) -> Result<TensorInfo> {
        validate::data_type("the codes", self.codes.info(), &[DataType::U8])?;
        validate::rank("the codes", self.codes.info(), 3)?;
        ensure!(matches!(self.bits, 4 | 8), "codes must have 4 or 8 bits, not {}", self.bits);
        ensure!(
            self.codebook.is_none() || self.bits == 4 && self.zero_points.is_none(),
            "a codebook is for codes of 4 bits without zero points"
        );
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

        let copy = Staging::CONTIGUOUS.copy_of(ctx, &self.codes)?;
        let codes = copy.as_ref().map_or_else(|| self.codes.clone(), Tensor::view);
        let matrix = QuantizedMatrix {
            shape: [self.inputs, codes.shape()[0]],
            bits: self.bits,
            block_size: self.block_size(),
            codes: codes.as_slice()?,
            scales: &scales,
            zero_points: zero_points.as_deref(),
        };
        PackedGemm::block_quantized(ctx, layer, &matrix, self.codebook, self.int8_activations)
    }
}
