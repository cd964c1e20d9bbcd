//! Right-hand sides cut into panels of up to NR columns, each of which is read from end to end.

use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::microkernel::{Tile, Word};
use crate::block::RowStarts;
use crate::chunks::{chunks, even_chunk};

/// Where the words of a packed `depth` by `cols` matrix lie: panel after panel, each of them
/// row-major, and padded with zeros to whole vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PanelLayout {
    pub(crate) depth: usize,
    pub(crate) cols: usize,
    /// The columns in each panel but the last.
    pub(crate) width: usize,
    pub(crate) lanes: usize,
    /// The words for each row and column: two in half precision, where each is a pair.
    pub(crate) entry: usize,
}

impl PanelLayout {
    /// As few panels as can be, of nearly equal width: six vectors are two threes.
    #[inline]
    pub(super) fn new(tile: Tile, depth: usize, cols: usize) -> Self {
        let width = match cols <= tile.nr() {
            true => tile.padded(cols.max(1)),
            false => even_chunk(cols.div_ceil(tile.lanes), tile.vectors) * tile.lanes,
        };
        Self { depth, cols, width, lanes: tile.lanes, entry: 1 }
    }

    /// The same places, counted in the elements that the words hold.
    pub(crate) fn of_elements(self) -> Self {
        let Self { depth, cols, width, lanes, entry } = self;
        let [depth, cols, width, lanes] = [depth, cols, width, lanes].map(|words| words * entry);
        Self { depth, cols, width, lanes, entry: 1 }
    }

    /// The columns in a panel. A part of a result starts at a multiple of this.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The words of storage.
    pub fn storage_len(&self) -> usize {
        self.depth.saturating_mul(self.cols.next_multiple_of(self.lanes) * self.entry)
    }

    /// Checks that a part of a result has whole panels.
    #[inline]
    pub(super) fn check_panels(&self, cols: &Range<usize>) -> Result<()> {
        let are_panels =
            cols.end <= self.cols && (cols.start == 0 || cols.start.is_multiple_of(self.width));
        ensure!(are_panels, "columns {cols:?} are no panels of the right-hand side");
        Ok(())
    }

    /// The columns of each panel that holds anything. With no depth, storage does not bound them.
    pub(super) fn panels(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        chunks(0..if self.depth == 0 { 0 } else { self.cols }, self.width)
    }

    /// The position of row `k` of the panel that starts at `col`, and the panel's row stride.
    #[inline]
    pub(crate) fn locate(&self, k: usize, col: usize) -> (usize, usize) {
        let stride = self.width.min((self.cols - col).next_multiple_of(self.lanes));
        ((col * self.depth + k * stride) * self.entry, stride * self.entry)
    }
}

/// Borrowed panels of `f32`, or of [`Word`]s of low-precision elements.
#[derive(Clone, Copy, Debug)]
pub struct Panels<'a, T = f32> {
    pub(crate) data: &'a [T],
    pub(crate) layout: PanelLayout,
}

impl<'a, T> Panels<'a, T> {
    /// Matrix `index` of those that lie one after another in `data`.
    pub fn nth(data: &'a [T], layout: PanelLayout, index: usize) -> Self {
        Self { data: &data[index * layout.storage_len()..][..layout.storage_len()], layout }
    }

    /// Rows `ks` of the panel that starts at `col`.
    #[inline]
    pub(super) fn rows(&self, ks: Range<usize>, col: usize) -> RowStarts<Word> {
        let (start, stride) = self.layout.locate(ks.start, col);
        RowStarts::new(self.data[start..][..ks.len() * stride].as_ptr(), stride as isize)
    }
}
