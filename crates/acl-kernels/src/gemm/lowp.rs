//! A GEMM of 8- or 16-bit elements on one thread.
//!
//! Panels, cache blocks and windows are those of `f32`, counted in [`Word`]s. The sums go to
//! scratch memory, and an [`OutputStage`] makes the result of them while they are in L1.

use std::fmt;
use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{DataType, Result};
use bytemuck::cast_slice_mut;

use super::blocking::{Blocking, Call, Limits, Tuned};
use super::carry::Carry;
use super::microkernel::{GemmJob, Microkernel, PackLhs, Tile, Word};
use super::panels::{PanelLayout, Panels};
use super::rows::RowSource;
use super::variants::{GEMM, GEMM_BF16, GEMM_F16, GEMM_I8};
use crate::block::{Block, BlockMut, RowStarts};
use crate::copy::{CopyKernel, Transposition};
use crate::cpu::CpuInfo;
use crate::lowp::{ADD_BYTES, AddBytesKernel, ByteSum, OutputKernel, OutputStage, Requantization};
use crate::registry::Family;

/// The sums of one panel of such a cache block stay in L1.
const USUAL: Limits = Limits { rows: 96, panels: 8 };

/// As many sums, for a depth of up to [`SHALLOW_DEPTH`] words, where so few rows would not repay
/// a call.
const SHALLOW: Limits = Limits { rows: 256, panels: 3 };
const SHALLOW_DEPTH: usize = 16;

/// A whole low-precision GEMM, of which threads compute parts.
#[derive(Clone, Copy)]
pub struct LowpArgs<'a> {
    /// The left-hand side, in the kernel's [elements](LowpGemm::elements).
    pub lhs: &'a dyn RowSource,
    /// What [`LowpGemm::pack`] made of the right-hand side.
    pub rhs: Panels<'a, Word>,
    /// What follows.
    pub stage: OutputStage<'a>,
    /// Bytes to add to those that the stage makes, and how. It has the shape of the whole result.
    pub residual: Option<(Block<'a>, &'a ByteSum)>,
}

/// Multiplies matrices of low-precision elements on the calling thread.
#[derive(Clone, Copy, Debug)]
pub struct LowpGemm {
    micro: Tuned,
    copy: CopyKernel,
    output: OutputKernel,
    add: AddBytesKernel,
}

impl LowpGemm {
    /// The best kernel for 8-bit integers. Its sums are `i32`, and wrap.
    pub fn integer(cpu: &CpuInfo) -> Self {
        Self::select(&GEMM_I8, cpu)
    }

    /// The best kernel for f16 or bf16, which may be slower than that for `f32`.
    pub fn float(cpu: &CpuInfo, element: DataType) -> Self {
        Self::select(if element == DataType::F16 { &GEMM_F16 } else { &GEMM_BF16 }, cpu)
    }

    fn select(table: &Family<Microkernel>, cpu: &CpuInfo) -> Self {
        let micro = Tuned::select(table, cpu);
        let (copy, output) = (CopyKernel::select(cpu), OutputKernel::select(cpu));
        Self { micro, copy, output, add: ADD_BYTES.select(cpu) }
    }

    fn row(&self) -> &'static Microkernel {
        self.micro.kernel.function()
    }

    /// The types in which the kernel takes the left-hand side and the right-hand side.
    pub fn elements(&self) -> [DataType; 2] {
        let element = self.row().element;
        [element, if element == DataType::U8 { DataType::I8 } else { element }]
    }

    /// The peak rate of its instruction, as a multiple of that of `f32` on the same vectors.
    pub fn speedup(&self, cpu: &CpuInfo) -> f32 {
        self.micro.rate / Tuned::select(&GEMM, cpu).rate
    }

    /// The microkernel's MR and NR.
    pub fn tile(&self) -> Tile {
        self.micro.tile
    }

    /// The microkernel's KR: a run along the depth is a multiple of this many elements.
    pub fn kr(&self) -> usize {
        self.row().kr
    }

    /// The elements in a word.
    pub fn per_word(&self) -> usize {
        size_of::<Word>() / self.row().element.size()
    }

    /// The layout of a right-hand side with `depth` elements in each column.
    pub fn layout(&self, depth: usize, cols: usize) -> PanelLayout {
        self.micro.layout(depth / self.per_word(), cols)
    }

    /// Packs `columns`, which holds one column after another.
    pub fn pack(&self, columns: &[Word], layout: PanelLayout, packed: &mut [Word]) {
        let depth = layout.depth;
        for cols in layout.panels() {
            let (start, stride) = layout.locate(0, cols.start);
            let panel = &mut packed[start..][..depth * stride];
            if cols.len() < stride {
                panel.fill(Word::default());
            }
            let job = Transposition {
                src: columns[cols.start * depth..cols.end * depth].as_ptr().cast(),
                src_stride: depth as isize,
                dst: panel.as_mut_ptr().cast(),
                dst_stride: stride as isize,
                rows: cols.len(),
                cols: depth,
                planes: 1,
                plane_strides: [0; 2],
            };
            // SAFETY: a `Kernel` has its features, and the job stays within the two slices.
            unsafe { self.copy.0.function()(job) };
            if let Some(reorder) = self.row().pack_rhs {
                for rows in panel.chunks_exact_mut(self.kr() / self.per_word() * stride) {
                    reorder(rows, self.micro.tile);
                }
            }
        }
    }

    /// What the kernel adds to every sum of `column`. The output stage's offsets must take it away.
    pub fn excess(&self, column: &[Word]) -> i32 {
        (self.row().excess)(column)
    }

    /// The words of scratch memory that [`run_part`](Self::run_part) needs.
    pub fn scratch_len(&self) -> usize {
        self.scratch_lens().iter().sum()
    }

    /// For the sums of a cache block, those of its rows, and its packed left-hand side.
    fn scratch_lens(&self) -> [usize; 3] {
        let Tuned { tile, kc, .. } = self.micro;
        let lhs_len = |limits: Limits, kc: usize| limits.rows.next_multiple_of(tile.mr) * kc;
        let lhs_len = lhs_len(USUAL, kc).max(lhs_len(SHALLOW, SHALLOW_DEPTH));
        [
            USUAL.rows * USUAL.panels * tile.nr(),
            USUAL.rows * tile.lanes,
            self.row().pack_lhs.map_or(0, |packing| (packing.packed_len)(lhs_len)),
        ]
    }

    /// Computes the part `dst` of a result, whose first element is at `[row, col]` of the whole.
    /// `col` is a multiple of the panel width. The bits do not depend on how parts are cut.
    pub fn run_part(
        &self,
        &LowpArgs { lhs, rhs, ref stage, residual }: &LowpArgs<'_>,
        [row, col]: [usize; 2],
        dst: &mut BlockMut<'_>,
        scratch: &mut [Word],
    ) -> Result<()> {
        ensure!(scratch.len() >= self.scratch_len(), "the workspace is too small");
        ensure!(
            (lhs.depth() * self.per_word()).is_multiple_of(self.kr()),
            "the depth of the left-hand side does not suit the kernel"
        );
        let [sums_len, row_sums_len, _] = self.scratch_lens();
        let (all_sums, scratch) = scratch.split_at_mut(sums_len);
        let (partial_row_sums, packed_lhs) = scratch.split_at_mut(row_sums_len);
        let mut row_sums = RowSums { partial: partial_row_sums, totals: [0; USUAL.rows] };
        let mut packed_lhs = PackedLhs { words: packed_lhs, holds: None };

        let ([rows, cols], is_float) = (dst.as_block().shape(), self.row().element.is_float());
        let PanelLayout { depth, width, lanes, .. } = rhs.layout;
        let can_fuse = (self.row().requantizes)(stage) && stage.is_requantization(&dst.as_block());
        let limits = if can_fuse && depth <= SHALLOW_DEPTH { SHALLOW } else { USUAL };
        let part = [row..row + rows, col..col + cols];
        let blocking = Blocking::new(&self.micro, lhs, rhs.layout, part.clone(), limits)?;

        let mut run = |call: &Call, carry: Option<&mut Carry>| {
            let (rows, cols) = (call.rows.len(), call.panel.len());
            // Sums that are complete after one pass all take the same place.
            let is_only_pass = call.is_first && call.is_last;
            let place = if is_only_pass { 0 } else { call.panel.start - call.stripe.start };
            let sums = &mut all_sums[place * rows..][..rows * width];
            let c = RowStarts { first: sums.as_mut_ptr(), stride: width as isize };
            let floats = RowStarts::new(c.first, c.stride);
            // SAFETY: the sums have the call's rows and columns.
            let prepare = |carry: &mut Carry| unsafe { carry.prepare(call, floats) };
            let goes_on = !call.is_first && carry.is_none_or(prepare);

            let mut job = call.job(rhs.rows(call.ks.clone(), call.panel.start), c);
            // SAFETY: the job has the call's table.
            unsafe { packed_lhs.supply(self.row(), call, &mut job) };
            if stage.needs_row_sums() && call.panel.start == col {
                // SAFETY: the job's left-hand side is ready.
                unsafe { row_sums.add_pass(self, call, &job) };
            }
            job.cols = cols.next_multiple_of(lanes);
            job.addend = if goes_on { c } else { RowStarts::NULL };
            (job.upcoming, job.upcoming_len) = call.upcoming(rhs);
            if !call.is_last {
                // SAFETY: the depth suits the kernel, and the panel and the sums are whole vectors.
                return unsafe { self.micro.run(&job) };
            }

            let stage = stage.part(&[call.rows.clone(), call.panel.clone()]);
            let mut lines = dst.part(&[counted_from(row, &call.rows), 0..part[1].len()]);
            let mut dst = lines.part(&[0..rows, counted_from(col, &call.panel)]);
            let fuses = can_fuse && job.cols == cols;
            let fused = fuses.then(|| Requantization::new(&stage, &dst.as_block())).flatten();
            let fused = fused.as_ref();
            job.requantization = fused.map_or(std::ptr::null(), std::ptr::from_ref).cast();
            // SAFETY: as above, and a requantisation has all the job's rows and columns.
            unsafe { self.micro.run(&job) };
            if fused.is_none() {
                let mut sums = match is_float {
                    true => BlockMut::strided::<f32>(cast_slice_mut(sums), [rows, cols], width),
                    false => BlockMut::strided::<i32>(cast_slice_mut(sums), [rows, cols], width),
                };
                self.output.run(&stage, &mut sums, &row_sums.totals, &mut dst);
            }
            if let Some((values, sum)) = residual.filter(|_| call.panel.end == part[1].end) {
                let values = values.part(&[call.rows.clone(), part[1].clone()]);
                self.add.run(sum, None, values, &mut lines);
            }
        };
        Carry::with(blocking.is_deep && is_float, |mut carry| {
            blocking.for_each(|call| run(call, carry.as_deref_mut()))
        });
        Ok(())
    }
}

/// The type of element and the variant, such as `i8 avx512-vnni`.
impl fmt::Display for LowpGemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.row().element;
        let element = if element.is_float() { element } else { DataType::I8 };
        write!(f, "{element} {}", self.micro.kernel.name())
    }
}

fn counted_from(origin: usize, range: &Range<usize>) -> Range<usize> {
    range.start - origin..range.end - origin
}

/// The left-hand side of one pass, for a microkernel that wants it packed.
struct PackedLhs<'a> {
    words: &'a mut [Word],
    /// The first row and the pass of what was last packed.
    holds: Option<[usize; 2]>,
}

impl PackedLhs<'_> {
    /// Gives the job its rows as the microkernel reads them, packing them unless that was done for
    /// an earlier panel.
    ///
    /// # Safety
    /// The job's `a` is that of `call`, and the CPU has the microkernel's features.
    #[inline]
    unsafe fn supply(&mut self, microkernel: &Microkernel, call: &Call, job: &mut GemmJob) {
        let Some(PackLhs { pack, .. }) = microkernel.pack_lhs else { return };
        let wanted = Some([call.rows.start, call.pass]);
        if self.holds != wanted {
            // SAFETY: the caller's contract.
            unsafe { pack(job, self.words) };
            self.holds = wanted;
        }
        (job.packed_a, job.segments, job.depth) = (self.words.as_ptr(), 1, call.ks.len());
    }
}

/// The sum of each row of a cache block's left-hand side: its product with a column of ones.
struct RowSums<'a> {
    /// A vector for each row, whose lanes are all the same.
    partial: &'a mut [Word],
    totals: [i32; USUAL.rows],
}

impl RowSums<'_> {
    /// # Safety
    /// The job's left-hand side is that of `call`, in the form that the microkernel reads.
    unsafe fn add_pass(&mut self, gemm: &LowpGemm, call: &Call, job: &GemmJob) {
        // KR rows of the longest vectors that SVE allows. A stride of zero repeats them.
        static ONES: [Word; 4 * 64] = [Word(0x0101_0101); _];
        let lanes = gemm.tile().lanes;
        let partial = &mut self.partial[..job.rows * lanes];
        let c = RowStarts { first: partial.as_mut_ptr(), stride: lanes as isize };
        let addend = if call.is_first { RowStarts::NULL } else { c };
        let b = RowStarts::new(ONES.as_ptr(), 0);
        // SAFETY: the caller vouches for the left-hand side, and the rest is one vector wide.
        unsafe { gemm.micro.run(&GemmJob { cols: lanes, b, c, addend, ..*job }) };
        let excess = gemm.excess(&ONES[..1]).wrapping_mul(call.ks.end as i32);
        for (total, vector) in self.totals.iter_mut().zip(partial.chunks_exact(lanes)) {
            *total = (vector[0].0 as i32).wrapping_sub(excess);
        }
    }
}
