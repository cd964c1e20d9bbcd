//! A graph and the bodies of its Ifs and Loops, edited side by side so that they can share weights.

use super::editor::Editor;
use super::inline_branches;
use crate::ir::ports::Port;
use crate::ir::{Control, Node, Op, Program};

/// The main graph and then the bodies, each after the graph that calls it.
pub(super) struct Scopes<'a> {
    pub graphs: Vec<Editor<'a>>,
    /// For each body, the position of the graph that calls it.
    callers: Vec<usize>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(main: Editor<'a>) -> Self {
        Self { graphs: vec![main], callers: Vec::new() }
    }

    /// Appends the bodies that graph number `at` still calls. They take over the constants that
    /// they capture, so weights are packed there as anywhere else.
    pub(super) fn open_bodies(&mut self, at: usize) {
        let graph = &mut self.graphs[at];
        let mut written = std::mem::take(&mut graph.program.bodies);
        let mut opened = Vec::new();
        let calls = graph.nodes().filter(|node| matches!(node.op, Op::Control(_)));
        for node in calls.cloned().collect::<Vec<Node>>() {
            let Op::Control(control) = &node.op else { continue };
            let renumbered = Control { first_body: opened.len(), ..control.clone() };
            let first_captured = control.flow.captured();
            let captured = Vec::from_iter(node.inputs.present_from(first_captured).copied());
            for body in &mut written[control.bodies()] {
                opened.push(graph.for_body(std::mem::take(body), &node, &control.flow));
            }
            let constant = (0..captured.len()).filter(|&at| graph.constant(captured[at]).is_some());
            let taken_over: Vec<Port> = constant.map(|at| first_captured.nth(at)).collect();
            graph.substitute(node.outputs[0], Op::Control(renumbered), &taken_over);
        }
        self.callers.extend(opened.iter().map(|_| at));
        self.graphs.extend(opened);
    }

    /// Puts each body back into its caller, and gives the main graph.
    pub(super) fn close(self) -> Program {
        let mut programs: Vec<_> = self.graphs.into_iter().map(Editor::finish).collect();
        // Bodies go back last first, so that each is complete by then.
        let take_last = |programs: &mut Vec<Program>| {
            let mut program =
                programs.pop().expect("there is one more graph than there are bodies");
            program.bodies.reverse();
            inline_branches::run(&mut program);
            program.measure_lifetimes();
            program
        };
        for caller in self.callers.into_iter().rev() {
            let body = take_last(&mut programs);
            programs[caller].bodies.push(body);
        }
        take_last(&mut programs)
    }
}
