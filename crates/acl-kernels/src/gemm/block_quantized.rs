//! Right-hand sides of 4- or 8-bit codes, with a scale for each block of each column.
//!
//! A panel has, for each block in turn, a row of scales, a row of zero points unless they are all
//! in the middle of the range, and then rows of words. A word holds neighbours along the depth.
//! A few rows are multiplied straight from that, at the speed of memory. For more, each piece of
//! a panel is expanded to `f32` for the tile kernel.

use std::ops::Range;

use acl_core::Result;
use acl_core::internal::{Buffer, ensure};

use super::{GemmKernel, Matrix, MatrixMut, PanelLayout, blocks};
use crate::cpu::CpuInfo;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::Vector;

/// The bytes between a word and the one that is prefetched.
const AHEAD: usize = 4096;

/// One column of a [`BlockMatrix`]: `weight = scale * (code - zero_point)`.
#[derive(Clone, Copy, Debug)]
pub struct BlockColumn<'a> {
    /// The codes of whole blocks, with the first of two in the low half of its byte.
    pub codes: &'a [u8],
    /// One for each block.
    pub scales: &'a [f32],
    /// One for each block, if the matrix has them.
    pub zero_points: Option<&'a [f32]>,
}

#[derive(Clone, Copy, Debug)]
struct Format {
    bits: usize,
    block_size: usize,
    has_zero_points: bool,
}

impl Format {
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

/// A packed right-hand side that is quantised in blocks along its depth.
#[derive(Debug)]
pub struct BlockMatrix {
    data: Buffer<f32>,
    format: Format,
    stored: PanelLayout,
    /// That of the same matrix in `f32`.
    pub(super) expanded: PanelLayout,
    gemv: Kernel<GemvFn>,
    expand: Kernel<ExpandFn>,
}

impl BlockMatrix {
    /// Whether [`multiply_few`](Self::multiply_few) suits so many rows. For one or two, decoding
    /// the codes again is faster than expanding them. But it adds every block to one `f32` total,
    /// which would round too often at a depth far beyond any layer's.
    pub(super) fn multiplies_directly(&self, rows: usize) -> bool {
        rows <= 2 && self.expanded.depth <= 1 << 16
    }

    /// A matrix of zeros for the `gemm` of `cpu`, whose columns are then [`set`](Self::set).
    pub fn new(
        cpu: &CpuInfo,
        gemm: &GemmKernel,
        [depth, cols]: [usize; 2],
        [bits, block_size]: [usize; 2],
        has_zero_points: bool,
    ) -> Result<Self> {
        ensure!(matches!(bits, 4 | 8), "codes must have 4 or 8 bits, not {bits}");
        ensure!(
            (8..=1 << 24).contains(&block_size) && block_size.is_multiple_of(8),
            "a block's size must be a positive multiple of 8, not {block_size}"
        );
        let format = Format { bits, block_size, has_zero_points };
        let stored = gemm.layout(depth.div_ceil(block_size).saturating_mul(format.rows()), cols);
        Ok(Self {
            data: Buffer::zeroed(stored.storage_len())?,
            format,
            stored,
            expanded: gemm.layout(depth, cols),
            gemv: BLOCK_GEMV.select(cpu),
            expand: BLOCK_EXPAND.select(cpu),
        })
    }

    /// Fills column `col`.
    pub fn set(&mut self, col: usize, column: BlockColumn<'_>) {
        let within = col % self.stored.width;
        let (start, stride) = self.stored.locate(0, col - within);
        let mut places = self.data[start..][..self.stored.depth * stride]
            .iter_mut()
            .skip(within)
            .step_by(stride);
        let codes = column.codes.chunks_exact(self.format.block_size * self.format.bits / 8);
        for (block, codes) in codes.enumerate() {
            let header = [Some(column.scales), column.zero_points].into_iter().flatten();
            let words = codes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
            for (word, place) in header.map(|row| row[block]).chain(words).zip(&mut places) {
                *place = word;
            }
        }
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

    fn panel(&self, col: usize) -> Panel<'_> {
        let (start, stride) = self.stored.locate(0, col);
        Panel {
            words: &self.data[start..][..self.stored.depth * stride],
            stride,
            format: self.format,
        }
    }

    /// Writes rows `ks` of the panel that starts at `col` to `scratch`, and says where they lie.
    pub(super) fn expand(
        &self,
        ks: Range<usize>,
        col: usize,
        scratch: &mut [f32],
    ) -> (*const f32, isize) {
        let panel = self.panel(col);
        // SAFETY: a `Kernel` has its features.
        unsafe { self.expand.function()(panel, ks, scratch) };
        (scratch.as_ptr(), panel.stride as isize)
    }

    /// `dst = lhs * self[.., first_col..]`, a row at a time.
    pub(super) fn multiply_few(
        &self,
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
            for cols in blocks(cols.clone(), self.stored.width) {
                // SAFETY: a `Kernel` has its features, and these columns of `dst` exist.
                unsafe {
                    self.gemv.function()(self.panel(cols.start), x, sums, totals);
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
    words: &'a [f32],
    stride: usize,
    format: Format,
}

impl Panel<'_> {
    inlined! {
        fn block(&self, index: usize) -> &[f32] {
            let len = self.format.rows() * self.stride;
            &self.words[index * len..][..len]
        }

        /// The scales and the zero points of a vector of columns.
        fn header<V: Vector>(&self, v: V, block: &[f32], col: usize) -> [V::F32; 2] {
            let zero_point = match self.format.has_zero_points {
                true => load(v, &block[self.stride + col..]),
                false => v.splat((1 << (self.format.bits - 1)) as f32),
            };
            [load(v, &block[col..]), zero_point]
        }
    }
}

#[inline(always)]
fn load<V: Vector>(v: V, from: &[f32]) -> V::F32 {
    // SAFETY: the slice holds a vector.
    unsafe { v.load(from[..V::LANES].as_ptr()) }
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
            v.prefetch_l2(block.as_ptr().wrapping_add(col).wrapping_byte_add(AHEAD));
            let mut parts = [v.zero(); 4];
            for (row, x) in x.as_chunks::<CODES>().0.iter().enumerate() {
                let words = &rows[row * stride + col..];
                v.prefetch_l2(words.as_ptr().wrapping_byte_add(AHEAD));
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
            let total = v.mul_add(dot, scale, load(v, &totals[col..]));
            store(v, &mut totals[col..], total);
        }
    }
}

#[inline(always)]
fn expand<V: Vector>(v: V, panel: Panel<'_>, ks: Range<usize>, to: &mut [f32]) {
    let Panel { stride, format: format @ Format { bits, block_size, .. }, .. } = panel;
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
