//! Concat.

use crate::operator::prelude::*;

/// Joins tensors of any one type along an axis. To stack them, insert an axis in each view first.
///
/// ```
/// use acl_runtime::ops::Concat;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let parts = [TensorView::new(&[1, 2u8], [2, 1])?, TensorView::new(&[3, 4, 5, 6u8], [2, 2])?];
/// let infos = parts.each_ref().map(|part| part.info().clone());
/// let mut dst = Tensor::zeros(Concat::validate(&infos, -1)?)?;
/// Concat::new(&ctx, &infos, -1)?.run(&ctx, &parts, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [1, 3, 4, 2, 5, 6]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Concat {
    axis: isize,
}

impl Concat {
    /// Checks the parts and describes the result, in the memory order of the largest.
    pub fn validate(parts: &[TensorInfo], axis: isize) -> Result<TensorInfo> {
        Self { axis }.describe(parts)
    }

    /// Keeps the axis, which counts from the end if it is negative.
    pub fn new(_ctx: &Context, parts: &[TensorInfo], axis: isize) -> Result<Self> {
        Self { axis }.configure(parts)
    }

    run_methods! {
        /// Copies the parts to `dst`.
        run(parts: [_]) -> (dst);
    }
}

impl Definition for Concat {
    const NAME: &str = "Concat";
    type Plan = usize;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<usize> {
        let parts = planner.all_inputs();
        let Some(largest) = parts.clone().max_by_key(|part| part.element_count()) else {
            bail!("there must be at least one input");
        };
        let axis = validate::axis(self.axis, largest.rank())?;
        let mut dims = PerAxis::from(&*largest.shape());
        dims[axis] = 0;
        for part in parts {
            let agrees = |other: usize| other == axis || part.shape()[other] == dims[other];
            let is_alike = part.data_type() == largest.data_type() && part.rank() == dims.len();
            let joins = is_alike && (0..dims.len()).all(agrees);
            ensure!(joins, "{part} and {largest} may differ only in the size of axis {axis}");
            dims[axis] = dims[axis].saturating_add(part.shape()[axis]);
        }
        planner.output("dst", largest.dense_like(dims, largest.data_type())?)?;
        Ok(axis)
    }

    fn compute(&self, &axis: &usize, run: &mut Run<'_>) -> Result<()> {
        let mut dst = run.output(0);
        for part in run.all_inputs() {
            let (head, rest) = dst.split_at(axis, part.shape()[axis])?;
            copy_strided(run.ctx, part, head)?;
            dst = rest;
        }
        Ok(())
    }
}
