//! DequantizeGguf.

use super::GgufFormat;
use crate::operator::prelude::*;

/// The elements in a part of the job: whole blocks of any format.
const CHUNK: usize = 4096;

/// The work for an element.
const COST: usize = 4;

/// Decodes the bytes of a tensor in one of GGUF's block formats to `f32`, in their order.
///
/// ```
/// use acl_runtime::ops::{DequantizeGguf, GgufFormat};
/// use acl_runtime::{Context, Tensor, TensorView, f16};
///
/// let (ctx, format) = (Context::default(), GgufFormat::named("q8_0").unwrap());
/// let block = [&f16::from_f32(0.5).to_le_bytes()[..], &[3; 32]].concat();
/// let bytes = TensorView::new(&block, [34])?;
/// let mut dst = Tensor::zeros(DequantizeGguf::validate(bytes.info(), format)?)?;
/// DequantizeGguf::new(&ctx, bytes.info(), format)?.run(&ctx, bytes, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [1.5; 32]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DequantizeGguf {
    format: GgufFormat,
}

typed_methods!(DequantizeGguf(bytes; format: GgufFormat), |_| Self { format });

impl Definition for DequantizeGguf {
    const NAME: &str = "DequantizeGguf";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([src], GgufFormat { name, elements, bytes, .. }) = (planner.inputs()?, self.format);
        validate::data_type("bytes", src, &[DataType::U8])?;
        let is_whole = src.rank() == 1 && src.element_count().is_multiple_of(bytes);
        ensure!(is_whole, "bytes is {src}, but must be a list of {name}'s blocks of {bytes}");
        let len = (src.element_count() / bytes).saturating_mul(elements);
        planner.output("dst", TensorInfo::new([len], DataType::F32)?)?;
        planner.stage_all(Staging::CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst]), GgufFormat { elements, bytes, decode, .. }) =
            (run.operands(), self.format);
        let (src, dst) = (src.as_slice::<u8>()?, dst.into_slice::<f32>()?);
        run.ctx.for_each(dst.len().saturating_mul(COST), Chunks::new(dst, CHUNK), |(chunk, dst)| {
            let blocks = src[chunk * (CHUNK / elements) * bytes..].chunks_exact(bytes);
            for (values, block) in dst.chunks_exact_mut(elements).zip(blocks) {
                values.iter_mut().enumerate().for_each(|(at, value)| *value = decode(block, at));
            }
            Ok(())
        })
    }
}
