//! Matmul with block-quantised weights, whose source is rounded to bytes as it is read.

use acl_kernels::ConvMethod;
use acl_kernels::internal::{IntegerBlockArgs, IntegerBlockGemm, Word};

use super::float_parts::{FloatPart, for_each_part, has_short_runs};
use super::method::{Job, Method, Needs, PackJob, Packing, Unit};
use crate::operator::prelude::*;

/// Its weights are constant, and come packed.
#[derive(Debug)]
pub(super) struct IntegerBlocks(pub IntegerBlockGemm);

impl Method for IntegerBlocks {
    fn kind(&self) -> ConvMethod {
        ConvMethod::Gemm
    }

    fn describe(&self) -> String {
        self.0.to_string()
    }

    fn packing(&self, _: &[usize]) -> Packing {
        Packing { weights: Staging::ANY, packed_len: self.0.layout().storage_len(), scratch_len: 0 }
    }

    fn pack(&self, _: PackJob<'_>) -> Result<()> {
        Err(Error::unsupported(format_args!("block-quantised weights must be constant")))
    }

    fn needs(&self, src: &TensorInfo, _: Option<&[Word]>, dst: &[usize]) -> Needs {
        Needs {
            unit: Unit::Batch,
            src: if has_short_runs(src) { Staging::F32_CONTIGUOUS } else { Staging::F32_ROWS },
            writes: Some(DataType::F32),
            is_scattered: has_short_runs,
            shared_len: 0,
            scratch_len: self.0.scratch_len(dst[..dst.len() - 1].iter().product()),
        }
    }

    fn compute(&self, job: Job<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        let rhs = job.packed;
        for_each_part(job, dst, self.0.layout().width(), false, &|part, scratch| {
            let FloatPart { lhs, epilogue, corner, dst, .. } = part;
            self.0.run_part(&IntegerBlockArgs { lhs, rhs, epilogue }, corner, dst, scratch)
        })
    }
}
