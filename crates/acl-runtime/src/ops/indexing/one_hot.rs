//! OneHot.

use acl_core::internal::{Chunks, PerAxis};
use acl_core::{Element, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{ensure, for_element_type, validate};

use crate::operator::configured;
use crate::ops::{Adjacent, FixedArity, Run, cast, fixed_arity_operator};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

/// The axis that a [`OneHot`] adds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OneHotOptions {
    /// Its size.
    pub depth: usize,
    /// Its place in the result, counted from the end if it is negative. The default is the last.
    pub axis: isize,
}

impl OneHotOptions {
    /// A last axis of this size.
    pub fn new(depth: usize) -> Self {
        Self { depth, axis: -1 }
    }
}

setters!(OneHotOptions { axis: isize });

/// Makes of each index a line that is `values[1]` at that index and `values[0]` elsewhere.
///
/// Indices and values have any types, and a fractional index is rounded towards zero. A negative
/// one counts from the end, and one out of range marks nothing.
///
/// ```
/// use acl_runtime::ops::{OneHot, OneHotOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), OneHotOptions::new(3));
/// let (indices, values) = (TensorView::new(&[1, -1i64], [2])?, TensorView::new(&[0, 9u8], [2])?);
/// let mut dst = Tensor::zeros(OneHot::validate(indices.info(), values.info(), &options)?)?;
/// let one_hot = OneHot::new(&ctx, indices.info(), values.info(), &options)?;
/// one_hot.run(&ctx, indices, values, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [0, 9, 0, 0, 0, 9]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OneHot {
    options: OneHotOptions,
}

impl OneHot {
    /// Checks the operands and describes the result.
    pub fn validate(
        indices: &TensorInfo,
        values: &TensorInfo,
        options: &OneHotOptions,
    ) -> Result<TensorInfo> {
        Self { options: *options }.check([indices, values]).map(|[dst]| dst)
    }

    /// Keeps the options.
    pub fn new(
        _: &Context,
        indices: &TensorInfo,
        values: &TensorInfo,
        options: &OneHotOptions,
    ) -> Result<Self> {
        Self::validate(indices, values, options)?;
        configured(Self { options: *options }, (indices, values, options))
    }

    /// Writes the lines to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        indices: TensorView<'_>,
        values: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[indices, values], &mut [dst]))
    }
}

impl FixedArity<2, 1> for OneHot {
    const NAME: &str = "OneHot";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, [indices, values]: [&TensorInfo; 2]) -> Result<[TensorInfo; 1]> {
        ensure!(values.shape() == [2], "values are {values}, but must be two: off, then on");
        let axis = validate::axis(self.options.axis, indices.rank() + 1)?;
        let mut dims = PerAxis::from(&*indices.insert_axis(axis)?.shape());
        dims[axis] = self.options.depth;
        Ok([TensorInfo::new(dims, values.data_type())?])
    }

    fn workspace(&self, src: [&TensorInfo; 2], dst: [&TensorInfo; 1], _: usize) -> Result<usize> {
        Ok(bytes_for::<i64>(src[0].element_count()) + Adjacent::All.total(dst))
    }

    fn compute<'a>(
        &self,
        mut run: Run<'a>,
        [indices, values]: &[TensorView<'a>; 2],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        let positions = run.workspace.take::<i64>(indices.info().element_count())?;
        cast(run.ctx, indices, TensorViewMut::new(positions, indices.shape())?)?;
        let axis = validate::axis(self.options.axis, dst.info().rank())?;
        for_element_type!(values.info().data_type(), T => {
            mark_positions::<T>(run, positions, axis, [values.get(&[0])?, values.get(&[1])?], dst)
        })
    }
}

fixed_arity_operator!(OneHot);

/// Sets each line of `dst` along `axis` to `off`, but for `on` at the line's position.
pub(crate) fn mark_positions<T: Element>(
    run: Run<'_>,
    positions: &[i64],
    axis: usize,
    [off, on]: [T; 2],
    dst: TensorViewMut<'_>,
) -> Result<()> {
    let shape = dst.shape();
    let (depth, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let planes_per_part = 4096usize.div_ceil((depth * inner).max(1));
    Adjacent::All.write(run.ctx, dst, run.workspace, |dst, _| {
        let parts = Chunks::new(dst.into_slice()?, planes_per_part * depth * inner);
        run.ctx.for_each(shape.element_count(), parts, |(part, planes)| {
            planes.fill(off);
            let positions = positions[part * planes_per_part * inner..].chunks(inner);
            for (plane, positions) in planes.chunks_mut(depth * inner).zip(positions) {
                for (col, &position) in positions.iter().enumerate() {
                    let row = if position < 0 { position + depth as i64 } else { position };
                    if (0..depth as i64).contains(&row) {
                        plane[row as usize * inner + col] = on;
                    }
                }
            }
            Ok(())
        })
    })
}
