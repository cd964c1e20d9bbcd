//! The threaded driver: it cuts the result of a matmul or a convolution, and shares out the parts.

use acl_kernels::internal::Word;

use crate::operator::prelude::*;
use crate::parallel::{parts_for, threads_for};

/// Fetching an element of either operand from outside a core's caches, in multiply-adds.
const FETCH: f64 = 20.0;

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
pub(crate) struct Work {
    /// The result, with the steps at which parts may start.
    pub window: Window,
    /// The multiply-adds of the whole are about `rows * weights`.
    pub rows: usize,
    pub weights: usize,
    pub cut: Cut,
}

pub(crate) enum Cut {
    /// By rows or by columns, given the words of weights that parts with the same columns reread.
    Gemm { reread: usize },
    /// Images by their rows, and then by channels.
    Depthwise,
    /// Images into one band for each thread, because neighbours repeat the rows that they share.
    Bands,
}

/// Computes the part of a result that lies at a window, with one thread's scratch memory.
type PartFn<'a> = dyn Fn(&Window, TensorViewMut<'_>, &mut [Word]) -> Result<()> + Sync + 'a;

impl Driver<'_> {
    /// Calls `body` once for each part of `dst`, from as many threads as the work deserves.
    pub(crate) fn run(self, work: Work, dst: TensorViewMut<'_>, body: &PartFn<'_>) -> Result<()> {
        let Work { window, rows, weights, cut } = work;
        let threads = gemm_threads(rows, weights, self.threads);
        if self.threads == 1 {
            return body(&window, dst, self.scratch);
        }
        let grid = match cut {
            Cut::Gemm { reread } => {
                cut_gemm(window, threads, reread <= self.ctx.cpu().caches().l2 / 8)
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
/// `small_weights` stay in L2 from one part to the next.
fn cut_gemm(window: Window, threads: usize, small_weights: bool) -> Grid {
    let last = window.rank() - 1;
    let grid =
        |across: usize, parts: usize| Grid::new(window).cut(last, across).cut_until(parts, 0..last);
    if threads == 1 || window.iterations() == 0 {
        return grid(1, 1);
    }
    let largest = |grid: &Grid| {
        let cell = grid.cell(0);
        let rows: usize = cell[..last].iter().map(|dim| dim.iterations()).product();
        (rows, cell[last].range().len())
    };
    let time = |across: usize| {
        let grid = grid(across, threads);
        let (rows, cols) = largest(&grid);
        grid.len().div_ceil(threads) as f64 * (rows as f64 + FETCH) * (cols as f64 + FETCH)
    };
    let choices = 1..=threads.min(window[last].iterations());
    let across = choices.min_by(|&a, &b| time(a).total_cmp(&time(b))).unwrap_or(1);

    let coarse = grid(across, threads);
    let ((rows, cols), most) = (largest(&coarse), parts_for(threads) / threads);
    if small_weights {
        grid(across, coarse.len() * (rows / MIN_ROWS).clamp(1, most))
    } else {
        coarse.cut(last, across * (cols / MIN_COLS).clamp(1, most))
    }
}
