//! Trilu.

use acl_kernels::internal::CopyKernel;

use crate::operator::prelude::*;

/// The part of a matrix on one side of a diagonal, which is included. Diagonal zero is the main
/// one, and positive ones lie above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// On and above the diagonal.
    Upper(i64),
    /// On and below the diagonal.
    Lower(i64),
}

/// Keeps a triangle of each matrix in the last two axes, and zeroes the rest. It takes any type.
///
/// ```
/// use acl_runtime::ops::{Triangle, Trilu};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[1, 2, 3, 4i64], [2, 2])?);
/// let mut dst = Tensor::zeros(Trilu::validate(src.info(), Triangle::Lower(0))?)?;
/// Trilu::new(&ctx, src.info(), Triangle::Lower(0))?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i64>()?, [1, 0, 3, 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Trilu {
    triangle: Triangle,
}

typed_methods!(Trilu(src; triangle: Triangle), |_| Self { triangle });

impl Definition for Trilu {
    const NAME: &str = "Trilu";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        ensure!(src.rank() >= 2, "src is {src}, but must have a rank of at least two");
        planner.output("dst", TensorInfo::new(src.shape(), src.data_type())?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let (copy, last) = (CopyKernel::select(run.ctx.cpu()), dst.info().rank() - 1);
        let cols = dst.shape()[last];
        let zeroed = |row: usize| {
            let column =
                |diagonal: i64| diagonal.saturating_add(row as i64).clamp(0, cols as i64) as usize;
            match self.triangle {
                Triangle::Upper(diagonal) => 0..column(diagonal),
                Triangle::Lower(diagonal) => column(diagonal.saturating_add(1))..cols,
            }
        };
        run.ctx.for_each_tile(dst, &[last], 1, &|cell, mut tile| {
            copy.run(&src.window(cell)?, tile.view_mut())?;
            for_element_type!(tile.info().data_type(), T => {
                for (index, mut row) in cell[last - 1].range().cycle().zip(tile.rows_mut::<T>()?) {
                    match row.as_mut_slice() {
                        Some(row) => row[zeroed(index)].fill(T::default()),
                        None => zeroed(index).for_each(|col| *row.at_mut(col) = T::default()),
                    }
                }
            });
            Ok(())
        })
    }
}
