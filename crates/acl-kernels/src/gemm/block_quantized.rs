//! Right-hand sides of 4- or 8-bit codes, with a scale for each block of each column.
//!
//! A panel has, for each block in turn, a row of scales, a row of zero points unless they are all
//! in the middle of the range, and then rows of words. A word holds neighbours along the depth.
//! A few rows are multiplied straight from that, at the speed of memory. For more, each piece of
//! a panel is expanded to `f32` for the microkernel.

use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::microkernel::{Tile, Word};
use super::panels::PanelLayout;
use crate::block::RowStarts;
use crate::chunks::chunks;
use crate::cpu::CpuInfo;
use crate::matrix::{Matrix, MatrixMut};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::Vector;

/// The bytes between a word and the one that is prefetched.
const AHEAD: usize = 4096;

/// One block-quantised column: `weight = scale * (code - zero_point)`.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedColumn<'a> {
    /// The codes of whole blocks, with the first of two in the low half of its byte.
    pub codes: &'a [u8],
    /// One for each block.
    pub scales: &'a [f32],
    /// One for each block, if the matrix has them.
    pub zero_points: Option<&'a [f32]>,
}

/// How a column is quantised.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedFormat {
    /// The bits of a code: 4 or 8.
    pub bits: usize,
    /// The codes that share a scale: a multiple of 8.
    pub block_size: usize,
    /// Without them, each is in the middle of the range.
    pub has_zero_points: bool,
}

impl QuantizedFormat {
    /// The rows of a block that hold scales and zero points.
    #[inline(always)]
    fn header(self) -> usize {
        1 + usize::from(self.has_zero_points)
    }

    #[inline(always)]
    fn rows(self) -> usize {
        self.header() + self.block_size * self.bits / 32
    }
}

/// Where the words of a block-quantised right-hand side lie, and the kernels that read them.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedLayout {
    format: QuantizedFormat,
    stored: PanelLayout,
    /// That of the same matrix in `f32`.
    pub(super) expanded: PanelLayout,
    gemv: Kernel<GemvFn>,
    expand: Kernel<ExpandFn>,
}

impl QuantizedLayout {
    /// For a matrix that is expanded for the `f32` microkernel of `cpu`, which has this `tile`.
    pub fn new(
        cpu: &CpuInfo,
        tile: Tile,
        [depth, cols]: [usize; 2],
        format: QuantizedFormat,
    ) -> Result<Self> {
        let QuantizedFormat { bits, block_size, .. } = format;
        ensure!(matches!(bits, 4 | 8), "codes must have 4 or 8 bits, not {bits}");
        ensure!(
            (8..=1 << 24).contains(&block_size) && block_size.is_multiple_of(8),
            "a block's size must be a positive multiple of 8, not {block_size}"
        );
        let stored_rows = depth.div_ceil(block_size).saturating_mul(format.rows());
        Ok(Self {
            format,
            stored: PanelLayout::new(tile, stored_rows, cols),
            expanded: PanelLayout::new(tile, depth, cols),
            gemv: BLOCK_GEMV.select(cpu),
            expand: BLOCK_EXPAND.select(cpu),
        })
    }

    /// The words of storage, which start as zeros.
    pub fn storage_len(&self) -> usize {
        self.stored.storage_len()
    }

    /// Fills column `col` of `packed`.
    pub fn pack_column(&self, col: usize, column: QuantizedColumn<'_>, packed: &mut [Word]) {
        let within = col % self.stored.width;
        let (start, stride) = self.stored.locate(0, col - within);
        let panel = &mut packed[start..][..self.stored.depth * stride];
        let mut places = panel.iter_mut().skip(within).step_by(stride);
        let codes = column.codes.chunks_exact(self.format.block_size * self.format.bits / 8);
        for (block, codes) in codes.enumerate() {
            let header = [Some(column.scales), column.zero_points].into_iter().flatten();
            let header = header.map(|row| row[block].to_bits());
            let codes = codes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
            for (bits, place) in header.chain(codes).zip(&mut places) {
                *place = Word(bits);
            }
        }
    }

    /// Whether [`gemv`](Self::gemv) suits so many rows. For one or two, decoding the codes again
    /// is faster than expanding them. But it adds every block to one `f32` total, which would
    /// round too often at a depth far beyond any layer's.
    pub(super) fn suits_gemv(&self, rows: usize) -> bool {
        rows <= 2 && self.expanded.depth <= 1 << 16
    }

    /// The variant that multiplies a few rows.
    pub fn variant(&self) -> &'static str {
        self.gemv.name()
    }

    /// The scratch memory for a few rows: one of them in whole blocks, and the sum of each block.
    pub fn scratch_len(&self) -> usize {
        (self.blocks() * (self.format.block_size + 1)).next_multiple_of(16) + self.stored.width
    }

    fn blocks(&self) -> usize {
        self.stored.depth / self.format.rows()
    }

    fn panel<'a>(&self, packed: &'a [Word], col: usize) -> Panel<'a> {
        let (start, stride) = self.stored.locate(0, col);
        Panel { words: &packed[start..][..self.stored.depth * stride], stride, format: self.format }
    }

    /// Writes rows `ks` of the panel that starts at `col` to `scratch`, and says where they lie.
    pub(super) fn expand(
        &self,
        packed: &[Word],
        ks: Range<usize>,
        col: usize,
        scratch: &mut [f32],
    ) -> RowStarts<Word> {
        let panel = self.panel(packed, col);
        // SAFETY: a `Kernel` has its features.
        unsafe { self.expand.function()(panel, ks, scratch) };
        RowStarts::new(scratch.as_ptr(), panel.stride as isize)
    }

    /// `dst = lhs * packed[.., first_col..]`, a row at a time.
    pub(super) fn gemv(
        &self,
        packed: &[Word],
        lhs: Matrix<'_>,
        first_col: usize,
        dst: &MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (size, cols) = (self.format.block_size, first_col..first_col + dst.cols);
        ensure!(
            (lhs.rows, lhs.cols) == (dst.rows, self.expanded.depth)
                && cols.end <= self.stored.cols
                && first_col.is_multiple_of(self.stored.width)
                && scratch.len() >= self.scratch_len(),
            "the operands do not suit a matrix of {:?}",
            self.expanded
        );
        let (totals, scratch) = scratch.split_at_mut(self.stored.width);
        let (x, sums) = scratch.split_at_mut(self.blocks() * size);
        for row in 0..lhs.rows {
            x[lhs.cols..].fill(0.0);
            for (k, x) in x[..lhs.cols].iter_mut().enumerate() {
                // SAFETY: the element exists.
                *x = unsafe { *lhs.at(row, k) };
            }
            sums.iter_mut().zip(x.chunks(size)).for_each(|(sum, block)| *sum = block.iter().sum());
            for cols in chunks(cols.clone(), self.stored.width) {
                // SAFETY: a `Kernel` has its features, and these columns of `dst` exist.
                unsafe {
                    self.gemv.function()(self.panel(packed, cols.start), x, sums, totals);
                    dst.at(row, cols.start - first_col).copy_from(totals.as_ptr(), cols.len());
                }
            }
        }
        Ok(())
    }
}

/// One panel, whose rows are `stride` words.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    words: &'a [Word],
    stride: usize,
    format: QuantizedFormat,
}

impl Panel<'_> {
    inlined! {
        fn block(&self, index: usize) -> &[Word] {
            let len = self.format.rows() * self.stride;
            &self.words[index * len..][..len]
        }

        /// The scales and the zero points of a vector of columns.
        fn header<V: Vector>(&self, v: V, block: &[Word], col: usize) -> [V::F32; 2] {
            let zero_point = match self.format.has_zero_points {
                true => load(v, &block[self.stride + col..]),
                false => v.splat((1 << (self.format.bits - 1)) as f32),
            };
            [load(v, &block[col..]), zero_point]
        }
    }
}

#[inline(always)]
fn load<V: Vector>(v: V, from: &[Word]) -> V::F32 {
    // SAFETY: the slice holds a vector.
    unsafe { v.load(from[..V::LANES].as_ptr().cast()) }
}

#[inline(always)]
fn store<V: Vector>(v: V, to: &mut [f32], x: V::F32) {
    // SAFETY: the slice holds a vector.
    unsafe { v.store(to[..V::LANES].as_mut_ptr(), x) }
}

type GemvFn = unsafe fn(Panel<'_>, &[f32], &[f32], &mut [f32]);
type ExpandFn = unsafe fn(Panel<'_>, Range<usize>, &mut [f32]);

pub(crate) static BLOCK_GEMV: Family<GemvFn> = portable_family!(
    "block_gemv_f32",
    gemv(panel: Panel<'_>, x: &[f32], sums: &[f32], totals: &mut [f32])
);

pub(crate) static BLOCK_EXPAND: Family<ExpandFn> = portable_family!(
    "block_expand_f32",
    expand(panel: Panel<'_>, ks: Range<usize>, to: &mut [f32])
);

#[inline(always)]
fn gemv<V: Vector>(v: V, panel: Panel<'_>, x: &[f32], sums: &[f32], totals: &mut [f32]) {
    match panel.format.bits {
        4 => gemv_of::<V, 4, 8>(v, panel, x, sums, totals),
        _ => gemv_of::<V, 8, 4>(v, panel, x, sums, totals),
    }
}

/// A code is masked where it lies in its half of the word, which saves a shift. So it comes out
/// too large by a power of two, which is put right once for a whole block.
#[inline(always)]
fn gemv_of<V: Vector, const BITS: usize, const CODES: usize>(
    v: V,
    panel: Panel<'_>,
    x: &[f32],
    sums: &[f32],
    totals: &mut [f32],
) {
    let (stride, shift) = (panel.stride, |code: usize| code * BITS % 16);
    totals[..stride].fill(0.0);
    for (index, (x, &sum)) in x.chunks_exact(panel.format.block_size).zip(sums).enumerate() {
        let block = panel.block(index);
        let rows = &block[panel.format.header() * stride..];
        for col in (0..stride).step_by(V::LANES) {
            let [scale, zero_point] = panel.header(v, block, col);
            v.prefetch_l2(block.as_ptr().wrapping_add(col).wrapping_byte_add(AHEAD).cast());
            let mut parts = [v.zero(); 4];
            for (row, x) in x.as_chunks::<CODES>().0.iter().enumerate() {
                let words = &rows[row * stride + col..];
                v.prefetch_l2(words.as_ptr().wrapping_byte_add(AHEAD).cast());
                let word = v.as_int(load(v, words));
                let halves = [word, v.shr(word, 16)];
                unrolled!(code in ..CODES => {
                    let mask = v.splat_int(((1 << BITS) - 1) << shift(code));
                    let value = v.to_float(v.and(halves[code * BITS / 16], mask));
                    parts[code % 4] = v.mul_add(value, v.splat(x[code]), parts[code % 4]);
                });
            }
            let mut dot = v.mul_add(zero_point, v.splat(-sum), parts[0]);
            unrolled!(part in ..4 => if part > 0 {
                dot = v.mul_add(parts[part], v.splat(1.0 / (1 << shift(part)) as f32), dot);
            });
            let total = v.mul_add(dot, scale, load(v, bytemuck::cast_slice(&totals[col..])));
            store(v, &mut totals[col..], total);
        }
    }
}

#[inline(always)]
fn expand<V: Vector>(v: V, panel: Panel<'_>, ks: Range<usize>, to: &mut [f32]) {
    let Panel { stride, format: format @ QuantizedFormat { bits, block_size, .. }, .. } = panel;
    let mask = v.splat_int((1 << bits) - 1);
    for index in ks.start / block_size..ks.end.div_ceil(block_size) {
        let (block, first) = (panel.block(index), index * block_size);
        for col in (0..stride).step_by(V::LANES) {
            let [scale, zero_point] = panel.header(v, block, col);
            for k in ks.start.max(first)..ks.end.min(first + block_size) {
                let bit = (k - first) * bits;
                let word = v.as_int(load(v, &block[(format.header() + bit / 32) * stride + col..]));
                let code = v.to_float(v.and(v.shr(word, (bit % 32) as i32), mask));
                let weight = v.mul(v.sub(code, zero_point), scale);
                store(v, &mut to[(k - ks.start) * stride + col..], weight);
            }
        }
    }
}
