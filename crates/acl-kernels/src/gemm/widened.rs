//! Right-hand sides of f16 or bf16 that are widened to `f32` as they are read. Their elements lie
//! where those of `f32` panels would.

use std::ops::Range;

use acl_core::DataType;
use bytemuck::cast_slice;

use super::compressed::{Compression, prefetch_ahead};
use super::kernel::GemmKernel;
use super::microkernel::Word;
use super::pack::rescale;
use super::panels::PanelLayout;
use super::tile::LINE;
use crate::chunks::chunks;
use crate::cpu::CpuInfo;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::Vector;

/// The kernels with which a [`GemmKernel`] reads one matrix of 16-bit floats.
#[derive(Clone, Copy, Debug)]
pub struct WidenedGemm {
    layout: PanelLayout,
    element: DataType,
    /// A factor on the weights.
    scale: f32,
    gemv: Kernel<GemvFn>,
    expand: Kernel<ExpandFn>,
}

impl WidenedGemm {
    /// For the `f32` microkernel of `cpu`, and `scale` times a matrix of f16 or bf16.
    pub fn new(cpu: &CpuInfo, element: DataType, [depth, cols]: [usize; 2], scale: f32) -> Self {
        let layout = GemmKernel::select(cpu).layout(depth, cols);
        let (gemv, expand) = (WIDENED_GEMV.select(cpu), WIDENED_EXPAND.select(cpu));
        Self { layout, element, scale, gemv, expand }
    }

    /// The words of storage, which start as zeros.
    pub fn storage_len(&self) -> usize {
        self.layout.storage_len().div_ceil(2)
    }

    /// The columns of each panel, the element at which it starts, and the stride of its rows.
    pub fn panels(&self) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
        self.layout.panels().map(|cols| {
            let (start, stride) = self.layout.locate(0, cols.start);
            (cols, start, stride)
        })
    }

    fn rows<'a>(&self, packed: &'a [Word], ks: Range<usize>, col: usize) -> Elements<'a> {
        let (start, stride) = self.layout.locate(ks.start, col);
        let bits = &cast_slice(packed)[start..][..ks.len() * stride];
        Elements { bits, is_f16: self.element == DataType::F16 }
    }
}

impl Compression for WidenedGemm {
    fn describe(&self) -> String {
        format!("widened {} {}", self.element, self.gemv.name())
    }

    fn expanded(&self) -> PanelLayout {
        self.layout
    }

    fn position(&self, k: usize, col: usize) -> usize {
        self.layout.locate(k, col).0 / 2
    }

    fn expand(&self, packed: &[Word], ks: Range<usize>, col: usize, to: &mut [f32]) {
        let rows = self.rows(packed, ks, col);
        let to = &mut to[..rows.bits.len()];
        // SAFETY: a `Kernel` has its features.
        unsafe { self.expand.function()(rows, to) };
        rescale(to, self.scale);
    }

    fn max_gemv_rows(&self) -> usize {
        4
    }

    fn row_len(&self) -> usize {
        self.layout.depth
    }

    fn gemv(&self, packed: &[Word], col: usize, row: &[f32], totals: &mut [f32]) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.gemv.function()(self.rows(packed, 0..row.len(), col), row, totals) };
        rescale(totals, self.scale);
    }
}

/// Rows of a panel.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    bits: &'a [u16],
    is_f16: bool,
}

impl Elements<'_> {
    /// # Safety
    /// There is a vector of elements from `index` on.
    #[inline(always)]
    unsafe fn load<V: Vector>(self, v: V, index: usize) -> V::F32 {
        // SAFETY: the caller's contract.
        unsafe {
            let from = self.bits.as_ptr().add(index);
            if self.is_f16 { v.load_f16(from) } else { v.load_bf16(from) }
        }
    }
}

type GemvFn = unsafe fn(Elements<'_>, &[f32], &mut [f32]);
type ExpandFn = unsafe fn(Elements<'_>, &mut [f32]);

pub(crate) static WIDENED_GEMV: Family<GemvFn> = portable_family!(
    "widened_gemv_f32",
    gemv(panel: Elements<'_>, x: &[f32], totals: &mut [f32])
);

pub(crate) static WIDENED_EXPAND: Family<ExpandFn> =
    portable_family!("widened_expand_f32", expand(rows: Elements<'_>, to: &mut [f32]));

#[inline(always)]
fn expand<V: Vector>(v: V, rows: Elements<'_>, to: &mut [f32]) {
    for (index, to) in to[..rows.bits.len()].chunks_exact_mut(V::LANES).enumerate() {
        // SAFETY: the chunk is a vector, and there are as many elements.
        unsafe { v.store(to.as_mut_ptr(), rows.load(v, index * V::LANES)) };
    }
}

/// The rows of a panel that are summed from zero, and then added to the totals.
const PIECE: usize = 32;

/// It takes as many vectors as the `f32` microkernel does, so it reads in the order of memory.
#[inline(always)]
fn gemv<V: Vector>(v: V, panel: Elements<'_>, x: &[f32], totals: &mut [f32]) {
    if const { V::LANES == 8 } {
        gemv_of::<V, 2>(v, panel, x, totals)
    } else {
        gemv_of::<V, 4>(v, panel, x, totals)
    }
}

#[inline(always)]
fn gemv_of<V: Vector, const VECTORS: usize>(
    v: V,
    panel: Elements<'_>,
    x: &[f32],
    totals: &mut [f32],
) {
    let (stride, totals) = (totals.len(), totals.as_mut_ptr());
    assert!(stride.is_multiple_of(V::LANES) && panel.bits.len() == x.len() * stride);
    for ks in chunks(0..x.len(), PIECE) {
        for cols in chunks(0..stride, VECTORS * V::LANES) {
            // A short last group repeats its last vector.
            let cols = each!(j in ..VECTORS => (cols.start + j * V::LANES).min(stride - V::LANES));
            let [mut sums, mut waiting] = [[v.zero(); VECTORS]; 2];
            // SAFETY: the panel has a row for each input, and that and the totals have the columns.
            unsafe {
                for k in ks.clone() {
                    let factor = v.splat(*x.get_unchecked(k));
                    sums = each!(j in ..VECTORS => {
                        if (j * V::LANES).is_multiple_of(2 * LINE) {
                            prefetch_ahead(v, panel.bits.as_ptr().add(k * stride + cols[j]));
                        }
                        v.mul_add(panel.load(v, k * stride + cols[j]), factor, sums[j])
                    });
                    // Two chains would leave the multipliers waiting, so two more take turns.
                    if VECTORS == 2 {
                        (sums, waiting) = (waiting, sums);
                    }
                }
                let sums = each!(j in ..VECTORS => v.add(v.load(totals.add(cols[j])), v.add(sums[j], waiting[j])));
                unrolled!(j in ..VECTORS => v.store(totals.add(cols[j]), sums[j]));
            }
        }
    }
}
