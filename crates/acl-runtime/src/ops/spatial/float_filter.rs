//! A bank of filters that computes in `f32`.

use std::sync::{Arc, OnceLock};

use acl_core::internal::{Buffer, Grid, Slots, Tiles};
use acl_core::{Dimension, Result, TensorView, TensorViewMut, Window};
use acl_kernels::ConvMethod;
use acl_kernels::internal::{ConvKernel, ConvPart, ConvShape};

use crate::Context;
use crate::ops::narrow::Operands;
use crate::ops::{InF32, cut_product, product_threads};
use crate::parallel::parts_for;
use crate::workspace::Workspace;

/// Transformed weights up to this cannot overflow a sum with any inputs that are transformed too.
const LARGEST_TRANSFORMED: f32 = 1e12;

#[derive(Clone, Debug)]
pub(super) struct FloatFilter {
    pub(super) kernel: ConvKernel,
    packed: Option<Arc<Packed>>,
    /// Whether the method was asked for, and so is used at every size.
    is_forced: bool,
}

#[derive(Debug)]
struct Packed {
    weights: Buffer<f32>,
    /// Those of the indirect method, once a transform has met images that are too small for it.
    fallback: OnceLock<Buffer<f32>>,
}

impl FloatFilter {
    pub(super) fn new(
        ctx: &Context,
        shape: ConvShape,
        method: ConvMethod,
        is_forced: bool,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let kernel = ConvKernel::new(ctx.cpu(), shape, method)?;
        let Some(given) = weights else { return Ok(Self { kernel, packed: None, is_forced }) };
        let mut packed = Buffer::zeroed(kernel.packed_len())?;
        InF32::with(ctx, given, |weights| kernel.pack(weights, &mut packed))?;
        let is_tame = |all: bool, weight: &f32| all & (weight.abs() <= LARGEST_TRANSFORMED);
        if kernel.is_transformed() && !is_forced && !packed.iter().fold(true, is_tame) {
            return Self::new(ctx, shape, ConvMethod::Indirect, is_forced, weights);
        }
        let packed = Arc::new(Packed { weights: packed, fallback: OnceLock::new() });
        Ok(Self { kernel, packed: Some(packed), is_forced })
    }

    /// The same weights with other strides or dilations, if the method allows them.
    pub(super) fn sliding_as(&self, ctx: &Context, shape: ConvShape) -> Option<Self> {
        let kernel = ConvKernel::new(ctx.cpu(), shape, self.kernel.method()).ok()?;
        Some(Self { kernel, ..self.clone() })
    }

    /// The packed weights, if they are constant.
    pub(super) fn packed(&self) -> Option<&[f32]> {
        self.packed.as_ref().map(|packed| &*packed.weights)
    }

    /// The method and the weights that take over for a result of these dimensions, if the
    /// filter's own were chosen for far larger images.
    pub(super) fn fallback(&self, dst: &[usize]) -> Result<Option<(ConvKernel, &[f32])>> {
        let is_free = !self.is_forced && !dst.contains(&0);
        let Some(packed) = self.packed.as_ref().filter(|_| is_free) else { return Ok(None) };
        let Some(kernel) = self.kernel.fallback_for(std::array::from_fn(|axis| dst[axis])) else {
            return Ok(None);
        };
        let weights = match packed.fallback.get() {
            Some(weights) => weights,
            None => {
                let mut weights = Buffer::zeroed(kernel.packed_len())?;
                self.kernel.recover(&packed.weights, &mut weights)?;
                packed.fallback.get_or_init(|| weights)
            }
        };
        Ok(Some((kernel, weights)))
    }

    pub(super) fn source_staging(&self) -> InF32 {
        if self.kernel.needs_adjacent_channels() { InF32::ROWS } else { InF32::ANY }
    }

    /// For one thread. The fallback needs none.
    pub(super) fn scratch_len(&self, width: usize) -> usize {
        self.kernel.scratch_len(width).checked_next_multiple_of(16).unwrap_or(usize::MAX)
    }

    pub(super) fn run(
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
        let dims = dst.shape();
        let fallback = self.fallback(&dims)?;
        let (kernel, packed) = match (&fallback, &operands.weights) {
            (Some((kernel, packed)), _) => (kernel, *packed),
            (None, Some(weights)) => {
                let packed = workspace.take(self.kernel.packed_len())?;
                self.kernel.pack(weights, packed)?;
                (&self.kernel, &*packed)
            }
            (None, None) => (&self.kernel, self.packed().unwrap_or_default()),
        };
        let bias = operands.bias.as_ref().map(TensorView::as_slice).transpose()?;
        let shape = kernel.shape();
        let scratch_len = self.scratch_len(dims[3]);
        let scratch = workspace.take::<f32>(scratch_len.saturating_mul(threads))?;

        let weights = shape.outputs() * shape.group_inputs * shape.taps();
        let threads =
            product_threads(dims.element_count() / dims[4], weights + 16 * dims[4], threads);
        let mut window = [Dimension::default(); 5];
        for ((dimension, &end), step) in window.iter_mut().zip(dims.iter()).zip(kernel.steps()) {
            *dimension = Dimension::new(0, end, step)?;
        }
        let window = Window::new(&window)?;
        let grid = match kernel.method() {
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
            kernel.run(packed, part, scratch)
        })
    }
}
