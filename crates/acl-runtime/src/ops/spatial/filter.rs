//! One bank of filters, applied on the context's threads.

use acl_core::internal::{Buffer, Grid, Slots, Tiles};
use acl_core::{Dimension, Result, TensorView, TensorViewMut, Window};
use acl_kernels::internal::{ConvKernel, ConvPart, ConvShape};
use acl_kernels::{Activation, ConvMethod};

use crate::Context;
use crate::ops::{cut_product, product_threads};
use crate::parallel::parts_for;
use crate::workspace::{Workspace, bytes_for};

/// A convolution's method, and its weights if they are constant.
#[derive(Debug)]
pub(super) struct Filter {
    pub(super) kernel: ConvKernel,
    packed: Option<Buffer<f32>>,
}

/// What a [`Filter`] reads. Views are in the kernels' form: see [`ConvPart`].
#[derive(Clone)]
pub(super) struct Operands<'a> {
    pub(super) src: TensorView<'a>,
    /// Unless the filter has its own.
    pub(super) weights: Option<TensorView<'a>>,
    pub(super) origin: [isize; 3],
    pub(super) bias: Option<&'a [f32]>,
    pub(super) addend: Option<TensorView<'a>>,
    pub(super) activation: Activation,
}

impl Filter {
    /// Uses `method`, or else the best one for outputs of about `[batch, depth, height, width]`.
    pub(super) fn new(
        ctx: &Context,
        shape: ConvShape,
        method: Option<ConvMethod>,
        outputs: [usize; 4],
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let method = method.unwrap_or_else(|| {
            ConvKernel::choose_method(ctx.cpu(), &shape, outputs, weights.is_some())
        });
        let mut filter = Self { kernel: ConvKernel::new(ctx.cpu(), shape, method)?, packed: None };
        if let Some(weights) = weights {
            let packed = filter.packed.insert(Buffer::zeroed(filter.kernel.packed_len())?);
            filter.kernel.pack(weights, packed)?;
        }
        Ok(filter)
    }

    pub(super) fn packed(&self) -> Option<&[f32]> {
        self.packed.as_deref()
    }

    /// The method and the variant.
    pub(super) fn describe(&self) -> String {
        format!("{} {}", self.kernel.method(), self.kernel.variant())
    }

    /// The workspace of a run whose output is `width` across.
    pub(super) fn workspace_size(&self, width: usize, threads: usize) -> usize {
        let weights = if self.packed.is_some() { 0 } else { self.kernel.packed_len() };
        bytes_for::<f32>(weights)
            + bytes_for::<f32>(self.scratch_len(width).saturating_mul(threads))
    }

    fn scratch_len(&self, width: usize) -> usize {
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
        let packed = match &operands.weights {
            Some(weights) => {
                let packed = workspace.take(self.kernel.packed_len())?;
                self.kernel.pack(weights, packed)?;
                packed
            }
            None => self.packed().unwrap_or_default(),
        };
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
                bias: operands.bias,
                addend: operands.addend.as_ref().map(|addend| addend.window(&cell)).transpose()?,
                activation: operands.activation,
            };
            self.kernel.run(packed, part, scratch)
        })
    }
}
