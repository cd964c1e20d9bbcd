//! Moves between the batch and the spatial axes.
//!
//! Each place within a block is one batch of the *deep* tensor, and one strided view of the *wide*.

use crate::engine::clear_around;
use crate::operator::prelude::*;

/// What the deep tensor has beyond each end of an axis of the wide one.
type Margins = [usize; 2];

/// The correspondence between the two tensors.
pub(super) struct BatchBlocks<'a> {
    /// The first spatial axis.
    first: usize,
    block: Shape,
    margins: &'a [Margins],
}

/// The positions of the deep tensor that are no margin, and the `first` and the `step` of those
/// that they stand for in the wide one.
struct Span {
    axis: usize,
    kept: std::ops::Range<usize>,
    first: usize,
    step: isize,
}

impl<'a> BatchBlocks<'a> {
    pub(super) fn new(src: &TensorInfo, block: &[usize], margins: &'a [Margins]) -> Result<Self> {
        ensure!(
            block.len() + 2 == src.rank() && margins.len() == block.len(),
            "src is {src}, but the block is {block:?} and its margins are {margins:?}"
        );
        ensure!(!block.contains(&0), "the block is {block:?}, but must not be empty");
        let first = if src.layout() == Layout::Nhwc { 1 } else { 2 };
        Ok(Self { first, block: Shape::new(block)?, margins })
    }

    /// Each spatial axis, with the size of a block and the margins along it.
    fn axes(&self) -> impl Iterator<Item = (usize, (&usize, &Margins))> {
        (self.first..).zip(self.block.iter().zip(self.margins))
    }

    pub(super) fn deep(&self, wide: &TensorInfo) -> Result<TensorInfo> {
        let mut dims = PerAxis::from(&*wide.shape());
        dims[0] = dims[0].saturating_mul(self.block.element_count());
        for (axis, (&block, &[before, after])) in self.axes() {
            let padded = Shape::new([dims[axis].saturating_add(before).saturating_add(after)])?[0];
            ensure!(
                padded.is_multiple_of(block),
                "axis {axis} of src has {padded} elements with its padding, not blocks of {block}"
            );
            dims[axis] = padded / block;
        }
        wide.dense_like(dims, wide.data_type())
    }

    pub(super) fn wide(&self, deep: &TensorInfo) -> Result<TensorInfo> {
        let (mut dims, places) = (PerAxis::from(&*deep.shape()), self.block.element_count());
        ensure!(dims[0].is_multiple_of(places), "src is {deep}, not {places} equal batches");
        dims[0] /= places;
        for (axis, (&block, &[before, after])) in self.axes() {
            let whole = Shape::new([dims[axis], block])?.element_count();
            let cut = before.saturating_add(after);
            ensure!(
                cut <= whole,
                "crops of {before} and {after} cut off more than {whole} elements"
            );
            dims[axis] = whole - cut;
        }
        deep.dense_like(dims, deep.data_type())
    }

    /// Where one place in a block lies along each spatial axis.
    fn spans(&self, place: &[usize], wide: Shape) -> impl Iterator<Item = Span> {
        self.axes().zip(place).map(move |((axis, (&block, &[before, _])), &place)| {
            let [start, end] = [before, before + wide[axis]]
                .map(|edge| edge.saturating_sub(place).div_ceil(block));
            Span {
                axis,
                kept: start..end,
                first: start * block + place - before,
                step: block as isize,
            }
        })
    }

    pub(super) fn space_to_batch(
        &self,
        ctx: &Context,
        wide: &TensorView<'_>,
        mut deep: TensorViewMut<'_>,
    ) -> Result<()> {
        let batch = wide.shape()[0];
        for (index, place) in Window::from(self.block).indices().enumerate() {
            let mut from = wide.clone();
            let mut to = deep.view_mut().narrow(0, index * batch..(index + 1) * batch)?;
            for Span { axis, kept, first, step } in self.spans(&place, wide.shape()) {
                from = from.step_along(axis, first, kept.len(), step)?;
                to = clear_around(ctx, to, axis, kept)?;
            }
            copy_strided(ctx, &from, to)?;
        }
        Ok(())
    }

    pub(super) fn batch_to_space(
        &self,
        ctx: &Context,
        deep: &TensorView<'_>,
        mut wide: TensorViewMut<'_>,
    ) -> Result<()> {
        let (shape, batch) = (wide.shape(), wide.shape()[0]);
        for (index, place) in Window::from(self.block).indices().enumerate() {
            let mut from = deep.narrow(0, index * batch..(index + 1) * batch)?;
            let mut to = wide.view_mut();
            for Span { axis, kept, first, step } in self.spans(&place, shape) {
                to = to.step_along(axis, first, kept.len(), step)?;
                from = from.narrow(axis, kept)?;
            }
            copy_strided(ctx, &from, to)?;
        }
        Ok(())
    }
}
