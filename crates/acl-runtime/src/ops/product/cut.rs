//! How the output of a product, or of a convolution, is shared among threads.

use acl_core::Window;
use acl_core::internal::Grid;

use crate::parallel::{parts_for, threads_for};

/// Fetching an element of either operand from outside a core's caches, in multiply-adds.
const FETCH: f64 = 20.0;

/// Parts are cut finer for the sake of balance only while they keep this many rows or columns.
const MIN_ROWS: usize = 96;
const MIN_COLS: usize = 256;

/// How many of `threads` a product deserves. Its operands are fetched even if `rows` is one.
pub(crate) fn product_threads(rows: usize, weights: usize, threads: usize) -> usize {
    threads_for(rows.saturating_add(16).saturating_mul(weights) / 16, threads)
}

/// Cuts a window whose last axis is the columns and whose other axes are the rows.
///
/// Threads that share rows each fetch those rows, and threads that share columns each fetch
/// those weights. So large maps are cut by rows, and small maps of many channels by columns.
/// `small_weights` stay in L2 from one part to the next.
pub(crate) fn cut_product(window: Window, threads: usize, small_weights: bool) -> Grid {
    let last = window.rank() - 1;
    let grid =
        |across: usize, parts: usize| Grid::new(window).cut(last, across).cut_until(parts, 0..last);
    if threads == 1 || window.iterations() == 0 {
        return grid(1, 1);
    }
    let largest = |grid: &Grid| {
        let cell = grid.cell(0);
        (
            cell[..last].iter().map(|dim| dim.iterations()).product::<usize>(),
            cell[last].range().len(),
        )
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
