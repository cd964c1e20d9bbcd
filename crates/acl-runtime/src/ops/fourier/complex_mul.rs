//! ComplexMul.

use acl_core::internal::coalesce;
use num_complex::Complex32;

use crate::operator::prelude::*;

/// Multiplies complex numbers, broadcast as in NumPy.
///
/// The tensors are f32, f16 or bf16, and their last axis holds the real and the imaginary part.
///
/// ```
/// use acl_runtime::ops::ComplexMul;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let a = TensorView::new(&[1.0f32, 2.0, 3.0, 0.0], [2, 2])?;
/// let i = TensorView::new(&[0.0f32, 1.0], [2])?;
/// let mut dst = Tensor::zeros(ComplexMul::validate(a.info(), i.info())?)?;
/// ComplexMul::new(&ctx, a.info(), i.info())?.run(&ctx, a, i, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [-2.0, 1.0, 0.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComplexMul;

typed_methods!(ComplexMul(a, b), |_| Self);

impl Definition for ComplexMul {
    const NAME: &str = "ComplexMul";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [a, b] = planner.inputs()?;
        for (name, info) in [("a", a), ("b", b)] {
            expect_float(name, info)?;
            let has_parts = info.shape().last() == Some(&2);
            ensure!(has_parts, "{name} is {info}, but must end in an axis of 2");
        }
        planner.output("dst", TensorInfo::new(a.shape().broadcast(&b.shape())?, a.data_type())?)?;
        planner.stage_inputs(Staging::F32_ROWS);
        planner.stage_output(0, Staging::F32_CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([a, b], [dst]) = run.operands();
        let (a, b) = (a.broadcast_to(dst.shape())?, b.broadcast_to(dst.shape())?);
        let parts = dst.info().rank() - 1;
        run.ctx.for_each_tile(dst, &[parts], 2, &|window, tile| {
            // The parts are adjacent in all three, so each row is a slice of whole numbers.
            let (mut tile, [a, b]) = coalesce(tile, [&a.window(window)?, &b.window(window)?])?;
            for (mut row, (a, b)) in tile.rows_mut::<f32>()?.zip(a.rows()?.zip(b.rows()?)) {
                let slices = row.as_mut_slice().zip(a.as_slice().zip(b.as_slice()));
                let (row, (a, b)) = slices.expect("the rows were staged");
                multiply(a, b, row);
            }
            Ok(())
        })
    }
}

fn multiply(a: &[f32], b: &[f32], dst: &mut [f32]) {
    let [a, b] = [a, b].map(bytemuck::cast_slice::<_, Complex32>);
    let dst = bytemuck::cast_slice_mut::<_, Complex32>(dst);
    dst.iter_mut().zip(a.iter().zip(b)).for_each(|(y, (a, b))| *y = a * b);
}
