//! Matmul in `f32`, with weights that are dense or compressed.

use acl_kernels::internal::{Compression, GemmArgs, Panels, Rhs, Word};
use acl_kernels::{ConvMethod, GemmKernel, Matrix};
use bytemuck::{cast_slice, cast_slice_mut};

use super::float_parts::{FloatPart, for_each_part, has_short_runs};
use super::method::{Job, Method, Needs, PackJob, Packing, Unit};
use crate::operator::prelude::*;

#[derive(Debug)]
pub(super) struct FloatMatMul {
    kernel: GemmKernel,
    /// A factor on dense weights.
    scale: f32,
    /// That of weights which stay in fewer than 32 bits, and come packed.
    compression: Option<Box<dyn Compression>>,
}

impl FloatMatMul {
    pub(super) fn new(
        ctx: &Context,
        scale: f32,
        compression: Option<Box<dyn Compression>>,
    ) -> Self {
        Self { kernel: GemmKernel::select(ctx.cpu()), scale, compression }
    }
}

impl Method for FloatMatMul {
    fn kind(&self) -> ConvMethod {
        ConvMethod::Gemm
    }

    fn describe(&self) -> String {
        match &self.compression {
            Some(form) => format!("{}, gemm {}", form.describe(), self.kernel.name()),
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
        let is_in_panels = constant.is_some() && self.compression.is_none();
        let gemv_len = self.compression.as_ref().map_or(0, |form| form.scratch_len());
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

    fn compute(&self, job: Job<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        let (packed, last) = (job.packed, dst.info().rank() - 1);
        let layout = self.kernel.layout(job.operands.src.shape()[last], dst.shape()[last]);
        for_each_part(job, dst, layout.width(), true, &|part, scratch| {
            let FloatPart { lhs, weights, epilogue, corner, dst } = part;
            let rhs = match (weights, &self.compression) {
                (Some(given), _) => Rhs::Scaled(given, self.scale),
                (None, Some(form)) => Rhs::Compressed(&**form, packed),
                (None, None) => Rhs::Packed(Panels::nth(cast_slice(packed), layout, 0)),
            };
            let args = GemmArgs { lhs, rhs, epilogue };
            self.kernel.run_part(&args, corner, dst, cast_slice_mut(scratch))
        })
    }
}
