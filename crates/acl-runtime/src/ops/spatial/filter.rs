//! One bank of filters, applied on the context's threads.

use std::sync::Arc;

use acl_core::{DataType, Error, Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::ConvMethod;
use acl_kernels::internal::{ConvKernel, ConvShape};

use super::float_filter::FloatFilter;
use crate::Context;
use crate::ops::InF32;
use crate::ops::narrow::{NarrowFilter, Operands, word_kernel};
use crate::workspace::{Workspace, bytes_for};

/// What a layer's transformed weights may take: this many times the bytes of the originals...
const MAX_GROWTH: f64 = 4.5;
/// ...or this many bytes, if that is more.
const FREE_BYTES: usize = 4 << 20;

/// A convolution's method, and its weights if they are constant. Clones share the weights.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "an operator has few")]
pub(super) enum Filter {
    Float(FloatFilter),
    Narrow(Arc<NarrowFilter>),
}

/// What a filter's method is chosen by.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// The method to use, instead of the fastest.
    pub(super) forced: Option<ConvMethod>,
    /// About the `[batch, depth, height, width]` of the result.
    pub(super) outputs: [usize; 4],
    /// How many filters the layer has.
    pub(super) filters: usize,
}

impl Choice {
    fn method(self, ctx: &Context, shape: &ConvShape, weights: Option<&TensorInfo>) -> ConvMethod {
        // Weights that come with each run are not worth transforming.
        let room = weights.map_or(0, |weights| {
            let bytes = weights.element_count() as f64 * weights.data_type().size() as f64;
            ((MAX_GROWTH * bytes) as usize).max(FREE_BYTES / self.filters) / size_of::<f32>()
        });
        let fastest = || ConvKernel::choose_method(ctx.cpu(), shape, self.outputs, room);
        self.forced.unwrap_or_else(fastest)
    }
}

impl Filter {
    /// `types` are those of the source and of the weights.
    pub(super) fn new(
        ctx: &Context,
        (shape, types): (ConvShape, [DataType; 2]),
        choice: Choice,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let chosen = choice.method(ctx, &shape, weights.map(TensorView::info));
        let (is_forced, is_float) = (choice.forced.is_some(), types[0].is_float());
        // The other methods gain more than narrow floats would.
        let is_product = matches!(chosen, ConvMethod::Gemm | ConvMethod::Indirect);
        let Some(gemm) = word_kernel(ctx, types[0], types[1]).filter(|_| is_product || !is_float)
        else {
            return FloatFilter::new(ctx, shape, chosen, is_forced, weights).map(Self::Float);
        };
        let filter = NarrowFilter::new(ctx, gemm, shape)?;
        if is_forced && (!shape.allows(chosen) || !is_product && chosen != filter.method()) {
            return Err(Error::unsupported(format_args!(
                "the {chosen} method cannot compute this in {}",
                types[0]
            )));
        }
        Ok(Self::Narrow(Arc::new(filter.with_weights(ctx, weights)?)))
    }

    /// The same weights for `shape`, which may have other strides and dilations, if they suit it.
    pub(super) fn sliding_as(
        &self,
        ctx: &Context,
        (shape, types): (ConvShape, [DataType; 2]),
    ) -> Option<Self> {
        match self {
            _ if shape == *self.shape() => Some(self.clone()),
            Self::Float(filter) => filter.sliding_as(ctx, shape).map(Self::Float),
            Self::Narrow(own) => {
                let filter = NarrowFilter::new(ctx, word_kernel(ctx, types[0], types[1])?, shape);
                Some(Self::Narrow(Arc::new(filter.ok()?.with_weights_of(own))))
            }
        }
    }

    pub(super) fn as_float(&self) -> Option<&FloatFilter> {
        if let Self::Float(filter) = self { Some(filter) } else { None }
    }

    pub(super) fn shape(&self) -> &ConvShape {
        match self {
            Self::Float(filter) => filter.kernel.shape(),
            Self::Narrow(filter) => filter.shape(),
        }
    }

    pub(super) fn is_packed(&self) -> bool {
        match self {
            Self::Float(filter) => filter.packed().is_some(),
            Self::Narrow(filter) => filter.is_packed(),
        }
    }

    pub(super) fn method(&self) -> ConvMethod {
        match self {
            Self::Float(filter) => filter.kernel.method(),
            Self::Narrow(filter) => filter.method(),
        }
    }

    /// The method and the variant.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Float(filter) => format!("{} {}", self.method(), filter.kernel.variant()),
            Self::Narrow(filter) => filter.describe(),
        }
    }

    /// The workspace of a run. The infos are in the kernels' form.
    pub(super) fn workspace_size(
        &self,
        src: &TensorInfo,
        [weights, bias, addend]: [Option<&TensorInfo>; 3],
        dst: &TensorInfo,
        threads: usize,
    ) -> usize {
        match self {
            Self::Narrow(filter) => filter.workspace_size(&dst.shape(), threads),
            Self::Float(filter) => {
                // A run in a lent workspace allocates nothing, so a fallback is made ahead of it.
                // If that fails, the run says so.
                let _ = filter.fallback(&dst.shape());
                let packing = weights.map_or(0, |weights| {
                    InF32::ANY.bytes(weights) + bytes_for::<f32>(filter.kernel.packed_len())
                });
                packing
                    + filter.source_staging().bytes(src)
                    + InF32::ROWS.total([bias, addend, Some(dst)].into_iter().flatten())
                    + bytes_for::<f32>(filter.scratch_len(dst.shape()[3]).saturating_mul(threads))
            }
        }
    }

    /// Computes `dst` from tensors of any strides, and of the types that were checked.
    pub(super) fn run<'a>(
        &self,
        ctx: &Context,
        mut operands: Operands<'a>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
        threads: usize,
    ) -> Result<()> {
        let filter = match self {
            Self::Narrow(filter) => return filter.run(ctx, &operands, dst, workspace, threads),
            Self::Float(filter) => filter,
        };
        operands.src = filter.source_staging().read(ctx, operands.src, &mut workspace)?;
        for (staging, view) in [
            (InF32::ANY, &mut operands.weights),
            (InF32::ROWS, &mut operands.bias),
            (InF32::ROWS, &mut operands.addend),
        ] {
            *view = view.take().map(|view| staging.read(ctx, view, &mut workspace)).transpose()?;
        }
        InF32::ROWS.write(ctx, dst, workspace, |dst, workspace| {
            filter.run(ctx, &operands, dst, workspace, threads)
        })
    }
}
