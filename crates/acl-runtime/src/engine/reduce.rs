//! The reduction engine: any axes of a view with any strides, as calls on two-dimensional blocks.
//!
//! The order in which values are combined follows from the shape and the strides alone, so the
//! bits of a result do not depend on the number of threads.

use acl_core::internal::{Grid, PerAxis, Tiles};
use acl_core::{DataType, MAX_RANK, Result, TensorView, TensorViewMut, Window};
use acl_kernels::CpuInfo;
use acl_kernels::internal::{Block, Direction, Fold, REDUCE, ReduceKernel};

use super::SHORT_ROW;
use super::axis_set::AxisSet;
use crate::Context;
use crate::numeric::{Convert, Number, TileBuffer, tile_shape, tiles};
use crate::parallel::{parts_for, threads_for};

/// A reduction with few results is cut into segments, so that threads can share it. These bound
/// the elements in a segment, the segments, and the partial results of them all.
const MIN_SEGMENT: usize = 32 * 1024;
const MAX_SEGMENTS: usize = 64;
const MAX_PARTIALS: usize = 2048;

/// Totals that share a cache line, and so a thread.
const TOTALS_PER_LINE: usize = 16;

/// The rows that the kernel folds before it adds to the totals, across rows.
const BAND: usize = ReduceKernel::BAND;

/// A sum is long if its total takes more than so many partial sums. It is then carried in `f64`
/// after each `CARRY_AFTER` of them, for `CARRIED` totals at a time.
const MAX_ADDITIONS: usize = 128;
const CARRY_AFTER: usize = 32;
const CARRIED: usize = TileBuffer::CAPACITY;

/// Runs reductions with the kernel for one CPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reducer(pub(super) ReduceKernel);

impl Reducer {
    pub(crate) fn new(cpu: &CpuInfo) -> Self {
        Self(REDUCE.select(cpu))
    }

    pub(crate) fn kernel_name(self) -> &'static str {
        self.0.name()
    }

    /// Folds `src`, converted to `T`, over `axes`. Each value first has the centre of its total
    /// subtracted, if there are `centers`. Both slices are laid out as [`AxisSet::totals_info`] says.
    pub(crate) fn run<T: Number>(
        self,
        ctx: &Context,
        fold: Fold,
        src: &TensorView<'_>,
        axes: AxisSet,
        centers: Option<&[T]>,
        totals: &mut [T],
    ) -> Result<()> {
        totals.fill(identity(fold));
        if src.info().is_empty() {
            return Ok(());
        }
        let reduction = Reduction::new(self.0, fold, src, axes, centers)?;
        if reduction.segments == 1 {
            return reduction.run(ctx, totals);
        }
        let mut partials = [identity(fold); MAX_PARTIALS];
        let partials = &mut partials[..reduction.segments * totals.len()];
        reduction.run(ctx, partials)?;
        for segment in partials.chunks(totals.len()) {
            for (total, &partial) in totals.iter_mut().zip(segment) {
                *total = combine(fold.of_partials(), *total, partial);
            }
        }
        Ok(())
    }
}

/// One reduction, rearranged.
struct Reduction<'a, T> {
    kernel: ReduceKernel,
    fold: Fold,
    /// The kept axes and then the reduced ones, each in memory order and at least one.
    src: TensorView<'a>,
    kept: usize,
    /// In the order of the kept axes.
    centers: Option<&'a [T]>,
    /// A block is the last kept axis and the last reduced one, with the innermost along its rows.
    direction: Direction,
    /// The shape of the tiles that are copied for the kernel, unless it can read `src` itself.
    staged: Option<[usize; 2]>,
    segments: usize,
    segment_axis: usize,
}

impl<'a, T: Number> Reduction<'a, T> {
    fn new(
        kernel: ReduceKernel,
        fold: Fold,
        src: &TensorView<'a>,
        axes: AxisSet,
        centers: Option<&'a [T]>,
    ) -> Result<Self> {
        let (src, kept) = kept_then_reduced(src, axes)?;
        let (shape, strides, last) = (src.shape(), src.info().strides(), src.info().rank() - 1);
        let distance = |axis: usize| match (shape[axis], strides[axis]) {
            (1, _) | (_, 0) => usize::MAX,
            (_, stride) => stride.unsigned_abs(),
        };
        // Many short rows are transposed, since each would fill little of a vector.
        let has_short_rows = shape[last] < SHORT_ROW && shape[kept - 1] >= 4 * SHORT_ROW;
        let (direction, rows, cols) = if distance(last) <= distance(kept - 1) && !has_short_rows {
            (Direction::AlongRows, kept - 1, last)
        } else {
            (Direction::AcrossRows, last, kept - 1)
        };
        let is_readable = match (src.info().data_type(), T::DATA_TYPE) {
            (DataType::F16, DataType::F32) => {
                ReduceKernel::reads_halves(fold, direction, centers.is_some())
            }
            (own, total) => own == total,
        };
        let direct = is_readable && strides[cols] == 1;
        let whole = [shape[rows], shape[cols]];
        let staged = (!direct).then(|| tile_shape(whole, TileBuffer::CAPACITY, has_short_rows));

        let results: usize = shape[..kept].iter().product();
        let segment_axis = (kept..=last).rev().max_by_key(|&axis| shape[axis]).unwrap_or(last);
        let segments = (shape.element_count() / MIN_SEGMENT).min(MAX_PARTIALS / results);
        let segments = segments.min(shape[segment_axis]).clamp(1, MAX_SEGMENTS);
        // Many rows are better shared out whole.
        let many_rows = direction == Direction::AlongRows && results >= 4 * TOTALS_PER_LINE;
        Ok(Self {
            kernel,
            fold,
            centers,
            src,
            kept,
            direction,
            staged,
            segments: if many_rows { 1 } else { segments },
            segment_axis,
        })
    }

    /// Folds each segment into its own set of `totals`.
    fn run(&self, ctx: &Context, totals: &mut [T]) -> Result<()> {
        let mut shape = PerAxis::from(&self.src.shape()[..self.kept]);
        shape.insert(0, self.segments);
        let totals = TensorViewMut::new(totals, shape)?;
        let work = self.src.info().element_count();
        let threads = threads_for(work, ctx.threads());
        // Columns are cut no more than they must be, since long rows read faster.
        let (parts, step) = match self.direction {
            Direction::AlongRows => (parts_for(threads), 1),
            Direction::AcrossRows => (threads, TOTALS_PER_LINE),
        };
        let window = Window::from(totals.shape()).with_step(self.kept, step)?;
        let grid = Grid::new(window).cut(0, self.segments).cut_until(parts, 1..=self.kept);
        ctx.for_each(work, Tiles::new(totals, grid)?, |(cell, totals)| self.run_part(&cell, totals))
    }

    fn run_part(&self, cell: &Window, mut totals: TensorViewMut<'_>) -> Result<()> {
        let (segment, extent) = (cell[0].start(), self.src.shape()[self.segment_axis]);
        let (each, extra) = (extent / self.segments, extent % self.segments);
        let bound = |segment: usize| segment * each + segment.min(extra);
        let mut src = self.src.narrow(self.segment_axis, bound(segment)..bound(segment + 1))?;
        let kept = &self.src.shape()[..self.kept];
        let mut centers = self.centers.map(|it| TensorView::new(it, kept)).transpose()?;
        for axis in 0..self.kept {
            let range = cell[axis + 1].range();
            centers = centers.map(|centers| centers.narrow(axis, range.clone())).transpose()?;
            src = src.narrow(axis, range)?;
        }

        let last = src.info().rank() - 1;
        let blocks_per_row = src.shape()[self.kept..last].iter().product();
        let mut order: PerAxis<usize> = (0..=last).filter(|&axis| axis != self.kept - 1).collect();
        order.insert(last - usize::from(self.direction == Direction::AlongRows), self.kept - 1);
        let mut blocks = Block::all(&src.permute(&order)?);
        let is_long = self.is_long(blocks_per_row, src.shape()[last]);
        let mut centers = centers.map(|centers| centers.rows::<T>()).transpose()?;
        let mut buffer = TileBuffer::default();
        for mut row in totals.rows_mut::<T>()? {
            let totals = row.as_mut_slice().expect("totals are dense");
            let centers = centers.as_mut().and_then(|rows| rows.next()?.as_slice());
            if is_long {
                self.sum_long(blocks.clone().take(blocks_per_row), centers, totals, &mut buffer);
                blocks.nth(blocks_per_row - 1);
                continue;
            }
            for block in blocks.by_ref().take(blocks_per_row) {
                let Some(tile) = self.staged else {
                    self.fold_block(block, centers, totals);
                    continue;
                };
                for ranges in tiles(block.shape(), tile) {
                    let kept = &ranges[usize::from(self.direction == Direction::AcrossRows)];
                    let block = buffer.load(block.part(&ranges), T::DATA_TYPE);
                    let centers = centers.map(|centers| &centers[kept.clone()]);
                    self.fold_block(block, centers, &mut totals[kept.clone()]);
                }
            }
        }
        Ok(())
    }

    /// The additions to a total for a block that has `len` of its terms.
    fn additions(&self, len: usize) -> usize {
        match (self.direction, self.staged) {
            (Direction::AlongRows, None) => 1,
            (Direction::AlongRows, Some([_, cols])) => len.div_ceil(cols),
            (Direction::AcrossRows, None) => len.div_ceil(BAND),
            (Direction::AcrossRows, Some([rows, _])) => len.div_ceil(rows.min(BAND)),
        }
    }

    /// Whether `f32` totals would round too often, over so many blocks with `len` terms each.
    fn is_long(&self, blocks: usize, len: usize) -> bool {
        T::DATA_TYPE == DataType::F32
            && self.fold.is_sum()
            && blocks * self.additions(len) > MAX_ADDITIONS
    }

    /// Sums `blocks` into `totals`, which are zeros, by way of `f64`.
    #[inline(never)]
    fn sum_long<'b>(
        &self,
        blocks: impl Iterator<Item = Block<'b>> + Clone,
        centers: Option<&[T]>,
        totals: &mut [T],
        buffer: &mut TileBuffer,
    ) {
        let is_across = self.direction == Direction::AcrossRows;
        // The totals, and the terms of each, in a tile.
        let (width, len) = match self.staged {
            Some([rows, cols]) if is_across => (cols, rows),
            Some([rows, cols]) => (rows, cols),
            None => (CARRIED, if is_across { CARRY_AFTER * BAND } else { usize::MAX }),
        };
        for (first, sums) in (0..).step_by(width).zip(totals.chunks_mut(width)) {
            let kept = first..first + sums.len();
            let centers = centers.map(|centers| &centers[kept.clone()]);
            let (mut carried, mut additions) = ([0.0; CARRIED], 0);
            let mut carry = |sums: &mut [T]| {
                for (total, sum) in carried.iter_mut().zip(sums) {
                    *total += std::mem::take(sum).cast::<f64>();
                }
            };
            for block in blocks.clone() {
                let end = block.shape()[usize::from(!is_across)];
                for start in (0..end).step_by(len) {
                    let terms = start..start + len.min(end - start);
                    additions += self.additions(terms.len());
                    let ranges =
                        if is_across { [terms, kept.clone()] } else { [kept.clone(), terms] };
                    let tile = block.part(&ranges);
                    let tile =
                        if self.staged.is_some() { buffer.load(tile, T::DATA_TYPE) } else { tile };
                    self.fold_block(tile, centers, sums);
                    if additions >= CARRY_AFTER {
                        carry(sums);
                        additions = 0;
                    }
                }
            }
            carry(sums);
            sums.iter_mut().zip(carried).for_each(|(sum, total)| *sum = total.cast());
        }
    }

    fn fold_block(&self, block: Block<'_>, centers: Option<&[T]>, totals: &mut [T]) {
        if T::DATA_TYPE == DataType::F32 {
            let centers = centers.map(bytemuck::cast_slice);
            let totals = bytemuck::cast_slice_mut(totals);
            return self.kernel.run(self.fold, self.direction, block, centers, totals);
        }
        let block = (block, self.direction, centers);
        // Each arm compiles to loops that know their fold.
        match self.fold {
            Fold::Sum => fold_plainly(block, totals, Fold::Sum, T::add),
            Fold::Max => fold_plainly(block, totals, Fold::Max, T::larger),
            Fold::Min => fold_plainly(block, totals, Fold::Min, T::smaller),
            fold => fold_plainly(block, totals, fold, |total, x| combine(fold, total, x)),
        }
    }
}

/// Folds a block of a type that has no kernel, in loops that the compiler can vectorise.
fn fold_plainly<T: Number>(
    (block, direction, centers): (Block<'_>, Direction, Option<&[T]>),
    totals: &mut [T],
    fold: Fold,
    step: impl Fn(T, T) -> T,
) {
    const CHAINS: usize = 16;
    for row in 0..block.shape()[0] {
        let values = block.row::<T>(row);
        match (direction, centers) {
            (Direction::AlongRows, Some(centers)) => {
                totals[row] =
                    values.iter().fold(totals[row], |total, x| step(total, x.sub(centers[row])));
            }
            (Direction::AlongRows, None) => {
                let ((groups, rest), mut total) = (values.as_chunks::<CHAINS>(), totals[row]);
                if !groups.is_empty() {
                    let mut chains = [identity(fold); CHAINS];
                    for group in groups {
                        chains
                            .iter_mut()
                            .zip(group)
                            .for_each(|(chain, &x)| *chain = step(*chain, x));
                    }
                    total = chains
                        .into_iter()
                        .fold(total, |all, it| combine(fold.of_partials(), all, it));
                }
                totals[row] = rest.iter().copied().fold(total, &step);
            }
            (Direction::AcrossRows, Some(centers)) => {
                let terms = totals.iter_mut().zip(values).zip(centers);
                terms.for_each(|((total, x), &center)| *total = step(*total, x.sub(center)));
            }
            (Direction::AcrossRows, None) => {
                totals.iter_mut().zip(values).for_each(|(total, &x)| *total = step(*total, x));
            }
        }
    }
}

/// `src` with its kept axes first, and how many those are. Within each group the axes are in
/// memory order and merged where the strides allow, and neither group is empty.
fn kept_then_reduced<'a>(src: &TensorView<'a>, axes: AxisSet) -> Result<(TensorView<'a>, usize)> {
    let (memory_order, shape, strides) =
        (src.info().memory_order(), src.shape(), src.info().strides());
    let mut order = PerAxis::default();
    let mut dims = [1; MAX_RANK + 1];
    let mut ends = [0; 2];
    let mut rank = 0;
    for reduced in [false, true] {
        let mut outer_stride = None;
        for &axis in memory_order.iter().filter(|&&axis| axes.contains(axis) == reduced) {
            order.push(axis);
            if shape[axis] != 1 {
                let span = strides[axis] * shape[axis] as isize;
                rank += usize::from(outer_stride.is_some_and(|stride| stride != span));
                dims[rank] *= shape[axis];
                outer_stride = Some(strides[axis]);
            }
        }
        rank += 1;
        ends[usize::from(reduced)] = rank;
    }
    Ok((src.permute(&order)?.reshape(&dims[..rank])?, ends[0]))
}

fn identity<T: Number>(fold: Fold) -> T {
    match fold {
        Fold::Product => T::ONE,
        Fold::Max => T::LOWEST,
        Fold::Min => T::HIGHEST,
        _ => T::ZERO,
    }
}

#[inline(always)]
fn combine<T: Number>(fold: Fold, total: T, x: T) -> T {
    match fold {
        Fold::Sum => total.add(x),
        Fold::SumAbs => total.add(x.abs()),
        Fold::SumSquare => total.add(x.square()),
        Fold::SumExp { beta } => total.add((x.cast::<f64>() * f64::from(beta)).exp().cast()),
        Fold::Product => total.mul(x),
        Fold::Max => total.larger(x),
        Fold::Min => total.smaller(x),
    }
}
