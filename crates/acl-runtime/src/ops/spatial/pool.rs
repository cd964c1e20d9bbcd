//! Pool.

use acl_kernels::internal::{Encoding, PoolAxis, PoolAxisParams, PoolKernel, has_paired_channels};
use acl_kernels::{Feature, PoolKind};

use super::sliding::{Purpose, Slide, per_axis};
use super::{Sliding, pool_bytes};
use crate::image_axes::Axes;
use crate::numeric::is_quantized;
use crate::operator::prelude::*;
use crate::parallel::parts_for;

options! {
    /// Options of [`Pool`]. The default is global max pooling.
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct PoolOptions {
        /// What is made of a window.
        pub kind: PoolKind = PoolKind::Max,
        /// The size of a window along each spatial axis. Empty means the whole image.
        pub kernel: Vec<usize> = Vec::new(),
        /// Strides, dilations and padding.
        pub sliding: Sliding = Sliding::default(),
        /// Whether the padding counts towards the divisor of a mean.
        pub count_padding: bool = false,
        /// Whether, with `count_padding`, the part of a window that hangs over the padding counts
        /// too.
        pub count_overhang: bool = false,
        /// Whether max pooling has a second output: the `i64` position of each first maximum in
        /// `src`, flattened in the order batch, channel, spatial axes.
        pub indices: bool = false,
        /// Whether those positions take the spatial axes in reverse, as ONNX's `storage_order`
        /// does.
        pub column_major_indices: bool = false,
    }
}

/// Pooling over one, two or three spatial axes: of [floats](crate::ops#real-types), and for the
/// maximum also of plain bytes. Tensors whose channels are innermost in memory are fastest.
///
/// As in ONNX Runtime, a window may be longer than the padded input. By less than a stride, that
/// axis has one output, and by less than two strides it has none.
///
/// ```
/// use acl_runtime::ops::{Pool, PoolOptions, Sliding};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let src = TensorView::new(&[1.0f32, 5.0, 4.0, 2.0], [1, 1, 4])?;
/// let options = PoolOptions::default().kernel([2]).sliding(Sliding::default().strides([2]));
/// let mut dst = Tensor::zeros(Pool::validate(src.info(), &options)?)?;
/// Pool::new(&ctx, src.info(), &options)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [5.0, 4.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pool {
    kernel: PoolKernel,
    /// For maxima of f16, on a CPU that compares them as they are.
    half: Option<PoolKernel>,
    options: PoolOptions,
}

pub(crate) struct PoolPlan {
    axes: Axes,
    windows: [PoolAxis; 3],
    dst: TensorInfo,
}

fn is_plain_bytes(info: &TensorInfo) -> bool {
    matches!(info.data_type(), DataType::U8 | DataType::I8) && !is_quantized(info)
}

fn geometry(src: &TensorInfo, options: &PoolOptions) -> Result<PoolPlan> {
    let is_max = options.kind == PoolKind::Max;
    if !(is_max && is_plain_bytes(src)) {
        expect_float("src", src)?;
    }
    ensure!(is_max || !options.indices, "only max pooling has indices");
    ensure!(options.kind != PoolKind::Norm { p: 0 }, "the order of a norm must be positive");
    let axes = Axes::of(src)?;
    let [batch, size @ .., channels] = axes.dims(src)?;
    let kernel = match options.kernel.is_empty() {
        true => size,
        false => per_axis("the kernel's sizes", &options.kernel, axes.spatial(), 1)?,
    };
    let mut slides = options.sliding.slides(axes.spatial(), kernel)?;
    let [depth, height, width] = options.sliding.windows(&mut slides, size, Purpose::Pooling)?;
    let along = |i: usize| {
        let (slide, size) = (slides[i], size[i] as isize);
        let [before, after] = slide.pads.map(|pad| pad as isize);
        let after = if options.count_overhang { after + slide.extent() as isize } else { after };
        let counted = if options.count_padding { -before..size + after } else { 0..size };
        let Slide { taps, stride, dilation, .. } = slide;
        PoolAxis::new(PoolAxisParams { taps, stride, dilation, origin: -before, counted })
    };
    let dst = axes.result(src, [batch, depth, height, width, channels], src.data_type())?;
    Ok(PoolPlan { axes, windows: [along(0)?, along(1)?, along(2)?], dst })
}

impl Pool {
    /// Checks `src` and describes the result. Indices have the same shape.
    pub fn validate(src: &TensorInfo, options: &PoolOptions) -> Result<TensorInfo> {
        named(Self::NAME, || Ok(geometry(src, options)?.dst))
    }

    /// Picks the kernel.
    pub fn new(ctx: &Context, src: &TensorInfo, options: &PoolOptions) -> Result<Self> {
        Self::validate(src, options)?;
        // Every variant gives the same maxima and means.
        let is_exact = matches!(options.kind, PoolKind::Max | PoolKind::Average);
        let kernel = PoolKernel::select(if is_exact { ctx.cpu() } else { cpu_for(ctx.cpu(), src) });
        let suits_half = (options.kind, src.data_type()) == (PoolKind::Max, DataType::F16);
        let half = (suits_half && ctx.cpu().has(Feature::Fp16))
            .then(|| PoolKernel::select_half(ctx.cpu()));
        configured(Self { kernel, half, options: options.clone() }, (src, options))
    }

    run_methods! {
        /// Pools without indices.
        run(src) -> (dst);
        /// Pools with indices.
        run_with_indices(src) -> (dst, indices);
    }

    /// The maximum and its position, one element at a time.
    fn search(&self, PoolPlan { axes, windows, .. }: &PoolPlan, run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst, indices]), ctx) = (run.operands(), run.ctx);
        let (src, dst, indices) = (axes.view(src)?, axes.view_mut(dst)?, axes.view_mut(indices)?);
        let (dims, work) = (src.shape(), 16 * dst.info().element_count());
        let grid = Grid::new(dst.shape()).cut_until(parts_for(ctx.threads()), 0..5);
        let tiles = (Tiles::new(dst, grid)?, Tiles::new(indices, grid)?);
        let order =
            if self.options.column_major_indices { [0, 4, 3, 2, 1] } else { [0, 4, 1, 2, 3] };
        ctx.for_each(work, tiles, |((cell, mut dst), (_, mut indices))| {
            for (output, place) in cell.indices().zip(Window::from(dst.shape()).indices()) {
                let spans =
                    [0, 1, 2].map(|i| windows[i].within(output[1 + i], 0..dims[1 + i] as isize));
                let (mut best, mut position) = (f32::NEG_INFINITY, -1);
                for tap in Window::from(Shape::new(spans.map(|(_, count)| count))?).indices() {
                    let [z, y, x] =
                        [0, 1, 2].map(|i| spans[i].0 as usize + tap[i] * windows[i].dilation);
                    let at = [output[0], z, y, x, output[4]];
                    let value = src.get::<f32>(&at)?;
                    if position < 0 || value > best || (value.is_nan() && !best.is_nan()) {
                        (best, position) =
                            (value, order.iter().fold(0, |flat, &i| flat * dims[i] + at[i]) as i64);
                    }
                }
                dst.set(&place, best)?;
                indices.set(&place, position)?;
            }
            Ok(())
        })
    }
}

impl Definition for Pool {
    const NAME: &str = "Pool";
    type Plan = PoolPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<PoolPlan> {
        let [src] = planner.inputs()?;
        let geometry = geometry(src, &self.options)?;
        let usual = geometry.axes.channels_innermost(geometry.dst.clone())?;
        let dst = planner.output("dst", usual.clone())?;
        if self.options.indices {
            planner.output("indices", usual.dense_like(usual.shape(), DataType::I64)?)?;
        }
        let keeps_bytes = is_plain_bytes(src)
            || Encoding::of(src).is_bytes() && Encoding::of(src) == Encoding::of(&dst);
        let has_pairs = |info: &TensorInfo| {
            info.data_type() == DataType::F16
                && geometry.axes.info(info).is_ok_and(|image| has_paired_channels(&image))
        };
        let keeps_halves = self.half.is_some() && has_pairs(src) && has_pairs(&dst);
        let is_plain_max = self.options.kind == PoolKind::Max && !self.options.indices;
        let keeps_type = is_plain_max && (keeps_bytes || keeps_halves);
        let staging =
            geometry.axes.staging(if keeps_type { Staging::ROWS } else { Staging::F32_ROWS });
        planner.stage_input(0, staging);
        planner.stage_output(0, staging);
        Ok(geometry)
    }

    fn compute(&self, plan: &PoolPlan, run: &mut Run<'_>) -> Result<()> {
        if self.options.indices {
            return self.search(plan, run);
        }
        let PoolPlan { axes, windows, .. } = plan;
        let (src, dst) = (axes.view(run.input(0))?, axes.view_mut(run.output(0))?);
        let cost = windows.iter().map(|axis| axis.taps).fold(1, usize::saturating_mul).div_ceil(2);
        // Pairs of channels must not be parted.
        let (kernel, whole): (_, &[usize]) = match (src.info().data_type(), self.half) {
            (DataType::F32, _) => (self.kernel, &[]),
            (DataType::F16, Some(half)) => (half, &[4]),
            _ => return pool_bytes::max(run.ctx, windows, &src, dst, cost),
        };
        run.ctx.for_each_tile(dst, whole, cost, &|cell, tile| {
            let src = src.narrow(0, cell[0].range())?.narrow(4, cell[4].range())?;
            let corner = [1, 2, 3].map(|axis| cell[axis].start());
            kernel.run(self.options.kind, windows, &src, corner, tile)
        })
    }

    fn variant(&self) -> String {
        if self.options.indices { "portable" } else { self.half.unwrap_or(self.kernel).name() }
            .into()
    }
}
