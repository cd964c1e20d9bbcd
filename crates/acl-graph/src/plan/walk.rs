//! Lowering nodes one after another up to the next graph break, and replaying them for new shapes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use acl_core::internal::ResultExt;
use acl_core::{Bool, Element, Result, TensorView, ensure};
use acl_runtime::Context;
use acl_runtime::internal::prefetch;
use smallvec::smallvec;

use super::binding::{Binding, Delivery};
use super::entry::Entry;
use super::segment::LONG_PLAN;
use crate::ir::ports::{SRC, if_else};
use crate::ir::{Inputs, Node, Op, Program, ValueId, check_parameter_size};
use crate::lower::lower;
use crate::slot::{Slot, Slots, Storage, contiguous, state_info};
use crate::trace::{Licence, Mark, Recording, Trace, divergence};

/// What is being planned.
#[derive(Clone, Copy)]
pub(crate) struct Planning<'a> {
    pub ctx: &'a Context,
    pub program: &'a Program,
    pub binding: &'a Binding,
}

/// The nodes of a segment as they were lowered. It numbers the tensors that they read and make.
#[derive(Clone, Debug)]
pub(super) struct Walk {
    pub entry: Entry,
    /// Those of the entry come first.
    pub tensors: Vec<Slot>,
    pub recording: Recording,
    visits: Vec<Visit>,
    /// The tensors that the visits read, one visit after another. They are apart from the rest so
    /// that a replay finds the few nodes that have changed without touching the others.
    operands: Vec<Option<u32>>,
    /// For each tensor, whether it has changed since its readers were last lowered.
    is_changed: Vec<bool>,
    /// Room for the inputs of one node.
    inputs: Inputs<Slot>,
}

#[derive(Clone, Debug)]
struct Visit {
    task: Task,
    operands: Range<usize>,
    outputs: Range<usize>,
    marks: Range<Mark>,
    /// Whether the last replay lowered it, and so the next probably will.
    was_replayed: bool,
}

#[derive(Clone, Debug)]
enum Task {
    Lower {
        node: usize,
    },
    /// The walk is right only while the condition is the same.
    Branch {
        holds: bool,
    },
    Deliver {
        delivery: usize,
        name: Arc<str>,
    },
}

/// Where a walk ended.
pub(super) enum Stop {
    /// The tensor of each of the binding's deliveries.
    Outputs(Vec<usize>),
    Break {
        next_node: usize,
        /// The values that later nodes use, and their tensors.
        live: Vec<(ValueId, usize)>,
        /// The values whose elements the next node awaits. If there are none, it is a Loop.
        awaited: Vec<ValueId>,
        /// The tensors of those values, or of the Loop's inputs.
        reads: Inputs<usize>,
    },
}

/// The tensor of each value so far.
type Numbers = HashMap<ValueId, usize>;

impl Walk {
    pub(super) fn record(planning: Planning<'_>, entry: &Entry) -> Result<(Self, Stop)> {
        let mut recording = Recording::default();
        recording.allocations.clone_from(&entry.allocations);
        let mut walk = Self {
            entry: entry.clone(),
            tensors: entry.slots.clone(),
            recording,
            visits: Vec::new(),
            operands: Vec::new(),
            is_changed: Vec::new(),
            inputs: Inputs::default(),
        };
        let stop = walk.record_nodes(planning, entry.values.iter().copied().zip(0..).collect())?;
        walk.is_changed = vec![false; walk.tensors.len()];
        Ok((walk, stop))
    }

    fn record_nodes(&mut self, planning: Planning<'_>, mut numbers: Numbers) -> Result<Stop> {
        let Planning { program, binding, .. } = planning;
        let mut next = self.entry.first_node;
        while let Some(node) = program.nodes.get(next) {
            let at = next;
            next += 1;
            match node.op {
                Op::Skip(count) => next += count,
                _ if !binding.duties[at].is_needed => {}
                _ => {
                    let inputs = node.inputs.map(|&it| self.number(program, &mut numbers, it));
                    let awaited = self.awaited(node, &numbers).within(node.place())?;
                    if !awaited.is_empty() || matches!(node.op, Op::Control(_)) {
                        return Ok(stop_at(program, at, numbers, awaited, inputs));
                    }
                    let task = match node.op {
                        Op::Branch { then, .. } => {
                            let condition = &self.tensors[*inputs.required(if_else::CONDITION)?];
                            let holds = is_true(condition).within(node.place())?;
                            next += if holds { 0 } else { then };
                            Task::Branch { holds }
                        }
                        _ => Task::Lower { node: at },
                    };
                    let outputs = self.visit(planning, task, &inputs)?;
                    numbers.extend(node.outputs.iter().copied().zip(outputs));
                }
            }
        }
        let mut results = Vec::new();
        for (delivery, &Delivery { output, .. }) in binding.deliveries.iter().enumerate() {
            let (name, value) = &program.outputs[output];
            let inputs = Inputs::of([self.number(program, &mut numbers, *value)]);
            let task = Task::Deliver { delivery, name: name.as_str().into() };
            let place = format_args!("output {name:?}");
            results.extend(self.visit(planning, task, &inputs).within(place)?);
        }
        Ok(Stop::Outputs(results))
    }

    /// A constant gets its tensor when it is first read.
    fn number(&mut self, program: &Program, numbers: &mut Numbers, value: ValueId) -> usize {
        *numbers.entry(value).or_insert_with(|| {
            let constant = program.constant(value).expect("all other values have been made");
            self.tensors.push(constant.clone().into());
            self.tensors.len() - 1
        })
    }

    /// The parameters of `node` that only the run can give.
    fn awaited(&self, node: &Node, numbers: &Numbers) -> Result<Vec<ValueId>> {
        let mut awaited = Vec::new();
        for value in node.parameters() {
            let slot = &self.tensors[numbers[&value]];
            if !slot.is_constant() && !awaited.contains(&value) {
                check_parameter_size(&slot.info)?;
                awaited.push(value);
            }
        }
        Ok(awaited)
    }

    /// Carries out a task for the first time, and gives the tensors that it makes.
    fn visit(
        &mut self,
        planning: Planning<'_>,
        task: Task,
        inputs: &Inputs<usize>,
    ) -> Result<Range<usize>> {
        let (first_operand, first_output) = (self.operands.len(), self.tensors.len());
        self.operands.extend(inputs.iter().map(|input| input.map(|&tensor| tensor as u32)));
        let (operands, start) = (first_operand..self.operands.len(), self.recording.end());
        self.gather(operands.clone());
        let outputs = task.perform(planning, &mut self.inputs, &mut self.recording, None)?;
        self.tensors.extend(outputs);
        let (outputs, marks) = (first_output..self.tensors.len(), start..self.recording.end());
        self.visits.push(Visit {
            task,
            operands,
            outputs: outputs.clone(),
            marks,
            was_replayed: false,
        });
        Ok(outputs)
    }

    fn gather(&mut self, operands: Range<usize>) {
        let slot = |tensor: &Option<u32>| tensor.map(|it| self.tensors[it as usize].clone());
        self.inputs.assign(self.operands[operands].iter().map(slot));
    }

    /// Lowers again each node whose inputs differ with `entry`, which resembles the last. After a
    /// failure, the next replay still catches up with all that has changed.
    pub(super) fn replay(&mut self, planning: Planning<'_>, entry: &Entry) -> Result<()> {
        if self.visits.len() >= LONG_PLAN {
            self.prefetch(planning.program);
        }
        self.entry.follow(entry, |tensor, slot| {
            self.tensors[tensor].clone_from(slot);
            self.is_changed[tensor] = true;
        });
        self.recording.allocations[..entry.allocations.len()].copy_from_slice(&entry.allocations);
        for at in 0..self.visits.len() {
            let operands = self.visits[at].operands.clone();
            let mut read = self.operands[operands.clone()].iter().flatten();
            self.visits[at].was_replayed = read.any(|&tensor| self.is_changed[tensor as usize]);
            if !self.visits[at].was_replayed {
                continue;
            }
            self.gather(operands);
            let Visit { task, outputs, marks, .. } = &self.visits[at];
            let made =
                task.perform(planning, &mut self.inputs, &mut self.recording, Some(marks))?;
            for (tensor, new) in outputs.clone().zip(&made) {
                let old = &mut self.tensors[tensor];
                if !old.has_type_and_rank_of(new) || !old.storage.is_like(&new.storage) {
                    return Err(divergence());
                }
                if old != new {
                    old.clone_from(new);
                    self.is_changed[tensor] = true;
                }
            }
        }
        self.is_changed.fill(false);
        Ok(())
    }

    /// Asks for the records of the visits that are likely to be replayed.
    fn prefetch(&self, program: &Program) {
        let likely = self.visits.iter().filter(|visit| visit.was_replayed);
        for Visit { task, operands, outputs, marks, .. } in likely.clone() {
            if let Task::Lower { node } = *task {
                prefetch(&program.nodes[node]);
            }
            let read = self.operands[operands.clone()].iter().flatten();
            read.for_each(|&tensor| prefetch(&self.tensors[tensor as usize]));
            prefetch(&self.tensors[outputs.clone()]);
            self.recording.prefetch(marks);
        }
        likely.for_each(|visit| self.recording.prefetch_parts(&visit.marks));
    }
}

impl Task {
    /// Traces it, or replays it between the `marks` of its recording.
    fn perform(
        &self,
        Planning { ctx, program, binding }: Planning<'_>,
        inputs: &mut Inputs<Slot>,
        recording: &mut Recording,
        marks: Option<&Range<Mark>>,
    ) -> Result<Slots> {
        let (name, licence, positions) = match *self {
            Self::Branch { holds } => {
                let is_same = is_true(inputs.required(if_else::CONDITION)?)? == holds;
                return is_same.then(Slots::new).ok_or_else(divergence);
            }
            Self::Lower { node } => {
                let duty = &binding.duties[node];
                (&program.nodes[node].name, duty.licence, duty.positions)
            }
            Self::Deliver { delivery, ref name } => {
                (name, Licence::default(), binding.deliveries[delivery].positions)
            }
        };
        if let Some(positions) = positions {
            inputs.set(SRC, positions.of(inputs.required(SRC)?)?);
        }
        let mut trace = Trace::new(ctx, name, licence, recording, marks.cloned());
        // An operator may keep what it has worked out from scales and zero points.
        if inputs.present().any(|input| input.info.quantization().is_some()) {
            trace.make_rigid();
        }
        let outputs = match *self {
            Self::Lower { node } => lower(&mut trace, &program.nodes[node], inputs)?,
            Self::Deliver { delivery, .. } => {
                let target = &binding.deliveries[delivery].target;
                smallvec![deliver(&mut trace, binding, inputs.required(SRC)?, target)?]
            }
            Self::Branch { .. } => unreachable!("it was dealt with above"),
        };
        trace.finish().map(|()| outputs)
    }
}

/// Copies a result to `target`, unless it is a state that lies where it did.
fn deliver(
    trace: &mut Trace<'_>,
    binding: &Binding,
    result: &Slot,
    target: &Storage,
) -> Result<Slot> {
    let mut info = contiguous(&result.info)?;
    if let Storage::NextState(state) = *target {
        info = state_info(info.shape(), info.data_type(), binding.states[state].growth_axis)?;
        if result.storage == Storage::State(state) && result.info == info {
            return Ok(result.clone());
        }
    }
    let target = Slot { info, storage: target.clone() };
    trace.copy(result, target.clone()).map(|()| target)
}

fn stop_at(
    program: &Program,
    next_node: usize,
    numbers: Numbers,
    awaited: Vec<ValueId>,
    inputs: Inputs<usize>,
) -> Stop {
    let reads = match awaited.is_empty() {
        true => inputs,
        false => Inputs::of(awaited.iter().map(|value| numbers[value])),
    };
    // A Loop is over when the next segment starts.
    let first_reader = next_node + usize::from(awaited.is_empty());
    let is_live = |(value, _): &(ValueId, usize)| {
        program.lifetimes[value.0] > first_reader
            && program.constant(*value).is_none()
            && !awaited.contains(value)
    };
    let mut live = Vec::from_iter(numbers.into_iter().filter(is_live));
    live.sort_unstable_by_key(|(value, _)| value.0);
    Stop::Break { next_node, live, awaited, reads }
}

fn is_true(condition: &Slot) -> Result<bool> {
    holds(&condition.constant().expect("a parameter is known").view())
}

/// The one element of a tensor that messages call `name`.
pub(crate) fn single<T: Element>(name: &str, view: &TensorView<'_>) -> Result<T> {
    let (info, data_type) = (view.info(), T::DATA_TYPE);
    ensure!(
        info.element_count() == 1 && info.data_type() == data_type,
        "{name} is {info}, but must be one {data_type}"
    );
    view.reshape([])?.get(&[])
}

pub(crate) fn holds(condition: &TensorView<'_>) -> Result<bool> {
    single::<Bool>("the condition", condition).map(bool::from)
}
