//! Inference through an If or a Loop.

use std::collections::HashSet;

use acl_core::{DataType, TensorInfo};

use super::Samples;
use super::sample::{Sample, fixed_sizes};
use super::size::Size;
use crate::ir::ports::{if_else, while_loop};
use crate::ir::{Control, Flow, Inputs, Node, Program};

/// Each round through a loop's body gives up what it has disproved. Few loops need more than two.
const MAX_ROUNDS: usize = 4;
/// Rounds multiply when loops nest, so deeper loops have no facts.
const MAX_LOOP_DEPTH: usize = 3;

type Known = Vec<Option<Sample>>;

impl Samples<'_> {
    pub(super) fn of_control(&self, program: &Program, node: &Node, control: &Control) -> Known {
        let (inputs, bodies) = (self.of_inputs(program, node), &program.bodies[control.bodies()]);
        let Flow::Loop { carried, empty_stacks } = &control.flow else {
            let captured = Known::from_iter(inputs.present_from(control.flow.captured()).cloned());
            let condition = inputs.get(if_else::CONDITION).and_then(Option::as_ref);
            let results = |at: usize| self.of_body(&bodies[at], captured.clone(), 0).into_iter();
            let passed = |sample: Option<Sample>| sample?.passed();
            return match condition.and_then(|it| it.elements.as_ref()?.first()?.fixed()) {
                Some(holds) => results(usize::from(holds == 0)).map(passed).collect(),
                None => {
                    let either =
                        |(a, b): (Option<Sample>, _)| a?.or(&b?, &self.unknowns, |_| false);
                    results(0).zip(results(1)).map(either).collect()
                }
            };
        };
        let Some((body_inputs, outputs)) = self.settle(&bodies[0], &control.flow, &inputs) else {
            return vec![None; node.outputs.len()];
        };
        let stacks = outputs[1 + carried..].iter().zip(empty_stacks);
        let stacks = stacks.map(|(item, empty)| self.stack(item.as_ref()?, empty));
        body_inputs[2..2 + carried].iter().cloned().chain(stacks).collect()
    }

    /// What holds of the inputs of a node's `body` whenever it runs.
    pub(crate) fn of_body_inputs(
        &self,
        program: &Program,
        node: &Node,
        flow: &Flow,
        body: &Program,
    ) -> Known {
        let inputs = self.of_inputs(program, node);
        let settled = (*flow != Flow::If).then(|| self.settle(body, flow, &inputs)).flatten();
        let own = body.inputs.len() - inputs.present_from(flow.captured()).count();
        let own = settled.map_or(vec![None; own], |(all, _)| all[..own].to_vec());
        let captured = inputs.present_from(flow.captured()).map(|it| it.as_ref()?.passed());
        own.into_iter().chain(captured).collect()
    }

    fn of_inputs(&self, program: &Program, node: &Node) -> Inputs<Option<Sample>> {
        node.inputs.map(|&input| self.get(program, input))
    }

    /// The inputs and the outputs of a loop's body in every iteration.
    fn settle(
        &self,
        body: &Program,
        flow: &Flow,
        inputs: &Inputs<Option<Sample>>,
    ) -> Option<(Known, Known)> {
        let Flow::Loop { carried, .. } = *flow else { return None };
        let first = inputs.present_from(while_loop::CARRIED).take(carried);
        let mut known = vec![Sample::scalar(DataType::I64), Sample::scalar(DataType::Bool)];
        known.extend(first.map(|sample| sample.as_ref()?.passed()));
        known.extend(inputs.present_from(flow.captured()).cloned());
        let mut loose = HashSet::<Size>::new();
        for _ in (0..MAX_ROUNDS).filter(|_| self.loop_depth < MAX_LOOP_DEPTH) {
            let (outputs, mut is_settled) = (self.of_body(body, known.clone(), 1), true);
            for (assumed, next) in known.get_mut(2..2 + carried)?.iter_mut().zip(&outputs[1..]) {
                let Some(old) = assumed.take() else { continue };
                *assumed = next
                    .as_ref()
                    .and_then(|it| old.or(it, &self.unknowns, |it| loose.contains(it)));
                is_settled &= assumed.as_ref().is_some_and(|new| new.sizes == old.sizes);
                let new =
                    assumed.as_ref().and_then(|new| new.sizes.as_ref().zip(old.sizes.as_ref()));
                let pairs = new.into_iter().flat_map(|(new, old)| new.iter().zip(&**old));
                loose.extend(pairs.filter(|(new, old)| new != old).map(|(new, _)| new.clone()));
            }
            if is_settled {
                return Some((known, outputs));
            }
        }
        None
    }

    /// The outputs of a body that lies inside so many more `loops`.
    fn of_body(&self, body: &Program, inputs: Known, loops: usize) -> Known {
        let mut samples = self.for_body(body);
        samples.loop_depth += loops;
        for ((_, value), sample) in body.inputs.iter().zip(inputs) {
            samples.by_value[value.0] = sample;
        }
        body.nodes.iter().for_each(|node| _ = samples.infer(body, node));
        body.outputs.iter().map(|(_, value)| samples.get(body, *value)).collect()
    }

    /// Any number of items, or else `empty`.
    fn stack(&self, item: &Sample, empty: &TensorInfo) -> Option<Sample> {
        // The body's own unknowns differ from one iteration to the next.
        let outside =
            |size: &Size| if size.fixed().is_some() { size.clone() } else { self.unknowns.fresh() };
        let sizes = item
            .sizes
            .as_ref()
            .map(|it| [self.unknowns.fresh()].into_iter().chain(it.iter().map(outside)).collect());
        let stack = Sample::new(item.slot.info.insert_axis(0).ok()?, sizes);
        stack.or(&Sample::new(empty.clone(), Some(fixed_sizes(empty))), &self.unknowns, |_| false)
    }
}
