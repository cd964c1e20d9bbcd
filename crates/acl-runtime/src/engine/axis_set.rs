//! The set of axes that a reduction combines.

use acl_core::internal::PerAxis;
use acl_core::{DataType, Result, TensorInfo, TensorViewMut, validate};

/// One bit for each axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AxisSet(u8);

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis))
    }
}

impl AxisSet {
    pub(crate) fn one(axis: usize) -> Self {
        Self(1 << axis)
    }

    /// Negative axes count from the end.
    pub(crate) fn resolve(axes: &[isize], rank: usize) -> Result<Self> {
        axes.iter().map(|&axis| validate::axis(axis, rank)).collect()
    }

    pub(crate) fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// How many elements of `src` go into each result.
    pub(crate) fn count(self, src: &TensorInfo) -> usize {
        (0..src.rank()).filter(|&axis| self.contains(axis)).map(|axis| src.shape()[axis]).product()
    }

    /// One element for each result, in the memory order of `src`, with these axes of size one.
    pub(crate) fn totals_info(self, src: &TensorInfo, data_type: DataType) -> Result<TensorInfo> {
        let dim = |axis| if self.contains(axis) { 1 } else { src.shape()[axis] };
        src.dense_like((0..src.rank()).map(dim).collect::<PerAxis<_>>(), data_type)
    }

    /// [`totals_info`](Self::totals_info), without these axes unless `keep_dims`.
    pub(crate) fn output_info(
        self,
        src: &TensorInfo,
        data_type: DataType,
        keep_dims: bool,
    ) -> Result<TensorInfo> {
        let mut dropped = (0..src.rank()).rev().filter(|&axis| !keep_dims && self.contains(axis));
        dropped.try_fold(self.totals_info(src, data_type)?, |info, axis| info.select(axis, 0))
    }

    /// An output with the rank of the input, whether or not it kept these axes.
    pub(crate) fn restore(self, dst: TensorViewMut<'_>, rank: usize) -> Result<TensorViewMut<'_>> {
        if dst.info().rank() == rank {
            return Ok(dst);
        }
        (0..rank).filter(|&axis| self.contains(axis)).try_fold(dst, TensorViewMut::insert_axis)
    }
}
