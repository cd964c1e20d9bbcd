//! How a program is run: which inputs are states, which outputs are wanted, and what that means
//! for each node.

use acl_runtime::internal::CacheUpdateMode;
use acl_runtime::ops::KvCache;

use super::positions::{Positions, acts_on_rows};
use crate::ir::ports::{Port, SRC, attention, cache_update};
use crate::ir::{CACHE_AXIS, INLINE_BYTES, Node, Op, Program, Usage, ValueId};
use crate::slot::Storage;
use crate::trace::{FOLD_LIMIT, Licence};

/// An input whose value in each run is what an output was in the last. Both go by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StatePair {
    pub input: usize,
    pub output: usize,
}

/// An output that the caller wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Request {
    pub output: usize,
    pub positions: Option<Positions>,
}

#[derive(Debug)]
pub(crate) struct Binding {
    /// For each of the program's inputs, where it lies.
    pub sources: Vec<Storage>,
    /// The requests, and then the states.
    pub(super) deliveries: Vec<Delivery>,
    pub states: Vec<StateRule>,
    /// For each node.
    pub(super) duties: Vec<Duty>,
}

/// What becomes of an output at the end of a run.
#[derive(Clone, Debug)]
pub(super) struct Delivery {
    pub output: usize,
    pub target: Storage,
    pub positions: Option<Positions>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StateRule {
    /// The axis along which a node appends to it, if one does.
    pub growth_axis: Option<isize>,
    /// Whether a node writes over its elements.
    pub is_overwritten: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Duty {
    pub is_needed: bool,
    pub licence: Licence,
    /// The part of its first input that it takes.
    pub positions: Option<Positions>,
}

impl Binding {
    /// For each output that is no state's.
    pub(crate) fn default_requests(program: &Program, states: &[StatePair]) -> Vec<Request> {
        let mut is_wanted = vec![true; program.outputs.len()];
        states.iter().for_each(|pair| is_wanted[pair.output] = false);
        let wanted = (0..is_wanted.len()).filter(|&output| is_wanted[output]);
        wanted.map(|output| Request { output, positions: None }).collect()
    }

    /// No two `states` have the same input.
    pub(crate) fn new(program: &Program, states: &[StatePair], requests: &[Request]) -> Self {
        let mut sources = vec![None; program.inputs.len()];
        states.iter().zip(0..).for_each(|(pair, at)| sources[pair.input] = Some(at));
        let mut given = (0..).map(Storage::Input);
        let source = |state: Option<usize>| state.map(Storage::State).or_else(|| given.next());

        let requested = requests.iter().zip(0..).map(|(&Request { output, positions }, at)| {
            Delivery { output, target: Storage::Output(at), positions }
        });
        let kept = states.iter().zip(0..).map(|(&StatePair { output, .. }, at)| Delivery {
            output,
            target: Storage::NextState(at),
            positions: None,
        });
        let mut binding = Self {
            sources: sources.into_iter().filter_map(source).collect(),
            deliveries: requested.chain(kept).collect(),
            states: vec![StateRule::default(); states.len()],
            duties: vec![Duty::default(); program.nodes.len()],
        };
        binding.find_needed_nodes(program);
        binding.set_fold_limits(program);
        if !states.is_empty() || requests.iter().any(|request| request.positions.is_some()) {
            let usage = Usage::of(program);
            binding.license_updates(program, &usage, states);
            binding.hoist_positions(program, &usage);
        }
        binding
    }

    fn find_needed_nodes(&mut self, program: &Program) {
        let mut is_needed = vec![false; program.value_count()];
        self.deliveries.iter().for_each(|it| is_needed[program.outputs[it.output].1.0] = true);
        let mut next_needed = usize::MAX;
        for (at, (node, duty)) in program.nodes.iter().zip(&mut self.duties).enumerate().rev() {
            duty.is_needed = match node.op {
                Op::Branch { then, otherwise } => next_needed <= at + then + otherwise,
                _ => node.outputs.iter().any(|output| is_needed[output.0]),
            };
            if duty.is_needed {
                node.operands().for_each(|value| is_needed[value.0] = true);
                next_needed = at;
            }
        }
    }

    /// Planning computes what is the same in all runs, and what shapes wait for. Of the rest it
    /// takes only short lists, so that masks and positions are the same steps at any length.
    fn set_fold_limits(&mut self, program: &Program) {
        let mut is_awaited = vec![false; program.value_count()];
        for node in program.nodes.iter().rev() {
            node.parameters().for_each(|value| is_awaited[value.0] = true);
            let reads_elements = !matches!(node.op, Op::Shape { .. });
            if reads_elements && node.outputs.iter().any(|output| is_awaited[output.0]) {
                node.operands().for_each(|value| is_awaited[value.0] = true);
            }
        }
        let mut is_fixed = Vec::from_iter(program.constants.iter().map(Option::is_some));
        for (node, Duty { licence, .. }) in program.nodes.iter().zip(&mut self.duties) {
            licence.has_fixed_parameters = node.parameters().all(|value| is_fixed[value.0]);
            // Each body of a branch gives its results to an identity.
            let can_vary = matches!(node.op, Op::Identity | Op::Random(_));
            let has_fixed_inputs = !can_vary && node.operands().all(|value| is_fixed[value.0]);
            node.outputs.iter().for_each(|output| is_fixed[output.0] = has_fixed_inputs);
            licence.fold_limit = match node.op {
                _ if has_fixed_inputs || node.outputs.iter().any(|it| is_awaited[it.0]) => {
                    FOLD_LIMIT
                }
                Op::Range => 0,
                _ => INLINE_BYTES,
            };
        }
    }

    /// Lets the node that makes a state's next value from its last do so in place. No run has two
    /// such nodes for one state.
    fn license_updates(&mut self, program: &Program, usage: &Usage, states: &[StatePair]) {
        let mut licensed_caches = vec![0; program.nodes.len()];
        for (pair, rule) in states.iter().zip(&mut self.states) {
            let (last, next) = (program.inputs[pair.input].1, program.outputs[pair.output].1);
            for (at, made) in usage.origins(program, next) {
                let node = &program.nodes[at];
                let Some(update) = Update::of(node, made) else { continue };
                let reads_state = node.input(update.cache).map(|it| usage.alias(program, it));
                let is_sole_reader =
                    usage.readers(last) == 1 && node.input(update.cache) == Some(last);
                let agrees = rule.growth_axis.is_none_or(|axis| Some(axis) == update.growth_axis);
                if reads_state == Some(last) && agrees && (is_sole_reader || !update.overwrites) {
                    rule.growth_axis = update.growth_axis;
                    rule.is_overwritten |= update.overwrites;
                    licensed_caches[at] += 1;
                    self.duties[at].licence.updates_state = licensed_caches[at] >= update.caches;
                }
            }
        }
    }

    /// Takes the positions of an output before the nodes that make it row by row.
    fn hoist_positions(&mut self, program: &Program, usage: &Usage) {
        let takes_over = |value: ValueId| {
            let makers = usage.makers(value);
            usage.readers(value) == 1
                && !usage.is_measured(value)
                && !makers.is_empty()
                && makers.iter().all(|&at| acts_on_rows(program, &program.nodes[at]))
        };
        for at in 0..self.deliveries.len() {
            let Delivery { output, positions, .. } = self.deliveries[at];
            let (result, others) = (program.outputs[output].1, self.deliveries.iter());
            if positions.is_none()
                || !takes_over(result)
                || others.filter(|other| other.output == output).count() > 1
            {
                continue;
            }
            self.deliveries[at].positions = None;
            let mut pending = usage.makers(result).to_vec();
            while let Some(node) = pending.pop() {
                match program.nodes[node].input(SRC).filter(|&src| takes_over(src)) {
                    Some(src) => pending.extend(usage.makers(src)),
                    None => self.duties[node].positions = positions,
                }
            }
        }
    }
}

/// How a node makes one of its outputs from a cache.
pub(crate) struct Update {
    pub cache: Port,
    growth_axis: Option<isize>,
    overwrites: bool,
    /// The caches of the node, which it updates in place either all or none.
    caches: usize,
}

impl Update {
    pub(crate) fn of(node: &Node, made: ValueId) -> Option<Self> {
        let appended = |cache, axis, caches| Self {
            cache,
            growth_axis: Some(axis),
            overwrites: false,
            caches,
        };
        match node.op {
            Op::Concat { axis } => Some(appended(SRC, axis, 1)),
            Op::Attention(options) if options.cache == KvCache::Extend => {
                let caches = [attention::PAST_KEY, attention::PAST_VALUE];
                let (_, cache) =
                    node.outputs[1..].iter().zip(caches).find(|(it, _)| **it == made)?;
                Some(appended(cache, CACHE_AXIS, 2))
            }
            Op::CacheUpdate { axis, mode } => Some(Self {
                cache: cache_update::CACHE,
                growth_axis: (mode == CacheUpdateMode::Truncate).then_some(axis),
                overwrites: true,
                caches: 1,
            }),
            _ => None,
        }
    }
}
