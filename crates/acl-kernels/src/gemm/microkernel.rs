//! The contract between a GEMM microkernel and the loops that call it.

use acl_core::DataType;
use bytemuck::{Pod, Zeroable};

use crate::block::RowStarts;
use crate::cpu::CpuInfo;
use crate::lowp::{OutputStage, Requantization};

/// 32 bits of packed elements that are neighbours along the depth: four bytes, two 16-bit elements
/// or one `f32`. A word is copied, and only a microkernel does arithmetic on it.
///
/// Every instruction for low-precision elements adds the dot product of two words to a 32-bit sum.
/// So panels, cache blocks and windows are counted in words, and serve every type of element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub(super) u32);

// SAFETY: a word is a `u32`.
unsafe impl Zeroable for Word {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Word {}

/// The sums that a microkernel keeps in registers: MR rows by NR columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The rows of a tile of the full width.
    pub mr: usize,
    /// The columns in a vector. Panels are padded to whole vectors.
    pub lanes: usize,
    /// The most vectors in a row.
    pub vectors: usize,
}

impl Tile {
    /// The most columns.
    pub fn nr(&self) -> usize {
        self.lanes * self.vectors
    }

    /// So many columns in whole vectors.
    #[inline]
    pub(super) fn padded(&self, cols: usize) -> usize {
        // All but some lengths of SVE are powers of two, which need no division.
        match self.lanes.is_power_of_two() {
            true => (cols + self.lanes - 1) & !(self.lanes - 1),
            false => cols.next_multiple_of(self.lanes),
        }
    }
}

/// A row of a GEMM table: the code, and the form in which it wants its operands.
///
/// Attention and the transforms hand a microkernel operands that lie in place, so only the rows
/// of the low-precision tables may have a packing of their own.
pub struct Microkernel {
    pub(super) run: unsafe fn(&GemmJob),
    /// The elements of the left-hand side. Those on the right are the same, but signed.
    pub(super) element: DataType,
    /// MR and NR. A function, because the length of a scalable vector is known only at run time.
    pub(super) tile: fn() -> Tile,
    /// The elements along the depth that it takes at once: one, two or four whole words.
    pub(super) kr: usize,
    /// Without one, each row of a panel has a word for each column.
    pub(super) pack_rhs: Option<PackRhs>,
    /// Without one, rows are read in place through [`GemmJob::a`].
    pub(super) pack_lhs: Option<PackLhs>,
    /// What it adds to every sum of this column, beyond the products.
    pub(super) excess: fn(column: &[Word]) -> i32,
    /// Whether it can apply this stage as a job's [requantisation](GemmJob::requantization).
    pub(super) requantizes: fn(&OutputStage<'_>) -> bool,
    /// Multiply-adds in a cycle on a typical core, for weighing arithmetic against memory.
    pub(super) rate: fn(&CpuInfo) -> f32,
}

/// Reorders KR rows of a panel, which come with a word for each column, among themselves.
pub(super) type PackRhs = fn(rows: &mut [Word], tile: Tile);

/// How a microkernel wants its rows. All the panels that meet them share one packing.
#[derive(Clone, Copy)]
pub(super) struct PackLhs {
    /// Writes the rows of a job, whose `a` must be valid, to `packed`.
    pub(super) pack: unsafe fn(job: &GemmJob, packed: &mut [Word]),
    /// The room that it needs, given the words of the rows in whole tiles of MR.
    pub(super) packed_len: fn(words: usize) -> usize,
}

/// One call of a microkernel: `c = clamp(start + a * b + addend)` for any number of rows and one
/// panel of columns. Depths and strides are in words.
///
/// A row of `a` is `segments` runs of `depth` adjacent words, found through pointers. That is how
/// one microkernel reads matrices, and the windows of a convolution, in place. Each element of `c`
/// is one chain of multiply-adds in the order of `b`'s rows, however the rows are tiled.
///
/// In half precision, a word of `c` is two columns too. A row of `b` then has two halves, with the
/// weights of a word's first element and of its second.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GemmJob {
    /// At least one.
    pub(crate) rows: usize,
    /// From one to NR. Whole vectors, unless the sums have the type of the elements.
    pub(crate) cols: usize,
    /// `a[segment * rows + row]` points to `depth` words, which need not be aligned.
    pub(crate) a: *const *const Word,
    /// At least one.
    pub(crate) segments: usize,
    /// A multiple of KR. It may be zero.
    pub(crate) depth: usize,
    /// `segments * depth` rows, each readable up to `cols` rounded up to whole vectors. Rows that a
    /// [`PackRhs`] has reordered together follow each other without a gap.
    pub(crate) b: RowStarts<Word>,
    /// The sums, which are `i32` for integer elements, f16 in half precision, and otherwise `f32`.
    pub(crate) c: RowStarts<Word>,
    /// Null for zeros, and always unless `c` has the type of the elements. A bias has a stride of zero.
    pub(crate) start: RowStarts<Word>,
    /// Null for none, or `c` itself to add to earlier sums.
    pub(crate) addend: RowStarts<Word>,
    /// Memory that the next job will want, to prefetch bit by bit. It need not be valid.
    pub(crate) upcoming: *const Word,
    pub(crate) upcoming_len: usize,
    pub(crate) low: f32,
    pub(crate) high: f32,
    /// Null, or what takes the sums, for a microkernel whose row says that it can. `c` is then
    /// scratch memory.
    pub(crate) requantization: *const Requantization<'static>,
    /// What a microkernel that has a [`PackLhs`] reads instead of `a`, as one segment.
    pub(crate) packed_a: *const Word,
}

impl GemmJob {
    /// `c = a * b` with one segment and no epilogue.
    #[inline]
    pub(crate) fn plain(
        [rows, depth, cols]: [usize; 3],
        a: *const *const Word,
        b: RowStarts<Word>,
        c: RowStarts<Word>,
    ) -> Self {
        Self {
            rows,
            cols,
            a,
            segments: 1,
            depth,
            b,
            c,
            start: RowStarts::NULL,
            addend: RowStarts::NULL,
            upcoming: b.first,
            upcoming_len: 0,
            low: f32::NEG_INFINITY,
            high: f32::INFINITY,
            requantization: std::ptr::null(),
            packed_a: std::ptr::null(),
        }
    }
}
