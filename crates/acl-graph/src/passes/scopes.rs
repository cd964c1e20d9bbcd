//! A graph and the bodies of its Ifs and Loops, edited side by side so that they can share weights.

use std::sync::Arc;

use super::editor::Editor;
use crate::execute::Executable;
use crate::ir::{Bodies, Control, Flow, Node, Op, Value};

/// The main graph and then the bodies, each after the graph that calls it.
pub(super) struct Scopes<'a> {
    pub graphs: Vec<Editor<'a>>,
    /// In the order of their bodies.
    calls: Vec<Caller>,
}

/// An If or a Loop whose bodies have been taken out.
struct Caller {
    graph: usize,
    output: Value,
    flow: Flow,
    /// The position of its first body among the graphs.
    bodies: usize,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(main: Editor<'a>) -> Self {
        Self { graphs: vec![main], calls: Vec::new() }
    }

    /// Appends the bodies that graph number `at` calls. They take over the constants that they
    /// capture, so weights are packed there as anywhere else.
    pub(super) fn open_bodies(&mut self, at: usize) {
        let calls = self.graphs[at].nodes().filter(|node| matches!(node.op, Op::Control(_)));
        for node in calls.cloned().collect::<Vec<Node>>() {
            let Op::Control(control @ Control { flow, .. }) = &node.op else { continue };
            let bodies = control.written_bodies();
            let (graph, [own, _]) = (&mut self.graphs[at], flow.own_inputs());
            let captured = Vec::from_iter(node.inputs[own..].iter().flatten().copied());
            let editors: Vec<_> =
                bodies.iter().map(|body| graph.for_body(body.clone(), &captured)).collect();

            let is_constant = |&at: &usize| graph.constant(captured[at - own]).is_some();
            let bound: Vec<_> = (own..own + captured.len()).filter(is_constant).collect();
            let (output, flow) = (node.outputs[0], flow.clone());
            graph.substitute(output, calling(flow.clone(), Vec::new()), &bound);
            self.calls.push(Caller { graph: at, output, flow, bodies: self.graphs.len() });
            self.graphs.extend(editors);
        }
    }

    /// Puts each body back into its caller, and gives the main graph.
    pub(super) fn close(mut self, cached_plans: usize) -> Executable {
        let finish = |graph: Editor<'_>| Executable::new(graph.finish(), cached_plans);
        for Caller { graph, output, flow, bodies } in self.calls.into_iter().rev() {
            let bodies = self.graphs.drain(bodies..).map(finish).collect();
            self.graphs[graph].substitute(output, calling(flow, bodies), &[]);
        }
        finish(self.graphs.swap_remove(0))
    }
}

fn calling(flow: Flow, bodies: Vec<Executable>) -> Op {
    Op::Control(Control { flow, bodies: Arc::new(Bodies::Compiled(bodies)) })
}
