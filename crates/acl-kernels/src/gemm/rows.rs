//! Left-hand sides, whose rows a microkernel finds through a table of pointers.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::microkernel::Word;
use crate::block::{Block, RowStarts};

/// The most words that are read through one pointer of the table.
pub(crate) const MAX_KC: usize = 512;

pub(crate) type Table = [MaybeUninit<*const Word>];

/// The rows of a left-hand side, each made of [`segments`](Self::segments) runs of
/// [`depth`](Self::depth) adjacent words.
///
/// # Safety
/// For rows that exist, `locate` fills its whole table. While `self` is borrowed, each pointer
/// covers the rest of its run, or at least `MAX_KC` words.
pub unsafe trait RowSource {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The runs in a row.
    fn segments(&self) -> usize;

    /// The words in a run.
    fn depth(&self) -> usize;

    /// A bit for each segment to leave out, because it is zero in every row. If there are any,
    /// there are at most 64 segments, and one is kept.
    fn skipped(&self) -> u64 {
        0
    }

    /// Points `table[segment * rows.len() + row]`, counted from the starts of the two ranges, to
    /// word `k` of that run.
    fn locate(&self, rows: Range<usize>, segments: Range<usize>, k: usize, table: &mut Table);
}

/// A matrix whose rows are whole, adjacent words.
#[derive(Clone, Copy, Debug)]
pub struct AdjacentRows<'a> {
    starts: RowStarts<Word>,
    rows: usize,
    depth: usize,
    borrow: PhantomData<&'a [Word]>,
}

impl<'a> AdjacentRows<'a> {
    /// The rows of `block`, if they are such, and start a whole number of words apart.
    #[inline]
    pub fn new(block: Block<'a>) -> Option<Self> {
        const WORD: usize = size_of::<Word>();
        let ([rows, cols], size) = (block.shape(), block.data_type().size());
        let stride = if rows > 1 && cols > 0 { block.strides()[0] * size as isize } else { 0 };
        let is_whole = (cols * size).is_multiple_of(WORD) && stride % WORD as isize == 0;
        let starts =
            RowStarts { first: block.row_address(0).cast(), stride: stride / WORD as isize };
        // SAFETY: the words are the block's elements.
        (is_whole && block.has_dense_rows())
            .then(|| unsafe { Self::from_raw(starts, [rows, cols * size / WORD]) })
    }

    /// # Safety
    /// The words may be read for `'a`. They need not be aligned.
    #[inline]
    pub(crate) unsafe fn from_raw(starts: RowStarts<Word>, [rows, depth]: [usize; 2]) -> Self {
        Self { starts, rows, depth, borrow: PhantomData }
    }
}

// SAFETY: each row has `depth` adjacent words.
unsafe impl RowSource for AdjacentRows<'_> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn segments(&self) -> usize {
        1
    }

    fn depth(&self) -> usize {
        self.depth
    }

    fn locate(&self, rows: Range<usize>, _: Range<usize>, k: usize, table: &mut Table) {
        assert!(table.len() == rows.len());
        for (pointer, row) in table.iter_mut().zip(rows) {
            pointer.write(self.starts.at(row).wrapping_add(k));
        }
    }
}
