//! Convolution in `f32` or half precision, of any [kind](ConvMethod).

use std::sync::{Arc, OnceLock};

use acl_core::internal::Buffer;
use acl_kernels::ConvMethod;
use acl_kernels::internal::{ConvKernel, ConvPart, Word, has_paired_channels};
use bytemuck::{cast_slice, cast_slice_mut};

use super::driver::{Cut, Work};
use super::method::{Job, Method, Needs, PackJob, Packing};
use crate::operator::prelude::*;

#[derive(Debug)]
pub(super) struct FloatConv {
    kernel: ConvKernel,
    /// Whether the kind was asked for, and so is used at every size.
    is_forced: bool,
    /// The weights of the indirect method, once a transform has met images too small for it.
    fallback: OnceLock<Buffer<f32>>,
}

impl FloatConv {
    pub(super) fn shared(kernel: ConvKernel, is_forced: bool) -> Arc<dyn Method> {
        Arc::new(Self { kernel, is_forced, fallback: OnceLock::new() })
    }

    /// The kernel and the weights that take over for a result of these dimensions, if a transform
    /// was chosen for far larger images. Only constant weights are transformed unasked.
    fn fallback(&self, packed: &[Word], dst: &[usize]) -> Result<Option<(ConvKernel, &[f32])>> {
        let kernel = self.kernel.fallback_for(std::array::from_fn(|axis| dst[axis]));
        let Some(kernel) = kernel.filter(|_| !self.is_forced) else { return Ok(None) };
        if let Some(weights) = self.fallback.get() {
            return Ok(Some((kernel, weights)));
        }
        let mut weights = Buffer::zeroed(kernel.packed_len())?;
        self.kernel.recover(cast_slice(packed), &mut weights)?;
        Ok(Some((kernel, self.fallback.get_or_init(|| weights))))
    }
}

fn lacks_pairs(image: &TensorInfo) -> bool {
    !has_paired_channels(image)
}

/// The form in which `kernel` takes its source.
fn source_staging(kernel: &ConvKernel, src: &TensorInfo) -> Staging {
    let adjacent = match kernel.needs_adjacent_channels() {
        true if kernel.element() == DataType::F16 && lacks_pairs(src) => Staging::CONTIGUOUS,
        true => Staging::ROWS,
        false => Staging::ANY,
    };
    adjacent.of(kernel.element())
}

impl Method for FloatConv {
    fn kind(&self) -> ConvMethod {
        self.kernel.method()
    }

    fn describe(&self) -> String {
        let element = if self.kernel.element() == DataType::F16 { "half " } else { "" };
        format!("{} {element}{}", self.kind(), self.kernel.variant())
    }

    fn packing(&self, _: &[usize]) -> Packing {
        Packing { weights: Staging::F32, packed_len: self.kernel.packed_len(), scratch_len: 0 }
    }

    fn pack(&self, PackJob { weights, packed, .. }: PackJob<'_>) -> Result<()> {
        self.kernel.pack(weights, cast_slice_mut(packed))
    }

    fn needs(&self, src: &TensorInfo, constant: Option<&[Word]>, dst: &[usize]) -> Needs {
        // A run in a lent workspace allocates nothing, so a fallback is made ahead of it. If that
        // fails, the run says so.
        let _ = constant.map(|packed| self.fallback(packed, dst));
        let (element, scratch_len) = (self.kernel.element(), self.kernel.scratch_len(dst[3]));
        let needs = Needs {
            src: source_staging(&self.kernel, src),
            writes: Some(element),
            scratch_len,
            ..Needs::NONE
        };
        if element == DataType::F16 { Needs { is_scattered: lacks_pairs, ..needs } } else { needs }
    }

    fn compute(&self, job: Job<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        let (operands, dims, shape) = (job.operands, dst.shape(), self.kernel.shape());
        let fallback = self.fallback(job.packed, &dims)?;
        let (kernel, packed) = match &fallback {
            Some((kernel, packed)) => (kernel, *packed),
            None => (&self.kernel, cast_slice(job.packed)),
        };
        let bias = operands.bias.as_ref().map(TensorView::as_slice).transpose()?;
        let cut = match kernel.method() {
            ConvMethod::Depthwise => Cut::Depthwise,
            _ => Cut::Gemm { reread: packed.len(), growth: kernel.growth() },
        };
        // A depthwise layer is bound by the inputs that it reads.
        let inputs =
            if matches!(cut, Cut::Depthwise) { 2 * shape.strides[2].min(2).pow(2) } else { 1 };
        let weights = dims[4] * (shape.group_inputs * shape.taps() + 16 * inputs);
        let rows = dims[..4].iter().product();
        let work = Work { steps: &kernel.steps(), rows, weights, cut };
        job.driver.run(work, dst, &|cell, dst, scratch| {
            let moved = |axis: usize| (cell[1 + axis].start() * shape.strides[axis]) as isize;
            let part = ConvPart {
                src: operands.src.narrow(0, cell[0].range())?,
                dst,
                origin: [0, 1, 2].map(|axis| operands.origin[axis] + moved(axis)),
                first_channel: cell[4].start(),
                bias,
                addend: operands.addend.as_ref().map(|addend| addend.window(cell)).transpose()?,
                activation: operands.activation,
            };
            kernel.run(packed, part, cast_slice_mut(scratch))
        })
    }

    fn conv_kernel(&self) -> Option<&ConvKernel> {
        Some(&self.kernel)
    }
}
