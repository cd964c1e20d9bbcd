//! One bank of filters, applied on the context's threads.

use acl_core::internal::{Buffer, Grid, Slots, Tiles};
use acl_core::{DataType, Dimension, Error, Result, TensorInfo, TensorView, TensorViewMut, Window};
use acl_kernels::ConvMethod;
use acl_kernels::internal::{ConvKernel, ConvPart, ConvShape};

use crate::Context;
use crate::ops::narrow::{NarrowFilter, Operands, word_kernel};
use crate::ops::{InF32, cut_product, product_threads};
use crate::parallel::parts_for;
use crate::workspace::{Workspace, bytes_for};

/// A convolution's method, and its weights if they are constant.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "both are large")]
pub(super) enum Filter {
    Float(FloatFilter),
    Narrow(NarrowFilter),
}

impl Filter {
    /// Uses `method`, or else the best one for outputs of about `[batch, depth, height, width]`.
    /// `types` are those of the source and of the weights.
    pub(super) fn new(
        ctx: &Context,
        (shape, types): (ConvShape, [DataType; 2]),
        method: Option<ConvMethod>,
        outputs: [usize; 4],
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let best = || ConvKernel::choose_method(ctx.cpu(), &shape, outputs, weights.is_some());
        let (chosen, is_float) = (method.unwrap_or_else(best), types[0].is_float());
        // The other methods gain more than narrow floats would.
        let is_product = matches!(chosen, ConvMethod::Gemm | ConvMethod::Indirect);
        let Some(gemm) = word_kernel(ctx, types[0], types[1]).filter(|_| is_product || !is_float)
        else {
            return FloatFilter::new(ctx, shape, chosen, weights).map(Self::Float);
        };
        let filter = NarrowFilter::new(ctx, gemm, shape)?;
        if method
            .is_some_and(|method| !shape.allows(method) || !is_product && method != filter.method())
        {
            return Err(Error::unsupported(format_args!(
                "the {chosen} method cannot compute this in {}",
                types[0]
            )));
        }
        filter.with_weights(ctx, weights).map(Self::Narrow)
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
            Self::Float(filter) => filter.packed.is_some(),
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

/// A filter that computes in `f32`.
#[derive(Debug)]
pub(super) struct FloatFilter {
    pub(super) kernel: ConvKernel,
    packed: Option<Buffer<f32>>,
}

impl FloatFilter {
    fn new(
        ctx: &Context,
        shape: ConvShape,
        method: ConvMethod,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let mut filter = Self { kernel: ConvKernel::new(ctx.cpu(), shape, method)?, packed: None };
        if let Some(weights) = weights {
            let packed = filter.packed.insert(Buffer::zeroed(filter.kernel.packed_len())?);
            InF32::with(ctx, weights, |weights| filter.kernel.pack(weights, packed))?;
        }
        Ok(filter)
    }

    /// Empty unless the weights are constant.
    pub(super) fn packed(&self) -> &[f32] {
        self.packed.as_deref().unwrap_or_default()
    }

    pub(super) fn source_staging(&self) -> InF32 {
        if self.kernel.needs_adjacent_channels() { InF32::ROWS } else { InF32::ANY }
    }

    fn scratch_len(&self, width: usize) -> usize {
        self.kernel.scratch_len(width).checked_next_multiple_of(16).unwrap_or(usize::MAX)
    }

    fn run(
        &self,
        ctx: &Context,
        operands: &Operands<'_>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
        threads: usize,
    ) -> Result<()> {
        if dst.info().is_empty() {
            return Ok(());
        }
        let packed = match &operands.weights {
            Some(weights) => {
                let packed = workspace.take(self.kernel.packed_len())?;
                self.kernel.pack(weights, packed)?;
                packed
            }
            None => self.packed(),
        };
        let bias = operands.bias.as_ref().map(TensorView::as_slice).transpose()?;
        let (dims, shape) = (dst.shape(), self.kernel.shape());
        let scratch_len = self.scratch_len(dims[3]);
        let scratch = workspace.take::<f32>(scratch_len.saturating_mul(threads))?;

        let weights = shape.outputs() * shape.group_inputs * shape.taps();
        let threads =
            product_threads(dims.element_count() / dims[4], weights + 16 * dims[4], threads);
        let mut window = [Dimension::default(); 5];
        for ((dimension, &end), step) in window.iter_mut().zip(dims.iter()).zip(self.kernel.steps())
        {
            *dimension = Dimension::new(0, end, step)?;
        }
        let window = Window::new(&window)?;
        let grid = match self.kernel.method() {
            ConvMethod::Depthwise => {
                Grid::new(window).cut_until(parts_for(threads), [0, 1, 2, 4, 3])
            }
            _ => cut_product(window, threads, packed.len() <= ctx.cpu().caches().l2 / 8),
        };

        let slots = Slots::new(scratch, scratch_len, threads);
        ctx.for_each_with(slots, Tiles::new(dst, grid)?, |(cell, dst), scratch| {
            let part = ConvPart {
                src: operands.src.narrow(0, cell[0].range())?,
                dst,
                origin: [0, 1, 2].map(|i| {
                    operands.origin[i] + (cell[1 + i].start() * shape.strides[i]) as isize
                }),
                first_channel: cell[4].start(),
                bias,
                addend: operands.addend.as_ref().map(|addend| addend.window(&cell)).transpose()?,
                activation: operands.activation,
            };
            self.kernel.run(packed, part, scratch)
        })
    }
}
