//! Gather.

use super::Indexing;
use super::positions::{Locator, Selection};
use crate::engine::{Slices, take_singly};
use crate::numeric::stored_zero;
use crate::operator::prelude::*;

options! {
    /// Options of [`Gather`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct GatherOptions {
        /// What an index selects.
        pub indexing: Indexing,
        /// Whether an index out of range gives zeros, as in Arm Compute Library, instead of an
        /// error.
        pub zeros_out_of_range: bool = false,
    }

    /// An index out of range is an error.
    pub fn new(indexing: Indexing);
    impl From<Indexing>;
}

/// Reads the slices or elements that indices select from a tensor of any type.
///
/// ```
/// use acl_runtime::ops::{Gather, Indexing};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, rows) = (Context::default(), Indexing::Slices { axis: 0 });
/// let table = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], [3, 2])?;
/// let indices = TensorView::new(&[-1, 0i64], [2])?;
/// let mut dst = Tensor::zeros(Gather::validate(table.info(), indices.info(), rows)?)?;
/// Gather::new(&ctx, table.info(), indices.info(), rows)?.run(&ctx, table, indices, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [5.0, 6.0, 1.0, 2.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gather {
    options: GatherOptions,
}

typed_methods! {
    /// Indices are `i64`, `i32` or `u32`.
    Gather(src, indices; options: impl Into<GatherOptions>), |_| Self { options: options.into() }
}

impl Gather {
    fn gather<T: Convert>(&self, plan: &GatherPlan, run: &mut Run<'_>) -> Result<()> {
        const CHUNK: usize = 1024;
        let GatherOptions { indexing, zeros_out_of_range: lenient } = self.options;
        let ([src, indices], [dst]) = run.operands();
        let locator = Locator { indexing, dims: src.shape(), indices, lenient };
        let (elements, outside, dst) =
            (src.as_slice::<T>()?, stored_zero(src.info()), dst.into_slice()?);
        let Some(positions) = &plan.positions else {
            return run.ctx.for_each(4 * dst.len(), Chunks::new(dst, CHUNK), |(chunk, dst)| {
                let positions = &mut [0; CHUNK][..dst.len()];
                locator.locate(chunk * CHUNK, positions)?;
                take_singly(elements, positions, outside, dst);
                Ok(())
            });
        };
        let positions = run.claim(positions)?;
        locator.locate_all(run.ctx, positions)?;
        let Selection { slices: count, slice_len: len, .. } = plan.selection;
        Slices { elements, count, len, outside }.take(run.ctx, positions, dst)
    }
}

pub(crate) struct GatherPlan {
    selection: Selection,
    /// For single elements the table would be larger than the result, so each is used at once.
    positions: Option<Reservation<usize>>,
}

impl Definition for Gather {
    const NAME: &str = "Gather";
    type Plan = GatherPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<GatherPlan> {
        let [src, indices] = planner.inputs()?;
        let selection = self.options.indexing.select(src, indices)?;
        let dst = encoded_like(selection.shape, src)?;
        planner.output_checked_by(dst, &|dst, usual| expect_like("dst", dst, usual))?;
        planner.stage_all(Staging::CONTIGUOUS);
        planner.run_when_empty();
        let has_table = !matches!(self.options.indexing, Indexing::Elements { .. });
        let positions = has_table.then(|| planner.budget.reserve(selection.count));
        Ok(GatherPlan { selection, positions })
    }

    fn compute(&self, plan: &GatherPlan, run: &mut Run<'_>) -> Result<()> {
        for_element_type!(run.input(0).info().data_type(), T => self.gather::<T>(plan, run))
    }
}
