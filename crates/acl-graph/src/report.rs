//! What a run does, for people to read.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use acl_core::TensorInfo;

use crate::plan::{End, Segment};
use crate::signature::joined;
use crate::slot::Slot;

/// The steps of a run and the memory that they need. It prints as one line for each step.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// In the order in which they run.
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
    /// See [`Operator::flops`](acl_runtime::Operator::flops).
    pub flops: u64,
    /// In a profile, when it ran, counted from the start of the first step.
    pub time: Option<Range<Duration>>,
}

impl Plan {
    /// The floating-point operations in the matmuls of all steps.
    pub fn flops(&self) -> u64 {
        self.steps.iter().fold(0, |sum, step| sum.saturating_add(step.flops))
    }

    pub(crate) fn extend(&mut self, segment: &Segment) {
        let infos = |slots: &[Slot]| slots.iter().map(|slot| slot.info.clone()).collect::<Vec<_>>();
        self.steps.extend(segment.steps.iter().map(|step| PlanStep {
            node: step.node.to_string(),
            operator: step.operator.name().into(),
            kernel: step.operator.kernel(),
            inputs: infos(&step.reads),
            outputs: infos(&step.writes),
            in_place: step.in_place,
            flops: step.operator.flops(&infos(&step.reads)),
            time: None,
        }));
        self.arena_bytes = self.arena_bytes.max(segment.arena_bytes);
        self.workspace_bytes = self.workspace_bytes.max(segment.workspace_bytes);
        if let End::Outputs(outputs) = &segment.end {
            self.outputs.clone_from(outputs);
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, step) in self.steps.iter().enumerate() {
            let PlanStep { node, operator, kernel, .. } = step;
            let (inputs, outputs) = (joined(&step.inputs), joined(&step.outputs));
            let note = if step.in_place { " in place" } else { "" };
            writeln!(f, "{at:4}  {operator} [{kernel}]  {inputs} -> {outputs}{note}  {node:?}")?;
        }
        let (steps, arena, workspace) = (self.steps.len(), self.arena_bytes, self.workspace_bytes);
        write!(f, "{steps} steps, arena {arena} bytes, workspace {workspace} bytes")
    }
}
