//! Writing a step's keys or values into a cache, at a position for each sequence of the batch.

use crate::engine::zero;
use crate::operator::prelude::*;

/// What becomes of the positions of a cache that an update does not fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheUpdateMode {
    /// They stay, and the update must fit before the end.
    Linear,
    /// They stay, and the update wraps around.
    Circular,
    /// Those after the update become zeros. The result may be longer than the cache was.
    Truncate,
}

/// The inputs are the cache, the update, and where each sequence's update starts, as `i64` of
/// `[batch]`. The output is the new cache.
#[derive(Clone, Copy, Debug)]
pub struct CacheUpdate {
    /// The axis of the positions. The first is the batch.
    pub axis: usize,
    /// What becomes of the other positions.
    pub mode: CacheUpdateMode,
    /// Whether the output holds the cache already. Only the shape of the first input counts then.
    pub is_in_place: bool,
}

impl CacheUpdate {
    /// Where an update of `count` positions starts in a cache that goes from `old` to `new` ones.
    fn first_position(&self, start: i64, count: usize, [old, new]: [usize; 2]) -> Result<usize> {
        let first = match self.mode {
            CacheUpdateMode::Circular if count <= new => {
                Some(start.rem_euclid(new as i64) as usize)
            }
            _ => usize::try_from(start).ok().filter(|&first| first <= old && first + count <= new),
        };
        first.ok_or_else(|| {
            Error::invalid(format_args!(
                "{count} positions from {start} on do not fit a cache of {new}, with {old} filled"
            ))
        })
    }
}

impl Definition for CacheUpdate {
    const NAME: &str = "CacheUpdate";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([cache, update, starts], axis) = (planner.inputs()?, self.axis);
        let has_axis = (1..update.rank()).contains(&axis);
        ensure!(has_axis, "the positions of {update} cannot lie along axis {axis}");
        let of_length = |length: usize| {
            let mut dims = PerAxis::from(&*update.shape());
            dims[axis] = length;
            TensorInfo::new(dims, update.data_type())
        };
        validate::rank("the cache", cache, update.rank())?;
        let (length, grows) = (cache.shape()[axis], self.mode == CacheUpdateMode::Truncate);
        // The other sizes of a cache that starts empty mean nothing.
        if length > 0 || !grows {
            validate::matches("the cache", cache, &of_length(length)?)?;
        }
        let batch = update.shape()[0];
        validate::matches("the starts", starts, &TensorInfo::new([batch], DataType::I64)?)?;
        let check = |dst: &TensorInfo, _: &TensorInfo| {
            let given = dst.shape().get(axis).copied().filter(|&given| grows && given > length);
            validate::matches("dst", dst, &of_length(given.unwrap_or(length))?)
        };
        planner.output_checked_by(of_length(length)?, &check).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (([cache, update, starts], [mut dst]), axis) = (run.operands(), self.axis);
        let [old, count, new] = [cache.shape(), update.shape(), dst.shape()].map(|dims| dims[axis]);
        let first = |sequence| self.first_position(starts.get(&[sequence])?, count, [old, new]);
        let batch = 0..update.shape()[0];
        // A cache that is written in place stays as it was if any start is wrong.
        batch.clone().try_for_each(|sequence| first(sequence).map(drop))?;
        if !self.is_in_place && old > 0 {
            copy_strided(run.ctx, cache, dst.view_mut().narrow(axis, 0..old)?)?;
        }
        for sequence in batch {
            let (own, first) = (sequence..sequence + 1, first(sequence)?);
            let (update, mut dst) =
                (update.narrow(0, own.clone())?, dst.view_mut().narrow(0, own)?);
            let mut write = |src: &TensorView<'_>, positions| {
                copy_strided(run.ctx, src, dst.view_mut().narrow(axis, positions)?)
            };
            let before_end = count.min(new - first);
            write(&update.narrow(axis, 0..before_end)?, first..first + before_end)?;
            if before_end < count {
                write(&update.narrow(axis, before_end..count)?, 0..count - before_end)?;
            }
            if self.mode == CacheUpdateMode::Truncate && first + count < new {
                write(&zero(update.info())?, first + count..new)?;
            }
        }
        Ok(())
    }
}
