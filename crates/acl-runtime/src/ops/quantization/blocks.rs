//! Rows of block-quantised codes as floats, as the lookup in a quantised embedding needs them.

use crate::operator::prelude::*;

/// `scale * (code - zero_point)` along the last axis.
///
/// The inputs are the codes as `u8`, a scale for each block, and perhaps a zero point for each, as a
/// float or in the form of the codes. The default is the middle of the range. The result has the scales' type.
#[derive(Clone, Copy, Debug)]
pub struct DequantizeBlocks {
    /// The bits of a code: 4, with the first of two in the low half of its byte, or 8.
    pub bits: usize,
    /// The codes that share a scale.
    pub block_size: usize,
    /// Whether there is a third input.
    pub has_zero_points: bool,
}

impl DequantizeBlocks {
    fn code(&self, bytes: &[u8], at: usize) -> f32 {
        f32::from(if self.bits == 8 { bytes[at] } else { (bytes[at / 2] >> (at % 2 * 4)) & 15 })
    }
}

impl Definition for DequantizeBlocks {
    const NAME: &str = "Dequantize";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([codes, scales], [zero_points]) = planner.sorted_inputs([self.has_zero_points])?;
        let Self { bits, block_size, .. } = *self;
        ensure!(
            matches!(bits, 4 | 8) && block_size > 0,
            "blocks cannot have {block_size} codes of {bits} bits"
        );
        validate::data_type("the codes", codes, &[DataType::U8])?;
        expect_float("the scales", scales)?;
        ensure!(codes.rank() > 0, "the codes cannot be a scalar");
        let last = codes.rank() - 1;
        let rows_of = |len: usize, data_type| {
            let mut dims = PerAxis::from(&*codes.shape());
            dims[last] = len;
            TensorInfo::new(dims, data_type)
        };
        let width = codes.shape()[last] * (8 / bits);
        let blocks = width.div_ceil(block_size);
        validate::matches("the scales", scales, &rows_of(blocks, scales.data_type())?)?;
        if let Some(zero_points) = zero_points {
            let (len, staging) = match zero_points.data_type() {
                DataType::U8 => (blocks.div_ceil(8 / bits), Staging::CONTIGUOUS),
                _ => expect_float("the zero points", zero_points)
                    .map(|()| (blocks, Staging::F32_CONTIGUOUS))?,
            };
            let usual = rows_of(len, zero_points.data_type())?;
            validate::matches("the zero points", zero_points, &usual)?;
            planner.stage_input(2, staging);
        }
        planner.output("dst", rows_of(width, scales.data_type())?)?;
        planner.stage_input(0, Staging::CONTIGUOUS);
        planner.stage_input(1, Staging::F32_CONTIGUOUS);
        planner.stage_output(0, Staging::F32_CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        fn rows<'a, T: Element>(view: &TensorView<'a>) -> Result<std::slice::Chunks<'a, T>> {
            Ok(view.as_slice()?.chunks(view.shape()[view.info().rank() - 1]))
        }
        let ([codes, scales], [dst]) = run.operands();
        let given =
            |data_type| run.optional_input(2).filter(|it| it.info().data_type() == data_type);
        let mut packed_zeros = given(DataType::U8).map(rows::<u8>).transpose()?;
        let mut float_zeros = given(DataType::F32).map(rows::<f32>).transpose()?;
        let width = dst.shape()[dst.info().rank() - 1];
        let results = dst.into_slice::<f32>()?.chunks_mut(width);
        for ((row, codes), scales) in results.zip(rows::<u8>(codes)?).zip(rows::<f32>(scales)?) {
            let packed_zeros = packed_zeros.as_mut().and_then(Iterator::next);
            let float_zeros = float_zeros.as_mut().and_then(Iterator::next);
            for (block, (values, scale)) in row.chunks_mut(self.block_size).zip(scales).enumerate()
            {
                let zero = match (packed_zeros, float_zeros) {
                    (Some(all), _) => self.code(all, block),
                    (_, Some(all)) => all[block],
                    _ => f32::from(1u8 << (self.bits - 1)),
                };
                for (value, at) in values.iter_mut().zip(block * self.block_size..) {
                    *value = (self.code(codes, at) - zero) * scale;
                }
            }
        }
        Ok(())
    }
}
