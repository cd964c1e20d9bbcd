//! Which method a GEMM gets. Nothing else knows them all.

use std::sync::Arc;

use acl_core::f16;
use acl_kernels::Codebook;
use acl_kernels::ConvMethod;
use acl_kernels::internal::{
    ConvKernel, ConvShape, FloatBlockGemm, IntegerBlockGemm, LowpGemm, QuantizedMatrix,
    WeightBuffer, WidenedGemm,
};
use bytemuck::cast_slice;

use super::float_conv::FloatConv;
use super::float_matmul::FloatMatMul;
use super::integer_blocks::IntegerBlocks;
use super::integer_depthwise::IntegerDepthwise;
use super::layer::Layer;
use super::lowp::Lowp;
use super::method::Method;
use super::packed::{PackedGemm, PackedWeights};
use super::widened::pack_widened;
use crate::operator::prelude::*;

/// What a layer's transformed weights may take: this many times the bytes of the originals...
const MAX_GROWTH: f64 = 4.5;
/// ...or this many bytes, if that is more.
const FREE_BYTES: usize = 4 << 20;

/// Transformed weights up to this cannot overflow a sum with any inputs that are transformed too.
const LARGEST_TRANSFORMED: f32 = 1e12;

/// What the method of a convolution is chosen by.
#[derive(Clone, Copy)]
pub(crate) struct ConvChoice {
    pub shape: ConvShape,
    /// The method to use, instead of the fastest.
    pub forced: Option<ConvMethod>,
    /// About the `[batch, depth, height, width]` of the result.
    pub outputs: [usize; 4],
    /// How many GEMMs the layer has.
    pub gemms: usize,
}

impl PackedGemm {
    /// For a matmul. Constant weights are `[depth, cols]`.
    pub(crate) fn matmul(
        ctx: &Context,
        layer: &Layer,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let element = layer.weights.data_type();
        let method: Arc<dyn Method> = match (lowp_gemm(ctx, layer), weights) {
            (Some(gemm), _) => Arc::new(Lowp { gemm, scale: layer.scale, windows: None }),
            (None, Some(weights)) if matches!(element, DataType::F16 | DataType::Bf16) => {
                let shape = [weights.shape()[0], weights.shape()[1]];
                let gemm = WidenedGemm::new(ctx.cpu(), element, shape, layer.scale);
                let words = pack_widened(ctx, &gemm, weights)?;
                let method = Arc::new(FloatMatMul::new(ctx, 1.0, Some(Box::new(gemm))));
                return Ok(Self::prepacked(method, layer, words));
            }
            (None, _) => Arc::new(FloatMatMul::new(ctx, layer.scale, None)),
        };
        Self::new(ctx, method, weights)
    }

    /// For a matmul with block-quantised weights, which have the layer's scale in theirs. With
    /// `allows_int8`, or under fast-math, its source is rounded to bytes.
    pub(crate) fn block_quantized(
        ctx: &Context,
        layer: &Layer,
        matrix: &QuantizedMatrix<'_>,
        codebook: Option<Codebook>,
        allows_int8: bool,
    ) -> Result<Self> {
        let fits_integers = codebook.is_none() && matrix.shape[0] <= IntegerBlockGemm::MAX_DEPTH;
        let (layout, method): (_, Arc<dyn Method>) =
            if (allows_int8 || ctx.fast_math()) && fits_integers {
                let gemm = IntegerBlockGemm::new(ctx.cpu(), matrix)?;
                (*gemm.layout(), Arc::new(IntegerBlocks(gemm)))
            } else {
                let gemm = FloatBlockGemm::new(ctx.cpu(), matrix, codebook)?;
                (*gemm.layout(), Arc::new(FloatMatMul::new(ctx, 1.0, Some(Box::new(gemm)))))
            };
        let mut words = WeightBuffer::pooled(layout.storage_len())?;
        layout.pack(matrix, &mut words);
        Ok(Self::prepacked(method, layer, words))
    }

    fn prepacked(method: Arc<dyn Method>, layer: &Layer, words: WeightBuffer) -> Self {
        let weights = PackedWeights { words, info: layer.weights.clone() };
        Self { method, constant: Some(Arc::new(weights)) }
    }

    /// For a convolution.
    pub(crate) fn conv(
        ctx: &Context,
        layer: &Layer,
        ConvChoice { shape, forced, outputs, gemms }: ConvChoice,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        // Weights that come with each run are not worth transforming.
        let room = weights.map(TensorView::info).map_or(0, |weights| {
            let bytes = weights.element_count() as f64 * weights.data_type().size() as f64;
            ((MAX_GROWTH * bytes) as usize).max(FREE_BYTES / gemms) / size_of::<f32>()
        });
        let cpu = ctx.cpu();
        if weights.is_some() && suits_half_precision(ctx, layer) {
            let kind =
                forced.or_else(|| ConvKernel::choose_half_method(cpu, &shape, outputs, room));
            if let Some(kernel) = kind.and_then(|kind| ConvKernel::half(cpu, shape, kind)) {
                let gemm = Self::new(ctx, FloatConv::shared(kernel, forced.is_some()), weights)?;
                if !gemm.could_overflow() {
                    return Ok(gemm);
                }
            }
        }
        let kind = forced.unwrap_or_else(|| ConvKernel::choose_method(cpu, &shape, outputs, room));
        let method = conv_method(ctx, layer, shape, kind, forced.is_some())?;
        let gemm = Self::new(ctx, method, weights)?;
        if forced.is_none() && gemm.could_overflow() {
            let indirect = ConvKernel::new(cpu, shape, ConvMethod::Indirect)?;
            return Self::new(ctx, FloatConv::shared(indirect, false), weights);
        }
        Ok(gemm)
    }

    /// Whether a transform has made the weights too large for their type.
    fn could_overflow(&self) -> bool {
        let transformed = self.as_float_conv().filter(|(kernel, _)| kernel.is_transformed());
        transformed.is_some_and(|(kernel, packed)| match kernel.element() {
            DataType::F16 => !cast_slice::<_, f16>(packed).iter().all(|weight| weight.is_finite()),
            _ => {
                !packed.iter().fold(true, |all, weight| all & (weight.abs() <= LARGEST_TRANSFORMED))
            }
        })
    }

    /// The same weights for a convolution with other strides or dilations, if they suit it.
    pub(crate) fn reshaped(&self, ctx: &Context, layer: &Layer, shape: ConvShape) -> Option<Self> {
        let method = match self.as_float_conv() {
            Some((kernel, _)) if kernel.element() == DataType::F16 => {
                FloatConv::shared(ConvKernel::half(ctx.cpu(), shape, self.kind())?, true)
            }
            _ => conv_method(ctx, layer, shape, self.kind(), true).ok()?,
        };
        (method.describe() == self.describe()).then(|| Self { method, ..self.clone() })
    }
}

/// Whether convolutions of f16 keep their sums in f16 in this context, and gain by it.
pub fn has_half_precision(ctx: &Context) -> bool {
    ctx.fast_math() && ConvKernel::gains_by_half(ctx.cpu())
}

fn suits_half_precision(ctx: &Context, layer: &Layer) -> bool {
    [layer.src_type, layer.weights.data_type()] == [DataType::F16; 2] && has_half_precision(ctx)
}

/// The kernel for a layer's factors, unless they are better multiplied as `f32`.
fn lowp_gemm(ctx: &Context, layer: &Layer) -> Option<LowpGemm> {
    use DataType::*;
    let element = match (layer.src_type, layer.weights.data_type(), ctx.fast_math()) {
        (U8 | I8, ..) => return Some(LowpGemm::integer(ctx.cpu())),
        (Bf16, Bf16, _) | (Bf16 | F32, Bf16 | F32, true) => Bf16,
        (F16, F16, true) => F16,
        _ => return None,
    };
    Some(LowpGemm::float(ctx.cpu(), element)).filter(|gemm| gemm.speedup(ctx.cpu()) > 1.0)
}

/// The method for a layer that in `f32` would be of this `kind`.
fn conv_method(
    ctx: &Context,
    layer: &Layer,
    shape: ConvShape,
    kind: ConvMethod,
    is_forced: bool,
) -> Result<Arc<dyn Method>> {
    // The other kinds gain more than 16-bit floats would.
    let is_gemm = matches!(kind, ConvMethod::Gemm | ConvMethod::Indirect);
    let is_integer = layer.src_type.is_integer();
    let method: Arc<dyn Method> = match lowp_gemm(ctx, layer) {
        Some(_) if is_integer && IntegerDepthwise::suits(&shape) => {
            Arc::new(IntegerDepthwise::new(ctx, shape)?)
        }
        Some(gemm) if is_integer || is_gemm => {
            Arc::new(Lowp { gemm, scale: 1.0, windows: Some(shape) })
        }
        _ => return Ok(FloatConv::shared(ConvKernel::new(ctx.cpu(), shape, kind)?, is_forced)),
    };
    let is_as_asked = shape.allows(kind) && (is_gemm || kind == method.kind());
    if is_forced && !is_as_asked {
        let reason = format_args!("the {kind} method cannot compute this in {}", layer.src_type);
        return Err(Error::unsupported(reason));
    }
    Ok(method)
}
