//! Decoding elements of a byte or less through a table.

use acl_core::internal::for_element_type;

use crate::operator::prelude::*;

/// The entries of a table that codes of 2, 4 or 8 bits select.
///
/// The inputs are the codes as `u8`, with the first of a byte in its lowest bits, and a list of 4, 16
/// or 256 entries, whose length tells the bits. The last axis grows by the codes in a byte.
#[derive(Clone, Copy, Debug)]
pub struct LookUp;

impl Definition for LookUp {
    const NAME: &str = "LookUp";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [codes, table] = planner.inputs()?;
        validate::data_type("the codes", codes, &[DataType::U8])?;
        ensure!(matches!(table.shape()[..], [4 | 16 | 256]), "the table cannot be {table}");
        let mut dims = PerAxis::from(&*codes.shape());
        let Some(last) = dims.last_mut() else { bail!("the codes cannot be a scalar") };
        *last = last.saturating_mul(8 / table.element_count().ilog2() as usize);
        planner.output("dst", TensorInfo::new(dims, table.data_type())?)?;
        (0..2).for_each(|input| planner.stage_input(input, Staging::CONTIGUOUS));
        planner.stage_output(0, Staging::CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([codes, table], [dst]) = run.operands();
        for_element_type!(table.info().data_type(), T => {
            decode::<T>(codes.as_slice()?, table.as_slice()?, dst.into_slice()?);
        });
        Ok(())
    }
}

fn decode<T: Copy>(bytes: &[u8], table: &[T], values: &mut [T]) {
    let bits = table.len().ilog2() as usize;
    for (values, &byte) in values.chunks_exact_mut(8 / bits).zip(bytes) {
        for (at, value) in values.iter_mut().enumerate() {
            *value = table[usize::from(byte) >> (at * bits) & (table.len() - 1)];
        }
    }
}
