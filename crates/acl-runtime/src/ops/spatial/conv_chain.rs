//! ConvChain.

use std::ops::Range;

use acl_kernels::internal::Word;
use bytemuck::cast_slice_mut;

use super::conv::{Conv, ConvPlan, Geometry};
use crate::gemm::{Needs, Operands, check_residual, flops};
use crate::operator::prelude::*;
use crate::workspace::Lease;

const MAX_LAYERS: usize = 4;
const MANY_THREADS: usize = 8;

/// The least cache in which bands of bytes repay the setting up of their output stages.
const MIN_CACHE_FOR_BYTES: usize = 128 << 10;

/// Convolutions that each feed the next, run together in bands of rows that stay in cache.
///
/// It is for a pointwise, a depthwise and a pointwise layer on large images, whose wide tensors
/// in between would otherwise travel to memory and back. The result has the same bits as that of
/// the layers run one by one, which is also how they run when that is faster.
///
/// The inputs of [`execute`](Operator::execute) are `src`, and the last layer's residual if it
/// has one. A workspace suits only the number of threads that it was sized for, as a graph's does.
#[derive(Debug)]
pub struct ConvChain {
    layers: Vec<Conv>,
    /// The bytes of cache that one thread's bands may fill.
    cache_bytes: usize,
}

/// The output of one layer in one run.
#[derive(Clone)]
struct Level {
    /// Where the layer's first window starts.
    origin: [isize; 3],
    /// The whole of it, in the kernels' form.
    info: TensorInfo,
    /// The most rows that a band of it needs.
    rows: usize,
}

type Levels = ArrayVec<Level, MAX_LAYERS>;

impl Level {
    /// The dimensions of so many rows of one image.
    fn dims(&self, rows: usize) -> [usize; 5] {
        [1, 1, rows, self.info.shape()[3], self.info.shape()[4]]
    }

    fn height(&self) -> usize {
        self.info.shape()[2]
    }

    fn row_bytes(&self) -> usize {
        self.dims(1).iter().product::<usize>() * self.info.data_type().size()
    }

    /// The bytes of a band, in whole cache lines.
    fn band_bytes(&self) -> usize {
        (self.rows * self.row_bytes()).next_multiple_of(64)
    }
}

/// Some rows of a level, for one image.
#[derive(Default)]
struct Band<'a> {
    data: &'a mut [u8],
    rows: Range<usize>,
}

/// Rows of a level that are to be computed, from row `first` on.
struct Target<'a> {
    first: usize,
    dst: TensorViewMut<'a>,
    addend: Option<TensorView<'a>>,
}

/// A run in bands.
pub(crate) struct Banded {
    levels: Levels,
    needs: ArrayVec<Needs, MAX_LAYERS>,
    src: Staged,
    addend: Option<Staged>,
    dst: Staged,
    /// For each thread, the kernels' `scratch_len` and then a band of each level but the last.
    slots: SlotReservation<Word>,
    scratch_len: usize,
}

#[allow(clippy::large_enum_variant, reason = "a run must not allocate")]
pub(crate) enum ChainPlan {
    Banded(Banded),
    /// Each layer's plan and its result, unless that is the last, and a workspace that suits any.
    OneByOne(ArrayVec<(ConvPlan, Option<TensorReservation>), MAX_LAYERS>, Reservation<u8>),
}

impl ConvChain {
    /// Takes over the layers. They must be of `f32` or f16, or requantise their bytes, and have
    /// constant weights and biases. Each must accept what it is given, and only the last may have a residual.
    pub fn new(ctx: &Context, src: &TensorInfo, layers: Vec<Conv>) -> Result<Self> {
        named(Self::NAME, || {
            ensure!((1..=MAX_LAYERS).contains(&layers.len()), "it takes 1 to {MAX_LAYERS} layers");
            let mut input = src.clone();
            for (index, conv) in layers.iter().enumerate() {
                let [takes_weights, takes_bias, takes_residual] = conv.layer.optional_inputs();
                let is_constant = !takes_weights && !takes_bias;
                let is_last = index + 1 == layers.len();
                ensure!(is_constant, "layer {index} must have constant weights and bias");
                ensure!(is_last || !takes_residual, "layer {index} cannot have a residual");
                conv.layer.check_src(&input)?;
                if conv.layer.result.is_none() {
                    validate::data_type("src", &input, &[DataType::F32, DataType::F16])?;
                }
                input = conv.geometry(&input, None, None)?.dst;
            }
            configured(Self { layers, cache_bytes: ctx.cpu().caches().l2 * 2 / 5 }, src)
        })
    }

    fn last(&self) -> &Conv {
        &self.layers[self.layers.len() - 1]
    }

    /// Plans a run in bands, unless the layers are better run one by one. Infos are in the
    /// kernels' form.
    fn plan_bands(
        &self,
        mut levels: Levels,
        src: &TensorInfo,
        addend: Option<&TensorInfo>,
        budget: &mut Budget,
    ) -> Option<Banded> {
        let (last, threads) = (self.layers.len() - 1, budget.threads());
        let between: usize = levels[..last].iter().map(|level| level.info.storage_bytes()).sum();
        let (batch, height) = (levels[last].info.shape()[0], levels[last].height());
        // Each thread computes again the rows that it shares with its neighbours. For many threads,
        // that costs less than two more jobs would.
        let pays = match threads {
            ..MANY_THREADS => {
                let is_float = !self.last().layer.src_type.is_integer();
                (is_float || self.cache_bytes >= MIN_CACHE_FOR_BYTES)
                    && between / threads > 2 * self.cache_bytes
                    && batch * height >= 4 * threads
            }
            _ => 2 * batch * height >= 3 * threads,
        };
        let suits = |conv: &Conv| {
            let is_plain = conv.repeats == 1 && conv.axes.spatial() == 2;
            is_plain && conv.gemm.suits_bands(conv.layer.src_type)
        };
        if !pays || levels.iter().any(|it| it.info.is_empty()) || !self.layers.iter().all(suits) {
            return None;
        }

        // Gives the levels the heights that so many rows of the last need, and adds up their bands.
        let mut fit = |rows: usize| {
            levels[last].rows = rows;
            (0..last).rev().fold(0, |bytes, index| {
                let span = self.layers[index + 1].shape.span(1, levels[index + 1].rows);
                levels[index].rows = span.min(levels[index].height());
                bytes + levels[index].band_bytes()
            })
        };
        // Depthwise kernels take rows in pairs, and the first pair is worth more of the cache.
        let share = (batch * height).div_ceil(threads).min(height);
        let room = |rows| self.cache_bytes + if rows == 2 { self.cache_bytes / 2 } else { 0 };
        let rows = (2..=share + 1).step_by(2).take_while(|&rows| fit(rows) <= room(rows)).last();
        let rows = rows.unwrap_or(1);
        let bands_len = fit(rows) / size_of::<Word>();

        // Each band reads the weights again, to spare writing and reading its share of the rest.
        let weights: usize = self.layers.iter().map(|it| it.layer.weights.storage_bytes()).sum();
        if threads < MANY_THREADS && weights / 2 > between / (batch * height) * rows {
            return None;
        }

        let sources = [src].into_iter().chain(levels.iter().map(|level| &level.info));
        let needs: ArrayVec<_, MAX_LAYERS> = (self.layers.iter().zip(sources).zip(&levels))
            .map(|((conv, src), level)| conv.gemm.band_needs(src, &level.dims(level.rows)))
            .collect();
        let scratch_len = needs.iter().map(Needs::serial_len).max()?;
        let mut rows_of = |info| needs[last].rows_of(info).reserve(info, budget);
        let (addend, dst) = (addend.map(&mut rows_of), rows_of(&levels[last].info));
        let src = needs[0].src.reserve(src, budget);
        let slots = budget.reserve_slots(scratch_len.saturating_add(bands_len), threads);
        Some(Banded { levels, needs, src, addend, dst, slots, scratch_len })
    }

    /// Computes a target in the level that follows `bands`, for the image `src`.
    fn produce(
        &self,
        job @ (ctx, plan): (&Context, &Banded),
        src: &TensorView<'_>,
        bands: &mut [Band<'_>],
        Target { first, dst, addend }: Target<'_>,
        scratch: &mut [Word],
    ) -> Result<()> {
        let index = bands.len();
        let (Conv { gemm, layer, shape, .. }, mut origin) =
            (&self.layers[index], plan.levels[index].origin);
        origin[1] += (first * shape.strides[1]) as isize;
        let mut input = src.clone();
        if let Some((band, earlier)) = bands.split_last_mut() {
            let level = &plan.levels[index - 1];
            let span = shape.span(1, dst.shape()[2]) as isize;
            let clamp = |row: isize| row.clamp(0, level.height() as isize) as usize;
            let needed = clamp(origin[1])..clamp(origin[1] + span);
            let info = |rows: usize| encoded_like(level.dims(rows), &level.info);

            // Rows that the previous band had too move to the front.
            let (row, kept) = (level.row_bytes(), band.rows.end.saturating_sub(needed.start));
            let held = band.rows.len();
            band.data.copy_within((held - kept) * row..held * row, 0);
            let data = &mut band.data[..needed.len() * row];
            if needed.len() > kept {
                let dst =
                    TensorViewMut::from_bytes(&mut data[kept * row..], info(needed.len() - kept)?)?;
                let fresh = Target { first: needed.start + kept, dst, addend: None };
                self.produce(job, src, earlier, fresh, scratch)?;
            }
            origin[1] -= needed.start as isize;
            input = TensorView::from_bytes(data, info(needed.len())?)?;
            band.rows = needed;
        }
        let operands =
            Operands { bias: layer.constant_bias(), origin, ..layer.operands(input, addend) };
        gemm.compute_band(ctx, (&plan.needs[index], scratch), &operands, dst)
    }

    fn run_bands(&self, plan: &Banded, run: &mut Run<'_>) -> Result<()> {
        let (ctx, axes, last) = (run.ctx, self.last().axes, self.layers.len() - 1);
        let (dst, levels, alone) = (run.output(0), &plan.levels, ctx.alone());
        let src = self.layers[0].axes.view(run.input(0))?;
        let src = plan.src.read(ctx, &src, &mut run.workspace)?;
        let mut addend = None;
        if let Some(staged) = &plan.addend {
            let whole = axes.view(&run.input(1).broadcast_to(dst.shape())?)?;
            addend = Some(staged.read(ctx, &whole, &mut run.workspace)?);
        }
        let slots = run.claim(&plan.slots)?;

        let compute = |(cell, mut part): (Window, TensorViewMut<'_>), slot: &mut [Word]| {
            let (scratch, memory) = slot.split_at_mut(plan.scratch_len);
            let mut memory = cast_slice_mut(memory);
            let mut bands: [Band<'_>; MAX_LAYERS] = Default::default();
            for (band, level) in bands[..last].iter_mut().zip(levels) {
                (band.data, memory) = memory.split_at_mut(level.band_bytes());
            }
            let src = src.narrow(0, cell[0].range())?;
            let addend = addend.as_ref().map(|addend| addend.window(&cell)).transpose()?;
            let height = part.shape()[2];
            for top in (0..height).step_by(levels[last].rows) {
                let rows = top..height.min(top + levels[last].rows);
                let target = Target {
                    first: cell[2].start() + top,
                    addend: addend.as_ref().map(|it| it.narrow(2, rows.clone())).transpose()?,
                    dst: part.view_mut().narrow(2, rows)?,
                };
                self.produce((&alone, plan), &src, &mut bands[..last], target, scratch)?;
            }
            Ok(())
        };
        plan.dst.write(ctx, axes.view_mut(dst)?, &mut run.workspace, |dst, _| {
            let grid = Grid::new(dst.shape()).cut(0, usize::MAX).cut_until(slots.count(), [2]);
            ctx.for_each_with(slots, Tiles::new(dst, grid)?, compute)
        })
    }
}

impl Definition for ConvChain {
    const NAME: &str = "ConvChain";
    type Plan = ChainPlan;

    fn variant(&self) -> String {
        self.layers.iter().map(Conv::kernel).collect::<Vec<_>>().join(", ")
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<ChainPlan> {
        let ([src], [residual]) = planner.sorted_inputs([self.last().layer.has_residual])?;
        let (axes, count) = (self.last().axes, self.layers.len());
        // The input of each layer, and then the result.
        let mut infos: [_; MAX_LAYERS + 1] = std::array::from_fn(|_| src.clone());
        let mut levels = Levels::new();
        for (index, conv) in self.layers.iter().enumerate() {
            conv.layer.check_src(&infos[index])?;
            let Geometry { origin, dst, .. } = conv.geometry(&infos[index], None, None)?;
            planner.count_flops(flops(&dst, conv.depth()));
            levels.push(Level { origin, info: conv.axes.info(&dst)?, rows: 0 });
            infos[index + 1] = dst;
        }
        residual.map_or(Ok(()), |residual| check_residual("residual", residual, &infos[count]))?;
        let check = |dst: &TensorInfo, usual: &TensorInfo| validate::matches("dst", dst, usual);
        infos[count] = planner.output_checked_by(infos[count].clone(), &check)?;

        let first = self.layers[0].axes.info(src)?;
        levels[count - 1].info = axes.info(&infos[count])?;
        let addend = residual.map(|it| axes.info(&it.broadcast_to(infos[count].shape())?));
        let (addend, budget) = (addend.transpose()?, &mut planner.budget);
        if let Some(banded) = self.plan_bands(levels.clone(), &first, addend.as_ref(), budget) {
            return Ok(ChainPlan::Banded(banded));
        }

        let (mut layers, mut most) = (ArrayVec::new(), 0);
        for (index, Conv { layer, .. }) in self.layers.iter().enumerate() {
            let residual = residual.filter(|_| layer.has_residual).cloned();
            let bias = layer.constant_bias().map(|bias| bias.info().clone());
            let operands = Operands { bias, ..layer.operands(infos[index].clone(), residual) };
            let (dst, mut own) = (&infos[index + 1], Budget::new(budget.threads()));
            let plan =
                self.layers[index].plan_run(operands, levels[index].origin, dst, &mut own)?;
            layers.push((plan, (index + 1 < count).then(|| budget.reserve_tensor(dst.clone()))));
            most = most.max(own.bytes());
        }
        Ok(ChainPlan::OneByOne(layers, budget.reserve(most)))
    }

    fn compute(&self, plan: &ChainPlan, run: &mut Run<'_>) -> Result<()> {
        let (plans, workspace) = match plan {
            ChainPlan::Banded(plan) => return self.run_bands(plan, run),
            ChainPlan::OneByOne(plans, workspace) => (plans, run.claim(workspace)?),
        };
        let mut src = run.input(0).clone();
        for (conv @ Conv { layer, .. }, (plan, between)) in self.layers.iter().zip(plans) {
            let (mut dst, mut lease) = (run.target(between)?, Lease::Lent(workspace));
            let residual = run.optional_input(1).filter(|_| layer.has_residual).cloned();
            let operands =
                Operands { bias: layer.constant_bias(), ..layer.operands(src, residual) };
            if !dst.info().is_empty() {
                conv.compute_run(run.ctx, plan, operands, dst.view_mut(), lease.workspace())?;
            }
            src = dst.into_view();
        }
        Ok(())
    }
}
