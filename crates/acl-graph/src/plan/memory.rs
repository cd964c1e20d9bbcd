//! Finding a slot's elements during a run.

use acl_core::internal::{Buffer, return_pages};
use acl_core::{Result, Tensor, TensorInfo, TensorView};

use crate::slot::{Slot, Storage};

/// Where a run's outputs go.
pub(crate) trait Destination {
    /// Makes ready for contiguous outputs of these infos.
    fn provide(&mut self, infos: &mut dyn Iterator<Item = &TensorInfo>) -> Result<()>;

    /// The memory of the output at a position.
    fn bytes(&mut self, position: usize) -> Result<&mut [u8]>;
}

/// The memory of a state.
#[derive(Debug, Default)]
pub(crate) struct GrowingBuffer(Option<Buffer>);

impl GrowingBuffer {
    /// Makes room for `bytes`, and keeps the first `kept`.
    pub(crate) fn reserve(&mut self, bytes: usize, kept: usize) -> Result<()> {
        if self.bytes().len() < bytes {
            let mut larger = Buffer::zeroed(bytes)?;
            larger[..kept].copy_from_slice(&self.bytes()[..kept]);
            self.0.replace(larger).iter_mut().for_each(|old| return_pages(old));
        }
        Ok(())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        self.0.as_deref_mut().unwrap_or_default()
    }
}

/// The memory of a run.
pub(crate) struct Memory<'a> {
    /// The bytes of each input, in row-major order.
    pub inputs: &'a [&'a [u8]],
    /// For each segment, the results of the Loop that follows it.
    pub call_results: &'a [Vec<Tensor>],
    pub states: &'a mut [GrowingBuffer],
    pub next_states: &'a mut [GrowingBuffer],
    pub outputs: &'a mut dyn Destination,
    pub arena: &'a mut [u8],
    pub workspace: &'a mut [u8],
}

/// The memory of a run as one step uses it.
pub(super) struct Parts<'a> {
    pub readable: Readable<'a>,
    /// The output or the state that it writes, if any.
    pub written: &'a mut [u8],
    pub arena: &'a mut [u8],
    pub workspace: &'a mut [u8],
}

pub(super) struct Readable<'a> {
    inputs: &'a [&'a [u8]],
    call_results: &'a [Vec<Tensor>],
    /// Those before the one that is being written, and those after it.
    states: [&'a [GrowingBuffer]; 2],
}

impl Memory<'_> {
    pub(super) fn split(&mut self, written: Option<&Storage>) -> Result<Parts<'_>> {
        let Self { inputs, call_results, states, next_states, outputs, arena, workspace } = self;
        let (states, written): ([&[_]; 2], _) = match written {
            Some(&Storage::State(at)) => {
                let (before, rest) = states.split_at_mut(at);
                let (own, after) = rest.split_at_mut(1);
                ([before, after], own[0].bytes_mut())
            }
            Some(&Storage::NextState(at)) => ([states, &[]], next_states[at].bytes_mut()),
            Some(&Storage::Output(at)) => ([states, &[]], outputs.bytes(at)?),
            _ => ([states, &[]], Default::default()),
        };
        Ok(Parts { readable: Readable { inputs, call_results, states }, written, arena, workspace })
    }

    /// The elements of a slot whose offset counts from the start of the arena, if it is there.
    pub(crate) fn read<'s>(&'s self, slot: &'s Slot) -> Result<TensorView<'s>> {
        let (inputs, call_results) = (self.inputs, self.call_results);
        let readable = Readable { inputs, call_results, states: [self.states, &[]] };
        TensorView::from_bytes(
            readable.outside_arena(slot).unwrap_or(self.arena),
            slot.info.clone(),
        )
    }
}

impl<'a> Readable<'a> {
    pub(super) fn outside_arena(&self, slot: &'a Slot) -> Option<&'a [u8]> {
        let [before, after] = self.states;
        match slot.storage {
            Storage::Constant(ref elements) => Some(elements.as_bytes()),
            Storage::Input(input) => Some(self.inputs[input]),
            Storage::State(at) if at < before.len() => Some(before[at].bytes()),
            Storage::State(at) => Some(after[at - before.len() - 1].bytes()),
            Storage::Call { segment, result } => {
                Some(self.call_results[segment][result].as_bytes())
            }
            Storage::Output(_) | Storage::NextState(_) | Storage::Arena(_) => None,
        }
    }
}
