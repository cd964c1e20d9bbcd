//! Makes the bodies of each If nodes of the graph around it.
//!
//! Planning then simply goes on into the body that runs. Nothing is copied on the way in or out,
//! and a body appends to a cache in place like any other nodes.

use crate::ir::ports::if_else::CONDITION;
use crate::ir::{Control, Flow, Inputs, Node, Op, Program, ValueId};

/// The bodies of `program` have no Ifs left. Afterwards only those of its Loops are in use.
pub(super) fn run(program: &mut Program) {
    for node in std::mem::take(&mut program.nodes) {
        let Op::Control(control @ Control { flow: Flow::If, .. }) = &node.op else {
            program.nodes.push(node);
            continue;
        };
        let [mut then, otherwise] = [0, 1].map(|body| {
            let body = std::mem::take(&mut program.bodies[control.first_body + body]);
            nodes_of(body, &node, program)
        });
        let marker = |op, inputs| Node { name: node.name.clone(), op, inputs, outputs: Vec::new() };
        then.push(marker(Op::Skip(otherwise.len()), Inputs::default()));
        let branch = Op::Branch { then: then.len(), otherwise: otherwise.len() };
        program
            .nodes
            .push(marker(branch, Inputs::default().with(CONDITION, node.input(CONDITION))));
        program.nodes.extend(then.into_iter().chain(otherwise));
    }
}

/// The nodes of a `body` of `call` with the values of `program`, to which its constants and its own
/// bodies move.
fn nodes_of(body: Program, call: &Node, program: &mut Program) -> Vec<Node> {
    let Program { inputs, outputs, mut nodes, bodies, constants, .. } = body;
    let mut outer = Vec::from_iter(constants.into_iter().map(|it| program.new_value(it)));
    for ((_, inner), captured) in inputs.iter().zip(call.inputs.present_from(Flow::If.captured())) {
        outer[inner.0] = *captured;
    }
    let renumber = |value: &mut ValueId| *value = outer[value.0];
    for node in &mut nodes {
        node.inputs.present_mut().chain(&mut node.outputs).for_each(renumber);
        if let Op::Control(control) = &mut node.op {
            control.first_body += program.bodies.len();
        }
    }
    program.bodies.extend(bodies);
    nodes.extend(outputs.iter().zip(&call.outputs).map(|((_, inner), &result)| Node {
        name: call.name.clone(),
        op: Op::Identity,
        inputs: Inputs::of([outer[inner.0]]),
        outputs: vec![result],
    }));
    nodes
}
