//! Rearrange.

use super::AxisSlice;
use super::batch_space::BatchBlocks;
use crate::engine::{clear_around, zero};
use crate::operator::prelude::*;

/// Where [`Rearrange`] puts the elements. Negative axes count from the end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rearrangement {
    /// Takes a slice of each of the leading axes, and the whole of the others.
    Slice(Vec<AxisSlice>),
    /// Reverses these axes.
    Reverse(Vec<isize>),
    /// Cuts an axis into equal groups, and takes one element of each in turn.
    ///
    /// On the channels, this is ShuffleNet's shuffle. On the inputs of a fully connected layer's
    /// weights, it converts from a flattened NCHW image to NHWC if `groups` is the channels, and
    /// back if it is the pixels.
    Shuffle {
        /// The axis.
        axis: isize,
        /// The number of groups.
        groups: usize,
    },
    /// Pads the spatial axes with zeros, and makes a batch of each place in a block, as TensorFlow
    /// does. The layout says which axes are spatial.
    SpaceToBatch {
        /// The size of a block along each spatial axis.
        block: Vec<usize>,
        /// The zeros before and after each spatial axis.
        pads: Vec<[usize; 2]>,
    },
    /// The inverse of [`SpaceToBatch`](Self::SpaceToBatch).
    BatchToSpace {
        /// The size of a block along each spatial axis.
        block: Vec<usize>,
        /// The elements to cut off before and after each spatial axis.
        crops: Vec<[usize; 2]>,
    },
    /// Puts zeros between the elements and around them, as a transposed convolution sees its input.
    Spread {
        /// The distance between neighbours along each axis.
        steps: Vec<usize>,
        /// The zeros before and after each axis.
        pads: Vec<[usize; 2]>,
    },
    /// Cuts an axis into blocks, the last filled up with zeros, and makes the place in a block a
    /// new last axis. With axis 0, weights in OHWI become OHWIo.
    Interleave {
        /// The axis.
        axis: isize,
        /// The size of a block.
        block: usize,
    },
}

impl Rearrangement {
    fn describe(&self, src: &TensorInfo) -> Result<TensorInfo> {
        let mut dims = PerAxis::from(&*src.shape());
        match self {
            Self::Slice(slices) => return AxisSlice::describe(slices, src),
            Self::SpaceToBatch { block, pads } => {
                return BatchBlocks::new(src, block, pads)?.deep(src);
            }
            Self::BatchToSpace { block, crops } => {
                return BatchBlocks::new(src, block, crops)?.wide(src);
            }
            Self::Reverse(axes) => {
                axes.iter().try_for_each(|&axis| validate::axis(axis, src.rank()).map(drop))?;
            }
            &Self::Shuffle { axis, groups } => {
                let size = dims[split_axis(axis, src)?];
                ensure!(
                    groups > 0 && size.is_multiple_of(groups),
                    "axis {axis} of src has {size} elements, which do not make {groups} groups"
                );
            }
            Self::Spread { steps, pads } => {
                let ranks_agree = steps.len() == src.rank() && pads.len() == src.rank();
                ensure!(
                    ranks_agree && !steps.contains(&0),
                    "src is {src}, but the steps are {steps:?} and the pads are {pads:?}"
                );
                for ((dim, &step), &[before, after]) in dims.iter_mut().zip(steps).zip(pads) {
                    let span = |gaps: usize| gaps.saturating_mul(step).saturating_add(1);
                    let span = dim.checked_sub(1).map_or(0, span);
                    *dim = span.saturating_add(before).saturating_add(after);
                }
            }
            &Self::Interleave { axis, block } => {
                let axis = split_axis(axis, src)?;
                ensure!(block > 0, "the block is 0, but must be positive");
                dims[axis] = dims[axis].div_ceil(block);
                dims.push(block);
            }
        }
        src.dense_like(dims, src.data_type())
    }

    fn copy(&self, ctx: &Context, src: &TensorView<'_>, mut dst: TensorViewMut<'_>) -> Result<()> {
        let (mut src, shape) = (src.clone(), src.shape());
        match self {
            Self::SpaceToBatch { block, pads } => {
                return BatchBlocks::new(src.info(), block, pads)?.space_to_batch(ctx, &src, dst);
            }
            Self::BatchToSpace { block, crops } => {
                return BatchBlocks::new(src.info(), block, crops)?.batch_to_space(ctx, &src, dst);
            }
            Self::Slice(slices) => {
                for (axis, slice) in slices.iter().enumerate() {
                    let (start, len, step) = slice.resolve(shape[axis])?;
                    src = src.step_along(axis, start, len, step)?;
                }
                src = src.reshape(dst.shape())?;
            }
            Self::Reverse(axes) => {
                for &axis in axes {
                    let axis = validate::axis(axis, shape.rank())?;
                    src = src.step_along(axis, shape[axis] - 1, shape[axis], -1)?;
                }
            }
            &Self::Shuffle { axis, groups } => {
                let axis = split_axis(axis, src.info())?;
                let mut dims = PerAxis::from(&*shape);
                let mut order = PerAxis::from_iter(0..=shape.rank());
                dims[axis] /= groups;
                dims.insert(axis, groups);
                order.swap(axis, axis + 1);
                src = src.reshape(dims)?.permute(&order)?;
                dst = dst.reshape(src.shape())?;
            }
            Self::Spread { steps, pads } => {
                copy_strided(ctx, &zero(dst.info())?, dst.view_mut())?;
                for (axis, (&step, &[before, _])) in steps.iter().zip(pads).enumerate() {
                    dst = dst.step_along(axis, before, shape[axis], step as isize)?;
                }
            }
            &Self::Interleave { axis, block } => {
                let axis = split_axis(axis, src.info())?;
                let mut order = PerAxis::from_iter(0..shape.rank());
                order.insert(axis + 1, shape.rank());
                let (whole, left) = (shape[axis] / block, shape[axis] % block);
                let (blocks, last) = dst.permute(&order)?.split_at(axis, whole)?;
                if left > 0 {
                    let last = clear_around(ctx, last.select(axis, 0)?, axis, 0..left)?;
                    copy_strided(ctx, &src.narrow(axis, whole * block..shape[axis])?, last)?;
                }
                (src, dst) = (src.narrow(axis, 0..whole * block)?.reshape(blocks.shape())?, blocks);
            }
        }
        copy_strided(ctx, &src, dst)
    }
}

/// Resolves an axis that is to become two, for which the rank must leave room.
fn split_axis(axis: isize, src: &TensorInfo) -> Result<usize> {
    src.insert_axis(0)?;
    validate::axis(axis, src.rank())
}

/// Copies a tensor of any type into another arrangement.
///
/// Reshaping, permuting, splitting and unstacking need no operator: they are
/// [views](acl_core::TensorView), which [`TensorCopy`](super::TensorCopy) makes real.
///
/// ```
/// use acl_runtime::ops::{Rearrange, Rearrangement};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, shuffle) = (Context::default(), Rearrangement::Shuffle { axis: 1, groups: 2 });
/// let src = TensorView::new(&[1, 2, 3, 4, 5, 6u8], [1, 6])?;
/// let mut dst = Tensor::zeros(Rearrange::validate(src.info(), &shuffle)?)?;
/// Rearrange::new(&ctx, src.info(), &shuffle)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rearrange(Rearrangement);

typed_methods!(Rearrange(src; rearrangement: &Rearrangement), |_| Self(rearrangement.clone()));

impl Definition for Rearrange {
    const NAME: &str = "Rearrange";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        planner.output("dst", self.0.describe(src)?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        self.0.copy(run.ctx, run.input(0), run.output(0))
    }
}
