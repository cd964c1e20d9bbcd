//! What a run does, for people to read.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use acl_core::internal::{HAS_CLOCK, ensure};
use acl_core::{Result, TensorInfo};

use crate::plan::{Segment, Step};
use crate::signature::joined;
use crate::slot::Slot;

/// The steps of a run and the memory that they need. It prints as one line for each step.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// In the order in which they first run. Those of a loop's body are listed once.
    pub steps: Vec<PlanStep>,
    /// The model's outputs.
    pub outputs: Vec<TensorInfo>,
    /// The memory that the intermediate tensors share.
    pub arena_bytes: usize,
    /// The scratch memory of the step that needs most.
    pub workspace_bytes: usize,
}

/// One call of an operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanStep {
    /// The name of the node that it came from: the last one, if several were fused.
    pub node: String,
    /// The operator's name.
    pub operator: String,
    /// Its method and kernel variant.
    pub kernel: String,
    /// What it reads, apart from packed weights.
    pub inputs: Vec<TensorInfo>,
    /// What it writes.
    pub outputs: Vec<TensorInfo>,
    /// Whether it overwrites its first input.
    pub in_place: bool,
    /// How many loops it is inside.
    pub loops: usize,
    /// How often it ran. Its tensors are those of the first time.
    pub runs: u64,
    /// See [`Operator::flops`](acl_runtime::Operator::flops). All its runs count.
    pub flops: u64,
    /// In a profile, when it ran, counted from the start of the first step. The runs of a step in a
    /// loop are joined, as if they had all followed its first.
    pub time: Option<Range<Duration>>,
}

impl Plan {
    /// The floating-point operations in the matmuls of all steps.
    pub fn flops(&self) -> u64 {
        self.steps.iter().fold(0, |sum, step| sum.saturating_add(step.flops))
    }
}

/// Makes the [`Plan`] of a run.
#[derive(Default)]
pub(crate) struct Reporter {
    pub plan: Plan,
    /// How many loops the run is inside.
    pub loops: usize,
    is_timed: bool,
    origin: Option<Instant>,
    /// For each segment by its serial number, the position of its first step.
    first_steps: HashMap<u64, usize>,
}

impl Reporter {
    /// One that runs all steps, and times them. The default runs only those that shapes depend on.
    pub(crate) fn timed() -> Self {
        Self { is_timed: true, ..Self::default() }
    }

    pub(crate) fn observe(
        &mut self,
        segment: &Segment,
        run: &mut dyn FnMut(&Step) -> Result<()>,
    ) -> Result<()> {
        let (plan, is_last) = (&mut self.plan, self.loops == 0 && segment.graph_break.is_none());
        let first = *self.first_steps.entry(segment.serial).or_insert(plan.steps.len());
        if first == plan.steps.len() {
            plan.steps.extend(segment.steps.iter().map(|step| PlanStep::new(step, self.loops)));
        }
        plan.arena_bytes = plan.arena_bytes.max(segment.arena_bytes());
        plan.workspace_bytes = plan.workspace_bytes.max(segment.workspace_bytes);
        if is_last {
            plan.outputs = segment.results().map(|slot| slot.info.clone()).collect();
        }
        for (listed, step) in plan.steps[first..].iter_mut().zip(&segment.steps) {
            listed.runs += 1;
            listed.flops = listed.flops.saturating_add(step.operator.flops(&infos(&step.reads)));
        }
        if !self.is_timed {
            return segment.steps.iter().filter(|_| !is_last).try_for_each(run);
        }
        ensure!(HAS_CLOCK, "a run cannot be profiled on this target, which has no clock");
        let origin = self.origin.get_or_insert_with(Instant::now);
        for (listed, step) in plan.steps[first..].iter_mut().zip(segment.steps_to_run()) {
            let start = origin.elapsed();
            run(step)?;
            listed.time.get_or_insert(start..start).end += origin.elapsed() - start;
        }
        Ok(())
    }
}

fn infos(slots: &[Slot]) -> Vec<TensorInfo> {
    slots.iter().map(|slot| slot.info.clone()).collect()
}

impl PlanStep {
    fn new(step: &Step, loops: usize) -> Self {
        Self {
            node: step.node.to_string(),
            operator: step.operator.name().into(),
            kernel: step.operator.kernel(),
            inputs: infos(&step.reads),
            outputs: infos(&step.writes),
            in_place: step.in_place,
            loops,
            runs: 0,
            flops: 0,
            time: None,
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, step) in self.steps.iter().enumerate() {
            let PlanStep { node, operator, kernel, .. } = step;
            let (inputs, outputs) = (joined(&step.inputs), joined(&step.outputs));
            let note = if step.in_place { " in place" } else { "" };
            let indent = "  ".repeat(step.loops);
            write!(
                f,
                "{at:4}  {indent}{operator} [{kernel}]  {inputs} -> {outputs}{note}  {node:?}"
            )?;
            match step.loops {
                0 => writeln!(f)?,
                _ => writeln!(f, "  {} times", step.runs)?,
            }
        }
        let (steps, arena, workspace) = (self.steps.len(), self.arena_bytes, self.workspace_bytes);
        write!(f, "{steps} steps, arena {arena} bytes, workspace {workspace} bytes")
    }
}
