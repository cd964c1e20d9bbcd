//! What planning makes: the steps up to a graph break or to the outputs.

use std::sync::atomic::{AtomicU64, Ordering};

use acl_core::Result;
use acl_runtime::internal::prefetch;

use super::entry::Entry;
use super::graph_break::GraphBreak;
use super::layout::Layout;
use super::step::Step;
use super::walk::{Planning, Stop, Walk};
use crate::slot::Slot;

/// A plan of so many steps has left the caches when it is next needed, because weights stream
/// through them. Waiting for its records one after another would take a tenth of a decoder's token.
pub(super) const LONG_PLAN: usize = 32;

/// Steps that can run without a look at any computed element.
#[derive(Debug)]
pub(crate) struct Segment {
    /// No two segments of a process have the same.
    pub serial: u64,
    pub steps: Vec<Step>,
    pub workspace_bytes: usize,
    /// Without one, the steps fill the outputs.
    pub graph_break: Option<GraphBreak>,
    /// Of a first segment, the most that it or a later segment needed in the last run.
    pub last_run_bytes: usize,
    walk: Walk,
    layout: Layout,
    /// The walk's tensor for each of the binding's deliveries.
    results: Vec<usize>,
    /// The steps that write to a state.
    state_writers: Vec<usize>,
    /// Whether its last reshaping failed, so that it must not run.
    is_spoilt: bool,
}

impl Segment {
    pub(super) fn new(planning: Planning<'_>, entry: &Entry) -> Result<Self> {
        let (walk, stop) = Walk::record(planning, entry)?;
        let (results, graph_break) = match stop {
            Stop::Outputs(results) => (results, None),
            Stop::Break { next_node, live, awaited, reads } => {
                (Vec::new(), Some(GraphBreak::new(next_node, live, awaited, reads)))
            }
        };
        let kept = graph_break.iter().flat_map(GraphBreak::kept);
        let layout =
            Layout::new(&walk.recording, kept.map(|it| walk.tensors[it].clone()).collect());
        let mut segment = Self::without_steps(walk, layout, results, graph_break);
        segment.place(planning.ctx.threads()).map(|()| segment)
    }

    fn without_steps(
        mut walk: Walk,
        layout: Layout,
        results: Vec<usize>,
        graph_break: Option<GraphBreak>,
    ) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        walk.recording.is_retraced.fill(true);
        Self {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            steps: Vec::with_capacity(layout.runs.len()),
            workspace_bytes: 0,
            graph_break,
            last_run_bytes: 0,
            walk,
            layout,
            results,
            state_writers: Vec::new(),
            is_spoilt: true,
        }
    }

    /// A second one with the same operators, to be reshaped.
    pub(super) fn duplicate(&self) -> Self {
        let Self { walk, layout, results, graph_break, .. } = self;
        Self::without_steps(walk.clone(), layout.clone(), results.clone(), graph_break.clone())
    }

    pub(super) fn is_for(&self, entry: &Entry) -> bool {
        !self.is_spoilt && self.walk.entry == *entry
    }

    pub(super) fn may_suit(&self, entry: &Entry) -> bool {
        self.walk.entry.resembles(entry)
    }

    /// Whether reshaping it takes memory from the heap.
    pub(super) fn is_rigid(&self) -> bool {
        self.walk.recording.is_rigid
    }

    /// Makes it the segment for an entry that [may suit](Self::may_suit) it, unless that needs
    /// other steps. It may then still be reshaped for another.
    pub(super) fn reshape(&mut self, planning: Planning<'_>, entry: &Entry) -> bool {
        (self.is_spoilt, self.last_run_bytes) = (true, 0);
        self.walk.replay(planning, entry).and_then(|()| self.place(planning.ctx.threads())).is_ok()
    }

    /// Gives the steps that have been traced anew their tensors and their plans.
    fn place(&mut self, threads: usize) -> Result<()> {
        let Self { walk: Walk { recording, .. }, layout, steps, .. } = self;
        layout.update(recording)?;
        if steps.len() >= LONG_PLAN {
            let runs = steps.iter().zip(&layout.runs);
            let retraced =
                runs.filter_map(|(step, run)| recording.is_retraced[run.step].then_some(step));
            retraced.clone().for_each(prefetch);
            retraced.for_each(Step::prefetch_parts);
        }
        for (at, &run) in layout.runs.iter().enumerate() {
            if !recording.is_retraced[run.step] {
                continue;
            }
            let traced = &recording.steps[run.step];
            if at < steps.len() {
                steps[at].place(traced, run.overwrites, layout, threads)?;
                continue;
            }
            let mut step = Step::new(traced);
            step.place(traced, run.overwrites, layout, threads)?;
            self.state_writers.extend(step.written_state().map(|_| at));
            recording.is_rigid |= !step.is_prepared();
            steps.push(step);
        }
        recording.is_retraced.fill(false);
        self.workspace_bytes = steps.iter().map(|step| step.workspace_bytes).max().unwrap_or(0);
        if let Some(graph_break) = &mut self.graph_break {
            graph_break.update(&self.walk, &self.layout)?;
        }
        self.is_spoilt = false;
        Ok(())
    }

    /// The steps in order. It asks for the records of each a few steps ahead.
    pub(crate) fn steps_to_run(&self) -> impl Iterator<Item = &Step> {
        let is_long = self.steps.len() >= LONG_PLAN;
        self.steps.iter().enumerate().map(move |(at, step)| {
            let ahead =
                |distance: usize| self.steps.get(at + distance).filter(|_| is_long).into_iter();
            ahead(3).for_each(prefetch);
            ahead(2).for_each(Step::prefetch_parts);
            ahead(1).for_each(Step::prefetch_constants);
            step
        })
    }

    pub(crate) fn arena_bytes(&self) -> usize {
        self.layout.arena.bytes()
    }

    /// Where the last segment leaves each of the caller's outputs, and then each state.
    pub(crate) fn results(&self) -> impl Iterator<Item = &Slot> + Clone {
        self.results.iter().map(|&tensor| &self.walk.tensors[tensor])
    }

    /// What its steps write of the states and of their next values.
    pub(crate) fn written_states(&self) -> impl Iterator<Item = &Slot> {
        self.state_writers.iter().filter_map(|&at| self.steps[at].written_state())
    }
}
