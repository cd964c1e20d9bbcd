//! A GEMM that multiplies 8- or 16-bit elements as they are. Its rows are those of a matrix, or the
//! windows of a convolution. Packed weights are the panels of each group, then the sum of each
//! column, and then its excess.

use acl_kernels::ConvMethod;
use acl_kernels::internal::{
    AdjacentRows, Block, BlockMut, ConvShape, LowpArgs, LowpGemm, LowpWindows, PanelLayout, Panels,
    RowSource, Word,
};
use bytemuck::{cast_slice, cast_slice_mut};

use super::driver::{Cut, Work};
use super::method::{Job, Method, Needs, PackJob, Packing, ResidualSum, Unit};
use super::output_stage::{Corrections, has_uneven_rows, output_stage, terms_len};
use super::recode::{Recoder, padded_dims, shift};
use crate::operator::prelude::*;

#[derive(Debug)]
pub(super) struct Lowp {
    pub gemm: LowpGemm,
    /// A factor on the weights.
    pub scale: f32,
    /// Absent for a matmul.
    pub windows: Option<ConvShape>,
}

/// The weights as a matrix for each group.
struct Matrices {
    groups: usize,
    /// With the inputs of each tap padded to KR.
    depth: usize,
    cols: usize,
    layout: PanelLayout,
}

impl Matrices {
    fn panels_len(&self) -> usize {
        self.layout.storage_len().saturating_mul(self.groups)
    }
}

impl Lowp {
    fn matrices(&self, weights: &[usize]) -> Matrices {
        let (groups, taps, inputs, cols) = match &self.windows {
            Some(shape) => (shape.groups, shape.taps(), shape.group_inputs, shape.group_outputs),
            None => (1, 1, weights[weights.len() - 2], weights[weights.len() - 1]),
        };
        let depth = inputs.next_multiple_of(self.gemm.kr()).saturating_mul(taps);
        Matrices { groups, depth, cols, layout: self.gemm.layout(depth, cols) }
    }
}

impl Method for Lowp {
    fn kind(&self) -> ConvMethod {
        let has_taps = self.windows.is_some_and(|shape| shape.taps() > 1);
        if has_taps { ConvMethod::Indirect } else { ConvMethod::Gemm }
    }

    fn describe(&self) -> String {
        format!("{} {}", self.kind(), self.gemm)
    }

    fn packing(&self, weights: &[usize]) -> Packing {
        let matrices = self.matrices(weights);
        let outputs = matrices.groups * matrices.cols;
        Packing {
            weights: Staging::ANY,
            packed_len: matrices.panels_len().saturating_add(outputs.saturating_mul(2)),
            scratch_len: outputs.saturating_mul(matrices.depth / self.gemm.per_word()),
        }
    }

    fn pack(&self, PackJob { ctx, weights, packed, scratch }: PackJob<'_>) -> Result<()> {
        let matrices @ Matrices { groups, depth, cols, layout } = self.matrices(&weights.shape());
        let by_output = if self.windows.is_some() { weights } else { &weights.permute(&[1, 0])? };
        let columns = Recoder { ctx, gemm: &self.gemm }.columns(by_output, scratch)?;
        let column_len = depth / self.gemm.per_word();

        let (panels, sums) = packed.split_at_mut(matrices.panels_len());
        for group in 0..groups {
            let panels = &mut panels[group * layout.storage_len()..];
            self.gemm.pack(&columns[group * cols * column_len..], layout, panels);
        }
        let (sums, excess) = cast_slice_mut::<_, i32>(sums).split_at_mut(groups * cols);
        for (output, (sum, excess)) in sums.iter_mut().zip(excess).enumerate() {
            let column = &columns[output * column_len..][..column_len];
            *excess = self.gemm.excess(column);
            *sum = if self.gemm.elements()[1].is_integer() { total(column) } else { 0 };
        }
        Ok(())
    }

    fn needs(&self, src: &TensorInfo, _: Option<&[Word]>, dst: &[usize]) -> Needs {
        let (last, kr) = (dst.len() - 1, self.gemm.kr());
        let (needs, copy_len) = match &self.windows {
            Some(shape) => {
                let dims = padded_dims(shape, kr, dst);
                let needs = Needs { is_scattered: has_uneven_rows, ..Needs::NONE };
                (needs, dims.into_iter().fold(1, usize::saturating_mul))
            }
            None => {
                let depth = src.shape()[src.rank() - 1].next_multiple_of(kr);
                let needs = Needs { unit: Unit::Matrix, ..Needs::NONE };
                (needs, dst[..last].iter().product::<usize>().saturating_mul(depth))
            }
        };
        let shared_len = terms_len(dst[last]).saturating_add(copy_len / self.gemm.per_word());
        Needs { shared_len, scratch_len: self.gemm.scratch_len(), ..needs }
    }

    fn compute(&self, job: Job<'_>, mut dst: TensorViewMut<'_>) -> Result<()> {
        let Job { ctx, operands, packed, weights, shared, driver } = job;
        let matrices @ Matrices { groups, depth, cols, layout } = self.matrices(&weights.shape());
        let (dims, outputs) = (dst.shape(), groups * cols);
        let rows = dims.element_count() / outputs;
        let (terms, room) = shared.split_at_mut(terms_len(outputs));

        let mut residual = None;
        if let (Some(ResidualSum { term, sum }), Some(values)) =
            (&operands.residual_sum, &operands.addend)
        {
            let (scale, zero_point) = term.scale_and_zero_point();
            let quantization = Quantization::per_tensor(scale, zero_point)?;
            dst = dst.reinterpret(term.data_type)?.with_quantization(quantization)?;
            residual = Some((Block::at(&values.reshape([rows, outputs])?, &[]), sum));
        }

        let recoder = Recoder { ctx, gemm: &self.gemm };
        let (column_sums, excess) = cast_slice(&packed[matrices.panels_len()..]).split_at(outputs);
        let corrections = Corrections {
            src_zero_point: recoder.zero_point(operands.src.info()),
            weight_shift: shift(weights.data_type(), self.gemm.elements()[1]),
            column_sums,
            excess,
            depth,
        };
        let stage =
            output_stage(operands, weights, self.scale, Some(corrections), dst.info(), terms)?;
        let src = match &self.windows {
            Some(shape) => recoder.images(shape, operands, &dims, room)?,
            None => recoder.matrix(&operands.src, room)?,
        };

        let dst = dst.reshape([rows, groups, cols])?.permute(&[1, 0, 2])?;
        let work = Work {
            steps: &[layout.width()],
            rows,
            weights: matrices.panels_len() + 16 * outputs,
            cut: Cut::Gemm { reread: layout.storage_len(), growth: 1.0 },
        };
        driver.run(work, dst, &|cell, mut part, scratch| {
            for (group, mut dst) in cell[0].range().zip(BlockMut::all(&mut part)) {
                let (windows, matrix);
                let lhs: &dyn RowSource = if let Some(shape) = &self.windows {
                    let outputs = [dims[1], dims[2], dims[3]];
                    windows = LowpWindows::new(&self.gemm, shape, &src, outputs, group)?;
                    windows.rows()
                } else {
                    matrix = AdjacentRows::new(Block::at(&src, &[]));
                    matrix.as_ref().expect("the source was recoded")
                };
                let own = [0..rows, group * cols..(group + 1) * cols];
                let args = LowpArgs {
                    lhs,
                    rhs: Panels::nth(packed, layout, group),
                    stage: stage.part(&own),
                    residual: residual.map(|(values, sum)| (values.part(&own), sum)),
                };
                self.gemm.run_part(&args, [cell[1].start(), cell[2].start()], &mut dst, scratch)?;
            }
            Ok(())
        })
    }
}

/// The sum of the signed bytes in some words.
fn total(words: &[Word]) -> i32 {
    // With its sign flipped a byte is unsigned, and 128 too large. Each half of a word then has
    // room for the sums of 128 pairs, which takes no widening.
    let pairs = |word: &u32| {
        let bytes = word ^ 0x8080_8080;
        (bytes & 0x00ff_00ff) + (bytes >> 8 & 0x00ff_00ff)
    };
    cast_slice(words).chunks(128).fold(0, |sum, run| {
        let halves: u32 = run.iter().map(pairs).sum();
        sum.wrapping_add(((halves & 0xffff) + (halves >> 16)) as i32 - 512 * run.len() as i32)
    })
}
