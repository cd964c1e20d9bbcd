//! Products of 8- and 16-bit elements, which go through the `f32` machinery as 32-bit words.
//!
//! The instructions for such elements all take a word of neighbours along the depth, and add its
//! dot product with another to a 32-bit sum. So panels, blocks, tiles and windows are those of
//! `f32`. The sums go to scratch memory, and an output stage makes the result of them.

use std::fmt;
use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{DataType, Result};

use super::blocking::{Blocking, Step};
use super::carry::Carry;
use super::variants::Order;
use super::{GEMM_BF16, GEMM_F16, GEMM_I8, GemmKernel, Matrix, PanelJob, PanelLayout, Panels};
use crate::block::BlockMut;
use crate::conv::WordWindows;
use crate::cpu::CpuInfo;
use crate::encoding::{FinishKernel, OutputStage, Requantization};

/// The most rows and panels in a block. The sums of one panel then stay in L1.
const BLOCK: [usize; 2] = [96, 8];

/// The same for a depth of up to [`SHALLOW`] words, where so few rows would not repay a call.
const SHALLOW_BLOCK: [usize; 2] = [256, 3];
const SHALLOW: usize = 16;

/// Multiplies matrices of narrow elements on the calling thread.
#[derive(Clone, Copy, Debug)]
pub struct WordGemm(pub(crate) GemmKernel);

impl WordGemm {
    /// The best kernel for 8-bit integers. Its sums are `i32`, and wrap.
    pub fn integer(cpu: &CpuInfo) -> Self {
        Self(GemmKernel::with_variant(GEMM_I8.select(cpu), cpu))
    }

    /// The best kernel for f16 or bf16, if it is faster than that for `f32`.
    pub fn float(cpu: &CpuInfo, element: DataType) -> Option<Self> {
        Some(Self::any_float(cpu, element)).filter(|it| it.speedup(cpu) > 1.0)
    }

    /// The best kernel for f16 or bf16, however slow.
    pub fn any_float(cpu: &CpuInfo, element: DataType) -> Self {
        let family = if element == DataType::F16 { &GEMM_F16 } else { &GEMM_BF16 };
        Self(GemmKernel::with_variant(family.select(cpu), cpu))
    }

    /// The types in which the kernel takes the left-hand side and the right-hand side.
    pub fn elements(&self) -> [DataType; 2] {
        let element = self.0.panel.function().element;
        [element, if element == DataType::U8 { DataType::I8 } else { element }]
    }

    /// The peak rate of its instruction, as a multiple of that of `f32` on the same vectors.
    pub fn speedup(&self, cpu: &CpuInfo) -> f32 {
        self.0.rate / GemmKernel::select(cpu).rate
    }

    /// The elements in a word.
    pub fn per_word(&self) -> usize {
        4 / self.elements()[0].size()
    }

    /// A run along the depth is a multiple of this many elements.
    pub fn granule(&self) -> usize {
        self.per_word() * if self.0.panel.function().order == Order::Paired { 2 } else { 1 }
    }

    /// The layout, in words, of a right-hand side with `depth` elements in each column.
    pub fn layout(&self, depth: usize, cols: usize) -> PanelLayout {
        self.0.layout(depth / self.per_word(), cols)
    }

    /// Packs `columns`, which holds the words of one column after another.
    pub fn pack(&self, columns: &[f32], layout: PanelLayout, packed: &mut [f32]) -> Result<()> {
        let matrix = Matrix::new(columns, layout.cols, layout.depth)?.transposed();
        self.0.pack_rows(matrix, 1.0, layout, 0, packed)?;
        for panel in layout.panels() {
            let (start, stride) = layout.locate(0, panel.start);
            let words = bytemuck::cast_slice_mut(&mut packed[start..][..layout.depth * stride]);
            match self.0.panel.function().order {
                Order::Plain => {}
                Order::Deinterleaved => words.chunks_exact_mut(layout.lanes).for_each(deinterleave),
                Order::Paired => words.chunks_exact_mut(2 * stride).for_each(pair),
            }
        }
        Ok(())
    }

    /// The elements of scratch memory that [`multiply`](Self::multiply) needs.
    pub fn scratch_len(&self) -> usize {
        BLOCK[0] * BLOCK[1] * self.0.shape.lanes * self.0.shape.vectors
    }

    /// Computes the rows and columns of `part`, which starts at a panel, and hands each block of
    /// sums to `finish` with its place. The bits do not depend on how parts are cut.
    pub fn multiply(
        &self,
        lhs: &WordWindows<'_>,
        rhs: Panels<'_>,
        part: [Range<usize>; 2],
        scratch: &mut [f32],
        finish: &mut dyn FnMut([Range<usize>; 2], BlockMut<'_>),
    ) -> Result<()> {
        self.for_each_step(lhs, rhs, part, (scratch, BLOCK), |step, job, sums| {
            // SAFETY: the job is the step's.
            unsafe { self.0.run_panel(job) };
            if step.is_last {
                finish([step.rows.clone(), step.panel.clone()], sums);
            }
        })
    }

    /// Computes the block `dst` of the result, whose first row and column are at `corner`. `stage`
    /// is that of the block. Where it can, the kernel applies it without storing the sums.
    pub fn multiply_and_finish(
        &self,
        (lhs, rhs): (&WordWindows<'_>, Panels<'_>),
        corner: [usize; 2],
        scratch: &mut [f32],
        (finish, stage): (FinishKernel, &OutputStage<'_>),
        dst: &mut BlockMut<'_>,
    ) -> Result<()> {
        let part = [0, 1].map(|axis| corner[axis]..corner[axis] + dst.as_block().shape()[axis]);
        let can_fuse = self.0.panel.function().requantizes && self.elements()[0].is_integer();
        let is_shallow =
            can_fuse && rhs.layout.depth <= SHALLOW && stage.is_requantization(&dst.as_block());
        let block = if is_shallow { SHALLOW_BLOCK } else { BLOCK };
        self.for_each_step(lhs, rhs, part, (scratch, block), |step, job, sums| {
            let place = [(&step.rows, corner[0]), (&step.panel, corner[1])]
                .map(|(range, first)| range.start - first..range.end - first);
            let (stage, mut dst) = (stage.part(&place), dst.part(&place));
            let fused = Requantization::new(&stage, &dst.as_block())
                .filter(|_| can_fuse && step.is_last && job.cols == step.panel.len());
            job.requantization = fused.as_ref().map_or(std::ptr::null(), std::ptr::from_ref).cast();
            // SAFETY: the job is the step's, and a requantisation has all its rows and columns.
            unsafe { self.0.run_panel(job) };
            if step.is_last && fused.is_none() {
                finish.run(&stage, Some(sums.as_block()), &mut dst);
            }
        })
    }

    /// Visits each step with a job that may be run, and the sums that it would write.
    #[inline]
    fn for_each_step(
        &self,
        lhs: &WordWindows<'_>,
        rhs: Panels<'_>,
        part: [Range<usize>; 2],
        (scratch, block): (&mut [f32], [usize; 2]),
        mut visit: impl FnMut(&Step, &mut PanelJob, BlockMut<'_>),
    ) -> Result<()> {
        let (lhs, PanelLayout { width, lanes, .. }) = (lhs.rows(self, part[0].end)?, rhs.layout);
        ensure!(scratch.len() >= self.scratch_len(), "the workspace is too small");
        let blocking = Blocking::new(&self.0, lhs, rhs.layout, part, block)?;
        let mut run = |step: &Step, carry: Option<&mut Carry>| {
            let (rows, is_first) = (step.rows.len(), step.is_first);
            // Sums that are complete after one pass all take the same place.
            let place =
                if is_first && step.is_last { 0 } else { step.panel.start - step.stripe.start };
            let sums = &mut scratch[place * rows..][..rows * width];
            let mut sums = BlockMut::strided(sums, [rows, step.panel.len()], width);
            let c = (sums.as_block().row_address(0).cast(), width as isize);
            // SAFETY: the block has the step's rows and columns.
            let prepare = |carry: &mut Carry| unsafe { carry.prepare(step, sums.f32_rows().1) };
            let goes_on = !is_first && carry.is_none_or(prepare);
            let (upcoming, upcoming_len) = step.upcoming(rhs);
            // The left-hand side's depth suits the kernel. Rows of the panel and of the scratch
            // memory are whole vectors.
            let mut job = PanelJob {
                cols: step.panel.len().next_multiple_of(lanes),
                addend: if goes_on { c.0 } else { std::ptr::null() },
                addend_stride: c.1,
                upcoming,
                upcoming_len,
                ..step.job(rhs.rows(step.ks.clone(), step.panel.start), c)
            };
            visit(step, &mut job, sums);
        };
        let rounds = blocking.is_deep && self.elements()[0].is_float();
        Carry::with(rounds, |mut carry| blocking.for_each(|step| run(step, carry.as_deref_mut())));
        Ok(())
    }
}

/// The type of element and the variant, such as `i8 avx512-vnni`.
impl fmt::Display for WordGemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.elements()[0];
        write!(f, "{} {}", if element.is_float() { element } else { DataType::I8 }, self.0.name())
    }
}

fn deinterleave(vector: &mut [u32]) {
    // Two of the longest vectors that SVE allows.
    let mut words = [0; 128];
    let words = &mut words[..vector.len()];
    words.copy_from_slice(vector);
    let (firsts, seconds) = bytemuck::cast_slice_mut::<_, u16>(vector).split_at_mut(words.len());
    for ((first, second), word) in firsts.iter_mut().zip(seconds).zip(words) {
        [*first, *second] = bytemuck::cast(*word);
    }
}

fn pair(two_rows: &mut [u32]) {
    let (first, second) = two_rows.split_at_mut(two_rows.len() / 2);
    for (a, b) in first.as_chunks_mut::<4>().0.iter_mut().zip(second.as_chunks_mut::<4>().0) {
        (*a, *b) = ([a[0], b[0], a[1], b[1]], [a[2], b[2], a[3], b[3]]);
    }
}
