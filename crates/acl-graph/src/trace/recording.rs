//! What lowering leaves behind: steps, their operators and the memory that they need.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use acl_runtime::Operator;
use acl_runtime::internal::prefetch;

use crate::slot::Slot;

/// What the memory planner may do with a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Compute,
    /// Its two inputs may be swapped, to overwrite the second.
    Commutative,
    /// It may be left out if its input and output can share their memory.
    Copy,
}

#[derive(Clone, Debug)]
pub(crate) struct TracedStep {
    pub node: Arc<str>,
    pub operator: Arc<dyn Operator>,
    pub role: Role,
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
}

impl TracedStep {
    pub(crate) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.reads.iter().chain(&self.writes)
    }

    pub(crate) fn slots_mut(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.reads.iter_mut().chain(&mut self.writes)
    }
}

/// A range of the arena, which one or more tensors view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Allocation {
    pub bytes: usize,
    /// Where it lies, if an earlier segment has filled it.
    pub address: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Recording {
    pub steps: Vec<TracedStep>,
    /// For each step, whether it has been traced again since memory was laid out.
    pub is_retraced: Vec<bool>,
    pub allocations: Vec<Allocation>,
    /// Those that serve any sizes, including the ones whose results were folded.
    pub(super) operators: Vec<(TypeId, Arc<dyn Operator>)>,
    /// Whether tracing it for other sizes takes memory from the heap, as a new operator does.
    pub is_rigid: bool,
}

/// A position in each of a recording's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(super) steps: usize,
    pub(super) allocations: usize,
    pub(super) operators: usize,
}

impl Recording {
    pub(crate) fn end(&self) -> Mark {
        let Self { steps, allocations, operators, .. } = self;
        Mark { steps: steps.len(), allocations: allocations.len(), operators: operators.len() }
    }

    /// Asks for what lies between two marks.
    pub(crate) fn prefetch(&self, Range { start, end }: &Range<Mark>) {
        prefetch(&self.steps[start.steps..end.steps]);
        prefetch(&self.operators[start.operators..end.operators]);
    }

    /// Asks for what those steps point to.
    pub(crate) fn prefetch_parts(&self, Range { start, end }: &Range<Mark>) {
        for TracedStep { operator, reads, writes, .. } in &self.steps[start.steps..end.steps] {
            prefetch(&**operator);
            [reads, writes].into_iter().for_each(|slots| prefetch(&slots[..]));
        }
    }
}
