//! Matmul in `f32`, with dense or block-quantised weights.

use acl_kernels::internal::{
    Block, BlockMut, Epilogue, GemmArgs, Panels, QuantizedLayout, Rhs, Word,
};
use acl_kernels::{ConvMethod, GemmKernel, Matrix};
use bytemuck::{cast_slice, cast_slice_mut};

use super::driver::{Cut, Work};
use super::method::{Job, Method, Needs, PackJob, Packing, Unit};
use crate::operator::prelude::*;

#[derive(Debug)]
pub(super) struct FloatMatMul {
    kernel: GemmKernel,
    /// A factor on dense weights.
    scale: f32,
    /// That of weights which are block-quantised, and so come packed.
    quantized: Option<QuantizedLayout>,
}

impl FloatMatMul {
    pub(super) fn new(ctx: &Context, scale: f32, quantized: Option<QuantizedLayout>) -> Self {
        Self { kernel: GemmKernel::select(ctx.cpu()), scale, quantized }
    }
}

impl Method for FloatMatMul {
    fn kind(&self) -> ConvMethod {
        ConvMethod::Gemm
    }

    fn describe(&self) -> String {
        match &self.quantized {
            Some(layout) => format!("blocks {}, gemm {}", layout.variant(), self.kernel.name()),
            None => format!("gemm {}", self.kernel.name()),
        }
    }

    fn packing(&self, weights: &[usize]) -> Packing {
        let layout = self.kernel.layout(weights[weights.len() - 2], weights[weights.len() - 1]);
        Packing { weights: Staging::F32, packed_len: layout.storage_len(), scratch_len: 0 }
    }

    fn pack(&self, PackJob { weights, packed, .. }: PackJob<'_>) -> Result<()> {
        let weights = Matrix::from_view(weights)?;
        let layout = self.kernel.layout(weights.rows(), weights.cols());
        self.kernel.pack_rows(weights, self.scale, layout, 0, cast_slice_mut(packed))
    }

    fn needs(&self, src: &TensorInfo, constant: Option<&[Word]>, _: &[usize]) -> Needs {
        let (depth, stride) = (src.shape()[src.rank() - 1], src.strides()[src.rank() - 1]);
        let is_adjacent = stride == 1 || depth <= 1;
        let is_in_panels = constant.is_some() && self.quantized.is_none();
        let gemv_len = self.quantized.as_ref().map_or(0, QuantizedLayout::scratch_len);
        let is_scattered =
            if constant.is_some() { has_short_runs } else { Needs::NONE.is_scattered };
        Needs {
            unit: Unit::Batch,
            src: if is_scattered(src) { Staging::F32_CONTIGUOUS } else { Staging::F32 },
            writes: Some(DataType::F32),
            is_scattered,
            shared_len: 0,
            scratch_len: self.kernel.scratch_len(depth, is_adjacent, is_in_panels).max(gemv_len),
        }
    }

    fn compute<'j>(&self, job: Job<'j>, dst: TensorViewMut<'_>) -> Result<()> {
        let Job { operands, packed, driver, .. } = job;
        let (shape, last) = (dst.shape(), dst.info().rank() - 1);
        let (depth, cols) = (operands.src.shape()[last], shape[last]);
        let (layout, weights) = (self.kernel.layout(depth, cols), depth.saturating_mul(cols));
        let bias = operands.bias.as_ref().map(TensorView::as_slice).transpose()?;
        let work = Work {
            steps: &[layout.width()],
            rows: shape.element_count() / cols,
            weights,
            cut: Cut::Gemm { reread: if last > 1 { 0 } else { weights }, growth: 1.0 },
        };
        driver.run(work, dst, &|cell, mut part, scratch| {
            let corner = [cell[last - 1].start(), cell[last].start()];
            // The matrices of an operand in the part's batches.
            let matrices = |view: &TensorView<'j>| -> Result<_> {
                let own =
                    (0..last - 1).try_fold(view.clone(), |it, at| it.narrow(at, cell[at].range()));
                Ok(Block::all_or_empty(&own?).map(Block::matrix))
            };
            let mut weights = operands.weights.as_ref().map(matrices).transpose()?;
            let mut addends = operands.addend.as_ref().map(matrices).transpose()?;
            for (lhs, mut dst) in matrices(&operands.src)?.zip(BlockMut::all(&mut part)) {
                let rhs = match (weights.as_mut().and_then(Iterator::next), &self.quantized) {
                    (Some(given), _) => Rhs::Scaled(given, self.scale),
                    (None, Some(layout)) => Rhs::BlockQuantized(layout, packed),
                    (None, None) => Rhs::Packed(Panels::nth(cast_slice(packed), layout, 0)),
                };
                let addend = addends.as_mut().and_then(Iterator::next);
                let activation = operands.activation;
                let epilogue = Epilogue { bias, addend, activation, accumulate: false };
                let args = GemmArgs { lhs, rhs, epilogue };
                self.kernel.run_part(&args, corner, dst.matrix(), cast_slice_mut(scratch))?;
            }
            Ok(())
        })
    }
}

/// Whether the rows lie in runs so short, as after a partition into windows, that a copy costs less
/// than streaming packed weights for each run.
fn has_short_runs(info: &TensorInfo) -> bool {
    const ENOUGH_ROWS: usize = 48;
    let (shape, mut run) = (info.shape(), None);
    let axes = shape.iter().zip(info.strides()).rev().skip(1).filter(|(dim, _)| **dim > 1);
    for (&dim, &stride) in axes {
        run = match run {
            None => Some((dim, stride)),
            Some((rows, step)) if stride == step * rows as isize => Some((rows * dim, step)),
            Some((rows, _)) => return rows < ENOUGH_ROWS,
        };
    }
    false
}
