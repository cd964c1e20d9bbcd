//! Block-quantised weights times rows of `f32`.

use std::ops::Range;

use acl_core::Result;

use super::codebook::Codebook;
use super::layout::{Format, QuantizedLayout, QuantizedMatrix, SIGN_BITS, STEP, bit_of_code};
use crate::cpu::CpuInfo;
use crate::gemm::compressed::{Compression, prefetch_ahead};
use crate::gemm::kernel::GemmKernel;
use crate::gemm::microkernel::Word;
use crate::gemm::panels::PanelLayout;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::Vector;

/// The kernels with which a [`GemmKernel`] reads one block-quantised matrix.
#[derive(Clone, Copy, Debug)]
pub struct FloatBlockGemm {
    stored: QuantizedLayout,
    codebook: Option<Codebook>,
    expanded: PanelLayout,
    gemv: Kernel<GemvFn>,
    expand: Kernel<ExpandFn>,
}

impl FloatBlockGemm {
    /// For the `f32` microkernel of `cpu`. A `codebook` takes the place of `code - zero_point`.
    pub fn new(
        cpu: &CpuInfo,
        matrix: &QuantizedMatrix<'_>,
        codebook: Option<Codebook>,
    ) -> Result<Self> {
        let expanded = GemmKernel::select(cpu).layout(matrix.shape[0], matrix.shape[1]);
        let stored = QuantizedLayout::new(matrix, expanded.width)?;
        Ok(Self {
            stored,
            codebook,
            expanded,
            gemv: BLOCK_GEMV.select(cpu),
            expand: BLOCK_EXPAND.select(cpu),
        })
    }

    /// How it wants the matrix packed.
    pub fn layout(&self) -> &QuantizedLayout {
        &self.stored
    }

    fn panel<'a>(&self, packed: &'a [Word], col: usize) -> Panel<'a> {
        let words = &packed[self.stored.panel_start(col)..][..self.stored.panel_len()];
        Panel { words, format: self.stored.format }
    }

    /// The depth in whole blocks.
    fn padded_depth(&self) -> usize {
        self.stored.blocks * self.stored.format.block_size
    }
}

impl Compression for FloatBlockGemm {
    fn describe(&self) -> String {
        format!("blocks {}", self.gemv.name())
    }

    fn expanded(&self) -> PanelLayout {
        self.expanded
    }

    fn position(&self, k: usize, col: usize) -> usize {
        let format = self.stored.format;
        self.stored.panel_start(col) + k / format.block_size * format.block_len()
    }

    fn expand(&self, packed: &[Word], ks: Range<usize>, col: usize, to: &mut [f32]) {
        let stride = self.expanded.locate(0, col).1;
        // SAFETY: a `Kernel` has its features.
        unsafe { self.expand.function()(self.panel(packed, col), self.codebook, ks, to, stride) }
    }

    fn max_gemv_rows(&self) -> usize {
        if self.codebook.is_some() { 0 } else { 2 }
    }

    /// Whole blocks, and then the sum of each.
    fn row_len(&self) -> usize {
        self.padded_depth() + self.stored.blocks
    }

    fn prepare_row(&self, row: &mut [f32]) {
        let (x, sums) = row.split_at_mut(self.padded_depth());
        for (sum, block) in sums.iter_mut().zip(x.chunks(self.stored.format.block_size)) {
            let add = |sums: [f32; STEP], x: &[f32; STEP]| each!(i in ..STEP => sums[i] + x[i]);
            *sum = block.as_chunks().0.iter().fold([0.0; STEP], add).iter().sum();
        }
    }

    fn gemv(&self, packed: &[Word], col: usize, row: &[f32], totals: &mut [f32]) {
        let (x, sums) = row.split_at(self.padded_depth());
        // SAFETY: a `Kernel` has its features.
        unsafe { self.gemv.function()(self.panel(packed, col), x, sums, totals) }
    }
}

#[derive(Clone, Copy)]
pub struct Panel<'a> {
    words: &'a [Word],
    format: Format,
}

/// A vector of columns of one block.
struct Columns<V: Vector> {
    scale: V::F32,
    zero_point: V::F32,
    /// In the first row of codes.
    codes: *const Word,
    format: Format,
}

impl<V: Vector> Columns<V> {
    inlined! {
        fn new(v: V, Panel { words, format }: Panel<'_>, index: usize, col: usize) -> Self {
            let block = words[index * format.block_len()..][..format.block_len()].as_ptr();
            assert!(col + V::LANES <= format.width);
            // SAFETY: the block has these columns.
            unsafe {
                let [zero_point] = match format.has_zero_points {
                    true => format.scale_type.load(v, block.add(format.scales_len()), col),
                    false => [v.splat(format.middle())],
                };
                let [scale] = format.scale_type.load(v, block, col);
                Self { scale, zero_point, codes: block.add(format.header_len() + col), format }
            }
        }

        fn address(&self, row: usize) -> *const Word {
            self.codes.wrapping_add(row * self.format.width)
        }

        /// A row of words, whose codes are unsigned.
        ///
        /// # Safety
        /// The block has that row of codes, and its panel is still borrowed.
        unsafe fn words(&self, v: V, row: usize) -> V::I32 {
            // SAFETY: the caller's contract.
            let words = v.as_int(unsafe { v.load(self.address(row).cast()) });
            if self.format.bits == 8 { v.xor(words, v.splat_int(SIGN_BITS as i32)) } else { words }
        }
    }
}

type GemvFn = unsafe fn(Panel<'_>, &[f32], &[f32], &mut [f32]);
type ExpandFn = unsafe fn(Panel<'_>, Option<Codebook>, Range<usize>, &mut [f32], usize);

pub(crate) static BLOCK_GEMV: Family<GemvFn> = portable_family!(
    "block_gemv_f32",
    gemv(panel: Panel<'_>, x: &[f32], sums: &[f32], totals: &mut [f32])
);

pub(crate) static BLOCK_EXPAND: Family<ExpandFn> = portable_family!(
    "block_expand_f32",
    expand(panel: Panel<'_>, codebook: Option<Codebook>, ks: Range<usize>, to: &mut [f32], stride: usize)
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
    let panel = Panel { format: Format { bits: BITS, ..panel.format }, ..panel };
    for (index, (x, &sum)) in x.chunks_exact(panel.format.block_size).zip(sums).enumerate() {
        prefetch_ahead(v, panel.words.as_ptr().wrapping_add(index * panel.format.block_len()));
        for (vector, totals) in totals.chunks_exact_mut(V::LANES).enumerate() {
            let columns = Columns::new(v, panel, index, vector * V::LANES);
            let mut parts = [v.zero(); 4];
            for (row, x) in x.as_chunks::<CODES>().0.iter().enumerate() {
                prefetch_ahead(v, columns.address(row));
                // SAFETY: a block has a row for each `CODES` inputs.
                let words = unsafe { columns.words(v, row) };
                let halves = [words, v.shr(words, 16)];
                unrolled!(code in ..CODES => {
                    let bit = bit_of_code(BITS, code);
                    let mask = v.splat_int(((1 << BITS) - 1) << (bit % 16));
                    let value = v.to_float(v.and(halves[bit / 16], mask));
                    let part = bit / BITS % 4;
                    parts[part] = v.mul_add(value, v.splat(x[code]), parts[part]);
                });
            }
            let mut dot = v.mul_add(columns.zero_point, v.splat(-sum), parts[0]);
            unrolled!(part in ..4 => if part > 0 {
                dot = v.mul_add(parts[part], v.splat(1.0 / (1 << (part * BITS % 16)) as f32), dot);
            });
            let totals = totals.as_mut_ptr();
            // SAFETY: the chunk is a vector.
            unsafe { v.store(totals, v.mul_add(dot, columns.scale, v.load(totals))) };
        }
    }
}

#[inline(always)]
fn expand<V: Vector>(
    v: V,
    panel: Panel<'_>,
    codebook: Option<Codebook>,
    ks: Range<usize>,
    to: &mut [f32],
    stride: usize,
) {
    let Format { bits, block_size, .. } = panel.format;
    let (mask, per_word) = (v.splat_int((1 << bits) - 1), 32 / bits);
    for index in ks.start / block_size..ks.end.div_ceil(block_size) {
        let first = index * block_size;
        for col in (0..stride).step_by(V::LANES) {
            let columns = Columns::new(v, panel, index, col);
            for k in ks.start.max(first)..ks.end.min(first + block_size) {
                let (row, bit) = ((k - first) * bits / 32, bit_of_code(bits, k & (per_word - 1)));
                // SAFETY: `k` is within the block.
                let words = unsafe { columns.words(v, row) };
                let codes = v.and(v.shr(words, bit as i32), mask);
                let level = match codebook {
                    Some(codebook) => look_up(v, codebook.levels(), codes),
                    None => v.sub(v.to_float(codes), columns.zero_point),
                };
                let weight = v.mul(level, columns.scale);
                let to = &mut to[(k - ks.start) * stride + col..][..V::LANES];
                // SAFETY: the slice holds a vector.
                unsafe { v.store(to.as_mut_ptr(), weight) };
            }
        }
    }
}

/// Each vector of the table serves the codes from its start on, until the next takes over.
#[inline(always)]
fn look_up<V: Vector>(v: V, levels: &[f32; 16], codes: V::I32) -> V::F32 {
    let (lanes, mut found) = (v.and(codes, v.splat_int(V::LANES as i32 - 1)), v.zero());
    for (at, part) in levels.chunks_exact(V::LANES).enumerate() {
        // SAFETY: the chunk is a vector.
        let picked = v.shuffle(unsafe { v.load(part.as_ptr()) }, lanes);
        let is_reached = v.le(v.splat((at * V::LANES) as f32), v.to_float(codes));
        found = if at == 0 { picked } else { v.select(is_reached, picked, found) };
    }
    found
}
