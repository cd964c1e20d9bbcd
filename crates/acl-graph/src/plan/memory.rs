//! Finding a slot's elements during a run.

use acl_core::{Result, Tensor, TensorView};

use crate::slot::{Slot, Storage};
use crate::trace::Allocation;

/// The memory of a run.
pub(crate) struct Memory<'a> {
    /// The bytes of each input, in row-major order.
    pub inputs: &'a [&'a [u8]],
    /// For each segment, the results of the call that follows it.
    pub call_results: &'a [Vec<Tensor>],
    pub outputs: &'a mut [Tensor],
    pub arena: &'a mut [u8],
    pub workspace: &'a mut [u8],
}

impl Memory<'_> {
    /// The elements of a slot whose offset counts from the start of the arena, if it is there.
    pub(crate) fn read<'s>(&'s self, slot: &'s Slot) -> Result<TensorView<'s>> {
        let bytes = outside_arena(slot, self.inputs, self.call_results).unwrap_or(self.arena);
        TensorView::from_bytes(bytes, slot.info.clone())
    }
}

pub(super) fn outside_arena<'a>(
    slot: &'a Slot,
    inputs: &[&'a [u8]],
    call_results: &'a [Vec<Tensor>],
) -> Option<&'a [u8]> {
    match &slot.storage {
        Storage::Constant(storage) => Some(storage.as_bytes()),
        Storage::Input(input) => Some(inputs[*input]),
        Storage::Call { segment, result } => Some(call_results[*segment][*result].as_bytes()),
        Storage::Output(_) | Storage::Arena(_) => None,
    }
}

/// The slot with its offset counted from the start of the arena instead of its allocation.
pub(super) fn addressed(slot: &Slot, allocations: &[Allocation]) -> Result<Slot> {
    let address =
        slot.allocation().and_then(|allocation| allocations[allocation].address).unwrap_or(0);
    let offset = slot.info.offset() + address / slot.info.data_type().size();
    Ok(slot.viewed(slot.info.clone().with_strides(slot.info.strides(), offset)?))
}
