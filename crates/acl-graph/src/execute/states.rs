//! Tensors that pass from one run to the next: a session's caches, or what a loop carries.

use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut};
use acl_runtime::Context;
use acl_runtime::ops::TensorCopy;

use crate::plan::{GrowingBuffer, Segment};
use crate::slot::{Slot, Storage, state_info};

/// The least memory that a state gets once it has had to grow.
const FIRST_ROOM: usize = 128 << 10;

/// One of each for each state. A run changes what they are only when it has succeeded.
#[derive(Debug, Default)]
pub(crate) struct States {
    /// They are as [`state_info`] makes them.
    pub infos: Vec<TensorInfo>,
    pub(super) buffers: Vec<GrowingBuffer>,
    /// For next values that are new tensors. The two buffers then change places.
    pub(super) next: Vec<GrowingBuffer>,
    /// Whether the last run made it a new tensor.
    pub is_replaced: Vec<bool>,
    /// Whether a next value of no elements leaves a state as it is.
    ignores_empty: bool,
}

impl States {
    /// So many, of no elements.
    pub(crate) fn new(count: usize, ignores_empty: bool) -> Self {
        let empty = TensorInfo::new([0], DataType::F32).expect("the shape is valid");
        let buffers = || std::iter::repeat_with(GrowingBuffer::default).take(count).collect();
        let (infos, is_replaced) = (vec![empty; count], vec![false; count]);
        Self { infos, buffers: buffers(), next: buffers(), is_replaced, ignores_empty }
    }

    pub(crate) fn view(&self, state: usize) -> TensorView<'_> {
        TensorView::from_bytes(self.buffers[state].bytes(), self.infos[state].clone())
            .expect("the buffer fits the info")
    }

    /// Makes room for a state to grow to so many bytes.
    pub(crate) fn reserve(&mut self, state: usize, bytes: usize) -> Result<()> {
        self.buffers[state].reserve(bytes, self.infos[state].storage_bytes())
    }

    /// Gives a state another info, and elements that are unspecified.
    fn recast(&mut self, state: usize, info: TensorInfo) -> Result<TensorViewMut<'_>> {
        self.buffers[state].reserve(info.storage_bytes(), 0)?;
        self.infos[state] = info.clone();
        TensorViewMut::from_bytes(self.buffers[state].bytes_mut(), info)
    }

    pub(crate) fn fill_with_zeros(&mut self, state: usize, info: TensorInfo) -> Result<()> {
        let bytes = info.storage_bytes();
        // A buffer that has to grow comes as zeros, which take no memory until they are touched.
        let is_used = bytes <= self.buffers[state].bytes().len();
        self.recast(state, info)?;
        self.buffers[state].bytes_mut()[..if is_used { bytes } else { 0 }].fill(0);
        Ok(())
    }

    pub(crate) fn assign(
        &mut self,
        ctx: &Context,
        state: usize,
        value: TensorView<'_>,
        growth_axis: Option<isize>,
    ) -> Result<()> {
        let info = state_info(value.shape(), value.info().data_type(), growth_axis)?;
        TensorCopy::new(ctx, value.info())?.run(ctx, value, self.recast(state, info)?)
    }

    /// Makes room for all that `segment` writes. A state that is too small doubles, so appending
    /// takes amortised linear time.
    pub(super) fn prepare_for(&mut self, segment: &Segment) -> Result<()> {
        segment.written_states().try_for_each(|Slot { info, storage }| match *storage {
            // An earlier segment may have appended to it already.
            Storage::State(state) => {
                let buffer = &mut self.buffers[state];
                let (bytes, room) = (info.storage_bytes(), buffer.bytes().len());
                let room_to_grow = bytes.saturating_mul(2).max(FIRST_ROOM);
                buffer.reserve(if bytes > room { room_to_grow } else { bytes }, room)
            }
            Storage::NextState(state) => self.next[state].reserve(info.storage_bytes(), 0),
            _ => Ok(()),
        })
    }

    /// Takes the next values from where the last segment has left them.
    pub(super) fn advance(&mut self, last: &Segment) {
        self.is_replaced.fill(false);
        for Slot { info, storage } in last.results() {
            match *storage {
                Storage::State(state) => self.infos[state].clone_from(info),
                Storage::NextState(state) if !(self.ignores_empty && info.is_empty()) => {
                    std::mem::swap(&mut self.buffers[state], &mut self.next[state]);
                    self.infos[state].clone_from(info);
                    self.is_replaced[state] = true;
                }
                _ => {}
            }
        }
    }

    /// Lets go of memory that is far more than the states have.
    pub(super) fn trim(&mut self) {
        const SMALL: usize = 1 << 20;
        for ((info, buffer), next) in self.infos.iter().zip(&mut self.buffers).zip(&mut self.next) {
            let roomy = info.storage_bytes().saturating_mul(4).max(SMALL);
            let oversized = [buffer, next].into_iter().filter(|it| it.bytes().len() > roomy);
            oversized.for_each(|it| *it = GrowingBuffer::default());
        }
    }
}
