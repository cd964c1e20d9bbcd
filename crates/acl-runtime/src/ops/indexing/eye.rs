//! EyeLike.

use crate::engine::mark_positions;
use crate::operator::prelude::*;

/// Makes a matrix of any type with ones on a diagonal and zeros elsewhere. Diagonal zero is the
/// main one, and positive ones lie above it.
///
/// ```
/// use acl_runtime::ops::EyeLike;
/// use acl_runtime::{Context, DataType, Tensor, TensorInfo};
///
/// let (ctx, like) = (Context::default(), TensorInfo::new([2, 3], DataType::I32)?);
/// let mut dst = Tensor::zeros(EyeLike::validate(&like, 1)?)?;
/// EyeLike::new(&ctx, &like, 1)?.run(&ctx, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [0, 1, 0, 0, 0, 1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EyeLike {
    like: TensorInfo,
    diagonal: i64,
}

typed_methods! {
    /// It has the shape and the type of `like`.
    EyeLike(; like: &TensorInfo, diagonal: i64), |_| Self { like: like.clone(), diagonal }
}

impl Definition for EyeLike {
    const NAME: &str = "EyeLike";
    type Plan = Reservation<i64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Reservation<i64>> {
        let [] = planner.inputs()?;
        validate::rank("like", &self.like, 2)?;
        planner.output("dst", TensorInfo::new(self.like.shape(), self.like.data_type())?)?;
        planner.stage_output(0, Staging::CONTIGUOUS);
        Ok(planner.budget.reserve(self.like.shape()[0]))
    }

    fn compute(&self, cols: &Reservation<i64>, run: &mut Run<'_>) -> Result<()> {
        let cols = run.claim(cols)?;
        for (row, col) in (0..).zip(&mut *cols) {
            // A column left of the matrix must not count from the end.
            *col =
                Some(self.diagonal.saturating_add(row)).filter(|&col| col >= 0).unwrap_or(i64::MAX);
        }
        for_element_type!(self.like.data_type(), T => {
            mark_positions::<T>(run.ctx, cols, 1, [0u8, 1].map(Convert::cast), run.output(0))
        })
    }
}
