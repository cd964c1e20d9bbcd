//! Between users' layouts and the kernels' one: `[batch, depth, height, width, channels]`.

use crate::engine::AxisSet;
use crate::operator::prelude::*;

/// The meaning of the axes of a source, of its result, and of weights: in those, the outputs
/// stand where the batch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axes {
    /// The axes with the channels last.
    order: PerAxis<usize>,
}

impl Axes {
    pub(crate) fn of(src: &TensorInfo) -> Result<Self> {
        let rank = src.rank();
        ensure!((3..=5).contains(&rank), "src is {src}, but must have one to three spatial axes");
        let order = match src.layout() {
            Layout::Nhwc => (0..rank).collect(),
            _ => [0].into_iter().chain(2..rank).chain([1]).collect(),
        };
        Ok(Self { order })
    }

    /// Checks that `src` has the rank and the layout that these axes were taken from.
    pub(crate) fn expect(&self, src: &TensorInfo) -> Result<()> {
        let is_same = Self::of(src)? == *self;
        ensure!(is_same, "src is {src} in {}, unlike when it was configured", src.layout());
        Ok(())
    }

    /// The form in which kernels with the channels innermost need a tensor.
    pub(crate) fn staging(&self, staging: Staging) -> Staging {
        staging.in_order(&self.order)
    }

    /// The number of spatial axes.
    pub(crate) fn spatial(&self) -> usize {
        self.order.len() - 2
    }

    pub(crate) fn spatial_set(&self) -> AxisSet {
        self.order[1..=self.spatial()].iter().copied().collect()
    }

    /// The axes in the order batch, channels, spatial axes.
    pub(crate) fn planar_order(&self) -> PerAxis<usize> {
        let spatial = self.order[1..=self.spatial()].iter().copied();
        [self.order[0], self.channels()].into_iter().chain(spatial).collect()
    }

    /// The axis of the channels.
    pub(crate) fn channels(&self) -> usize {
        self.order[self.order.len() - 1]
    }

    /// The five dimensions of a tensor of the source's rank.
    pub(crate) fn dims(&self, info: &TensorInfo) -> Result<[usize; 5]> {
        let shape = self.info(info)?.shape();
        Ok(std::array::from_fn(|axis| shape[axis]))
    }

    pub(crate) fn info(&self, info: &TensorInfo) -> Result<TensorInfo> {
        (self.spatial()..3).try_fold(info.permute(&self.order)?, |info, _| info.insert_axis(1))
    }

    pub(crate) fn view<'a>(&self, view: &TensorView<'a>) -> Result<TensorView<'a>> {
        (self.spatial()..3).try_fold(view.permute(&self.order)?, |view, _| view.insert_axis(1))
    }

    pub(crate) fn view_mut<'a>(&self, view: TensorViewMut<'a>) -> Result<TensorViewMut<'a>> {
        (self.spatial()..3).try_fold(view.permute(&self.order)?, |view, _| view.insert_axis(1))
    }

    /// A result of these five dimensions, laid out as `src` is.
    pub(crate) fn result(
        &self,
        src: &TensorInfo,
        dims: [usize; 5],
        data_type: DataType,
    ) -> Result<TensorInfo> {
        let mut shape = self.order;
        let kept = [dims[0]].into_iter().chain(dims[4 - self.spatial()..].iter().copied());
        for (&axis, dim) in self.order.iter().zip(kept) {
            shape[axis] = dim;
        }
        src.dense_like(shape, data_type)
    }

    /// The same tensor with its channels innermost in memory, where kernels write it directly.
    pub(crate) fn channels_innermost(&self, info: TensorInfo) -> Result<TensorInfo> {
        info.with_memory_order(&self.order)
    }
}
