//! Gather.

use super::Indexing;
use super::positions::{Locator, Selection};
use crate::engine::{Slices, copy_strided, take_singly, zero};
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

    /// Copies each slice along `axis` from where it lies.
    fn gather_strided(&self, plan: &GatherPlan, axis: usize, run: &mut Run<'_>) -> Result<()> {
        let GatherOptions { indexing, zeros_out_of_range: lenient } = self.options;
        let ([src, indices], [dst]) = run.operands();
        let positions = run.claim(plan.positions.as_ref().expect("slices have a table"))?;
        Locator { indexing, dims: src.shape(), indices, lenient }.locate(0, positions)?;
        let mut dims = PerAxis::from(&*src.shape());
        dims[axis] = positions.len();
        let mut dst = dst.reshape(dims)?;
        positions.iter().enumerate().try_for_each(|(at, &position)| {
            let slice = match position {
                usize::MAX => zero(src.info())?,
                _ => src.select(axis, position)?,
            };
            copy_strided(run.ctx, &slice, dst.view_mut().select(axis, at)?)
        })
    }

    /// The axis, if `src` is strided and too little of it is selected to pay for a contiguous copy.
    /// An embedding table that is tied to a decoder's last layer is a transposed view.
    fn sparse_axis(&self, src: &TensorInfo, selection: &Selection) -> Option<usize> {
        /// Starting a copy and fetching a strided element, in elements of one large copy.
        const START: usize = 256;
        const FETCH: usize = 4;
        let Indexing::Slices { axis } = self.options.indexing else { return None };
        let fetches = selection.shape.element_count().saturating_mul(FETCH);
        let is_sparse =
            selection.count.saturating_mul(START).saturating_add(fetches) < src.element_count();
        let suits = is_sparse && !src.is_contiguous() && src.quantization().is_none();
        validate::axis(axis, src.rank()).ok().filter(|_| suits)
    }
}

pub(crate) struct GatherPlan {
    selection: Selection,
    /// For single elements the table would be larger than the result, so each is used at once.
    positions: Option<Reservation<usize>>,
    sparse_axis: Option<usize>,
}

impl Definition for Gather {
    const NAME: &str = "Gather";
    type Plan = GatherPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<GatherPlan> {
        let [src, indices] = planner.inputs()?;
        let selection = self.options.indexing.select(src, indices)?;
        let dst = encoded_like(selection.shape, src)?;
        planner.output_checked_by(dst, &|dst, usual| expect_like("dst", dst, usual))?;
        let sparse_axis = self.sparse_axis(src, &selection);
        if sparse_axis.is_none() {
            planner.stage_input(0, Staging::CONTIGUOUS);
        }
        planner.stage_input(1, Staging::CONTIGUOUS);
        planner.stage_output(0, Staging::CONTIGUOUS);
        planner.run_when_empty();
        let has_table = !matches!(self.options.indexing, Indexing::Elements { .. });
        let positions = has_table.then(|| planner.budget.reserve(selection.count));
        Ok(GatherPlan { selection, positions, sparse_axis })
    }

    fn compute(&self, plan: &GatherPlan, run: &mut Run<'_>) -> Result<()> {
        if let Some(axis) = plan.sparse_axis {
            return self.gather_strided(plan, axis, run);
        }
        for_element_type!(run.input(0).info().data_type(), T => self.gather::<T>(plan, run))
    }
}
