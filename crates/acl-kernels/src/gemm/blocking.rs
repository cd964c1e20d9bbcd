//! The order in which a GEMM visits its operands, so that they stay in cache.
//!
//! It is Goto's blocking, with BLIS's names: MC rows and a stripe of columns make a cache block,
//! which is summed in passes of KC words along the depth.

use std::mem::MaybeUninit;
use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::compressed::Compression;
use super::microkernel::{GemmJob, Microkernel, Tile, Word};
use super::panels::{PanelLayout, Panels};
use super::rows::{MAX_KC, RowSource};
use super::tile::UNROLL;
use super::variants::GEMM_HALF;
use crate::block::RowStarts;
use crate::chunks::{chunks, even_chunk};
use crate::cpu::CpuInfo;
use crate::math::MAX_CHAIN;
use crate::registry::{Family, Kernel};

/// The most rows and segments in a pass, which bound the table of pointers on the stack.
pub(crate) const MAX_MC: usize = 256;
const MAX_SEGMENTS: usize = 16;

/// The most words in a pass of half precision, whose rounding errors grow with a chain's length.
const MAX_HALF_KC: usize = 256;

/// A GEMM of more passes along the depth is deep, and its sums of floats are carried in `f64`.
const MAX_PASSES: usize = 128;

/// The columns in a stripe of a deep GEMM, unless one panel has more, and the most sums in it.
const DEEP_COLS: usize = 64;
pub(super) const DEEP_SUMS: usize = 4096;

/// A microkernel, with the sizes that suit it on one CPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuned {
    pub(super) kernel: Kernel<Microkernel>,
    pub(super) tile: Tile,
    /// The most words along the depth in one pass.
    pub(super) kc: usize,
    pub(crate) l2_words: usize,
    /// Multiply-adds in a cycle. In half precision, each is of a whole word of the weights.
    pub(crate) rate: f32,
    /// Whether the sums are pairs of f16.
    pub(crate) is_half: bool,
}

impl Tuned {
    /// The best row of `table` for `cpu`.
    pub(super) fn select(table: &Family<Microkernel>, cpu: &CpuInfo) -> Self {
        let kernel = table.select(cpu);
        let (tile, rate) = ((kernel.function().tile)(), (kernel.function().rate)(cpu));
        let l2_words = cpu.caches().l2 / size_of::<Word>();
        // A piece of a panel, and the one being prefetched, take a fifth of L2 at most.
        let kc = (l2_words / 10 / tile.nr()).clamp(64, MAX_KC) & !15;
        Self { kernel, tile, kc, l2_words, rate, is_half: false }
    }

    /// The best row for half precision.
    pub(super) fn select_half(cpu: &CpuInfo) -> Self {
        let tuned = Self::select(&GEMM_HALF, cpu);
        Self { kc: (tuned.kc / 2).min(MAX_HALF_KC), is_half: true, ..tuned }
    }

    /// The layout of a right-hand side of this many words each way.
    #[inline]
    pub(super) fn layout(&self, depth: usize, cols: usize) -> PanelLayout {
        let entry = if self.is_half { 2 } else { 1 };
        PanelLayout { entry, ..PanelLayout::new(self.tile, depth, cols) }
    }

    /// Runs the microkernel.
    ///
    /// # Safety
    /// The job is what its documentation says.
    #[inline]
    pub(crate) unsafe fn run(&self, job: &GemmJob) {
        // SAFETY: a `Kernel` has its features, and the caller vouches for the job.
        unsafe { (self.kernel.function().run)(job) }
    }
}

/// The most that a cache block may have, whatever the caches allow.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) rows: usize,
    pub(super) panels: usize,
}

/// A part of a result, and the sizes of its cache blocks.
///
/// A block of the left-hand side stays in L2 while panels stream past it. When the depth takes
/// several passes, the stripe of the result that they add to stays there too. Each pass
/// sums from zero and is added at its end, which rounds far less than one long chain does.
pub(super) struct Blocking<'a> {
    lhs: &'a dyn RowSource,
    layout: PanelLayout,
    part: [Range<usize>; 2],
    mc: usize,
    /// The columns in a stripe.
    nc: usize,
    /// The segments in a pass, and the words of each.
    segments: usize,
    depth: usize,
    skipped: u64,
    pub(super) is_deep: bool,
}

/// Where one call of the microkernel lies in the whole.
pub(super) struct Call {
    pub(super) rows: Range<usize>,
    pub(super) panel: Range<usize>,
    /// The panels that take their turns before the next pass along the depth.
    pub(super) stripe: Range<usize>,
    /// The rows of the right-hand side.
    pub(super) ks: Range<usize>,
    /// The passes before this one.
    pub(super) pass: usize,
    /// Whether this pass starts the sums.
    pub(super) is_first: bool,
    /// Whether this pass completes the sums.
    pub(super) is_last: bool,
    table: *const *const Word,
    segments: usize,
    depth: usize,
}

impl<'a> Blocking<'a> {
    /// For the rows and columns of `part`.
    pub(super) fn new(
        micro: &Tuned,
        lhs: &'a dyn RowSource,
        layout: PanelLayout,
        part: [Range<usize>; 2],
        mut limits: Limits,
    ) -> Result<Self> {
        let (segments, depth, [rows, cols]) = (lhs.segments(), lhs.depth(), &part);
        ensure!(
            layout == micro.layout(segments * depth, layout.cols),
            "the right-hand side has {} rows, but must have {} and be packed by this kernel",
            layout.depth,
            segments * depth
        );
        layout.check_panels(cols)?;
        ensure!(segments > 0, "the left-hand side has no segments");
        ensure!(rows.end <= lhs.rows(), "the result has more rows than the left-hand side");
        let skipped = lhs.skipped();
        // The segments in a pass of up to `kc` words, and the words of each.
        let pass_of = |kc: usize| {
            let fitting = (kc / depth.max(1)).min(MAX_SEGMENTS);
            let segments = if skipped == 0 { even_chunk(segments, fitting) } else { 1 };
            (segments, even_chunk(depth, kc).next_multiple_of(UNROLL))
        };
        let (mut segments, mut depth) = pass_of(micro.kc);
        let is_deep = !micro.is_half && layout.depth > MAX_PASSES * segments * depth;
        if is_deep {
            (segments, depth) = pass_of(micro.kc.min(MAX_CHAIN));
            limits.panels = limits.panels.min(DEEP_COLS.div_ceil(layout.width));
            limits.rows = limits.rows.min(DEEP_SUMS / (limits.panels * layout.width));
        }
        let (kc, budget) = (segments * depth, micro.l2_words / 3);
        let mc = even_chunk(rows.len(), (budget / kc).clamp(24, MAX_MC).min(limits.rows));
        let fitting = if kc >= layout.depth { usize::MAX } else { budget / (mc * layout.width) };
        let panels = even_chunk(cols.len().div_ceil(layout.width), fitting.min(limits.panels));
        let nc = panels * layout.width;
        Ok(Self { lhs, layout, part, mc, nc, segments, depth, skipped, is_deep })
    }

    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(&Call)) {
        let (segments, depth) = (self.lhs.segments(), self.lhs.depth());
        // A pass takes several whole segments, or a piece of one. An empty depth still has a
        // pass, to apply the epilogue.
        let pieces = chunks(0..depth.max(1), self.depth).map(|ks| ks.start..ks.end.min(depth));
        let is_kept = |&segment: &usize| self.skipped.unbounded_shr(segment as u32) & 1 == 0;
        let start = self.skipped.trailing_ones() as usize;
        let end = (0..segments).rfind(is_kept).map_or(segments, |last| last + 1);
        let passes = chunks(start..if depth == 0 { 1 } else { end }, self.segments)
            .filter(|taps| is_kept(&taps.start))
            .flat_map(|taps| pieces.clone().map(move |piece| (taps.clone(), piece)));

        let mut table = [MaybeUninit::uninit(); MAX_MC * MAX_SEGMENTS];
        for rows in chunks(self.part[0].clone(), self.mc) {
            for stripe in chunks(self.part[1].clone(), self.nc) {
                for (pass, (taps, piece)) in passes.clone().enumerate() {
                    let table = &mut table[..taps.len() * rows.len()];
                    self.lhs.locate(rows.clone(), taps.clone(), piece.start, table);
                    let first = taps.start * depth + piece.start;
                    let ks = first..first + taps.len() * piece.len();
                    for panel in chunks(stripe.clone(), self.layout.width) {
                        visit(&Call {
                            rows: rows.clone(),
                            panel,
                            stripe: stripe.clone(),
                            ks: ks.clone(),
                            pass,
                            is_first: ks.start == start * depth,
                            is_last: ks.end == end * depth,
                            table: table.as_ptr().cast(),
                            segments: taps.len(),
                            depth: piece.len(),
                        });
                    }
                }
            }
        }
    }
}

impl Call {
    /// The plain GEMM of the call's rows with `b`, whose table lives as long as the call.
    #[inline]
    pub(super) fn job(&self, b: RowStarts<Word>, c: RowStarts<Word>) -> GemmJob {
        let size = [self.rows.len(), self.depth, self.panel.len()];
        GemmJob { segments: self.segments, ..GemmJob::plain(size, self.table, b, c) }
    }

    /// The weights that the next call reads. After a matrix's last call, that is whatever follows
    /// it in memory: often the next matrix of a batch.
    #[inline]
    pub(super) fn upcoming<T>(
        &self,
        Panels { data, layout }: Panels<'_, T>,
    ) -> (*const Word, usize) {
        let (k, col) = self.next_corner();
        let (start, stride) = if col < layout.cols {
            layout.locate(k, col)
        } else {
            (data.len(), layout.width * layout.entry)
        };
        (data.as_ptr().wrapping_add(start).cast(), self.ks.len() * stride)
    }

    /// [`upcoming`](Self::upcoming) for weights that are expanded before each call.
    pub(super) fn upcoming_compressed(
        &self,
        form: &dyn Compression,
        words: &[Word],
    ) -> (*const Word, usize) {
        let (k, col) = self.next_corner();
        if col >= form.expanded().cols {
            return (words.as_ptr(), 0);
        }
        let [start, end] = [k, k + self.ks.len()].map(|k| form.position(k, col));
        (words.as_ptr().wrapping_add(start), end - start)
    }

    /// The row and the column of the right-hand side at which the next call starts.
    #[inline]
    fn next_corner(&self) -> (usize, usize) {
        match (self.panel.end < self.stripe.end, self.is_last) {
            (true, _) => (self.ks.start, self.panel.end),
            (false, false) => (self.ks.end, self.stripe.start),
            (false, true) => (0, self.stripe.end),
        }
    }
}
