//! The limits on a model's size, which hold for the file and again with its functions expanded.

use acl_core::internal::check_room;
use acl_core::{Result, ensure};

/// Of bodies that are written inside each other. Each takes three of the hundred levels that
/// protocol buffers allow.
pub(crate) const MAX_NESTING: usize = 30;
/// Of function calls and bodies together.
pub(crate) const MAX_CALL_DEPTH: usize = 64;

/// Things that share a limit.
#[derive(Clone, Copy)]
pub(crate) enum Tally {
    /// Large language models have tens of thousands.
    Nodes,
    /// The inputs, outputs and attributes of nodes and functions.
    Edges,
    /// The items of all other lists, apart from the elements of tensors.
    Entries,
}

#[derive(Default)]
pub(crate) struct Counts([u64; 3]);

impl Counts {
    pub(crate) fn add(&mut self, tally: Tally, count: u64) -> Result<()> {
        let (limit, things) = match tally {
            Tally::Nodes => (1_000_000, "nodes"),
            Tally::Edges => (4_000_000, "inputs, outputs and attributes of nodes"),
            Tally::Entries => (8_000_000, "initializers, dimensions and other items of lists"),
        };
        self.0[tally as usize] += count;
        ensure!(self.0[tally as usize] <= limit, "the model has over {limit} {things}");
        Ok(())
    }
}

/// The memory of a graph that is growing, checked ahead now and then.
#[derive(Default)]
pub(crate) struct Growth {
    bytes: u64,
    checked: u64,
}

impl Growth {
    /// Call it before taking `bytes` more.
    pub(crate) fn add(&mut self, bytes: u64) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > self.checked {
            // The graph's lists double when they are full.
            check_room(self.bytes)?;
            self.checked = self.bytes + self.bytes / 8;
        }
        Ok(())
    }
}
