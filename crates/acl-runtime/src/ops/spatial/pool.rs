//! Pool.

use acl_kernels::internal::{
    Encoding, Fold, PoolAxis, PoolAxisParams, PoolKernel, has_paired_channels,
};
use acl_kernels::{Feature, PoolKind};

use super::sliding::{Purpose, Slide, per_axis};
use super::{Sliding, pool_bytes, pool_indices};
use crate::engine::Reducer;
use crate::image_axes::Axes;
use crate::numeric::is_quantized;
use crate::operator::prelude::*;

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
/// maximum also of plain bytes. Tensors of many channels are fastest with those innermost in memory.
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

/// With fewer channels, vectors run along the width of each plane, if that is adjacent.
const FEW_CHANNELS: usize = 8;

pub(crate) struct Geometry {
    axes: Axes,
    windows: [PoolAxis; 3],
    dst: TensorInfo,
}

#[allow(clippy::large_enum_variant, reason = "a run must not allocate")]
pub(crate) enum Method {
    /// With the channels innermost.
    Pixels,
    /// One channel at a time.
    Planes,
    /// Each plane is one window, and these are the totals.
    Reduce(TensorReservation),
    /// For the maxima and their indices, which go to this tensor if they are no output.
    Search(Option<TensorReservation>),
}

fn is_plain_bytes(info: &TensorInfo) -> bool {
    matches!(info.data_type(), DataType::U8 | DataType::I8) && !is_quantized(info)
}

fn geometry(src: &TensorInfo, options: &PoolOptions) -> Result<Geometry> {
    let is_max = options.kind == PoolKind::Max;
    if !is_max {
        expect_float("src", src)?;
    } else if !is_plain_bytes(src) {
        expect_real("src", src)?;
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
    Ok(Geometry { axes, windows: [along(0)?, along(1)?, along(2)?], dst })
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

    /// Pools whole planes, as a reduction of their rows.
    fn reduce(&self, totals: &TensorReservation, axes: Axes, run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst]), totals) = (run.operands(), run.claim(totals)?);
        let (info, totals, spatial) =
            (totals.info().clone(), totals.into_slice()?, axes.spatial_set());
        let is_mean = self.options.kind == PoolKind::Average;
        let fold = if is_mean { Fold::Sum } else { Fold::Max };
        Reducer::new(run.ctx.cpu()).run::<f32>(run.ctx, fold, src, spatial, None, totals)?;
        if is_mean {
            let count = spatial.count(src.info()) as f32;
            totals.iter_mut().for_each(|total| *total /= count);
        }
        copy_strided(run.ctx, &TensorView::with_info(totals, info)?, dst)
    }
}

impl Definition for Pool {
    const NAME: &str = "Pool";
    type Plan = (Geometry, Method);

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let [src] = planner.inputs()?;
        let geometry @ Geometry { axes, .. } = geometry(src, &self.options)?;
        let (image, kind) = (axes.info(src)?, self.options.kind);
        let has_planes = image.strides()[3] == 1 && image.shape()[4] > 1 && image.shape()[3] > 1;
        // The more channels there are, the longer a line must be to repay its start.
        let (width, channels) = (image.shape()[3], image.shape()[4]);
        let is_planar =
            has_planes && channels < FEW_CHANNELS.min(width / 16 + 1) && !is_quantized(src);
        // No kernel takes f64.
        let is_double = src.data_type() == DataType::F64;
        let searches = self.options.indices || is_double;
        let usual = match searches || is_planar {
            true => geometry.dst.clone().with_memory_order(&axes.planar_order())?,
            false => axes.channels_innermost(geometry.dst.clone())?,
        };
        let dst = planner.output("dst", usual.clone())?;
        if searches {
            let planes = Staging::CONTIGUOUS.in_order(&axes.planar_order());
            planner.stage_all(if is_double { planes } else { planes.of(DataType::F32) });
            let indices = usual.dense_like(usual.shape(), DataType::I64)?;
            if !self.options.indices {
                return Ok((
                    geometry,
                    Method::Search(Some(planner.budget.reserve_tensor(indices))),
                ));
            }
            planner.output("indices", indices)?;
            planner.stage_output(1, planes);
            return Ok((geometry, Method::Search(None)));
        }
        let is_whole = |i: usize| {
            let PoolAxisParams { taps, dilation, origin, .. } = *geometry.windows[i];
            (taps, dilation, origin) == (image.shape()[1 + i], 1, 0)
        };
        let is_global = axes.dims(&dst)?[1..4] == [1; 3] && (0..3).all(is_whole);
        let is_fold = matches!(kind, PoolKind::Max | PoolKind::Average);
        if has_planes && is_global && is_fold && src.data_type() == DataType::F32 {
            let totals = axes.spatial_set().totals_info(src, DataType::F32)?;
            return Ok((geometry, Method::Reduce(planner.budget.reserve_tensor(totals))));
        }

        let keeps_bytes = is_plain_bytes(src)
            || Encoding::of(src).is_bytes() && Encoding::of(src) == Encoding::of(&dst);
        let has_pairs = |info: &TensorInfo| {
            info.data_type() == DataType::F16
                && axes.info(info).is_ok_and(|image| has_paired_channels(&image))
        };
        let keeps_halves = self.half.is_some() && has_pairs(src) && has_pairs(&dst);
        let keeps_type = kind == PoolKind::Max && (keeps_bytes || keeps_halves);
        // A plane of bytes is quicker as floats than a few channels are as bytes.
        let (staging, method) = match (is_planar, keeps_type) {
            (true, _) => (Staging::F32_ROWS.in_order(&axes.planar_order()), Method::Planes),
            (false, true) => (axes.staging(Staging::ROWS), Method::Pixels),
            (false, false) => (axes.staging(Staging::F32_ROWS), Method::Pixels),
        };
        planner.stage_all(staging);
        Ok((geometry, method))
    }

    fn compute(&self, (geometry, method): &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let Geometry { axes, windows, .. } = geometry;
        match method {
            Method::Search(room) => {
                let indices =
                    room.as_ref().map(|it| run.claim(it)).unwrap_or_else(|| Ok(run.output(1)))?;
                let search = match run.input(0).info().data_type() {
                    DataType::F64 => pool_indices::search::<f64, u64>,
                    _ => pool_indices::search::<f32, u32>,
                };
                return search(*axes, windows, self.options.column_major_indices, indices, run);
            }
            Method::Reduce(totals) => return self.reduce(totals, *axes, run),
            Method::Pixels | Method::Planes => {}
        }
        let (src, dst) = (axes.view(run.input(0))?, axes.view_mut(run.output(0))?);
        let cost = windows.iter().map(|axis| axis.taps).fold(1, usize::saturating_mul).div_ceil(2);
        // Pairs of channels must not be parted.
        let (kernel, whole): (_, &[usize]) = match (src.info().data_type(), self.half) {
            (DataType::F32, _) => (self.kernel, &[]),
            (DataType::F16, Some(half)) => (half, &[4]),
            _ => return pool_bytes::max(run.ctx, windows, &src, dst, cost),
        };
        run.ctx.for_each_tile(dst, whole, cost, &|cell, mut tile| {
            let src = src.narrow(0, cell[0].range())?.narrow(4, cell[4].range())?;
            let corner = [1, 2, 3].map(|axis| cell[axis].start());
            if let Method::Pixels = method {
                return kernel.run(self.options.kind, windows, &src, corner, tile);
            }
            (0..src.shape()[4]).try_for_each(|channel| {
                let (src, plane) = (src.narrow(4, channel..channel + 1)?, channel..channel + 1);
                kernel.run(
                    self.options.kind,
                    windows,
                    &src,
                    corner,
                    tile.view_mut().narrow(4, plane)?,
                )
            })
        })
    }

    fn variant(&self) -> String {
        if self.options.indices { "portable" } else { self.half.unwrap_or(self.kernel).name() }
            .into()
    }
}
