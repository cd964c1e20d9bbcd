//! Pool.

use acl_core::internal::{Grid, Tiles, ensure};
use acl_core::{
    DataType, Quantization, Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut,
    Window, validate,
};
use acl_kernels::PoolKind;
use acl_kernels::internal::{PoolAxis, PoolAxisParams, PoolKernel};

use super::axes::Axes;
use super::sliding::per_axis;
use super::{Sliding, pool_bytes};
use crate::numeric::{cpu_for, is_quantized};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{InF32, expect_float, expect_output};
use crate::parallel::parts_for;
use crate::{Context, Operator};

const NAME: &str = "Pool";

/// Options of [`Pool`]. The default is global max pooling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolOptions {
    /// What is made of a window.
    pub kind: PoolKind,
    /// The size of a window along each spatial axis. Empty means the whole image.
    pub kernel: Vec<usize>,
    /// Strides, dilations and padding.
    pub sliding: Sliding,
    /// Whether the padding counts towards the divisor of a mean.
    pub count_padding: bool,
    /// Whether, with `count_padding`, the part of a window that hangs over the padding counts too.
    pub count_overhang: bool,
    /// Whether max pooling has a second output: the `i64` position of each first maximum in
    /// `src`, flattened in the order batch, channel, spatial axes.
    pub indices: bool,
    /// Whether those positions take the spatial axes in reverse, as ONNX's `storage_order` does.
    pub column_major_indices: bool,
}

setters!(PoolOptions {
    kind: PoolKind,
    kernel: impl Into<Vec<usize>>,
    sliding: Sliding,
    count_padding: bool,
    count_overhang: bool,
    indices: bool,
    column_major_indices: bool
});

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
    options: PoolOptions,
}

struct Geometry {
    axes: Axes,
    windows: [PoolAxis; 3],
    dst: TensorInfo,
}

fn is_plain_bytes(info: &TensorInfo) -> bool {
    matches!(info.data_type(), DataType::U8 | DataType::I8) && !is_quantized(info)
}

fn geometry(src: &TensorInfo, options: &PoolOptions) -> Result<Geometry> {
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
    let (slides, [depth, height, width]) =
        options.sliding.resolve_for_pooling(axes.spatial(), kernel, size)?;
    let along = |i: usize| {
        let (slide, size) = (slides[i], size[i] as isize);
        let [before, after] = slide.pads.map(|pad| pad as isize);
        let after = if options.count_overhang { after + slide.extent() as isize } else { after };
        let counted = if options.count_padding { -before..size + after } else { 0..size };
        PoolAxis::new(PoolAxisParams {
            taps: slide.taps,
            stride: slide.stride,
            dilation: slide.dilation,
            origin: -before,
            counted,
        })
    };
    Ok(Geometry {
        axes,
        windows: [along(0)?, along(1)?, along(2)?],
        dst: axes.result(src, [batch, depth, height, width, channels], src.data_type())?,
    })
}

impl Pool {
    /// Checks `src` and describes the result. Indices have the same shape.
    pub fn validate(src: &TensorInfo, options: &PoolOptions) -> Result<TensorInfo> {
        named(NAME, || Ok(geometry(src, options)?.dst))
    }

    /// Picks the kernel.
    pub fn new(ctx: &Context, src: &TensorInfo, options: &PoolOptions) -> Result<Self> {
        Self::validate(src, options)?;
        // Every variant gives the same maxima and means.
        let is_exact = matches!(options.kind, PoolKind::Max | PoolKind::Average);
        configured(
            Self {
                kernel: PoolKernel::select(if is_exact { ctx.cpu() } else { cpu_for(ctx, src) }),
                options: options.clone(),
            },
            (src, options),
        )
    }

    /// Pools without indices.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Pools with indices.
    pub fn run_with_indices(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        dst: TensorViewMut<'_>,
        indices: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst, indices]))
    }

    fn workspace(&self, src: &TensorInfo, dst: &TensorInfo) -> Result<usize> {
        let axes = Axes::of(src)?;
        Ok(InF32::ROWS.total([&axes.info(src)?, &axes.info(dst)?]))
    }

    /// The maximum and its position, one element at a time.
    fn search(
        &self,
        ctx: &Context,
        windows: &[PoolAxis; 3],
        src: &TensorView<'_>,
        (dst, indices): (TensorViewMut<'_>, TensorViewMut<'_>),
    ) -> Result<()> {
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

impl Operator for Pool {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        if self.options.indices { "portable" } else { self.kernel.name() }.into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || {
            let [src] = expect_infos(inputs)?;
            let Geometry { axes, dst, .. } = geometry(src, &self.options)?;
            let dst = axes.channels_innermost(dst)?;
            let indices = dst.dense_like(dst.shape(), DataType::I64)?;
            Ok(if self.options.indices { vec![dst, indices] } else { vec![dst] })
        })
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        _: usize,
    ) -> Result<usize> {
        named(NAME, || {
            outputs.first().map_or(Ok(0), |dst| self.workspace(&expect_infos::<1>(inputs)?[0], dst))
        })
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let [src] = pack.expect_inputs()?;
            let Geometry { axes, windows, dst: expected } = geometry(src.info(), &self.options)?;
            let (dst, indices) = if self.options.indices {
                let [dst, indices] = pack.take_outputs()?;
                validate::matches(
                    "indices",
                    indices.info(),
                    &TensorInfo::new(expected.shape(), DataType::I64)?,
                )?;
                (dst, Some(axes.view_mut(indices)?))
            } else {
                let [dst] = pack.take_outputs()?;
                (dst, None)
            };
            expect_output("dst", dst.info(), &expected)?;
            let mut lease = ctx.lease(pack.workspace, self.workspace(src.info(), dst.info())?)?;
            let (mut src, mut dst) = (axes.view(src)?, axes.view_mut(dst)?);
            let cost = windows
                .iter()
                .fold(1usize, |taps, axis| taps.saturating_mul(axis.taps))
                .div_ceil(2);
            let is_plain_max = self.options.kind == PoolKind::Max && indices.is_none();
            if is_plain_max && pool_bytes::suits(src.info(), dst.info()) {
                return pool_bytes::max(ctx, &windows, &src, dst, cost);
            }
            if is_plain_bytes(src.info()) {
                // As quantised numbers, they are converted by the vector kernel.
                let unit = Quantization::per_tensor(1.0, 0)?;
                (src, dst) = (src.with_quantization(unit.clone())?, dst.with_quantization(unit)?);
            }
            let mut workspace = lease.workspace();
            let src = InF32::ROWS.read(ctx, src, &mut workspace)?;
            InF32::ROWS.write(ctx, dst, workspace, |dst, _| {
                if let Some(indices) = indices {
                    return self.search(ctx, &windows, &src, (dst, indices));
                }
                ctx.for_each_tile(dst, &[], cost, &|cell, tile| {
                    let src = src.narrow(0, cell[0].range())?.narrow(4, cell[4].range())?;
                    self.kernel.run(
                        self.options.kind,
                        &windows,
                        &src,
                        [1, 2, 3].map(|i| cell[i].start()),
                        tile,
                    )
                })
            })
        })
    }
}
