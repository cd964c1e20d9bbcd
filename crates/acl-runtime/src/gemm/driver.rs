//! The threaded driver: it cuts the result of a matmul or a convolution, and shares out the parts.

use acl_kernels::internal::Word;

use crate::operator::prelude::*;
use crate::parallel::{parts_for, threads_for};

/// Fetching an element of the left-hand side from another core's cache, and a word of the weights
/// from memory, in multiply-adds.
const FETCH_INPUT: f64 = 12.0;
const FETCH_WEIGHT: f64 = 36.0;

/// Parts are cut finer for the sake of balance only while they keep this many rows or columns.
const MIN_ROWS: usize = 96;
const MIN_COLS: usize = 256;

/// The threads of one run, with scratch memory for each.
pub(crate) struct Driver<'a> {
    pub ctx: &'a Context,
    pub threads: usize,
    pub scratch: &'a mut [Word],
}

/// A result to be shared out.
pub(crate) struct Work<'a> {
    /// Along the result's last axes, parts start at multiples of these.
    pub steps: &'a [usize],
    /// The multiply-adds of the whole are about `rows * weights`.
    pub rows: usize,
    pub weights: usize,
    pub cut: Cut,
}

pub(crate) enum Cut {
    /// By rows or by columns, given the words of weights that parts with the same columns reread,
    /// and how many times a transform has enlarged them and spared their products.
    Gemm { reread: usize, growth: f64 },
    /// Images by their rows, and then by channels.
    Depthwise,
    /// Images into one band for each thread, because neighbours repeat the rows that they share.
    Bands,
}

/// Computes the part of a result that lies at a window, with one thread's scratch memory.
type PartFn<'a> = dyn Fn(&Window, TensorViewMut<'_>, &mut [Word]) -> Result<()> + Sync + 'a;

impl Driver<'_> {
    /// Calls `body` once for each part of `dst`, from as many threads as the work deserves.
    pub(crate) fn run(
        self,
        work: Work<'_>,
        dst: TensorViewMut<'_>,
        body: &PartFn<'_>,
    ) -> Result<()> {
        let (Work { steps, rows, weights, cut }, mut window) = (work, Window::from(dst.shape()));
        if self.threads == 1 {
            return body(&window, dst, self.scratch);
        }
        for (axis, &step) in (window.rank() - steps.len()..).zip(steps) {
            window = window.with_step(axis, step)?;
        }
        let threads = gemm_threads(rows, weights, self.threads);
        let grid = match cut {
            Cut::Gemm { reread, growth } => {
                let are_small = reread <= self.ctx.cpu().caches().l2 / 8;
                cut_gemm(window, threads, FETCH_WEIGHT * growth * growth, are_small)
            }
            Cut::Depthwise => Grid::new(window).cut_until(parts_for(threads), [0, 1, 2, 4, 3]),
            Cut::Bands => Grid::new(window).cut_until(threads, [0, 1, 2]),
        };
        let scratch_len = self.scratch.len() / self.threads;
        let slots = Slots::new(self.scratch, scratch_len, threads);
        self.ctx.for_each_with(slots, Tiles::new(dst, grid)?, |(cell, part), scratch| {
            body(&cell, part, scratch)
        })
    }
}

/// How many of `threads` a GEMM deserves. Its operands are fetched even if `rows` is one.
pub(crate) fn gemm_threads(rows: usize, weights: usize, threads: usize) -> usize {
    threads_for(rows.saturating_add(16).saturating_mul(weights) / 16, threads)
}

/// Cuts a window whose last axis is the columns and whose other axes are the rows.
///
/// Threads that share rows each fetch those rows, and threads that share columns each fetch
/// those weights. So large maps are cut by rows, and small maps of many channels by columns.
/// Fetching the weights takes as long as `fetch_rows` more rows would, and `small_weights` stay in
/// L2 from one part to the next.
fn cut_gemm(window: Window, threads: usize, fetch_rows: f64, small_weights: bool) -> Grid {
    let (whole, last) = (Grid::new(window), window.rank() - 1);
    if threads == 1 || whole.is_empty() {
        return whole;
    }
    let largest = |grid: &Grid| {
        let cell = grid.cell(0);
        let rows: usize = cell[..last].iter().map(|dim| dim.range().len()).product();
        (rows, cell[last].range().len())
    };
    let time = |grid: &Grid| {
        let (rows, cols) = largest(grid);
        let rounds = grid.len().div_ceil(threads) as f64;
        rounds * (rows as f64 + fetch_rows) * (cols as f64 + FETCH_INPUT)
    };
    // The finest grid that gives no thread a second part.
    let within = |across: usize| {
        let columns = whole.cut(last, across);
        (0..last).fold(columns, |grid, axis| grid.cut(axis, threads / grid.len()))
    };
    // Of the cuts that give the same width, the first leaves most threads for the rows.
    let panels = window[last].iterations();
    let is_narrower = |&n: &usize| n == 1 || panels.div_ceil(n) < panels.div_ceil(n - 1);
    let choices = (1..=threads.min(panels)).filter(is_narrower).map(|it| (time(&within(it)), it));
    let across = choices.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, across)| across);

    let coarse = within(across);
    let ((rows, cols), most) = (largest(&coarse), parts_for(threads) / threads);
    match (small_weights, (rows / MIN_ROWS).min(most)) {
        (true, 0 | 1) => coarse,
        (true, finer) => coarse.cut_until(threads * finer, 0..last),
        (false, _) => coarse.cut(last, across * (cols / MIN_COLS).clamp(1, most)),
    }
}
