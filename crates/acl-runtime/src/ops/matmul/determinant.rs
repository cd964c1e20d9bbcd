//! Determinant.

use crate::operator::prelude::*;

/// About the multiplications in a part of the job.
const PART_WORK: usize = 4096;

/// The determinant of each square matrix in the last two axes, of any float type. It is computed in
/// f64, by Gaussian elimination with partial pivoting.
///
/// ```
/// use acl_runtime::ops::Determinant;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[1.0f32, 2.0, 4.0, 2.0], [2, 2])?);
/// let mut dst = Tensor::zeros(Determinant::validate(src.info())?)?;
/// Determinant::new(&ctx, src.info())?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [-6.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Determinant;

typed_methods!(Determinant(src), |_| Self);

/// It overwrites the matrix, which has `size` rows.
fn eliminate(matrix: &mut [f64], size: usize) -> f64 {
    let mut product = 1.0;
    for step in 0..size {
        let magnitude = |row: &usize| matrix[row * size + step].abs();
        let best = (step..size).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b)));
        let (pivots, below) = matrix[step * size..].split_at_mut(size);
        if let Some(best) = best.filter(|&best| best != step) {
            pivots.swap_with_slice(&mut below[(best - step - 1) * size..][..size]);
            product = -product;
        }
        let pivot = pivots[step];
        product *= pivot;
        for row in below.chunks_exact_mut(size) {
            let factor = if pivot == 0.0 { 0.0 } else { row[step] / pivot };
            row.iter_mut().zip(&*pivots).skip(step + 1).for_each(|(y, x)| *y -= factor * x);
        }
    }
    product
}

impl Definition for Determinant {
    const NAME: &str = "Determinant";
    type Plan = SlotReservation<f64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let [src] = planner.inputs()?;
        expect_real("src", src)?;
        let shape = src.shape();
        let Some((batch, &[size, _])) = shape.split_last_chunk().filter(|(_, [m, n])| m == n)
        else {
            bail!("src is {src}, but must be square matrices");
        };
        planner.output("dst", encoded_like(Shape::new(batch)?, src)?)?;
        planner.stage_all(Staging::CONTIGUOUS.of(DataType::F64));
        let work = src.element_count().saturating_mul(size);
        Ok(planner.budget.reserve_for_work(size.saturating_mul(size), work))
    }

    fn compute(&self, room: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst]), slots) = (run.operands(), run.claim(room)?);
        let (size, matrices) = (src.shape()[src.info().rank() - 1], src.as_slice::<f64>()?);
        let per_part = PART_WORK.div_ceil(size.saturating_pow(3).max(1));
        let parts = Chunks::new(dst.into_slice::<f64>()?, per_part);
        run.ctx.for_each_with(slots, parts, |(part, results), matrix| {
            for (at, result) in (part * per_part..).zip(results) {
                matrix.copy_from_slice(&matrices[at * size * size..][..size * size]);
                *result = eliminate(matrix, size);
            }
            Ok(())
        })
    }
}
