//! ConvChain.

use std::ops::Range;

use acl_core::internal::{Grid, Slots, Tiles, ensure};
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::internal::ConvPart;

use super::Conv;
use super::float_filter::FloatFilter;
use crate::operator::{configured, expect_infos, named};
use crate::ops::narrow::check_term;
use crate::ops::{InF32, sort_inputs, staging};
use crate::workspace::{Workspace, bytes_for};
use crate::{Context, Operator};

const NAME: &str = "ConvChain";

/// Convolutions that each feed the next, run together in bands of rows that stay in cache.
///
/// It is for a pointwise, a depthwise and a pointwise layer on large images, whose wide tensors
/// in between would otherwise travel to memory and back. The result has the same bits as that of
/// the layers run one by one, which is also how they run when that is faster.
///
/// The inputs of [`execute`](Operator::execute) are `src`, and the last layer's residual if it
/// has one.
#[derive(Debug)]
pub struct ConvChain {
    layers: Vec<Conv>,
    /// The bytes of cache that one thread's bands may fill.
    budget: usize,
}

/// One layer in one run.
#[derive(Clone, Copy, Default)]
struct Stage {
    origin: [isize; 3],
    /// Its output.
    dims: [usize; 5],
    /// The most rows of its output that a band needs.
    rows: usize,
}

impl Stage {
    fn row_len(&self) -> usize {
        self.dims[3] * self.dims[4]
    }
}

/// The stages of one run, and the memory of one thread.
struct Banding {
    stages: [Stage; ConvChain::MAX_LAYERS],
    scratch_len: usize,
    slot_len: usize,
}

/// Some rows of a stage's output, for one image.
#[derive(Default)]
struct Band<'a> {
    data: &'a mut [f32],
    rows: Range<usize>,
}

impl ConvChain {
    /// The most layers in a chain.
    pub const MAX_LAYERS: usize = 4;

    /// Checks that the layers are of `f32` with constant weights and biases, that only the last has a
    /// residual, and that each accepts what it is given. It describes the result.
    pub fn validate(src: &TensorInfo, layers: &[Conv]) -> Result<TensorInfo> {
        named(NAME, || {
            ensure!(
                (1..=Self::MAX_LAYERS).contains(&layers.len()),
                "it takes 1 to {} layers",
                Self::MAX_LAYERS
            );
            validate::data_type("src", src, &[DataType::F32])?;
            layers.iter().enumerate().try_fold(src.clone(), |src, (index, layer)| {
                let constant = layer.filter.is_packed() && !layer.bias.is_run_time();
                ensure!(constant, "layer {index} must have constant weights and bias");
                ensure!(
                    !layer.options.residual || index + 1 == layers.len(),
                    "layer {index} cannot have a residual"
                );
                Ok(layer.check(&src, [None; 3])?.dst)
            })
        })
    }

    /// Takes over the layers.
    pub fn new(ctx: &Context, src: &TensorInfo, layers: Vec<Conv>) -> Result<Self> {
        Self::validate(src, &layers)?;
        configured(Self { layers, budget: ctx.cpu().caches().l2 * 2 / 5 }, src)
    }

    /// Runs without a residual.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Runs with the last layer's residual.
    pub fn run_with_residual(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        residual: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, residual], &mut [dst]))
    }

    fn last(&self) -> &Conv {
        &self.layers[self.layers.len() - 1]
    }

    /// The filter of a layer that runs in bands.
    fn float(&self, index: usize) -> &FloatFilter {
        self.layers[index].filter.as_float().expect("only filters of f32 run in bands")
    }

    /// Each layer with its input and its output, the latter with channels innermost.
    fn walk(
        &self,
        src: &TensorInfo,
        mut visit: impl FnMut(usize, &TensorInfo, [isize; 3], &TensorInfo) -> Result<()>,
    ) -> Result<TensorInfo> {
        self.layers.iter().enumerate().try_fold(src.clone(), |src, (index, layer)| {
            let geometry = layer.check(&src, [None; 3])?;
            let dst = layer.axes.channels_innermost(geometry.dst)?;
            visit(index, &src, geometry.origin, &dst).map(|()| dst)
        })
    }

    /// How to run in bands, unless the layers are better run one by one.
    fn banding(&self, src: &TensorInfo, threads: usize) -> Result<Option<Banding>> {
        let (mut stages, count) = ([Stage::default(); Self::MAX_LAYERS], self.layers.len());
        let (mut possible, mut scratch_len, mut between) = (true, 0, 0usize);
        self.walk(src, |index, _, origin, dst| {
            let (layer, dims) = (&self.layers[index], self.layers[index].axes.dims(dst)?);
            let float = layer.filter.as_float();
            // The rounding of a transform depends on where its tiles start.
            possible &= float.is_some_and(|float| !float.kernel.is_transformed())
                && layer.repeats == 1
                && layer.axes.spatial() == 2
                && !dst.is_empty();
            scratch_len =
                scratch_len.max(float.map_or(0, |float| float.kernel.scratch_len(dims[3])));
            between += if index + 1 < count { dst.storage_bytes() } else { 0 };
            stages[index] = Stage { origin, dims, rows: 0 };
            Ok(())
        })?;
        // Each thread computes again the rows that it shares with its neighbours.
        let [batch, _, height, ..] = stages[count - 1].dims;
        if !possible || between / threads <= 2 * self.budget || batch * height < 4 * threads {
            return Ok(None);
        }
        let mut bands_len = |rows: usize| {
            stages[count - 1].rows = rows;
            (1..count).rev().fold(0, |len, index| {
                let span = self.layers[index].filter.shape().span(1, stages[index].rows);
                stages[index - 1].rows = span.min(stages[index - 1].dims[2]);
                len + (stages[index - 1].rows * stages[index - 1].row_len()).next_multiple_of(16)
            })
        };
        let rows =
            (2..=height).take_while(|&rows| bands_len(rows) <= self.budget / 4).last().unwrap_or(1);
        let scratch_len = scratch_len.min(usize::MAX / 2).next_multiple_of(16);
        Ok(Some(Banding { slot_len: bands_len(rows) + scratch_len, stages, scratch_len }))
    }

    fn workspace(
        &self,
        src: &TensorInfo,
        residual: Option<&TensorInfo>,
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        if let Some(banding) = self.banding(src, threads)? {
            let axes = &self.last().axes;
            let residual =
                residual.map(|info| axes.info(&info.broadcast_to(dst.shape())?)).transpose()?;
            let staged = InF32::ROWS.total(residual.iter().chain([&axes.info(dst)?]));
            return Ok(staged
                + self.float(0).source_staging().bytes(&self.layers[0].axes.info(src)?)
                + bytes_for::<f32>(banding.slot_len.saturating_mul(threads)));
        }
        let (mut between, mut most) = (0, 0);
        self.walk(src, |index, src, _, output| {
            let is_last = index + 1 == self.layers.len();
            between += if is_last { 0 } else { staging::copy_bytes(output) };
            let (residual, dst) = if is_last { (residual, dst) } else { (None, output) };
            most = most.max(self.layers[index].workspace(
                src,
                [None, None, residual],
                dst,
                threads,
            )?);
            Ok(())
        })?;
        Ok(between + most)
    }

    /// Runs `layers` one by one.
    fn run_each(
        layers: &[Conv],
        ctx: &Context,
        src: &TensorView<'_>,
        residual: Option<&TensorView<'_>>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
        threads: usize,
    ) -> Result<()> {
        let (layer, later) = (&layers[0], &layers[1..]);
        let geometry = layer.check(src.info(), [None; 3])?;
        let src = (src, geometry.origin);
        if later.is_empty() {
            return layer.compute(ctx, src, [None, None, residual], dst, workspace, threads);
        }
        let info = layer.axes.channels_innermost(geometry.dst)?;
        let mut between = TensorViewMut::from_bytes(workspace.take(info.storage_bytes())?, info)?;
        layer.compute(ctx, src, [None; 3], between.view_mut(), workspace.reborrow(), threads)?;
        Self::run_each(later, ctx, &between.view(), residual, dst, workspace, threads)
    }

    /// Writes the rows from `first` on of the stage that follows `bands`, for the image `src`.
    fn produce(
        &self,
        stages: &[Stage],
        src: &TensorView<'_>,
        bands: &mut [Band<'_>],
        (first, dst, addend): (usize, TensorViewMut<'_>, Option<TensorView<'_>>),
        scratch: &mut [f32],
    ) -> Result<()> {
        let index = bands.len();
        let (layer, mut origin) = (&self.layers[index], stages[index].origin);
        let (kernel, packed) =
            (&self.float(index).kernel, self.float(index).packed().unwrap_or_default());
        origin[1] += (first * kernel.shape().strides[1]) as isize;
        let input = match bands.split_last_mut() {
            None => src.clone(),
            Some((band, earlier)) => {
                let stage = &stages[index - 1];
                let clamp = |row: isize| row.clamp(0, stage.dims[2] as isize) as usize;
                let needed = clamp(origin[1])
                    ..clamp(origin[1] + kernel.shape().span(1, dst.shape()[2]) as isize);
                let dims = |rows: usize| [1, 1, rows, stage.dims[3], stage.dims[4]];

                // Rows that the previous band had too move to the front.
                let (row_len, kept) = (stage.row_len(), band.rows.end.saturating_sub(needed.start));
                band.data
                    .copy_within((band.rows.len() - kept) * row_len..band.rows.len() * row_len, 0);
                if needed.len() > kept {
                    let fresh = TensorViewMut::new(
                        &mut band.data[kept * row_len..needed.len() * row_len],
                        dims(needed.len() - kept),
                    )?;
                    self.produce(
                        stages,
                        src,
                        earlier,
                        (needed.start + kept, fresh, None),
                        scratch,
                    )?;
                }
                origin[1] -= needed.start as isize;
                band.rows = needed;
                TensorView::new(&band.data[..band.rows.len() * row_len], dims(band.rows.len()))?
            }
        };
        let bias = layer.bias.view(None).map(|bias| bias.as_slice()).transpose()?;
        let part = ConvPart {
            src: input,
            dst,
            origin,
            first_channel: 0,
            bias,
            addend,
            activation: layer.options.activation,
        };
        kernel.run(packed, part, scratch)
    }

    /// Runs in bands, on views in the kernels' form.
    fn run_bands(
        &self,
        ctx: &Context,
        banding: &Banding,
        src: &TensorView<'_>,
        addend: Option<&TensorView<'_>>,
        dst: TensorViewMut<'_>,
        slots: Slots<'_, f32>,
    ) -> Result<()> {
        let (stages, last) = (&banding.stages, self.layers.len() - 1);
        let grid = Grid::new(dst.shape()).cut(0, usize::MAX).cut_until(slots.count(), [2]);
        ctx.for_each_with(slots, Tiles::new(dst, grid)?, |(cell, mut tile), slot| {
            let (scratch, mut memory) = slot.split_at_mut(banding.scratch_len);
            let mut bands: [Band<'_>; Self::MAX_LAYERS] = Default::default();
            for (band, stage) in bands[..last].iter_mut().zip(stages) {
                (band.data, memory) =
                    memory.split_at_mut((stage.rows * stage.row_len()).next_multiple_of(16));
            }
            let (src, addend) = (
                src.narrow(0, cell[0].range())?,
                addend.map(|addend| addend.window(&cell)).transpose()?,
            );
            let height = tile.shape()[2];
            for top in (0..height).step_by(stages[last].rows) {
                let rows = top..height.min(top + stages[last].rows);
                let addend =
                    addend.as_ref().map(|addend| addend.narrow(2, rows.clone())).transpose()?;
                let output = (cell[2].start() + top, tile.view_mut().narrow(2, rows)?, addend);
                self.produce(stages, &src, &mut bands[..last], output, scratch)?;
            }
            Ok(())
        })
    }

    fn check(&self, src: &TensorInfo, residual: Option<&TensorInfo>) -> Result<TensorInfo> {
        let dst = self.walk(src, |_, _, _, _| Ok(()))?;
        if let Some(residual) = residual {
            check_term("residual", residual)?;
            named("residual", || residual.broadcast_to(dst.shape()))?;
        }
        Ok(dst)
    }
}

impl Operator for ConvChain {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.layers.iter().map(Conv::kernel).collect::<Vec<_>>().join(", ")
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || {
            let ([src], [residual]) = sort_inputs(inputs, [self.last().options.residual])?;
            Ok(vec![self.check(src, residual)?])
        })
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        named(NAME, || {
            let (([src], [residual]), [dst]) =
                (sort_inputs(inputs, [self.last().options.residual])?, expect_infos(outputs)?);
            // Fewer threads may run in bands where more do not.
            Ok(self
                .workspace(src, residual, dst, threads.max(1))?
                .max(self.workspace(src, residual, dst, 1)?))
        })
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let mut total = 0u64;
        let add = |index: usize, _: &TensorInfo, _, dst: &TensorInfo| {
            total = total.saturating_add(self.layers[index].flops_for(dst));
            Ok(())
        };
        inputs.first().and_then(|src| self.walk(src, add).ok()).map_or(0, |_| total)
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let (([src], [residual]), [dst]) =
                (sort_inputs(pack.inputs, [self.last().options.residual])?, pack.take_outputs()?);
            let (residual_info, threads) = (residual.map(TensorView::info), ctx.threads());
            validate::matches("dst", dst.info(), &self.check(src.info(), residual_info)?)?;
            let mut lease = ctx.lease(
                pack.workspace,
                self.workspace(src.info(), residual_info, dst.info(), threads)?,
            )?;
            let mut workspace = lease.workspace();
            let Some(banding) = self.banding(src.info(), threads)? else {
                return Self::run_each(&self.layers, ctx, src, residual, dst, workspace, threads);
            };
            let src = self.layers[0].axes.view(src)?;
            let src = self.float(0).source_staging().read(ctx, src, &mut workspace)?;
            let addend = self.last().addend(residual, &dst)?;
            let addend =
                addend.map(|view| InF32::ROWS.read(ctx, view, &mut workspace)).transpose()?;
            let slots = Slots::new(
                workspace.take(banding.slot_len.saturating_mul(threads))?,
                banding.slot_len,
                threads,
            );
            InF32::ROWS.write(ctx, self.last().axes.view_mut(dst)?, workspace, |dst, _| {
                self.run_bands(ctx, &banding, &src, addend.as_ref(), dst, slots)
            })
        })
    }
}
